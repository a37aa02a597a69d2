#include "sql/drivers/mysql/binlog/follow/catalog.h"

#include "sql/drivers/mysql/binlog/ddl/alter.h"
#include "sql/drivers/mysql/binlog/ddl/statement.h"
#include "sql/drivers/mysql/labels.h"

/* Either part of the plain name may have dots, so the quoted name tells where they part. */
struct binlog_name binlog_catalog_name_of(const struct log_table *table, struct arena *arena)
{
    struct ddl_parser parser = {.at = table->sql_name, .arena = arena};
    struct binlog_name name = ddl_take_table(&parser);
    size_t size = strlen(table->name), own = strlen(name.table) + 1;
    if (!name.schema)
        name.schema = arena_copy(arena, table->name, size > own ? size - own : 0);
    return parser.failed ? (struct binlog_name){0} : name;
}

struct binlog_table *binlog_catalog_read(struct sql_conn *conn, const struct log_table *table, struct arena *arena,
                                         struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    if (!sql_runf(conn, &rows, err, "SHOW CREATE TABLE %s", table->sql_name))
        return NULL;
    struct binlog_name name = binlog_catalog_name_of(table, arena);
    struct ddl_parser parser = {sql_cell_text(&rows, 0, 1), arena, name.schema, .mariadb = my_conn_of(conn)->mariadb};
    struct ddl_steps steps = name.schema ? ddl_read_statement(&parser) : (struct ddl_steps){0};
    struct binlog_table *defined = NULL;
    if (steps.count == 1 && steps.items[0].kind == STEP_CREATE) {
        parser.at = steps.items[0].body;
        defined = ddl_create(&parser, name);
    }
    if (!defined)
        err_record(err, ERR_FATAL, "%s cannot be followed: Rowferry does not understand its definition", table->name);
    return defined;
}

bool binlog_catalog_recover_labels(struct sql_conn *conn, const struct log_table *named, struct binlog_table *table,
                                   struct err *err)
{
    for (size_t i = 0; i < table->column_count; i++) {
        struct binlog_column *column = &table->columns[i];
        if (!column_is(column, "enum set") || !strchr(column->type, '?') ||
            !word_is_in(column->charset, "utf8mb4 utf16 utf16le utf32 gb18030"))
            continue;
        struct field field = {column->name, .declared = column->type,
                              .flags = column_is(column, "set") ? FIELD_LABEL_SET : 0};
        const char *type;
        if (!my_recover_labels(conn, named->sql_name, &field, &type, err))
            return false;
        column->hides_labels = !type;
        column->type = type ? type : column->type;
    }
    return true;
}
