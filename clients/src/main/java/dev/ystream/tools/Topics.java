package dev.ystream.tools;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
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
 * Prints each record of the tables' topics as a line of JSON. Sends each input line of the form
 * `TOPIC KEY:VALUE`, as Kafka's console producer would. Its argument is the broker.
 */
public final class Topics {
  private static final ObjectMapper JSON = new ObjectMapper();

  private Topics() {}

  record Line(String topic, long at, String value) {}

  public static void main(String[] arguments) throws IOException {
    Map<String, Object> broker = Map.of("bootstrap.servers", arguments[0]);
    new Thread(() -> send(broker)).start();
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

  private static void send(Map<String, Object> broker) {
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    try (var producer =
        new KafkaProducer<>(broker, new StringSerializer(), new StringSerializer())) {
      input
          .lines()
          .map(line -> line.split("[ :]", 3))
          .forEach(parts -> producer.send(new ProducerRecord<>(parts[0], parts[1], parts[2])));
    }
  }
}
