package dev.ystream.standin;

import io.debezium.relational.TableId;
import java.io.IOException;
import java.net.URI;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** A SQL session, in the place of the vendor's JDBC driver. */
final class Session implements AutoCloseable {
  record Rows(List<String> columns, List<List<String>> rows) {}

  private final Link link;

  /** Connects to `database.url` if that is set. The stream never uses it. */
  Session(Settings settings) throws SQLException, IOException {
    String url = settings.text(Settings.URL);
    if (url == null) {
      link = new Link(settings.text(Settings.HOSTNAME), settings.number(Settings.PORT));
    } else {
      URI address = URI.create(url.substring("jdbc:".length()));
      link = new Link(address.getHost(), address.getPort());
    }
    try {
      link.ask("hello");
      link.ask("login", settings.text(Settings.USER), settings.text(Settings.PASSWORD));
    } catch (SQLException error) {
      link.close();
      throw error;
    }
  }

  Rows query(String... sqlAndParameters) throws SQLException {
    var request = new ArrayList<>(List.of(sqlAndParameters));
    request.add(0, "execute");
    List<String> fields = link.ask(request.toArray(String[]::new));
    // The first field is a fault that only the C client shows.
    List<String> answer = fields.subList(1, fields.size());
    int width = Integer.parseInt(answer.get(0));
    var columns = new ArrayList<String>();
    for (int column = 0; column < width; column++) {
      columns.add(answer.get(1 + 2 * column));
    }
    var rows = new ArrayList<List<String>>();
    for (int first = 1 + 2 * width; first < answer.size(); first += width) {
      rows.add(answer.subList(first, first + width));
    }
    return new Rows(columns, rows);
  }

  long currentScn() throws SQLException {
    return Long.parseLong(query("SELECT CURRENT_SCN FROM V$DATABASE").rows().get(0).get(0));
  }

  Rows contents(TableId table, long scn) throws SQLException {
    return query(
        "SELECT * FROM \"%s\".\"%s\" AS OF SCN %d".formatted(table.schema(), table.table(), scn));
  }

  @Override
  public void close() throws IOException {
    link.close();
  }
}
