/* Making a table. A type is chosen for its affinity, which must leave every value as it is. */
#include <inttypes.h>

#include "sql/drivers/sqlite/lite.h"
#include "sql/text.h"

enum { DOUBLE_DIGITS = 15, INTEGER_DIGITS = 18 };

static unsigned risks(struct sql_conn *conn, const struct sql_driver *source)
{
    (void)conn;
    return source == &sqlite_driver
               ? 0
               : TYPE_RISK_ZERO_DATES | TYPE_RISK_FAR_DATES | TYPE_RISK_LARGE_UNSIGNED | TYPE_RISK_DECIMALS;
}

/* With no type at all, an unsigned integer is text only where it is too large. */
static void add_nearest_type(struct buf *type, const struct sql_design *design, const struct field *field)
{
    static const char *const plain[TYPE_NAMED + 1] = {
        [TYPE_NULL] = "",      [TYPE_BOOL] = "BOOLEAN",  [TYPE_INT] = "INTEGER",        [TYPE_UINT] = "",
        [TYPE_FLOAT] = "REAL", [TYPE_DOUBLE] = "REAL",   [TYPE_BYTES] = "BLOB",         [TYPE_DATE] = "DATE",
        [TYPE_TIME] = "TIME",  [TYPE_DURATION] = "TIME", [TYPE_TIMESTAMP] = "DATETIME", [TYPE_INSTANT] = "TIMESTAMP"};
    int scale = MAX_OF(field->scale, 0), digits = MAX_OF(field->precision - field->scale, 0) + scale;
    if (sql_is_real_as_digits(design, field))
        buf_add_text(type, "REAL");
    else if (field->type == TYPE_DECIMAL && field->precision > 0 &&
             digits <= (scale > 0 ? DOUBLE_DIGITS : INTEGER_DIGITS))
        buf_printf(type, "DECIMAL(%d,%d)", digits, scale);
    else
        buf_add_text(type, plain[field->type] ? plain[field->type] : "TEXT");
}

static bool choose_types(struct sql_conn *conn, struct sql_design *design, const char **types, struct err *err)
{
    for (size_t i = 0; i < design->source.column_count; i++) {
        const struct sql_defined_column *column = &design->source.columns[i];
        AUTO_BUF type = {0};
        bool kept = sql_design_keeps_type(design, column, &sqlite_driver);
        /* A lone INTEGER primary key would become the row id, which the source's is not, and take only integers. */
        if (kept && !column->automatic && strcasecmp(column->own_type, "INTEGER") == 0 &&
            sql_design_key_part(design, column) && design->key->primary && design->key->part_count == 1)
            buf_add_text(&type, "INT");
        else if (kept || column->out_of_range)
            buf_add_text(&type, kept ? column->own_type : "TEXT");
        else
            add_nearest_type(&type, design, &column->field);
        if (kept && column->collation)
            buf_printf(&type, " COLLATE %s", column->collation);
        if (!(types[i] = buf_keep(&type, conn->login->arena, err)))
            return false;
    }
    return true;
}

/* An index takes the schema that a table's name would. */
static void add_index_name(struct buf *sql, const char *table, const char *prefix, const char *name)
{
    const char *dot = sql_schema_dot(table);
    AUTO_BUF whole = {0};
    buf_printf(&whole, "%s%s", prefix, name);
    if (dot)
        buf_add_bytes(sql, bytes_between(table, dot + 1));
    sql_add_name(sql, &sqlite_driver, buf_text(&whole));
}

static const char *without_schema(const char *table)
{
    return sql_schema_dot(table) ? sql_schema_dot(table) + 1 : table;
}

static bool needs_autoincrement(const struct sql_design *design)
{
    const struct sql_index *key = design->key;
    if (!key || !key->primary || key->part_count > 1 || design->source.next_value == 0)
        return false;
    const struct sql_defined_column *column = sql_definition_find(&design->source, key->parts[0].column);
    return column->automatic && !column->out_of_range && column->field.type == TYPE_INT;
}

/* A table has no comment, so the mark is an index of no rows. */
static bool create(struct sql_conn *conn, const struct sql_design *design, const char *columns, struct err *err)
{
    AUTO_BUF sql = {0};
    AUTO_BUF bare = {0};
    sql_add_bare_name(&bare, design->name);
    buf_printf(&sql, "CREATE TABLE %s (%s", design->name, columns);
    sql_add_design_key(&sql, &sqlite_driver, design);
    if (needs_autoincrement(design) && !sql.failed) {
        sql.size--;
        buf_add_text(&sql, " AUTOINCREMENT)); INSERT INTO sqlite_sequence VALUES (");
        buf_add_quoted(&sql, buf_bytes(&bare), '\'');
        buf_printf(&sql, ", %" PRIu64, MIN_OF(design->source.next_value - 1, (uint64_t)INT64_MAX));
    }
    buf_add_char(&sql, ')');
    if (design->marked) {
        buf_add_text(&sql, "; CREATE INDEX ");
        add_index_name(&sql, design->name, LITE_MARK, buf_text(&bare));
        buf_printf(&sql, " ON %s (", without_schema(design->name));
        sql_add_name(&sql, &sqlite_driver, design->source.columns[0].field.name);
        buf_add_text(&sql, ") WHERE 0");
    }
    return sql_run(conn, &sql, NULL, err);
}

static void add_index(struct buf *sql, const struct sql_design *design, const struct sql_table *table,
                      const struct sql_index *index, const char *name)
{
    (void)table;
    buf_printf(sql, "CREATE %sINDEX ", index->unique ? "UNIQUE " : "");
    add_index_name(sql, design->name, "", name);
    buf_printf(sql, " ON %s %s", without_schema(design->name), index->own_form ? index->own_form : "");
    if (!index->own_form)
        sql_add_index_parts(sql, &sqlite_driver, index);
}

static bool unmark(struct sql_conn *conn, const char *table, struct err *err)
{
    AUTO_ARENA scratch = {0};
    AUTO_BUF sql = {0};
    struct sql_rows rows = {.arena = &scratch};
    if (!lite_ask_by_name(conn, "SELECT name FROM sqlite_master WHERE name GLOB '" LITE_MARK "*' AND tbl_name", table,
                          &rows, err))
        return false;
    buf_add_text(&sql, "DROP INDEX ");
    add_index_name(&sql, table, "", sql_cell_text(&rows, 0, 0));
    return rows.rows == 0 || sql_run(conn, &sql, NULL, err);
}

/* Syncs the file by rewriting one value. A synced write flushes the whole file, and the folder of its journals. */
static bool sync_file(struct sql_conn *conn, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    return sql_execute(conn, "PRAGMA user_version", &rows, err) &&
           sql_runf(conn, NULL, err, "PRAGMA user_version = %" PRId64, sql_cell_int(&rows, 0, 0));
}

const struct sql_ddl sqlite_ddl = {
    .folds_names = "SELECT 1",
    .folds_columns = true,
    .list_tables = lite_list_tables,
    .define = lite_define,
    .add_profile = lite_add_profile,
    .read_profile = lite_read_profile,
    .risks = risks,
    .choose_types = choose_types,
    .create = create,
    .add_index = add_index,
    .unmark = unmark,
    .skip_syncs = "PRAGMA synchronous = OFF",
    .sync = sync_file,
};
