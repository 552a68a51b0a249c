package dev.ystream.tools;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.ystream.standin.Settings;
import io.debezium.config.Configuration;
import io.debezium.relational.TableId;
import java.io.IOException;
import java.util.List;

/** Reads table lists and tables as JSON, and prints which tables Debezium's filter takes. */
public final class Filter {
  private Filter() {}

  record Table(String owner, String name) {}

  record Question(List<String> lists, List<Table> tables) {}

  public static void main(String[] arguments) throws IOException {
    var json = new ObjectMapper();
    Question question = json.readValue(System.in, Question.class);
    json.writeValue(
        System.out, question.lists().stream().map(list -> taken(list, question.tables())).toList());
  }

  private static List<Table> taken(String list, List<Table> tables) {
    var settings =
        new Settings(
            Configuration.create()
                .with("topic.prefix", "any")
                .with("table.include.list", list)
                .build());
    var filter = settings.getTableFilters().dataCollectionFilter();
    return tables.stream()
        .filter(table -> filter.isIncluded(new TableId(null, table.owner(), table.name())))
        .toList();
  }
}
