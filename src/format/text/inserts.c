/* Rows as INSERT statements. */
#include "data/table_mark.h"
#include "format/text/lines.h"

static void add_name(const struct line_style *style, const char *name, bool discovered, struct buf *out)
{
    char quote = *text_or(style->config->name_quote, "");
    if (!quote && discovered)
        quote = style->sql_dialect == SQL_MYSQL ? '`' : '"';
    if (quote)
        buf_add_quoted(out, bytes_of(name), quote);
    else
        buf_add_text(out, name);
}

void lines_add_insert_head(const struct line_style *style, const struct schema *schema, struct buf *out)
{
    struct strings header = style->config->header;
    buf_add_text(out, "INSERT INTO ");
    const char *table = style->config->table;
    /* The source's name is not the job's own SQL, so it is quoted, but a schema before it is not. */
    const char *mark = schema->table_name ? strstr(table, TABLE_MARK) : NULL;
    const char *dot = mark ? memrchr(table, '.', (size_t)(mark - table)) : NULL, *own = dot ? dot + 1 : table;
    AUTO_BUF name = {0};
    if (mark)
        buf_printf(&name, "%.*s%s%s", (int)(mark - own), own, schema->table_name, mark + strlen(TABLE_MARK));
    buf_add_bytes(out, bytes_between(table, own));
    add_name(style, mark ? buf_text(&name) : table, mark != NULL, out);
    out->failed |= name.failed;
    for (size_t i = 0; i < schema->count; i++) {
        buf_add_text(out, i == 0 ? " (" : ",");
        add_name(style, i < header.count ? header.items[i] : schema->fields[i].name, i >= header.count, out);
    }
    buf_add_text(out, ") VALUES(");
}

/* The client turns a raw CRLF into LF, and stops at a zero byte or at Ctrl-Z. */
void lines_add_mysql_text(struct buf *out, struct bytes text)
{
    static const char specials[] = {'\0', '\n', '\r', '\x1A', '\\', '\''};
    static const char *const escapes[] = {"\\0", "\\n", "\\r", "\\Z", "\\\\", "''"};
    buf_add_char(out, '\'');
    for (size_t i = 0; i < text.size; i++) {
        const char *special = memchr(specials, text.data[i], sizeof specials);
        if (special)
            buf_add(out, escapes[special - specials], 2);
        else
            buf_add_char(out, text.data[i]);
    }
    buf_add_char(out, '\'');
}

static bool add_text_literal(struct lines *lines, struct batch *batch, size_t row, size_t column)
{
    struct bytes text;
    if (!lines_value_text(lines, batch, row, column, &text))
        return false;
    if (lines->style->sql_dialect == SQL_MYSQL) {
        lines_add_mysql_text(&lines->text, text);
    } else if (!memchr(text.data, '\0', text.size)) {
        buf_add_quoted(&lines->text, text, '\'');
    } else {
        batch_reject(batch, row, (int)column, "the text holds a zero byte, which only MySQL's literals can carry");
        return false;
    }
    return true;
}

static bool add_literal(struct lines *lines, struct batch *batch, size_t row, size_t column)
{
    struct buf *out = &lines->text;
    struct value value = column_get(&batch->columns[column], row);
    enum sql_dialect dialect = lines->style->sql_dialect;
    if (value.type == TYPE_NULL) {
        buf_add_text(out, "NULL");
    } else if (value.type == TYPE_BYTES && lines->style->config->byte_encoding == BYTES_AS_TEXT) {
        buf_add_text(out, dialect == SQL_POSTGRESQL ? "'\\x" : "X'");
        buf_add_hex(out, value.as.bytes);
        buf_add_char(out, '\'');
    } else if (value.type == TYPE_BOOL && dialect == SQL_MYSQL) {
        buf_add_text(out, value.as.integer ? "TRUE" : "FALSE");
    } else {
        buf_add_text(out, value.type == TYPE_BITS && dialect == SQL_MYSQL ? "b" : "");
        return add_text_literal(lines, batch, row, column);
    }
    return true;
}

void lines_add_insert(struct lines *lines, struct bytes head, struct batch *batch, size_t row)
{
    buf_add_bytes(&lines->text, head);
    for (size_t i = 0; i < batch->schema->count; i++) {
        if (!add_literal(lines, batch, row, i))
            return;
        buf_add_text(&lines->text, i + 1 < batch->schema->count ? "," : ");");
    }
    buf_add_bytes(&lines->text, lines->style->terminator);
}
