/* Making a table. */
#include <inttypes.h>

#include "codec/hash.h"
#include "sql/drivers/postgresql/pg.h"
#include "sql/text.h"

enum { LONGEST_NAME = 63, LONGEST_VARCHAR = 10485760, MAX_DIGITS = 1000 };

static unsigned risks(struct sql_conn *conn)
{
    (void)conn;
    return TYPE_RISK_ZERO_DATES | TYPE_RISK_MIXED_TYPES | TYPE_RISK_NANOSECONDS;
}

static size_t measure_column_name(const char *name)
{
    static const char *const own[] = {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (strcmp(name, own[i]) == 0)
            return 0;
    return MIN_OF(strlen(name), (size_t)LONGEST_NAME);
}

/* Text of a fixed width is a varchar, since a char would pad the values that its source had stripped. */
static void add_nearest_type(struct buf *type, const struct field *field)
{
    static const char *const plain[TYPE_NAMED + 1] = {
        [TYPE_BOOL] = "boolean",        [TYPE_UINT] = "numeric(20)",
        [TYPE_FLOAT] = "real",          [TYPE_DOUBLE] = "double precision",
        [TYPE_DECIMAL] = "numeric",     [TYPE_BYTES] = "bytea",
        [TYPE_BITS] = "varbit",         [TYPE_DATE] = "date",
        [TYPE_TIME] = "time",           [TYPE_DURATION] = "interval",
        [TYPE_TIMESTAMP] = "timestamp", [TYPE_INSTANT] = "timestamptz",
        [TYPE_JSON] = "json",           [TYPE_UUID] = "uuid"};
    int bits = sql_integer_bits(field), scale = MAX_OF(field->scale, 0);
    int digits = MAX_OF(field->precision - field->scale, 0) + scale;
    if (field->type == TYPE_INT)
        buf_add_text(type, bits <= 16 ? "smallint" : bits == 32 ? "integer" : "bigint");
    else if (field->type == TYPE_DECIMAL && field->precision > 0 && digits <= MAX_DIGITS)
        buf_printf(type, "numeric(%d,%d)", digits, scale);
    else if (field->type == TYPE_TEXT && field->length > 0 && field->length <= LONGEST_VARCHAR)
        buf_printf(type, "varchar(%" PRIu64 ")", field->length);
    else if (field->type == TYPE_BITS && field->length > 0 && (field->flags & FIELD_PADDED))
        buf_printf(type, "bit(%" PRIu64 ")", field->length);
    else
        buf_add_text(type, plain[field->type] ? plain[field->type] : "text");
}

static bool is_auto_increment(const struct column_definition *column, enum type type)
{
    return column->automatic && column->not_null && !column->out_of_range && column->field.type == type &&
           !(column->own_type && strcmp(column->own_type, "oid") == 0);
}

/* An application also needs what decides how its values are compared and rounded. */
static void add_application_type(struct buf *type, const struct sql_design *design,
                                 const struct column_definition *column)
{
    const struct field *field = &column->field;
    bool own = sql_speaks(&postgresql_driver, &design->source);
    if (column->own_named_type || (own && column->own_type))
        buf_add_text(type, column->own_named_type ? column->own_named_type : column->own_type);
    else if (column->case_blind && field->type == TYPE_TEXT && !field->labels)
        buf_add_text(type, "citext");
    else
        add_nearest_type(type, field);
    if (!own && (field->type == TYPE_TIMESTAMP || field->type == TYPE_INSTANT) && (field->flags & FIELD_SCALED))
        buf_printf(type, "(%d)", field->scale);
    if (own && column->own_collation) {
        buf_add_text(type, " COLLATE ");
        sql_add_name(type, &postgresql_driver, column->own_collation);
    }
}

/* An application of PostgreSQL's keeps its own kind of counter: a serial is a default. */
static void add_identity(struct buf *type, const struct sql_design *design, const struct column_definition *column)
{
    bool own = design->purpose == DESIGN_APPLICATION && sql_speaks(&postgresql_driver, &design->source);
    if (own && column->default_sql)
        return;
    buf_printf(type, " GENERATED %s AS IDENTITY", own && column->only_automatic ? "ALWAYS" : "BY DEFAULT");
    if (own && column->own_attributes)
        buf_printf(type, " %s", column->own_attributes);
}

static bool choose_types(struct sql_conn *conn, struct sql_design *design, struct err *err)
{
    bool application = design->purpose == DESIGN_APPLICATION;
    for (size_t i = 0; i < design->source.column_count; i++) {
        struct column_definition *column = &design->source.columns[i];
        AUTO_BUF type = {0};
        if (sql_design_given_type(design, i))
            buf_add_text(&type, sql_design_given_type(design, i));
        else if (application && !column->out_of_range)
            add_application_type(&type, design, column);
        else if (sql_design_keeps_type(design, column, &postgresql_driver))
            buf_add_text(&type, column->own_type);
        else if (column->out_of_range && column->field.type != TYPE_BYTES)
            buf_add_text(&type, "text");
        else
            add_nearest_type(&type, &column->field);
        if (is_auto_increment(column, TYPE_INT) && PQserverVersion(pg_conn_of(conn)->pq) >= 100000)
            add_identity(&type, design, column);
        else if (application && !sql_speaks(&postgresql_driver, &design->source))
            column->automatic = is_auto_increment(column, TYPE_UINT);
        if (!(design->types[i] = buf_keep(&type, design->arena, err)))
            return false;
    }
    return true;
}

/* An unsigned 64-bit column becomes a numeric, which cannot be an identity, so it gets a sequence of its own. */
static void add_sequence(struct buf *sql, const struct sql_design *design, const char *column)
{
    const char *dot = sql_schema_dot(design->name);
    AUTO_BUF bare = {0};
    AUTO_BUF name = {0};
    AUTO_BUF quoted = {0};
    sql_add_bare_name(&bare, design->name);
    buf_printf(&name, "%.*srowferry_sequence_%016" PRIx64, dot ? (int)(dot + 1 - design->name) : 0, design->name,
               hash_bytes(buf_bytes(&bare)));
    sql_add_name(&quoted, &postgresql_driver, column);
    buf_printf(sql, "; CREATE SEQUENCE %1$s OWNED BY %2$s.%3$s; ALTER TABLE %2$s ALTER %3$s SET DEFAULT nextval(",
               buf_text(&name), design->name, buf_text(&quoted));
    pg_add_text_literal(sql, buf_bytes(&name));
    buf_add_char(sql, ')');
}

/* A backslash reads the same under every setting only after E. */
static void add_string(struct buf *sql, struct sql_conn *conn, const char *text)
{
    (void)conn;
    if (strchr(text, '\\'))
        pg_add_text_literal(sql, bytes_of(text));
    else
        buf_add_quoted(sql, bytes_of(text), '\'');
}

static void add_table_comment(struct buf *sql, const char *table, const char *comment)
{
    buf_printf(sql, "COMMENT ON TABLE %s IS ", table);
    add_string(sql, NULL, comment ? comment : "");
}

/* The mark is a comment on the table's row type. That is found by the table, since a built-in type may have its name.
 */
static void add_copy_mark(struct buf *sql, const char *table)
{
    AUTO_BUF oid = {0};
    AUTO_BUF block = {0};
    buf_printf(&block,
               "BEGIN EXECUTE (SELECT 'COMMENT ON TYPE ' || reltype::pg_catalog.regtype || ' IS ''" SQL_COPIED "''' "
               "FROM pg_catalog.pg_class WHERE oid = %s); END",
               pg_table_oid(&oid, table));
    sql->failed |= oid.failed || block.failed;
    buf_add_text(sql, ";\nDO ");
    pg_add_text_literal(sql, buf_bytes(&block));
}

/* Statements that are sent together are one transaction. */
static void add_create(struct buf *sql, struct sql_conn *conn, const struct sql_design *design, const char *columns)
{
    const char *comment = design->marked ? SQL_UNFINISHED : design->source.comment;
    buf_printf(sql, "CREATE TABLE %s (%s", design->name, columns);
    sql_add_design_key(sql, &postgresql_driver, design);
    buf_printf(sql, "%s)%s%s", design->more_items ? design->more_items : "", design->options ? " " : "",
               design->options ? design->options : "");
    for (size_t i = 0; i < design->source.column_count; i++) {
        if (is_auto_increment(&design->source.columns[i], TYPE_UINT))
            add_sequence(sql, design, design->source.columns[i].field.name);
        sql_design_add_comment_statement(sql, conn, design, i);
    }
    if (design->purpose == DESIGN_REPLICA)
        add_copy_mark(sql, design->name);
    if (comment) {
        buf_add_text(sql, ";\n");
        add_table_comment(sql, design->name, comment);
    }
}

static void add_index(struct buf *sql, const struct sql_design *design, const struct sql_table *table,
                      const struct index_definition *index, const char *name)
{
    (void)table;
    const char *key = index->primary ? "PRIMARY KEY" : "UNIQUE";
    bool constraint = index->deferral || index->constraint;
    AUTO_BUF quoted = {0};
    sql_add_name(&quoted, &postgresql_driver, name);
    if (constraint && !index->own_form) {
        buf_printf(sql, "ALTER TABLE %s ADD CONSTRAINT %s %s ", design->name, buf_text(&quoted), key);
        sql_add_index_parts(sql, &postgresql_driver, index);
        buf_add_text(sql, sql_deferral_words(index->deferral));
        return;
    }
    buf_printf(sql, "CREATE %sINDEX %s ON %s %s", index->unique ? "UNIQUE " : "", buf_text(&quoted), design->name,
               index->own_form ? index->own_form : "");
    if (!index->own_form)
        sql_add_index_parts(sql, &postgresql_driver, index);
    if (!index->own_form && index->condition_sql)
        buf_printf(sql, " WHERE %s", index->condition_sql);
    if (constraint)
        buf_printf(sql, ";\nALTER TABLE %s ADD %s USING INDEX %s%s", design->name, key, buf_text(&quoted),
                   sql_deferral_words(index->deferral));
}

static bool advance_counter(struct sql_conn *conn, const char *table, const struct column_definition *column,
                            uint64_t next_value, struct err *err)
{
    AUTO_ARENA scratch = {0};
    AUTO_BUF sql = {0};
    struct sql_rows rows = {.arena = &scratch};
    buf_add_text(&sql, "SELECT pg_catalog.pg_get_serial_sequence(");
    pg_add_text_literal(&sql, bytes_of(table));
    buf_add_text(&sql, ", ");
    pg_add_text_literal(&sql, bytes_of(column->field.name));
    buf_add_char(&sql, ')');
    if (!column->own_sequence && !sql_run(conn, &sql, &rows, err))
        return false;
    const char *sequence = column->own_sequence ? column->own_sequence : sql_cell(&rows, 0, 0);
    if (!sequence)
        return err_set(err, ERR_CONFIG, "the column does not own its sequence");
    buf_clear(&sql);
    buf_add_text(&sql, "SELECT pg_catalog.setval(");
    pg_add_text_literal(&sql, bytes_of(sequence));
    buf_add_text(&sql, ", used::bigint) FROM (SELECT GREATEST(max(");
    sql_add_name(&sql, conn->driver, column->field.name);
    buf_printf(&sql, "), %" PRIu64 " - 1) AS used FROM %s) rows, %s WHERE used > last_value - (NOT is_called)::int",
               next_value, table, sequence);
    return sql_run(conn, &sql, NULL, err);
}

static bool unmark(struct sql_conn *conn, const char *table, const char *comment, struct err *err)
{
    AUTO_BUF sql = {0};
    add_table_comment(&sql, table, comment);
    return sql_run(conn, &sql, NULL, err);
}

/* The server widens the sequence of an identity by itself, but not that of a serial. */
static bool retype_column(struct sql_conn *conn, const char *table, const struct field *column, const char *type,
                          struct err *err)
{
    struct table_definition present;
    AUTO_BUF sql = {0};
    if (!pg_define(conn, table, DEFINE_TABLE, &present, err))
        return false;
    const struct column_definition *own = definition_find_column(&present, column->name);
    buf_printf(&sql, "ALTER TABLE %s ALTER COLUMN ", table);
    sql_add_name(&sql, conn->driver, own ? own->field.name : column->name);
    buf_printf(&sql, " TYPE %s", type);
    if (own && own->own_collation) {
        buf_add_text(&sql, " COLLATE ");
        sql_add_name(&sql, conn->driver, own->own_collation);
    }
    bool is_serial = own && own->own_sequence && own->default_sql;
    if (is_serial && word_is_in(type, "integer bigint") && PQserverVersion(pg_conn_of(conn)->pq) >= 100000)
        buf_printf(&sql, "; ALTER SEQUENCE %s AS bigint", own->own_sequence);
    return sql_run(conn, &sql, NULL, err);
}

static bool allow_null(struct sql_conn *conn, const char *table, const char *column, struct err *err)
{
    AUTO_BUF sql = {0};
    buf_printf(&sql, "ALTER TABLE %s ALTER COLUMN ", table);
    sql_add_name(&sql, conn->driver, column);
    buf_add_text(&sql, " DROP NOT NULL");
    return sql_run(conn, &sql, NULL, err);
}

const struct sql_ddl postgresql_ddl = {
    .dialects = "postgresql",
    .syntax = SYNTAX_POSTGRESQL,
    .longest_name = LONGEST_NAME,
    .measure_column_name = measure_column_name,
    .stars_tables = true,
    .list_tables = pg_list_tables,
    .list_ancestors =
        "WITH RECURSIVE line AS (SELECT inhrelid, inhparent FROM pg_catalog.pg_inherits UNION SELECT "
        "line.inhrelid, up.inhparent FROM line JOIN pg_catalog.pg_inherits up ON up.inhrelid = line.inhparent) "
        "SELECT cn.nspname, c.relname, pn.nspname, p.relname, (p.relkind = 'r')::int FROM line "
        "JOIN pg_catalog.pg_class c ON c.oid = inhrelid JOIN pg_catalog.pg_namespace cn ON cn.oid = c.relnamespace "
        "JOIN pg_catalog.pg_class p ON p.oid = inhparent JOIN pg_catalog.pg_namespace pn ON pn.oid = p.relnamespace",
    .define = pg_define,
    .add_profile = pg_add_profile,
    .read_profile = pg_read_profile,
    .risks = risks,
    .choose_types = choose_types,
    .add_string = add_string,
    .add_create = add_create,
    .add_index = add_index,
    .advance_counter = advance_counter,
    .unmark = unmark,
    .retype_column = retype_column,
    .allow_null = allow_null,
    .application = &postgresql_application,
};
