package dev.ystream.standin;

import io.debezium.connector.common.CdcSourceTaskContext;
import io.debezium.jdbc.JdbcValueConverters;
import io.debezium.relational.Column;
import io.debezium.relational.CustomConverterRegistry;
import io.debezium.relational.HistorizedRelationalDatabaseSchema;
import io.debezium.relational.Table;
import io.debezium.relational.TableEditor;
import io.debezium.relational.TableId;
import io.debezium.relational.TableSchemaBuilder;
import io.debezium.relational.ddl.DdlParser;
import io.debezium.schema.SchemaChangeEvent;
import io.debezium.spi.topic.TopicNamingStrategy;
import java.sql.Types;
import java.util.List;

/** The tables' columns, which Debezium keeps in its schema history. */
final class Structures extends HistorizedRelationalDatabaseSchema {
  Structures(
      Settings settings,
      TopicNamingStrategy<TableId> topics,
      CdcSourceTaskContext<Settings> context) {
    super(
        settings,
        topics,
        settings.getTableFilters().dataCollectionFilter(),
        settings.getColumnFilter(),
        new TableSchemaBuilder(
            new JdbcValueConverters(),
            null,
            settings.schemaNameAdjuster(),
            settings.getServiceRegistry().tryGetService(CustomConverterRegistry.class),
            settings.getSourceInfoStructMaker().schema(),
            settings.getFieldNamer(),
            false,
            settings.getEventConvertingFailureHandlingMode()),
        false,
        settings.getKeyMapper(),
        context);
  }

  /** Every column is text, and the first is the key. */
  static SchemaChangeEvent creation(
      Prefix prefix, Position position, TableId id, List<String> columns) {
    TableEditor table = Table.editor().tableId(id);
    for (String name : columns) {
      table.addColumn(Column.editor().name(name).type("VARCHAR").jdbcType(Types.VARCHAR).create());
    }
    table.setPrimaryKeyNames(columns.get(0));
    return SchemaChangeEvent.ofCreate(
        prefix, position, "", id.schema(), "CREATE TABLE " + id, table.create(), true);
  }

  @Override
  public void applySchemaChange(SchemaChangeEvent event) {
    for (Table table : event.getTables()) {
      tables().overwriteTable(table);
      buildAndRegisterSchema(table);
    }
    record(event, event.getTableChanges());
  }

  @Override
  protected DdlParser getDdlParser() {
    return null;
  }
}
