#include "format/text/rows.h"

#include "base/utf8.h"
#include "format/text/quick.h"

/* A record on its way into a batch. */
struct row {
    const struct records *records;
    const struct dialect *dialect;
    const struct text_columns *columns;
    struct bytes null_text;
    struct batch *batch;
    size_t index;
    char *text; /* The record, in the batch's arena. */
    uint64_t *trimmed;
    bool out_of_memory;
};

const char *text_likely_delimiter(const struct records *records)
{
    static const char *const delimiters[][2] = {
        {"\t", "tabs"}, {";", "semicolons"}, {"|", "vertical bars"}, {"\1", "U+0001"}, {",", "commas"}};
    const struct record *record = &records->record;
    for (size_t i = 0; i < COUNT_OF(delimiters) && !(record->flags & SPAN_QUOTED); i++)
        if (!bytes_is(records->layout->dialect.delimiter, delimiters[i][0]) &&
            memchr(window_text(&records->window).data, delimiters[i][0][0], record->size))
            return delimiters[i][1];
    return NULL;
}

static inline bool is_null_text(const struct row *row, struct bytes text)
{
    return text.size == row->null_text.size &&
           (text.size == 0 || (*text.data == *row->null_text.data && bytes_equal(text, row->null_text)));
}

static bool is_trimmed(const struct row *row, size_t field)
{
    struct span span = row->records->record.spans[field];
    return field_written(row->dialect, row->text, span).size < span.end - span.start;
}

static bool unescape(struct row *row, struct bytes *text)
{
    char *out = arena_bytes(&row->batch->arena, text->size);
    row->out_of_memory |= !out;
    return out && field_unescape(row->dialect, text, out);
}

/* The field as text or NULL. If its escapes are bad, it stays as it is written and the row is rejected. */
static struct value field_value(struct row *row, size_t field, int column)
{
    struct span span = row->records->record.spans[field];
    struct bytes text = field_written(row->dialect, row->text, span);
    if (!(span.flags & SPAN_QUOTED) && is_null_text(row, text))
        return (struct value){TYPE_NULL, {0}};
    if (span.flags & SPAN_ESCAPED) {
        struct bytes plain = text;
        if (!unescape(row, &plain))
            batch_reject(row->batch, row->index, column, "field %zu has a \\u or \\x escape that is no character",
                         field);
        text = plain;
    }
    return (struct value){TYPE_TEXT, {.bytes = text}};
}

/* For a rejected row, whose bytes may be bad. */
static struct value field_as_found(struct row *row, size_t field)
{
    if (field >= row->records->record.count)
        return (struct value){TYPE_NULL, {0}};
    struct value value = field_value(row, field, NO_COLUMN);
    if (value.type == TYPE_TEXT && !utf8_valid(value.as.bytes))
        value.type = TYPE_BYTES;
    return value;
}

static int column_of_field(const struct row *row, size_t field)
{
    if (row->columns->count == 0)
        return field < row->batch->schema->count ? (int)field : NO_COLUMN;
    for (size_t i = 0; i < row->columns->count; i++)
        if (row->columns->items[i].index == field)
            return (int)i;
    return NO_COLUMN;
}

static void reject_bad_bytes(struct row *row)
{
    const struct records *records = row->records;
    const struct record *record = &records->record;
    size_t bad = utf8_valid_prefix((struct bytes){row->text, record->size}), field = 0;
    while (field + 1 < record->count && record->spans[field].end <= bad)
        field++;
    bool converted = records->window.charset != NULL;
    int byte = converted ? hex_value(row->text[bad + 2]) * 16 + hex_value(row->text[bad + 3]) : (uint8_t)row->text[bad];
    batch_reject(row->batch, row->index, column_of_field(row, field),
                 "field %zu is not valid %s (byte 0x%02X); if the file has another encoding%s, set \"encoding\"", field,
                 records->window.encoding, byte, converted ? "" : ", such as GBK");
    for (size_t i = bad; converted && i < record->size; i++)
        if (row->text[i] == BAD_BYTE_MARK)
            row->text[i] = '\\';
}

static void reject_malformed(struct row *row)
{
    size_t field = 0;
    while (!(row->records->record.spans[field].flags & SPAN_MALFORMED))
        field++;
    const char *likely = text_likely_delimiter(row->records);
    batch_reject(row->batch, row->index, column_of_field(row, field),
                 "malformed quoting: text follows the closing quote of field %zu%s%s", field,
                 likely ? "; check fieldDelimiter, as the line holds " : "", likely ? likely : "");
}

static void reject_short(struct row *row, size_t column)
{
    size_t count = row->records->record.count;
    const char *likely = text_likely_delimiter(row->records);
    batch_reject(row->batch, row->index, (int)column, "the record has only %zu field%s, so index %zu is missing%s%s",
                 count, count == 1 ? "" : "s", row->columns->items[column].index,
                 likely ? "; check fieldDelimiter, as the line holds " : "", likely ? likely : "");
}

static bool is_too_long(const struct row *row)
{
    const struct record *record = &row->records->record;
    size_t most = (size_t)row->records->layout->config->max_fields;
    for (size_t i = most; i < record->count; i++)
        if (bytes_trim(field_written(row->dialect, row->text, record->spans[i])).size > 0)
            return true;
    return false;
}

static void reject_long(struct row *row)
{
    const struct record *record = &row->records->record;
    size_t most = (size_t)row->records->layout->config->max_fields;
    batch_reject(row->batch, row->index, NO_COLUMN,
                 "the record has %zu fields, not %zu; a delimiter in a value may lack its quotes", record->count, most);
}

static const char *advise(const struct row *row, const struct text_column *plan, struct bytes text)
{
    const struct records *records = row->records;
    const struct text_read_config *config = records->layout->config;
    if (records_all_empty(records))
        return "; the whole row is empty, and skipEmptyRows passes over such rows";
    if (text.size == 0 && !config->null_text)
        return "; \"nullFormat\": \"\" makes empty fields NULL";
    if (!config->null_text && (bytes_is(text, "\\N") || bytes_is_any_case(text, "null")))
        return "; if it stands for NULL, set nullFormat";
    if (records->record.count == 1 && text_likely_delimiter(records))
        return "; check fieldDelimiter";
    if (records->line == 1 + (uint64_t)config->skip_lines && !config->skip_header)
        return "; if this line is a header, set skipHeader";
    return plan->type == TYPE_TIMESTAMP && !plan->pattern ? "; for another form, give the column a \"format\"" : "";
}

/* Tries again after the text did not convert as it stands. A writer that quotes everything leaves quotes around the
 * NULL marker and padding inside quotes. Neither can be data, except in a column of text. */
static bool convert_loosely(struct row *row, size_t column, struct bytes text, struct value *value, struct err *why)
{
    const struct text_column *plan = &row->columns->items[column];
    *value = (struct value){TYPE_NULL, {0}};
    row->out_of_memory |= why->kind != ERR_DIRTY_ROW;
    if (is_null_text(row, text))
        return true;
    struct bytes trimmed = bytes_trim(text);
    const struct text_rules *rules = row->records->layout->host->rules;
    if (row->dialect->trim && trimmed.size < text.size &&
        text_column_convert(plan, trimmed, rules, &row->batch->arena, value, why))
        return true;
    batch_reject(row->batch, row->index, (int)column, "%s%s", why->text, advise(row, plan, text));
    return false;
}

/* Any column, with every rule applied. False if the row was rejected. */
static __attribute__((noinline)) bool set_with_care(struct row *row, size_t column)
{
    const struct text_column *plan = &row->columns->items[column];
    const struct text_rules *rules = row->records->layout->host->rules;
    struct value value = plan->constant;
    if (plan->source != FROM_CONSTANT && plan->index >= row->records->record.count) {
        if (!row->records->layout->config->short_rows) {
            reject_short(row, column);
            return false;
        }
    } else if (plan->source != FROM_CONSTANT) {
        value = field_value(row, plan->index, (int)column);
        struct bytes text = value.type == TYPE_NULL ? bytes_of("") : value.as.bytes;
        struct err why;
        if (value.type != TYPE_NULL && !text_column_convert(plan, text, rules, &row->batch->arena, &value, &why) &&
            !convert_loosely(row, column, text, &value, &why))
            return false;
        if (plan->type == TYPE_TEXT)
            row->trimmed[column] += is_trimmed(row, plan->index) || (plan->trim && bytes_trim(text).size < text.size);
    }
    column_set(&row->batch->columns[column], row->index, value);
    return true;
}

/* Sets a value that needs no unescaping and is spelled in a common way. It never builds a `struct value`, since
 * copying one that was just written in parts stalls the processor. */
static ALWAYS_INLINE bool set_quickly(const struct row *row, struct span span, enum type type, uint32_t date_sizes,
                                      struct column column, size_t place)
{
    struct bytes text = {row->text + span.start, span.end - span.start};
    union cell *cell = &column.cells[row->index];
    if (span.flags & SPAN_ESCAPED)
        return false;
    if (__builtin_expect(field_may_be_trimmed(row->dialect, text), false)) {
        text = field_trim(text, span.flags);
        row->trimmed[place] += type == TYPE_TEXT && text.size < span.end - span.start;
    }
    if (is_null_text(row, text) && !(span.flags & SPAN_QUOTED)) {
        type = TYPE_NULL;
    } else if (type == TYPE_TEXT || (type == TYPE_DECIMAL && quick_decimal(text))) {
        cell->bytes.data = text.data;
        cell->bytes.size = text.size;
    } else if (!(type == TYPE_INT ? quick_integer(text, cell) : quick_timestamp(text, date_sizes, cell))) {
        return false;
    }
    column.types[row->index] = (uint8_t)type;
    return true;
}

static void add_typed(struct row *row)
{
    const struct row fixed = *row; /* No store can alias a local copy, so the compiler keeps it in registers. */
    const struct record *record = &row->records->record;
    const struct text_column *plans = row->columns->items;
    const struct column *columns = row->batch->columns;
    const struct span *spans = record->spans;
    for (size_t i = 0, count = row->columns->count, fields = record->count; i < count; i++) {
        const struct text_column *plan = &plans[i];
        if (!(plan->index < fields &&
              set_quickly(&fixed, spans[plan->index], plan->quick_type, plan->date_sizes, columns[i], i)) &&
            !set_with_care(row, i))
            return;
    }
}

/* The record has the schema's width. */
static void add_all(struct row *row)
{
    const struct row fixed = *row;
    const struct span *spans = row->records->record.spans;
    struct column *columns = row->batch->columns;
    for (size_t i = 0, count = row->records->record.count; i < count; i++) {
        if (set_quickly(&fixed, spans[i], TYPE_TEXT, 0, columns[i], i))
            continue;
        column_set(&columns[i], row->index, field_value(row, i, (int)i));
        row->trimmed[i] += is_trimmed(row, i);
    }
}

static void add_typed_as_found(struct row *row)
{
    for (size_t i = 0; i < row->columns->count; i++) {
        const struct text_column *plan = &row->columns->items[i];
        column_set(&row->batch->columns[i], row->index,
                   plan->source == FROM_CONSTANT ? plan->constant : field_as_found(row, plan->index));
    }
}

/* Any width, and any bytes. */
static void add_all_as_found(struct row *row)
{
    struct batch *batch = row->batch;
    size_t count = batch->schema->count, width = row->records->record.count;
    for (size_t i = 0; i < count; i++)
        column_set(&batch->columns[i], row->index, field_as_found(row, i));
    if (width == count)
        return;
    for (size_t i = 0; i < width && batch->fates[row->index] == ROW_KEPT; i++)
        row->trimmed[MIN_OF(i, count - 1)] += is_trimmed(row, i);
    struct row_shape *shapes = batch_shapes(batch);
    struct value *extra = width > count ? ARENA_NEW(&batch->arena, struct value, width - count) : NULL;
    if (!shapes || (width > count && !extra)) {
        row->out_of_memory = true;
        return;
    }
    for (size_t i = count; i < width; i++)
        extra[i - count] = field_as_found(row, i);
    shapes[row->index] = (struct row_shape){width, extra};
}

bool text_add_row(struct records *records, const struct text_columns *columns, struct batch *batch, uint64_t *trimmed)
{
    const struct record *record = &records->record;
    struct row row = {
        .records = records,
        .dialect = &records->layout->dialect,
        .columns = columns,
        .null_text = records->layout->null_text,
        .batch = batch,
        .trimmed = trimmed,
        .text = arena_bytes(&batch->arena, record->size),
    };
    if (!row.text)
        return false;
    memcpy(row.text, window_text(&records->window).data, record->size);
    row.index = batch_add_row(batch, records->line);
    if (!window_is_valid(&records->window, record->size))
        reject_bad_bytes(&row);
    else if (record->flags & SPAN_MALFORMED)
        reject_malformed(&row);
    else if (records->layout->config->max_fields > 0 && is_too_long(&row))
        reject_long(&row);
    else if (columns->count > 0)
        add_typed(&row);
    bool good = batch->fates[row.index] == ROW_KEPT;
    if (columns->count > 0 && !good)
        add_typed_as_found(&row);
    else if (columns->count == 0 && !(good && record->count == batch->schema->count))
        add_all_as_found(&row);
    else if (columns->count == 0)
        add_all(&row);
    return !row.out_of_memory;
}
