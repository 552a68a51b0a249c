package dev.ystream.standin;

import io.debezium.pipeline.spi.Partition;
import java.util.Map;

/** The key of the offset: `topic.prefix`, and nothing that tells one service from another. */
record Prefix(String name) implements Partition {
  @Override
  public Map<String, String> getSourcePartition() {
    return Map.of("server", name);
  }
}
