package dev.ystream.standin;

import io.debezium.pipeline.EventDispatcher;
import io.debezium.pipeline.notification.NotificationService;
import io.debezium.pipeline.source.spi.ChangeEventSourceFactory;
import io.debezium.pipeline.source.spi.SnapshotProgressListener;
import io.debezium.relational.TableId;
import io.debezium.spi.snapshot.Snapshotter;
import java.util.List;

/** What the snapshot and the stream of one task share. */
record Pipeline(
    Settings settings,
    Structures structures,
    EventDispatcher<Prefix, TableId> dispatcher,
    Snapshotter mode)
    implements ChangeEventSourceFactory<Prefix, Position> {
  boolean includes(TableId table) {
    return settings.getTableFilters().dataCollectionFilter().isIncluded(table);
  }

  void learn(Prefix prefix, Position position, TableId table, List<String> columns)
      throws InterruptedException {
    var event = Structures.creation(prefix, position, table, columns);
    dispatcher.dispatchSchemaChangeEvent(
        prefix, position, table, receiver -> receiver.schemaChangeEvent(event));
  }

  @Override
  public Snapshot getSnapshotChangeEventSource(
      SnapshotProgressListener<Prefix> progress,
      NotificationService<Prefix, Position> notifications) {
    return new Snapshot(this, progress, notifications);
  }

  @Override
  public Stream getStreamingChangeEventSource() {
    return new Stream(this);
  }
}
