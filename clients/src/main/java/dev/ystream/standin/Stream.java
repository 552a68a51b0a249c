package dev.ystream.standin;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.debezium.DebeziumException;
import io.debezium.pipeline.source.spi.StreamingChangeEventSource;
import io.debezium.relational.TableId;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;

/** Reads the service's records, in the place of the vendor's client. */
final class Stream implements StreamingChangeEventSource<Prefix, Position> {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final int ASK_EVERY_MILLIS = 10;

  private final Pipeline pipeline;
  private final Settings settings;

  /** The SCN of the last flushed offset, until the next record brings it to the database. */
  private final AtomicReference<Long> flushed = new AtomicReference<>();

  private Position position;
  private int failures;

  Stream(Pipeline pipeline) {
    this.pipeline = pipeline;
    settings = pipeline.settings();
  }

  @Override
  public void init(Position first) {
    position = first;
  }

  @Override
  public Position getOffsetContext() {
    return position;
  }

  @Override
  public void commitOffset(Map<String, ?> partition, Map<String, ?> offset) {
    flushed.set(((Number) offset.get(Position.SCN)).longValue());
  }

  /** It tries again after any error, with the same list, and each attempt is a login. */
  @Override
  public void execute(ChangeEventSourceContext context, Prefix prefix, Position first)
      throws InterruptedException {
    while (context.isRunning()) {
      try (var link = new Link(settings.text(Settings.HOSTNAME), settings.number(Settings.PORT))) {
        follow(context, prefix, link);
      } catch (SQLException | IOException error) {
        failures++;
        if (failures >= settings.number(Settings.ATTEMPTS)) {
          throw new DebeziumException("The stream has failed", error);
        }
        Thread.sleep(settings.number(Settings.BACK_OFF));
      }
    }
  }

  private void follow(ChangeEventSourceContext context, Prefix prefix, Link link)
      throws SQLException, IOException, InterruptedException {
    var attach =
        Map.of(
            "service", settings.text(Settings.SERVICE),
            "user", settings.text(Settings.USER),
            "password", settings.text(Settings.PASSWORD),
            "from", Map.of("At", position.scn()));
    link.ask("json", JSON.writeValueAsString(Map.of("Attach", attach)));
    failures = 0;
    while (context.isRunning()) {
      for (JsonNode record : next(link)) {
        Long scn = flushed.getAndSet(null);
        if (scn != null) {
          link.ask("json", JSON.writeValueAsString(Map.of("Apply", scn)));
        }
        dispatch(prefix, record);
      }
      if (context.isPaused()) {
        context.streamingPaused();
        context.waitSnapshotCompletion();
      }
    }
    link.send("json", "\"Close\"");
  }

  /** Blocks until there are records, or until `ystream.poll.timeout`. A stop does not end it. */
  private JsonNode next(Link link) throws SQLException, IOException, InterruptedException {
    Instant limit = Instant.now().plusSeconds(settings.number(Settings.POLL_SECONDS));
    while (true) {
      JsonNode records = JSON.readTree(link.ask("json", "\"Read\"").get(0));
      if (!records.isEmpty() || Instant.now().isAfter(limit)) {
        return records;
      }
      Thread.sleep(ASK_EVERY_MILLIS);
    }
  }

  private void dispatch(Prefix prefix, JsonNode record)
      throws SQLException, IOException, InterruptedException {
    long scn = record.get("scn").asLong();
    long row = record.get("row").asLong();
    if (position.isPast(scn, row)) {
      return;
    }
    position.moveTo(scn, row);
    var table = new TableId(null, record.get("owner").asText(), record.get("table").asText());
    if (!pipeline.includes(table)) {
      return;
    }
    // A table that was added later gets its columns here, and no snapshot.
    if (pipeline.structures().schemaFor(table) == null) {
      try (var session = new Session(settings)) {
        pipeline.learn(
            prefix, position, table, session.contents(table, session.currentScn()).columns());
      }
    }
    List<String> columns = pipeline.structures().tableFor(table).retrieveColumnNames();
    pipeline
        .dispatcher()
        .dispatchDataChangeEvent(
            prefix, table, new Change(prefix, position, settings, record, columns));
  }
}
