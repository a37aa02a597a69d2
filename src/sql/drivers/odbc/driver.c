/* ODBC's `struct sql_driver`, with its literals and its clock. odbc.h says where the other members are. */
#include <math.h>

#include "base/number/decimal.h"
#include "base/time/datetime.h"
#include "sql/drivers/odbc/odbc.h"

static bool add_text_literal(struct buf *out, struct bytes text, enum odbc_system system)
{
    bool plain = true;
    for (size_t i = 0; i < text.size; i++)
        plain &= text.data[i] != '\\' && (unsigned char)text.data[i] < 0x80;
    buf_add_quoted(out, text, '\'');
    /* Elsewhere a backslash may be an escape, a literal's character set may be another, and '' may be NULL. */
    bool literal = system == ODBC_POSTGRESQL || system == ODBC_SQLITE;
    return !memchr(text.data, 0, text.size) && (literal || (plain && text.size > 0));
}

static bool add_bytes_literal(struct buf *out, struct bytes bytes, enum odbc_system system)
{
    static const char *const starts[] = {[ODBC_STANDARD] = "X'",
                                         [ODBC_POSTGRESQL] = "'\\x",
                                         [ODBC_SQLITE] = "X'",
                                         [ODBC_ORACLE] = "'",
                                         [ODBC_SQL_SERVER] = "0x"};
    buf_add_text(out, starts[system]);
    buf_add_hex(out, bytes);
    buf_add_text(out, system == ODBC_SQL_SERVER ? "" : "'");
    return bytes.size > 0;
}

static bool add_time_literal(struct buf *out, const struct value *value, const struct field *field)
{
    enum odbc_system system = odbc_field_system(field);
    /* An untyped literal takes the type of the column that it is compared with. */
    if (system == ODBC_STANDARD || system == ODBC_ORACLE)
        buf_add_text(out, value->type == TYPE_DATE ? "DATE " : value->type == TYPE_TIME ? "TIME " : "TIMESTAMP ");
    /* As a `datetime` it could have only three digits after the point. */
    bool cast = system == ODBC_SQL_SERVER && value->type == TYPE_TIMESTAMP && value->as.datetime.nanos % 1000000 != 0;
    buf_add_text(out, cast ? "CAST('" : "'");
    size_t start = out->size;
    odbc_format(out, field, value);
    /* SQL Server reads only the form with a T alike in every language. */
    char *space = out->failed ? NULL : memchr(out->data + start, ' ', out->size - start);
    if (space && system == ODBC_SQL_SERVER)
        *space = 'T';
    buf_add_text(out, cast ? "' AS datetime2)" : "'");
    return system == ODBC_POSTGRESQL || value->type == TYPE_TIME ||
           (type_holds_datetime(value->type) && datetime_is_real(&value->as.datetime));
}

static bool add_literal(struct buf *out, struct value value, const struct field *field, bool exact)
{
    enum odbc_system system = odbc_field_system(field);
    struct decimal decimal;
    switch (value.type) {
    case TYPE_INT:
    case TYPE_UINT:
        odbc_format(out, field, &value);
        return true;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        /* A system's parsing could swap two bounds that differ only in their last digits. */
        buf_printf(out, "%.12e", value.as.real);
        return !exact && fabs(value.as.real) < 1e12;
    case TYPE_DECIMAL:
        buf_add_bytes(out, value.as.bytes);
        return decimal_parse(value.as.bytes, &decimal) && decimal.class == DECIMAL_FINITE;
    case TYPE_TEXT:
    case TYPE_UUID:
        return add_text_literal(out, value.as.bytes, system);
    case TYPE_BYTES:
        return add_bytes_literal(out, value.as.bytes, system);
    default:
        return value.type >= TYPE_DATE && value.type <= TYPE_INSTANT && add_time_literal(out, &value, field);
    }
}

/* Preparing a statement may run it, or check nothing. */
static bool check_syntax(struct sql_conn *conn, const char *sql, struct err *err)
{
    (void)conn, (void)sql, (void)err;
    return true;
}

static bool observe(struct sql_conn *conn, bool transactions, struct sql_activity *activity, struct arena *arena,
                    struct err *err)
{
    const struct odbc_dialect *dialect = odbc_conn_of(conn)->dialect;
    struct sql_rows rows = {.arena = arena};
    struct parsed_datetime local, utc;
    if (!dialect->clock)
        return err_set(err, ERR_CONFIG,
                       "an increment needs the source's clock, which ODBC does not give for this system; use `where` "
                       "with date variables, or the writer's readerWhereSql");
    if (!sql_execute(conn, dialect->clock, &rows, err))
        return false;
    if (!datetime_parse(bytes_of(sql_cell_text(&rows, 0, 0)), &local) ||
        !datetime_parse(bytes_of(sql_cell_text(&rows, 0, 1)), &utc))
        return err_set(err, ERR_FATAL, "the source's clock reads \"%.60s\"", sql_cell_text(&rows, 0, 0));
    int64_t seconds = datetime_seconds(&utc.when);
    int32_t offset = (int32_t)lround((double)(datetime_seconds(&local.when) - seconds) / 60) * 60;
    *activity = (struct sql_activity){
        .clock = seconds * MICROS_PER_SECOND + utc.when.nanos / 1000, .offset = offset, .min_offset = offset};
    if (transactions && dialect->system != ODBC_SQLITE)
        activity->blind = "ODBC shows neither them nor when the clocks go back (incremental.timeZone covers that)";
    return true;
}

#define ODBC_DRIVER(quote_mark)                                                                                       \
    {                                                                                                                 \
        .name = "ODBC", .schemes = URL_ODBC_SCHEMES, .quote = (quote_mark), .is_null = "IS NULL", .begin = "BEGIN",   \
        .first_savepoint = ODBC_FIRST_SAVEPOINT, .next_savepoint = ODBC_NEXT_SAVEPOINT, .read_url = odbc_read_url,    \
        .inspect = odbc_inspect, .connect = odbc_connect, .configure = odbc_configure, .disconnect = odbc_disconnect, \
        .execute = odbc_execute, .check_syntax = check_syntax, .add_literal = add_literal,                            \
        .describe_query = odbc_describe_query, .describe_keys = odbc_describe_keys,                                   \
        .describe_table = odbc_describe_table, .try_query = odbc_try_query, .scan = odbc_scan, .fetch = odbc_fetch,   \
        .close_cursor = odbc_close_cursor, .adapt_field = odbc_adapt_field, .check_target = odbc_check_target,        \
        .open_loader = odbc_open_loader, .load = odbc_load, .close_loader = odbc_close_loader, .observe = observe,    \
    }

const struct sql_driver odbc_driver = ODBC_DRIVER('"');
const struct sql_driver odbc_backquote_driver = ODBC_DRIVER('`');
