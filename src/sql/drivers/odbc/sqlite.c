/* SQLite through sqliteodbc, which gives every value as text: a real with 15 digits, text up to a zero byte, and
 * nothing of the value's own type. So the query spells each value out, after a letter for its type. */
#include "base/number/number.h"
#include "codec/hex.h"
#include "sql/affinity.h"
#include "sql/drivers/odbc/odbc.h"
#include "sql/text.h"
#include "sql/wire_text.h"

static bool correct_type(struct field *field, struct err *err)
{
    (void)err;
    *field = affinity_read_type(field->name, field->declared ? field->declared : "");
    return true;
}

static void add_columns_query(struct buf *out, const char *table)
{
    AUTO_BUF name = {0};
    sql_add_bare_name(&name, table);
    buf_add_text(out, "SELECT type, hidden > 1, \"notnull\" AND NOT pk AND NOT hidden AND dflt_value IS NULL "
                      "FROM pragma_table_xinfo(");
    buf_add_quoted(out, buf_bytes(&name), '\'');
    buf_add_text(out, ") WHERE hidden <> 1");
}

static void wrap(struct buf *before, struct buf *after, const struct schema *schema)
{
    for (size_t i = 0; i < schema->count; i++) {
        buf_printf(before, "%sc%zu", i > 0 ? ", " : "SELECT * FROM (WITH rowferry (", i);
        buf_add_text(after, i > 0 ? ", " : ") SELECT ");
        buf_printf(after,
                   "CASE typeof(c%1$zu) WHEN 'integer' THEN 'i' || c%1$zu "
                   "WHEN 'real' THEN 'r' || printf('%%!.20e', c%1$zu) WHEN 'blob' THEN 'b' || hex(c%1$zu) "
                   "ELSE CASE WHEN instr(c%1$zu, char(0)) THEN 'z' || hex(c%1$zu) ELSE 't' || c%1$zu END END",
                   i);
    }
    buf_add_text(before, ") AS (");
    buf_add_text(after, " FROM rowferry)");
}

bool odbc_sqlite_read(struct batch *batch, size_t column, size_t row, struct bytes text)
{
    char letter = (char)(text.size > 0 ? *text.data : 't');
    struct bytes rest = bytes_between(text.data + (text.size > 0), text.data + text.size);
    if (letter != 'b' && letter != 'z')
        return wire_text_read(batch, column, row,
                              letter == 'i'   ? TYPE_INT
                              : letter == 'r' ? TYPE_DOUBLE
                                              : TYPE_TEXT,
                              rest);
    struct bytes value = {NULL, rest.size / 2};
    char *octets = arena_bytes(&batch->arena, value.size);
    if (!octets)
        return false;
    (void)hex_decode(rest, octets);
    value.data = octets;
    column_set(&batch->columns[column], row, (struct value){letter == 'b' ? TYPE_BYTES : TYPE_TEXT, {.bytes = value}});
    return true;
}

const struct odbc_dialect odbc_sqlite = {
    .system = ODBC_SQLITE,
    .name_part = "SQLite",
    .release = "RELEASE " SQL_SAVEPOINT,
    .attributes = "NoCreat=1;Timeout=5000",
    .read_attributes = "StepAPI=1",
    .begin = "BEGIN IMMEDIATE",
    .clock = "SELECT strftime('%Y-%m-%d %H:%M:%f'), strftime('%Y-%m-%d %H:%M:%f')",
    .dirty_errors = "18 19 20",
    .transient_errors = "5 6",
    .config_errors = "1",
    .no_arrays = true, /* With them the driver stores wrong values, and miscounts the rows. */
    .correct_type = correct_type,
    .add_columns_query = add_columns_query,
    .wrap = wrap,
};
