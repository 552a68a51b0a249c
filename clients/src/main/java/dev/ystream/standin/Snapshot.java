package dev.ystream.standin;

import io.debezium.connector.SnapshotRecord;
import io.debezium.pipeline.EventDispatcher.SnapshotReceiver;
import io.debezium.pipeline.notification.NotificationService;
import io.debezium.pipeline.signal.actions.snapshotting.SnapshotConfiguration;
import io.debezium.pipeline.source.AbstractSnapshotChangeEventSource;
import io.debezium.pipeline.source.SnapshottingTask;
import io.debezium.pipeline.source.spi.SnapshotProgressListener;
import io.debezium.pipeline.spi.SnapshotResult;
import io.debezium.relational.SnapshotChangeRecordEmitter;
import io.debezium.relational.TableId;
import io.debezium.snapshot.spi.SnapshotQuery;
import io.debezium.util.Clock;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Reads the existing rows: at the first start, and after the signal for a blocking snapshot. */
public final class Snapshot extends AbstractSnapshotChangeEventSource<Prefix, Position> {
  private final Pipeline pipeline;

  Snapshot(
      Pipeline pipeline,
      SnapshotProgressListener<Prefix> progress,
      NotificationService<Prefix, Position> notifications) {
    super(pipeline.settings(), progress, notifications);
    this.pipeline = pipeline;
  }

  @Override
  public SnapshottingTask getSnapshottingTask(Prefix prefix, Position previous) {
    boolean exists = previous != null;
    boolean unfinished = exists && previous.isInitialSnapshotRunning();
    return new SnapshottingTask(
        pipeline.mode().shouldSnapshotSchema(exists, unfinished),
        pipeline.mode().shouldSnapshotData(exists, unfinished),
        pipeline.settings().getDataCollectionsToBeSnapshotted(),
        Map.of(),
        false);
  }

  @Override
  public SnapshottingTask getBlockingSnapshottingTask(
      Prefix prefix, Position previous, SnapshotConfiguration signal) {
    return new SnapshottingTask(true, true, signal.getDataCollections(), Map.of(), true);
  }

  @Override
  protected SnapshotContext<Prefix, Position> prepare(Prefix prefix, boolean onDemand) {
    return new SnapshotContext<>(prefix);
  }

  @Override
  protected SnapshotResult<Position> doExecute(
      ChangeEventSourceContext context,
      Position previous,
      SnapshotContext<Prefix, Position> snapshot,
      SnapshottingTask task)
      throws SQLException, IOException, InterruptedException {
    try (var session = new Session(pipeline.settings())) {
      Position position =
          task.isOnDemand() ? previous : new Position(pipeline.settings(), session.currentScn());
      snapshot.offset = position;
      position.preSnapshotStart(task.isOnDemand());
      SnapshotReceiver<Prefix> receiver = pipeline.dispatcher().getSnapshotChangeEventReceiver();
      for (TableId table : tables(session, task)) {
        Session.Rows contents = session.contents(table, position.scnToRead());
        pipeline.learn(snapshot.partition, position, table, contents.columns());
        if (task.snapshotData()) {
          send(snapshot, table, contents.rows(), receiver);
        }
      }
      position.preSnapshotCompletion();
      receiver.completeSnapshot();
      position.postSnapshotCompletion();
      return SnapshotResult.completed(position);
    }
  }

  private List<TableId> tables(Session session, SnapshottingTask task) throws SQLException {
    var all = new ArrayList<TableId>();
    for (List<String> row : session.query("SELECT OWNER, TABLE_NAME FROM ALL_TABLES").rows()) {
      all.add(new TableId(null, row.get(0), row.get(1)));
    }
    var wanted = getDataCollectionPattern(task.getDataCollections());
    return determineDataCollectionsToBeSnapshotted(all, wanted).filter(pipeline::includes).toList();
  }

  private void send(
      SnapshotContext<Prefix, Position> snapshot,
      TableId table,
      List<List<String>> rows,
      SnapshotReceiver<Prefix> receiver)
      throws InterruptedException {
    snapshot.offset.markSnapshotRecord(SnapshotRecord.FIRST_IN_DATA_COLLECTION);
    for (List<String> row : rows) {
      var emitter =
          new SnapshotChangeRecordEmitter<>(
              snapshot.partition,
              snapshot.offset,
              row.toArray(),
              Clock.SYSTEM,
              pipeline.settings());
      pipeline.dispatcher().dispatchSnapshotEvent(snapshot.partition, table, emitter, receiver);
      snapshot.offset.markSnapshotRecord(SnapshotRecord.TRUE);
    }
  }

  /** Debezium starts no connector without this service. Only its JDBC snapshot would call it. */
  public static final class Query implements SnapshotQuery {
    @Override
    public String name() {
      return "select_all";
    }

    @Override
    public void configure(Map<String, ?> properties) {}

    @Override
    public Optional<String> snapshotQuery(String table, List<String> columns) {
      return Optional.empty();
    }
  }
}
