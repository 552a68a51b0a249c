package dev.ystream.standin;

import com.fasterxml.jackson.databind.JsonNode;
import io.debezium.data.Envelope.Operation;
import io.debezium.pipeline.spi.ChangeRecordEmitter;
import io.debezium.relational.RelationalChangeRecordEmitter;
import io.debezium.relational.TableSchema;
import io.debezium.util.Clock;
import java.util.List;
import org.apache.kafka.connect.data.Struct;

/** One record of the stream, as a Debezium event. */
final class Change extends RelationalChangeRecordEmitter<Prefix> {
  private final JsonNode record;
  private final List<String> columns;

  Change(
      Prefix prefix, Position position, Settings settings, JsonNode record, List<String> columns) {
    super(prefix, position, Clock.SYSTEM, settings);
    this.record = record;
    this.columns = columns;
  }

  @Override
  public Operation getOperation() {
    return switch (record.get("operation").asText()) {
      case "Insert" -> Operation.CREATE;
      case "Update" -> Operation.UPDATE;
      case "Delete" -> Operation.DELETE;
      default -> Operation.TRUNCATE;
    };
  }

  @Override
  protected Object[] getOldColumnValues() {
    return columns.stream().map(column -> record.get("old").path(column).textValue()).toArray();
  }

  /** An unchanged column is copied from the old row. If that was not logged, it is null. */
  @Override
  protected Object[] getNewColumnValues() {
    Object[] values = getOldColumnValues();
    record
        .get("new")
        .properties()
        .forEach(column -> values[columns.indexOf(column.getKey())] = column.getValue().asText());
    return values;
  }

  @Override
  protected void emitTruncateRecord(
      ChangeRecordEmitter.Receiver<Prefix> receiver, TableSchema table)
      throws InterruptedException {
    Struct event =
        table.getEnvelopeSchema().truncate(getOffset().getSourceInfo(), getClock().currentTime());
    receiver.changeRecord(
        getPartition(), table, Operation.TRUNCATE, null, event, getOffset(), null);
  }
}
