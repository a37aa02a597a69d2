/* Making a table. A type is chosen for its affinity, which must leave every value as it is. */
#include <inttypes.h>

#include "sql/ddl/declaration.h"
#include "sql/drivers/sqlite/lite.h"
#include "sql/text.h"

enum { DOUBLE_DIGITS = 15, INTEGER_DIGITS = 18 };

static unsigned risks(struct sql_conn *conn)
{
    (void)conn;
    return TYPE_RISK_ZERO_DATES | TYPE_RISK_FAR_DATES | TYPE_RISK_LARGE_UNSIGNED | TYPE_RISK_DECIMALS;
}

/* With no type at all, an unsigned integer is text only where it is too large. */
static void add_nearest_type(struct buf *type, const struct sql_design *design, const struct field *field)
{
    static const char *const plain[TYPE_NAMED + 1] = {
        [TYPE_NULL] = "",      [TYPE_BOOL] = "BOOLEAN",  [TYPE_INT] = "INTEGER",        [TYPE_UINT] = "",
        [TYPE_FLOAT] = "REAL", [TYPE_DOUBLE] = "REAL",   [TYPE_BYTES] = "BLOB",         [TYPE_DATE] = "DATE",
        [TYPE_TIME] = "TIME",  [TYPE_DURATION] = "TIME", [TYPE_TIMESTAMP] = "DATETIME", [TYPE_INSTANT] = "TIMESTAMP"};
    int scale = MAX_OF(field->scale, 0), digits = MAX_OF(field->precision - field->scale, 0) + scale;
    if (definition_is_real_as_digits(&design->source, field))
        buf_add_text(type, "REAL");
    else if (field->type == TYPE_DECIMAL && field->precision > 0 &&
             digits <= (scale > 0 ? DOUBLE_DIGITS : INTEGER_DIGITS))
        buf_printf(type, "DECIMAL(%d,%d)", digits, scale);
    else
        buf_add_text(type, plain[field->type] ? plain[field->type] : "TEXT");
}

static void add_type(struct buf *type, const struct sql_design *design, const struct column_definition *column)
{
    bool kept = sql_design_keeps_type(design, column, &sqlite_driver),
         application = design->purpose == DESIGN_APPLICATION;
    bool lone_key = sql_design_key_part(design, column) && design->key->primary && design->key->part_count == 1;
    bool integer = kept ? strcasecmp(column->own_type, "INTEGER") == 0 : application && column->field.type == TYPE_INT;
    /* A lone INTEGER primary key would become the row id, which the source's is not, and take only integers. */
    if (lone_key && integer && !column->automatic)
        buf_add_text(type, "INT");
    else if (kept || column->out_of_range)
        buf_add_text(type, kept ? column->own_type : "TEXT");
    else
        add_nearest_type(type, design, &column->field);
    if (kept && column->own_collation)
        buf_printf(type, " COLLATE %s", column->own_collation);
    else if (application && (column->case_blind || (column->pads && (column->field.flags & FIELD_PADDED))))
        buf_add_text(type, column->case_blind ? " COLLATE NOCASE" : " COLLATE RTRIM");
}

static bool choose_types(struct sql_conn *conn, struct sql_design *design, struct err *err)
{
    (void)conn;
    for (size_t i = 0; i < design->source.column_count; i++) {
        struct column_definition *column = &design->source.columns[i];
        AUTO_BUF type = {0};
        if (sql_design_given_type(design, i))
            buf_add_text(&type, sql_design_given_type(design, i));
        else
            add_type(&type, design, column);
        /* Only the row id counts. AUTOINCREMENT keeps it from giving a number twice, as other databases do. */
        if (design->purpose == DESIGN_APPLICATION && column->automatic &&
            !sql_speaks(&sqlite_driver, &design->source)) {
            column->automatic = strcasecmp(buf_text(&type), "INTEGER") == 0 && sql_design_key_part(design, column) &&
                                design->key->primary && design->key->part_count == 1;
            column->next_value = MAX_OF(column->next_value, 1);
        }
        if (!(design->types[i] = buf_keep(&type, design->arena, err)))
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
    const struct index_definition *key = design->key;
    if (!key || !key->primary || key->part_count > 1 || definition_next_value(&design->source) == 0)
        return false;
    const struct column_definition *column = definition_find_column(&design->source, key->parts[0].column);
    return column->automatic && !column->out_of_range && column->field.type == TYPE_INT;
}

static void add_string(struct buf *sql, struct sql_conn *conn, const char *text)
{
    (void)conn;
    buf_add_quoted(sql, bytes_of(text), '\'');
}

/* SQLite has no place for a comment but the statement, which it stores as it is. */
static void add_comment(struct buf *sql, struct sql_conn *conn, const char *comment)
{
    (void)conn;
    buf_add_text(sql, " /* ");
    sql_add_replacing(sql, comment, "*/", "* /");
    buf_add_text(sql, " */");
}

/* The mark is an index of no rows. */
static void add_mark(struct buf *sql, const struct sql_design *design)
{
    AUTO_BUF bare = {0};
    sql_add_bare_name(&bare, design->name);
    buf_add_text(sql, ";\nCREATE INDEX ");
    add_index_name(sql, design->name, LITE_MARK, buf_text(&bare));
    buf_printf(sql, " ON %s (", without_schema(design->name));
    sql_add_name(sql, &sqlite_driver, design->source.columns[0].field.name);
    buf_add_text(sql, ") WHERE 0");
}

static void add_declaration(struct buf *sql, struct sql_conn *conn, const struct sql_design *design,
                            const char *columns)
{
    buf_add_char(sql, '(');
    if (design->source.comment)
        add_comment(sql, conn, design->source.comment);
    buf_add_text(sql, columns);
    sql_add_design_key(sql, &sqlite_driver, design);
    if (needs_autoincrement(design) && !sql->failed) {
        sql->size--;
        buf_add_text(sql, " AUTOINCREMENT)");
    }
    buf_printf(sql, "%s)", design->more_items ? design->more_items : "");
}

static void add_create(struct buf *sql, struct sql_conn *conn, const struct sql_design *design, const char *columns)
{
    buf_printf(sql, "CREATE TABLE %s %s", design->name, design->purpose == DESIGN_REPLICA ? LITE_COPY_MARK : "");
    if (columns)
        add_declaration(sql, conn, design, columns);
    else
        buf_add_text(sql, lite_find_columns(design->source.own_form));
    if (needs_autoincrement(design)) {
        AUTO_BUF bare = {0};
        sql_add_bare_name(&bare, design->name);
        buf_add_text(sql, ";\nINSERT INTO sqlite_sequence VALUES (");
        buf_add_quoted(sql, buf_bytes(&bare), '\'');
        buf_printf(sql, ", %" PRIu64 ")", MIN_OF(definition_next_value(&design->source) - 1, (uint64_t)INT64_MAX));
    }
    if (design->marked)
        add_mark(sql, design);
}

static void add_index(struct buf *sql, const struct sql_design *design, const struct sql_table *table,
                      const struct index_definition *index, const char *name)
{
    (void)table;
    buf_printf(sql, "CREATE %sINDEX ", index->unique ? "UNIQUE " : "");
    add_index_name(sql, design->name, "", name);
    buf_printf(sql, " ON %s %s", without_schema(design->name), index->own_form ? index->own_form : "");
    if (index->own_form)
        return;
    sql_add_index_parts(sql, &sqlite_driver, index);
    if (index->condition_sql)
        buf_printf(sql, " WHERE %s", index->condition_sql);
}

/* Without AUTOINCREMENT a table has no counter, and goes on from its highest id. */
static bool advance_counter(struct sql_conn *conn, const char *table, const struct column_definition *column,
                            uint64_t next_value, struct err *err)
{
    struct table_definition present;
    AUTO_BUF bare = {0};
    AUTO_BUF name = {0};
    (void)column;
    if (next_value <= 1)
        return true;
    if (!lite_define(conn, table, DEFINE_OUTLINE, &present, err))
        return false;
    if (definition_next_value(&present) == 0 || definition_next_value(&present) >= next_value)
        return true;
    sql_add_bare_name(&bare, table);
    buf_add_quoted(&name, buf_bytes(&bare), '\'');
    return sql_runf(conn, NULL, err,
                    "SAVEPOINT counter; DELETE FROM sqlite_sequence WHERE name = %1$s; "
                    "INSERT INTO sqlite_sequence VALUES (%1$s, %2$" PRIu64 "); RELEASE counter",
                    buf_text(&name), MIN_OF(next_value - 1, (uint64_t)INT64_MAX));
}

static bool unmark(struct sql_conn *conn, const char *table, const char *comment, struct err *err)
{
    AUTO_ARENA scratch = {0};
    AUTO_BUF arguments = {0};
    AUTO_BUF sql = {0};
    struct sql_rows rows = {.arena = &scratch};
    (void)comment;
    if (!sql_runf(conn, &rows, err, "SELECT name FROM pragma_index_list(%s) WHERE name GLOB '" LITE_MARK "*'",
                  lite_pragma_arguments(&arguments, table)))
        return false;
    buf_add_text(&sql, "DROP INDEX ");
    add_index_name(&sql, table, "", sql_cell_text(&rows, 0, 0));
    return rows.rows == 0 || sql_run(conn, &sql, NULL, err);
}

/* Stores another statement for the table, in the way that SQLite's manual gives for what ALTER TABLE cannot do. */
static bool redeclare(struct sql_conn *conn, const char *table, const char *statement, struct err *err)
{
    AUTO_ARENA scratch = {0};
    AUTO_BUF bare = {0};
    AUTO_BUF sql = {0};
    struct sql_rows version = {.arena = &scratch};
    if (!sql_execute(conn, "PRAGMA schema_version", &version, err))
        return false;
    sql_add_bare_name(&bare, table);
    buf_add_text(&sql, "PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = ");
    add_string(&sql, conn, statement);
    buf_add_text(&sql, " WHERE type = 'table' AND name COLLATE NOCASE = ");
    add_string(&sql, conn, buf_text(&bare));
    buf_printf(&sql, "; PRAGMA schema_version = %" PRId64 "; PRAGMA writable_schema = RESET",
               sql_cell_int(&version, 0, 0) + 1);
    return sql_run(conn, &sql, NULL, err);
}

static const struct column_definition *find_declared(struct sql_conn *conn, const char *table, const char *column,
                                                     struct table_definition *present, struct declared_column *declared,
                                                     struct err *err)
{
    if (!lite_define(conn, table, DEFINE_TABLE, present, err))
        return NULL;
    const struct column_definition *own = definition_find_column(present, column);
    if (own && present->own_form && declaration_find_column(SYNTAX_SQLITE, present->own_form, column, declared))
        return own;
    err_record(err, ERR_CONFIG, "it is no column of an ordinary table");
    return NULL;
}

/* A decimal that becomes text gets all the digits of its new scale, as later rows will have them. */
static void add_stored_again(struct buf *sql, const char *name, const struct field *own, const struct field *wanted)
{
    if (own->type != TYPE_DECIMAL || wanted->type != TYPE_DECIMAL || own->precision == 0) {
        buf_add_text(sql, name);
        return;
    }
    buf_printf(sql,
               "CASE typeof(%1$s) WHEN 'integer' THEN %1$s || substr(printf('%%.%3$df', 0), 2) WHEN 'real' THEN "
               "printf('%%.%2$df', %1$s) || substr(printf('%%.%3$df', 0), %4$d) ELSE %1$s END",
               name, own->scale, MAX_OF(wanted->scale, own->scale), own->scale > 0 ? own->scale + 3 : 2);
}

/* A type only decides how values are converted as they are stored, so the rows need no copy. Those of another affinity
 * are stored again. */
static bool retype_column(struct sql_conn *conn, const char *table, const struct field *wanted, const char *type,
                          struct err *err)
{
    struct table_definition present;
    struct declared_column declared;
    const char *column = wanted->name;
    const struct column_definition *own = find_declared(conn, table, column, &present, &declared, err);
    if (!own)
        return false;
    if (strcasecmp(own->own_type, type) == 0)
        return true;
    /* The word INTEGER decides whether a key is the row id, and a REAL is stored in a way of its own. */
    const struct index_definition *key = definition_key(&present);
    bool lone_key = key && key->primary && key->part_count == 1 && strcmp(key->parts[0].column, own->field.name) == 0;
    uint32_t affinity = affinity_read_type(column, type).native;
    if (lone_key && strcasecmp(type, "INTEGER") == 0 && own->field.type == TYPE_INT)
        return true;
    if (own->automatic || (lone_key && strcasecmp(type, "INTEGER") == 0) || sql_schema_dot(table) ||
        (affinity != own->field.native && (own->field.native == LITE_REAL || present.own_options)))
        return err_set(err, ERR_CONFIG, "SQLite can change this column's type only by making the table anew");
    AUTO_BUF statement = {0};
    AUTO_BUF name = {0};
    AUTO_BUF value = {0};
    buf_printf(&statement, "%.*s %s%s", BYTES_ARGS(bytes_between(present.own_form, declared.type.data)), type,
               declared.type.data + declared.type.size);
    sql_add_name(&name, conn->driver, column);
    add_stored_again(&value, buf_text(&name), &own->field, wanted);
    if (!buf_ok(&statement, err) || !buf_ok(&value, err) || !sql_execute(conn, "SAVEPOINT retype", NULL, err))
        return false;
    bool ok = redeclare(conn, table, buf_text(&statement), err);
    if (ok && affinity != own->field.native && affinity != LITE_NONE) {
        (void)sqlite3_db_config(lite_conn_of(conn)->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
        ok = sql_runf(conn, NULL, err, "UPDATE %1$s SET %2$s = %3$s; REINDEX %1$s", table, buf_text(&name),
                      buf_text(&value));
        (void)sqlite3_db_config(lite_conn_of(conn)->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 1, NULL);
    }
    conn->broken |= !ok; /* Closing it rolls back. */
    return ok && sql_execute(conn, "RELEASE retype", NULL, err);
}

static bool allow_null(struct sql_conn *conn, const char *table, const char *column, struct err *err)
{
    struct table_definition present;
    struct declared_column declared;
    AUTO_BUF statement = {0};
    if (!find_declared(conn, table, column, &present, &declared, err))
        return false;
    if (sql_schema_dot(table))
        return err_set(err, ERR_CONFIG, "SQLite can change this column only by making the table anew");
    buf_add_bytes(&statement, bytes_between(present.own_form, declared.whole.data));
    declaration_add_nullable(&statement, SYNTAX_SQLITE, declared.whole);
    buf_add_text(&statement, declared.whole.data + declared.whole.size);
    return buf_ok(&statement, err) && redeclare(conn, table, buf_text(&statement), err);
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
    .dialects = "sqlite",
    .syntax = SYNTAX_SQLITE,
    .folds_names = "SELECT 1",
    .folds_columns = true,
    .list_tables = lite_list_tables,
    .define = lite_define,
    .add_profile = lite_add_profile,
    .read_profile = lite_read_profile,
    .risks = risks,
    .choose_types = choose_types,
    .add_string = add_string,
    .add_column_comment = add_comment,
    .recreates_whole = true,
    .add_create = add_create,
    .add_index = add_index,
    .advance_counter = advance_counter,
    .counts_given_values = true,
    .unmark = unmark,
    .retype_column = retype_column,
    .allow_null = allow_null,
    .application = &sqlite_application,
    .skip_syncs = "PRAGMA synchronous = OFF",
    .sync = sync_file,
};
