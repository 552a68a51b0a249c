package dev.ystream.standin;

import io.debezium.config.ConfigDefinition;
import io.debezium.config.Configuration;
import io.debezium.config.EnumeratedValue;
import io.debezium.config.Field;
import io.debezium.connector.SourceInfoStructMaker;
import io.debezium.document.Document;
import io.debezium.relational.ColumnFilterMode;
import io.debezium.relational.HistorizedRelationalDatabaseConnectorConfig;
import io.debezium.relational.history.HistoryRecordComparator;
import java.util.Optional;
import org.apache.kafka.common.config.ConfigDef.Type;

/** The keys of the real connector that matter to the operator, with the real defaults. */
public final class Settings extends HistorizedRelationalDatabaseConnectorConfig {
  static final String NAME = "yashandb";
  static final Field URL = Field.create("database.url").withType(Type.STRING);
  static final Field SERVICE =
      Field.create("database.ystream.server.name").withType(Type.STRING).required();
  static final Field POLL_SECONDS =
      Field.create("ystream.poll.timeout").withType(Type.INT).withDefault(10);

  /** Some versions of the real connector make no second attempt, which is the value 1. */
  static final Field ATTEMPTS =
      Field.create("ystream.retry.max.attempts").withType(Type.INT).withDefault(30);

  static final Field BACK_OFF =
      Field.create("ystream.retry.backoff.ms").withType(Type.INT).withDefault(2000);

  static final ConfigDefinition KEYS =
      CONFIG_DEFINITION
          .edit()
          .name(NAME)
          .type(URL, SERVICE, POLL_SECONDS, ATTEMPTS, BACK_OFF)
          .create();

  private final Configuration given;

  public Settings(Configuration config) {
    super(
        Connector.class,
        config,
        table -> !table.schema().equals("SYS"),
        table -> table.schema() + "." + table.table(),
        false,
        ColumnFilterMode.SCHEMA,
        false);
    given = config;
  }

  String text(Field key) {
    return given.getString(key);
  }

  int number(Field key) {
    return given.getInteger(key);
  }

  @Override
  public String getContextName() {
    return NAME;
  }

  @Override
  public String getConnectorName() {
    return NAME;
  }

  @Override
  public EnumeratedValue getSnapshotMode() {
    return () -> given.getString("snapshot.mode", "initial");
  }

  @Override
  public Optional<EnumeratedValue> getSnapshotLockingMode() {
    return Optional.empty();
  }

  @Override
  protected SourceInfoStructMaker<Source> getSourceInfoStructMaker(Version version) {
    var maker = new Source.Maker();
    maker.init(NAME, Connector.VERSION, this);
    return maker;
  }

  @Override
  public HistoryRecordComparator getHistoryRecordComparator() {
    return new HistoryRecordComparator() {
      @Override
      protected boolean isPositionAtOrBefore(Document recorded, Document wanted) {
        return recorded.getLong(Position.SCN) <= wanted.getLong(Position.SCN);
      }
    };
  }
}
