package dev.ystream.standin;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** A connection in the simulator's protocol, which sim/wire defines. Its errors read as JDBC's. */
final class Link implements AutoCloseable {
  private final Socket socket;
  private final DataInputStream input;

  Link(String host, int port) throws SQLException {
    try {
      socket = new Socket(host, port);
      input = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
    } catch (IOException error) {
      throw new SQLException("YAS-00402 failed to connect to " + host + ":" + port, error);
    }
  }

  /** Returns the fields of the answer, without its kind. */
  List<String> ask(String... request) throws SQLException {
    List<String> answer;
    try {
      send(request);
      answer = receive();
    } catch (IOException error) {
      throw new SQLException("YAS-00406 the connection is closed", error);
    }
    if (answer.get(0).equals("error")) {
      throw new SQLException(
          "YAS-%05d %s".formatted(Integer.parseInt(answer.get(1)), answer.get(2)));
    }
    return answer.subList(1, answer.size());
  }

  void send(String... fields) throws IOException {
    var bytes = new ByteArrayOutputStream();
    var frame = new DataOutputStream(bytes);
    frame.writeInt(Integer.reverseBytes(fields.length));
    for (String field : fields) {
      byte[] text = field.getBytes(StandardCharsets.UTF_8);
      frame.writeInt(Integer.reverseBytes(text.length));
      frame.write(text);
    }
    bytes.writeTo(socket.getOutputStream());
  }

  private List<String> receive() throws IOException {
    var fields = new ArrayList<String>();
    for (int left = Integer.reverseBytes(input.readInt()); left > 0; left--) {
      int length = Integer.reverseBytes(input.readInt());
      fields.add(length < 0 ? null : new String(input.readNBytes(length), StandardCharsets.UTF_8));
    }
    return fields;
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
