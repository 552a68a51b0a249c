package dev.ystream.standin;

import io.debezium.config.Configuration;
import io.debezium.config.Field;
import io.debezium.connector.common.RelationalBaseSourceConnector;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigValue;

/** Stands in for Debezium's YashanDB connector, with its habits. docs/simulator.md lists them. */
public final class Connector extends RelationalBaseSourceConnector {
  static final String VERSION = "0";

  private Map<String, String> properties = Map.of();

  @Override
  public String version() {
    return VERSION;
  }

  @Override
  public void start(Map<String, String> given) {
    properties = Map.copyOf(given);
  }

  @Override
  public void stop() {}

  @Override
  public Class<Task> taskClass() {
    return Task.class;
  }

  @Override
  public List<Map<String, String>> taskConfigs(int most) {
    return List.of(properties);
  }

  @Override
  public ConfigDef config() {
    return Settings.KEYS.configDef();
  }

  @Override
  protected Map<String, ConfigValue> validateAllFields(Configuration config) {
    return config.validate(Field.setOf(Settings.KEYS.all()));
  }

  /** It logs in, so a configuration cannot be changed while the database is away. */
  @Override
  protected void validateConnection(Map<String, ConfigValue> values, Configuration config) {
    try {
      new Session(new Settings(config)).close();
    } catch (SQLException | IOException error) {
      values
          .get(Settings.HOSTNAME.name())
          .addErrorMessage("Unable to connect: " + error.getMessage());
    }
  }
}
