package dev.ystream.standin;

import io.debezium.pipeline.CommonOffsetContext;
import io.debezium.pipeline.txmetadata.TransactionContext;
import io.debezium.spi.schema.DataCollectionId;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.connect.data.Schema;

/** The connector's offset, with the real connector's fields. */
final class Position extends CommonOffsetContext<Source> {
  static final String SCN = "position_scn";
  private static final String ROW = "batch_row_id";
  private static final String SNAPSHOT_SCN = "snapshot_scn";

  private final TransactionContext transactions = new TransactionContext();
  private final long snapshotScn;
  private volatile long scn;
  private volatile long row;

  /** The stream begins just after the snapshot, wherever the service begins. */
  Position(Settings settings, long snapshotScn) {
    super(new Source(settings));
    this.snapshotScn = snapshotScn;
    scn = snapshotScn + 1;
  }

  static Loader<Position> loader(Settings settings) {
    return new Loader<>() {
      @Override
      public Position load(Map<String, ?> offset) {
        var position = new Position(settings, Long.parseLong((String) offset.get(SNAPSHOT_SCN)));
        position.moveTo(
            ((Number) offset.get(SCN)).longValue(), ((Number) offset.get(ROW)).longValue());
        position.snapshotCompleted = loadSnapshotCompleted(offset);
        position.setSnapshot(position.snapshotCompleted ? null : loadSnapshot(offset).orElse(null));
        return position;
      }
    };
  }

  long scn() {
    return scn;
  }

  /** A later snapshot reads as of the last record. */
  long scnToRead() {
    return isInitialSnapshotRunning() ? snapshotScn : scn;
  }

  boolean isPast(long otherScn, long otherRow) {
    return scn > otherScn || (scn == otherScn && row > otherRow);
  }

  void moveTo(long newScn, long newRow) {
    scn = newScn;
    row = newRow;
  }

  @Override
  public Map<String, ?> getOffset() {
    var offset =
        new HashMap<String, Object>(Map.of("group_lsn", 0, "group_offset", 0, "instance_id", "0"));
    offset.putAll(Map.of(SCN, scn, ROW, row, SNAPSHOT_SCN, Long.toString(snapshotScn)));
    if (snapshot != null) {
      offset.putAll(
          Map.of(
              Source.SNAPSHOT_KEY, snapshot.toString(), SNAPSHOT_COMPLETED_KEY, snapshotCompleted));
    }
    return offset;
  }

  @Override
  public Schema getSourceInfoSchema() {
    return sourceInfo.schema();
  }

  @Override
  public void event(DataCollectionId table, Instant time) {}

  @Override
  public TransactionContext getTransactionContext() {
    return transactions;
  }
}
