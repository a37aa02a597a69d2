/* Rows as lines of the text and csv styles. */
#include "format/text/lines.h"

#include "codec/base64.h"
#include "data/fixed_size_text.h"
#include "format/text/quick.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* Whether `wanted` starts at `offset`, going on into `following` if it must. */
static bool starts_at(struct bytes text, size_t offset, struct bytes following, struct bytes wanted)
{
    size_t inside = MIN_OF(text.size - offset, wanted.size);
    return text.data[offset] == *wanted.data && memcmp(text.data + offset, wanted.data, inside) == 0 &&
           memcmp(following.data, wanted.data + inside, MIN_OF(following.size, wanted.size - inside)) == 0;
}

/* The bytes at `offset` that a reader would take for a separator, or 0. */
static size_t separator_at(const struct line_style *style, struct bytes text, size_t offset, struct bytes following)
{
    if (starts_at(text, offset, following, style->terminator))
        return style->terminator.size;
    if (starts_at(text, offset, following, style->delimiter))
        return style->delimiter.size;
    return style->breaks_end_rows && (text.data[offset] == '\n' || text.data[offset] == '\r');
}

bool line_style_would_split(const struct line_style *style, struct bytes text, struct bytes following)
{
    for (size_t i = 0; i < text.size; i++)
        if (separator_at(style, text, i, following) > 0)
            return true;
    return false;
}

static bool needs_quotes(const struct line_style *style, struct bytes text, bool first, struct bytes following)
{
    if (style->force_quotes || bytes_equal(text, style->null_text))
        return true;
    if (text.size == 0)
        return first;
    if (is_padding(text.data[0]) || is_padding(text.data[text.size - 1]))
        return true;
    if (first && (text.data[0] == style->comment || (text.size >= 3 && memcmp(text.data, BYTE_ORDER_MARK, 3) == 0)))
        return true;
    return memchr(text.data, style->quote, text.size) || (style->backslashes && memchr(text.data, '\\', text.size)) ||
           line_style_would_split(style, text, following);
}

static void add_csv(struct buf *out, const struct line_style *style, struct bytes text, bool first,
                    struct bytes following)
{
    char quote = (char)style->quote;
    if (!needs_quotes(style, text, first, following)) {
        buf_add_bytes(out, text);
    } else if (!style->backslashes) {
        buf_add_quoted(out, text, quote);
    } else {
        buf_add_char(out, quote);
        for (size_t i = 0; i < text.size; i++) {
            if (text.data[i] == quote || text.data[i] == '\\')
                buf_add_char(out, '\\');
            buf_add_char(out, text.data[i]);
        }
        buf_add_char(out, quote);
    }
}

/* Every first character of a separator is escaped, so that no separator can form across the value's end. */
static void add_escaped(struct buf *out, const struct line_style *style, struct bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == '\n' || c == '\r') {
            buf_add_text(out, c == '\n' ? "\\n" : "\\r");
            continue;
        }
        if (c == '\\' || c == *style->delimiter.data || c == *style->terminator.data)
            buf_add_char(out, '\\');
        buf_add_char(out, c);
    }
}

static void add_replaced(struct buf *out, const struct line_style *style, struct bytes text, struct bytes following)
{
    for (size_t i = 0; i < text.size;) {
        size_t size = separator_at(style, text, i, following);
        if (size > 0)
            buf_add_text(out, style->config->replacement);
        else
            buf_add_char(out, text.data[i]);
        i += MAX_OF(size, (size_t)1);
    }
}

/* False if the text cannot be written without changing the number of fields or rows. */
static bool add_unquoted(struct buf *out, const struct line_style *style, struct bytes text, struct bytes following,
                         enum line_adjustment *change)
{
    size_t start = out->size;
    if (style->on_delimiter == ON_DELIMITER_ESCAPE) {
        add_escaped(out, style, text);
        *change = out->size - start > text.size ? LINE_ESCAPED : LINE_NONE;
    } else if (!line_style_would_split(style, text, following)) {
        buf_add_bytes(out, text);
    } else if (style->on_delimiter == ON_DELIMITER_REPLACE) {
        add_replaced(out, style, text, following);
        *change = LINE_REPLACED;
    } else {
        return false;
    }
    if (out->failed)
        return true;
    struct bytes written = {buf_bytes(out).data + start, out->size - start};
    if (*change == LINE_NONE && bytes_equal(written, style->null_text))
        *change = LINE_LOOKS_NULL;
    return *change != LINE_REPLACED || !line_style_would_split(style, written, following);
}

bool lines_value_text(struct lines *lines, struct batch *batch, size_t row, size_t column, struct bytes *text)
{
    struct value value = row_value(batch, row, column);
    int encoding = value.type == TYPE_BYTES ? lines->style->config->byte_encoding : BYTES_AS_TEXT;
    const struct field *field = column < batch->schema->count ? &batch->schema->fields[column] : NULL;
    struct err why;
    if (type_holds_bytes(value.type) && value.type != TYPE_BYTES) {
        *text = value.as.bytes;
        return true;
    }
    lines->scratch.size = 0;
    if (encoding == BYTES_AS_BASE64) {
        base64_encode(&lines->scratch, value.as.bytes);
    } else if (encoding == BYTES_AS_HEX) {
        buf_add_hex(&lines->scratch, value.as.bytes);
    } else if (!value_check_wall_clock(value, field, &lines->style->rules, &why)) {
        batch_reject(batch, row, blamed_column(batch, column), "%s", why.text);
        return false;
    } else if (!value_format(&lines->scratch, value, field, &lines->style->rules, &why)) {
        lines->scratch.failed |= why.kind != ERR_DIRTY_ROW;
        batch_reject(batch, row, blamed_column(batch, column), "%s; \"byteEncoding\": \"base64\" writes any bytes",
                     why.text);
        return false;
    }
    *text = buf_bytes(&lines->scratch);
    return true;
}

/* Any value but NULL, with every rule applied. */
static bool add_with_care(struct lines *lines, struct batch *batch, size_t row, size_t column,
                          enum line_adjustment *change)
{
    const struct line_style *style = lines->style;
    struct bytes text, following = column + 1 < row_width(batch, row) ? style->delimiter : style->terminator;
    if (!lines_value_text(lines, batch, row, column, &text))
        return false;
    if (style->quote != NO_BYTE) {
        add_csv(&lines->text, style, text, column == 0, following);
        return true;
    }
    if (add_unquoted(&lines->text, style, text, following, change))
        return true;
    bool has_break = memchr(text.data, '\n', text.size) || memchr(text.data, '\r', text.size);
    batch_reject(
        batch, row, blamed_column(batch, column),
        "the value holds %s, which unquoted text cannot carry; set fileFormat to csv, or onDelimiter to escape "
        "or replace",
        has_break && style->breaks_end_rows ? "a line break" : "the delimiter");
    return false;
}

static void note_change(struct lines *lines, size_t column, enum line_adjustment change)
{
    lines->adjustments[column] = (uint8_t)change;
    lines->adjusted |= change != LINE_NONE;
}

static __attribute__((noinline)) bool add_value(struct lines *lines, struct batch *batch, size_t row, size_t column)
{
    enum line_adjustment change = LINE_NONE;
    if (row_value(batch, row, column).type == TYPE_NULL)
        buf_add_bytes(&lines->text, lines->style->null_text);
    else if (!add_with_care(lines, batch, row, column, &change))
        return false;
    if (change != LINE_NONE)
        note_change(lines, MIN_OF(column, batch->schema->count), change);
    return true;
}

static inline char *put_bytes(char *out, struct bytes bytes)
{
    if (bytes.size == 1)
        *out = *bytes.data;
    else
        memcpy(out, bytes.data, bytes.size);
    return out + bytes.size;
}

/* True of most text, and cheap to tell; needs_quotes and add_unquoted decide the rest. */
static inline bool has_plain_edges(const struct line_style *style, struct bytes text, bool first)
{
    uint8_t start = (uint8_t)text.data[0];
    return start > ' ' && (uint8_t)text.data[text.size - 1] > ' ' &&
           !(text.size == style->null_text.size && start == (uint8_t)*style->null_text.data) &&
           !(first && (start == (uint8_t)style->comment || start == (uint8_t)*BYTE_ORDER_MARK));
}

/* A value of one of `direct_types`. Returns the end of its text, or NULL if it needs care or more room after all. */
static inline char *put_direct(const struct line_style *style, char *out, const char *limit, enum type type,
                               const union cell *cell, bool first)
{
    if (type == TYPE_INT)
        return quick_int_format(out, cell->integer);
    if (type == TYPE_NULL)
        return put_bytes(out, style->null_text);
    if (!type_holds_bytes(type))
        return put_fixed_size_text(out, type, cell);
    struct bytes text = cell->bytes;
    if (text.size == 0 || text.size > (size_t)(limit - out) || !has_plain_edges(style, text, first))
        return NULL;
    return copy_and_find_marks(&style->marks, out, text.data, text.size) ? NULL : out + text.size;
}

/* Writes values from `column` on, each with the delimiter after it, up to one that needs care. Returns its index. */
static inline size_t add_direct_values(struct lines *lines, const struct batch *batch, size_t row, size_t column,
                                       size_t count)
{
    const struct line_style *style = lines->style;
    const struct bytes delimiter = style->delimiter;
    const struct column *columns = batch->columns;
    const uint32_t direct_types = style->direct_types;
    size_t spare = DATETIME_TEXT_MAX + style->null_text.size + delimiter.size;
    char *out = buf_reserve(&lines->text, 2 * spare);
    if (!out)
        return column;
    for (const char *limit = lines->text.data + lines->text.capacity - spare - 1; column < count && out <= limit;
         column++) {
        enum type type = (enum type)columns[column].types[row];
        if (!(direct_types >> type & 1))
            break;
        char *end = put_direct(style, out, limit, type, batch_cell_in_turn(batch, column, row), column == 0);
        if (!end)
            break;
        out = put_bytes(end, delimiter);
    }
    buf_end_at(&lines->text, out);
    return column;
}

void lines_add_row(struct lines *lines, struct batch *batch, size_t row)
{
    const struct line_style *style = lines->style;
    struct buf *text = &lines->text;
    size_t start = text->size, width = row_width(batch, row), in_columns = MIN_OF(width, batch->schema->count);
    for (size_t column = 0; (column = add_direct_values(lines, batch, row, column, in_columns)) < width; column++) {
        if (!add_value(lines, batch, row, column))
            return;
        buf_add_bytes(text, style->delimiter);
    }
    if (text->failed)
        return;
    text->size -= width > 0 ? style->delimiter.size : 0;
    /* A lone NULL with no text would be an empty line, which readers of CSV skip. */
    if (text->size == start && style->quote != NO_BYTE) {
        buf_add_quoted(text, bytes_of(""), (char)style->quote);
        note_change(lines, 0, LINE_NULL_QUOTED);
    }
    char *end = buf_reserve(text, style->terminator.size);
    if (end)
        buf_end_at(text, put_bytes(end, style->terminator));
}

void lines_add_header(struct lines *lines, struct strings names)
{
    const struct line_style *style = lines->style;
    for (size_t i = 0; i < names.count; i++) {
        struct bytes name = bytes_of(names.items[i]),
                     following = i + 1 < names.count ? style->delimiter : style->terminator;
        /* Without quoting the names are the user's own text: jobs often give the whole line as one. */
        if (style->quote == NO_BYTE)
            buf_add_bytes(&lines->text, name);
        else
            add_csv(&lines->text, style, name, i == 0, following);
        buf_add_bytes(&lines->text, following);
    }
}
