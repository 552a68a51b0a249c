package dev.ystream.standin;

import io.debezium.connector.AbstractSourceInfoStructMaker;
import io.debezium.connector.common.BaseSourceInfo;
import io.debezium.pipeline.source.spi.EventMetadataProvider;
import io.debezium.pipeline.spi.OffsetContext;
import io.debezium.spi.schema.DataCollectionId;
import java.time.Instant;
import java.util.Map;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.Struct;

/** The field `source` of an event. It has only what every Debezium connector gives. */
final class Source extends BaseSourceInfo {
  private final String database;

  Source(Settings settings) {
    super(settings);
    database = settings.text(Settings.DATABASE_NAME);
  }

  @Override
  protected Instant timestamp() {
    return Instant.now();
  }

  @Override
  protected String database() {
    return database;
  }

  static final class Maker extends AbstractSourceInfoStructMaker<Source> {
    private final Schema schema = commonSchemaBuilder().name("dev.ystream.Source").build();

    @Override
    public Schema schema() {
      return schema;
    }

    @Override
    public Struct struct(Source source) {
      return commonStruct(source);
    }
  }

  /** What Debezium's metrics ask about an event. */
  static final class Metadata implements EventMetadataProvider {
    @Override
    public Instant getEventTimestamp(
        DataCollectionId table, OffsetContext offset, Object key, Struct value) {
      return null;
    }

    @Override
    public Map<String, String> getEventSourcePosition(
        DataCollectionId table, OffsetContext offset, Object key, Struct value) {
      return Map.of();
    }

    @Override
    public String getTransactionId(
        DataCollectionId table, OffsetContext offset, Object key, Struct value) {
      return null;
    }
  }
}
