/* PostgreSQL through psqlODBC, which makes up sizes for types that have none and rewrites dates and money. So the
 * declared types decide, and such values travel as the server's own text. */
#include <stdlib.h>

#include "sql/drivers/odbc/odbc.h"

enum { MICROSECOND_DIGITS = 6, MONEY_DIGITS = 2, NAME_BYTES = 63 };

/* As the driver and as format_type spell them, without their sizes and spaces. */
static const struct {
    const char *names;
    enum type type;
} types[] = {
    {"bool boolean", TYPE_BOOL},
    {"int2 int4 int8 smallint integer bigint smallserial serial bigserial", TYPE_INT},
    {"float4 real", TYPE_FLOAT},
    {"float8 doubleprecision", TYPE_DOUBLE},
    {"numeric", TYPE_DECIMAL},
    {"text varchar charactervarying char bpchar character name", TYPE_TEXT},
    {"bytea", TYPE_BYTES},
    {"date", TYPE_DATE},
    {"time timewithouttimezone", TYPE_TIME},
    {"timestamp timestampwithouttimezone", TYPE_TIMESTAMP},
    {"timestamptz timestampwithtimezone", TYPE_INSTANT},
    {"json jsonb", TYPE_JSON},
    {"uuid", TYPE_UUID},
};

static enum type type_declared(const char *declared)
{
    AUTO_BUF word = {0};
    for (bool inside = false; *declared; declared++) {
        inside |= *declared == '(';
        if (!inside && *declared != ' ')
            buf_add_char(&word, (char)(*declared == '_' ? '[' : *declared));
        inside &= *declared != ')';
    }
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (url_word_index(types[i].names, buf_text(&word)) >= 0)
            return types[i].type;
    return TYPE_NAMED;
}

static void read_sizes(struct field *field)
{
    const char *declared = field->declared, *bracket = strchr(declared, '(');
    char *after = NULL;
    int size = bracket ? (int)strtol(bracket + 1, &after, 10) : 0;
    if (field->type == TYPE_TEXT) {
        field->length = (uint64_t)size;
        field->max_bytes = strcmp(declared, "name") == 0 ? NAME_BYTES : 0;
        field->flags |= starts_with(declared, "character(") || strcmp(declared, "char") == 0 ? FIELD_PADDED : 0;
    } else if (starts_with(declared, "numeric(") && after) {
        field->flags |= FIELD_SCALED;
        field->precision = size;
        field->scale = *after == ',' ? (int)strtol(after + 1, NULL, 10) : 0;
    } else if (starts_with(declared, "time") || starts_with(declared, "interval")) {
        field->flags |= FIELD_SCALED;
        field->scale = bracket ? size : MICROSECOND_DIGITS;
        field->rounding = type_holds_datetime(field->type) ? ROUND_HALF_AWAY_FROM_2000 : ROUND_HALF_UP;
    } else if (strcmp(declared, "money") == 0) {
        field->flags |= FIELD_SCALED;
        field->scale = MONEY_DIGITS;
    } else if (strcmp(declared, "\"char\"") == 0) {
        field->max_bytes = 1;
    }
}

static bool correct_type(struct field *field, struct err *err)
{
    (void)err;
    enum type type = type_declared(field->declared);
    if (type == TYPE_INT && field->type == TYPE_INT)
        return true;
    *field = (struct field){.name = field->name, .type = type, .declared = field->declared};
    field->flags = type == TYPE_TEXT || type >= TYPE_JSON ? FIELD_NO_ZERO_BYTE : 0;
    odbc_field_set_native(field, ODBC_POSTGRESQL, type == TYPE_BYTES ? SQL_VARBINARY : SQL_VARCHAR);
    read_sizes(field);
    return true;
}

static void add_columns_query(struct buf *out, const char *table)
{
    buf_add_text(out, "SELECT CASE t.typtype WHEN 'd' THEN format_type(t.typbasetype, t.typtypmod) ELSE "
                      "format_type(atttypid, atttypmod) END, (attgenerated <> '')::int, "
                      "(attnotnull AND NOT atthasdef AND attidentity = '' AND t.typdefault IS NULL AND NOT EXISTS "
                      "(SELECT 1 FROM pg_trigger WHERE tgrelid = attrelid AND NOT tgisinternal))::int "
                      "FROM pg_attribute JOIN pg_type t ON t.oid = atttypid "
                      "WHERE attnum > 0 AND NOT attisdropped AND attrelid = ");
    buf_add_quoted(out, bytes_of(table), '\'');
    buf_add_text(out, "::regclass ORDER BY attnum");
}

static bool is_rewritten(const struct field *field)
{
    return (field->type >= TYPE_DATE && field->type <= TYPE_INSTANT) || field->type == TYPE_NAMED;
}

/* concat() gives a value's own text, where a cast to text may not. */
static void wrap(struct buf *before, struct buf *after, const struct schema *schema)
{
    bool needed = false;
    for (size_t i = 0; i < schema->count; i++)
        needed |= is_rewritten(&schema->fields[i]);
    for (size_t i = 0; needed && i < schema->count; i++) {
        buf_add_text(before, i > 0 ? ", " : "SELECT ");
        if (is_rewritten(&schema->fields[i]))
            buf_printf(before, "CASE num_nulls(c%zu) WHEN 0 THEN concat(c%zu) END", i, i);
        else
            buf_printf(before, "c%zu", i);
        buf_add_text(before, i + 1 == schema->count ? " FROM (" : "");
        buf_printf(after, "%sc%zu%s", i > 0 ? ", " : ") rowferry (", i, i + 1 == schema->count ? ")" : "");
    }
}

const struct odbc_dialect odbc_postgresql = {
    .system = ODBC_POSTGRESQL,
    .name_part = "PostgreSQL",
    .release = "RELEASE " SQL_SAVEPOINT,
    /* "7.4-0" leaves a failed transaction to us. */
    .attributes = "Protocol=7.4-0;LFConversion=0;BoolsAsChar=0;TrueIsMinus1=0;ByteaAsLongVarBinary=1;CommLog=0;"
                  "UseServerSidePrepare=1;UseDeclareFetch=0;BatchSize=1000",
    .setup = "SET client_encoding = 'UTF8'; SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres'; "
             "SET extra_float_digits = 3; SET standard_conforming_strings = on; SET bytea_output = 'hex'; "
             "SELECT set_config(name, '1s', false) FROM pg_settings WHERE name = 'client_connection_check_interval'",
    .read_setup =
        "SELECT set_config(name, CASE vartype WHEN 'bool' THEN 'off' ELSE '0' END, false) FROM pg_settings WHERE "
        "name IN ('row_security', 'statement_timeout', 'transaction_timeout', 'gin_fuzzy_search_limit', "
        "'idle_in_transaction_session_timeout')",
    .after_begin = "SET CONSTRAINTS ALL IMMEDIATE",
    .clock = "SELECT localtimestamp, now() AT TIME ZONE 'UTC'",
    /* The driver's own paging crashes when the connection is lost. */
    .declare = "DECLARE rowferry NO SCROLL CURSOR FOR ",
    .all_as_text = true,
    .reads_in_blocks = true,
    .counts_arrays = true,
    .correct_type = correct_type,
    .add_columns_query = add_columns_query,
    .wrap = wrap,
};
