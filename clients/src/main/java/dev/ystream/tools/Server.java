package dev.ystream.tools;

import io.debezium.DebeziumException;
import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import io.smallrye.config.SmallRyeConfig;
import io.smallrye.config.SmallRyeConfigBuilder;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Locale;
import java.util.Properties;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Stands in for Debezium Server: SmallRye Config, Debezium's engine, and a sink to Kafka. */
public final class Server {
  private Server() {}

  public static void main(String[] arguments) {
    SmallRyeConfig config =
        new SmallRyeConfigBuilder()
            .addDefaultSources()
            .addDiscoveredSources()
            .addDefaultInterceptors()
            .build();
    if (!config.getValue("debezium.sink.type", String.class).equals("kafka")) {
      throw new DebeziumException("This stand-in has only the sink kafka");
    }
    Properties source = under(config, "debezium.source.");
    source.setProperty("name", "kafka");
    // Only the class differs from what the pod asks for.
    if (!source
        .getProperty("connector.class")
        .equals("io.debezium.connector.yashandb.YashanDbConnector")) {
      throw new DebeziumException("No connector is named " + source.getProperty("connector.class"));
    }
    source.setProperty("connector.class", "dev.ystream.standin.Connector");

    var producer =
        new KafkaProducer<String, String>(under(config, "debezium.sink.kafka.producer."));
    var engine =
        DebeziumEngine.create(Json.class)
            .using(source)
            .notifying((events, committer) -> deliver(producer, events, committer))
            .using(Server::completed)
            .build();
    Runtime.getRuntime().addShutdownHook(new Thread(() -> close(engine)));
    engine.run();
  }

  /** The settings with a prefix, without it. SmallRye Config expands each `$` in their values. */
  private static Properties under(SmallRyeConfig config, String prefix) {
    var properties = new Properties();
    for (String name : config.getPropertyNames()) {
      String key = name.replace('_', '.').toLowerCase(Locale.ROOT);
      if (key.startsWith(prefix)) {
        properties.setProperty(
            key.substring(prefix.length()), config.getConfigValue(name).getValue());
      }
    }
    return properties;
  }

  private static void deliver(
      KafkaProducer<String, String> producer,
      List<ChangeEvent<String, String>> events,
      DebeziumEngine.RecordCommitter<ChangeEvent<String, String>> committer)
      throws InterruptedException {
    for (ChangeEvent<String, String> event : events) {
      producer.send(new ProducerRecord<>(event.destination(), event.key(), event.value()));
    }
    producer.flush();
    for (ChangeEvent<String, String> event : events) {
      committer.markProcessed(event);
    }
    committer.markBatchFinished();
  }

  private static void completed(boolean success, String message, Throwable error) {
    if (!success) {
      System.err.println(message + ": " + error);
      Runtime.getRuntime().halt(1);
    }
  }

  private static void close(DebeziumEngine<?> engine) {
    try {
      engine.close();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }
}
