package dev.ystream.standin;

import io.debezium.DebeziumException;
import io.debezium.bean.StandardBeanNames;
import io.debezium.config.Configuration;
import io.debezium.config.Field;
import io.debezium.connector.base.ChangeEventQueue;
import io.debezium.connector.base.QueueProviderService;
import io.debezium.connector.common.BaseSourceTask;
import io.debezium.connector.common.CdcSourceTaskContext;
import io.debezium.connector.common.DebeziumHeaderProducer;
import io.debezium.document.DocumentReader;
import io.debezium.pipeline.ChangeEventSourceCoordinator;
import io.debezium.pipeline.DataChangeEvent;
import io.debezium.pipeline.ErrorHandler;
import io.debezium.pipeline.EventDispatcher;
import io.debezium.pipeline.metrics.DefaultChangeEventSourceMetricsFactory;
import io.debezium.pipeline.notification.NotificationService;
import io.debezium.pipeline.signal.SignalProcessor;
import io.debezium.pipeline.spi.Offsets;
import io.debezium.relational.TableId;
import io.debezium.schema.SchemaFactory;
import io.debezium.service.spi.ServiceRegistry;
import io.debezium.snapshot.SnapshotterService;
import io.debezium.spi.topic.TopicNamingStrategy;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.connect.source.SourceRecord;

/** Checks the service, and hands the snapshot and the stream to Debezium's coordinator. */
public final class Task extends BaseSourceTask<Prefix, Position> {
  private Settings settings;
  private CdcSourceTaskContext<Settings> taskContext;
  private Structures structures;
  private ChangeEventQueue<DataChangeEvent> queue;
  private ErrorHandler errors;

  @Override
  public CdcSourceTaskContext<Settings> preStart(Configuration config) {
    settings = new Settings(config);
    taskContext = new CdcSourceTaskContext<>(config, settings, settings.getCustomMetricTags());
    return taskContext;
  }

  @Override
  protected ChangeEventSourceCoordinator<Prefix, Position> start(Configuration config) {
    requireStarted();
    ServiceRegistry services = settings.getServiceRegistry();
    settings.getBeanRegistry().add(StandardBeanNames.CONNECTOR_CONFIG, settings);
    settings.getBeanRegistry().add(StandardBeanNames.CDC_SOURCE_TASK_CONTEXT, taskContext);
    registerServiceProviders(services);
    @SuppressWarnings("unchecked") // Debezium returns the raw type.
    TopicNamingStrategy<TableId> topics =
        settings.getTopicNamingStrategy(Settings.TOPIC_NAMING_STRATEGY);
    structures = new Structures(settings, topics, taskContext);
    settings.getBeanRegistry().add(StandardBeanNames.DATABASE_SCHEMA, structures);
    SnapshotterService snapshots = services.tryGetService(SnapshotterService.class);
    Offsets<Prefix, Position> offsets =
        getPreviousOffsets(
            () -> Set.of(new Prefix(settings.getLogicalName())), Position.loader(settings));
    // Nothing checks the offset against the service, so `when_needed` never takes a new snapshot.
    validateSchemaHistory(settings, null, offsets, structures, snapshots.getSnapshotter());

    queue =
        new ChangeEventQueue.Builder<DataChangeEvent>()
            .queueProvider(services.tryGetService(QueueProviderService.class).getQueueProvider())
            .loggingContextSupplier(() -> taskContext.configureLoggingContext("task"))
            .maxQueueSize(settings.getMaxQueueSize())
            .maxBatchSize(settings.getMaxBatchSize())
            .pollInterval(settings.getPollInterval())
            .build();
    errors = new ErrorHandler(Connector.class, settings, queue, errors);
    var metadata = new Source.Metadata();
    var signals =
        new SignalProcessor<>(
            Connector.class,
            settings,
            Map.of(),
            getAvailableSignalChannels(),
            DocumentReader.defaultReader(),
            offsets);
    var dispatcher =
        new EventDispatcher<Prefix, TableId>(
            settings,
            topics,
            structures,
            queue,
            settings.getTableFilters().dataCollectionFilter(),
            DataChangeEvent::new,
            metadata,
            settings.schemaNameAdjuster(),
            signals,
            services.tryGetService(DebeziumHeaderProducer.class));
    var started =
        new ChangeEventSourceCoordinator<>(
            offsets,
            errors,
            Connector.class,
            settings,
            new Pipeline(settings, structures, dispatcher, snapshots.getSnapshotter()),
            new DefaultChangeEventSourceMetricsFactory<>(),
            dispatcher,
            structures,
            signals,
            new NotificationService<>(
                getNotificationChannels(),
                settings,
                SchemaFactory.get(),
                dispatcher::enqueueNotification),
            snapshots);
    started.start(taskContext, queue, metadata);
    return started;
  }

  /** A failure here is for good. Nothing looks at the service's start SCN, or at its tables. */
  private void requireStarted() {
    String service = settings.text(Settings.SERVICE);
    List<List<String>> rows;
    try (var session = new Session(settings)) {
      rows =
          session
              .query("SELECT STATUS FROM SYS.V_$YSTREAM_SERVER WHERE SERVER_NAME = ?", service)
              .rows();
    } catch (SQLException | IOException error) {
      throw new DebeziumException("Cannot read the status of " + service, error);
    }
    String status = rows.isEmpty() ? "missing" : rows.get(0).get(0);
    if (!Set.of("STARTED", "RUNNING").contains(status)) {
      throw new DebeziumException("The service " + service + " is " + status);
    }
  }

  @Override
  protected List<SourceRecord> doPoll() throws InterruptedException {
    return pollRecords(queue);
  }

  @Override
  protected void doStop() {
    if (structures != null) {
      structures.close();
    }
  }

  @Override
  protected Optional<ErrorHandler> getErrorHandler() {
    return Optional.ofNullable(errors);
  }

  @Override
  protected Iterable<Field> getAllConfigurationFields() {
    return Settings.KEYS.all();
  }

  @Override
  protected String connectorName() {
    return Settings.NAME;
  }

  @Override
  public String version() {
    return Connector.VERSION;
  }
}
