package dev.ystream.tools;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Prints each record of the tables' topics as a line of JSON. It also sends each line `TOPIC
 * KEY:VALUE` of a named pipe, as Kafka's console producer would. Its arguments are the broker and
 * that pipe.
 */
public final class Topics {
  private static final ObjectMapper JSON = new ObjectMapper();

  private Topics() {}

  record Line(String topic, long at, String value) {}

  public static void main(String[] arguments) throws IOException {
    Map<String, Object> broker = Map.of("bootstrap.servers", arguments[0]);
    new Thread(() -> send(broker, arguments[1])).start();
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers",
            arguments[0],
            "group.id",
            "topics",
            "auto.offset.reset",
            "earliest",
            "metadata.max.age.ms",
            300);
    try (var consumer =
        new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(Pattern.compile(".+\\..+\\..+"));
      while (!System.out.checkError()) {
        for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofSeconds(1))) {
          System.out.println(
              JSON.writeValueAsString(
                  new Line(record.topic(), System.currentTimeMillis(), record.value())));
        }
      }
    }
  }

  private static void send(Map<String, Object> broker, String pipe) {
    try (var input = Files.newBufferedReader(Path.of(pipe));
        var producer =
            new KafkaProducer<>(broker, new StringSerializer(), new StringSerializer())) {
      input
          .lines()
          .map(line -> line.split("[ :]", 3))
          .forEach(parts -> producer.send(new ProducerRecord<>(parts[0], parts[1], parts[2])));
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }
}
