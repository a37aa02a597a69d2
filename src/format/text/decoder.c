/* The read format for delimited text: its schema, headers, and the loop over records. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/utf8.h"
#include "format/text/rows.h"

struct text_format {
    struct read_format format;
    struct text_layout layout;
    struct text_columns columns;
    struct arena *arena;
    struct strings header;   /* The header that the schema was taken from. */
    const char *header_file; /* The file that has that header. */
};

struct text_decoder {
    struct decoder decoder;
    struct text_format *format;
    struct records records;
    bool at_top, rehearsal;
    uint64_t *trimmed; /* By column, in the batch in hand. */
};

/* The fields of the record that was peeked at. One that is not valid text is empty. */
static bool copy_names(const struct records *records, struct arena *arena, struct strings *names, struct err *err)
{
    const struct dialect *dialect = &records->layout->dialect;
    const char **items = ARENA_NEW(arena, const char *, records->record.count);
    if (!items)
        return err_no_memory(err);
    for (size_t i = 0; i < records->record.count; i++) {
        struct span span = records->record.spans[i];
        struct bytes text = field_written(dialect, window_text(&records->window).data, span);
        char *name = arena_copy(arena, text.data, text.size);
        if (!name)
            return err_no_memory(err);
        if (!utf8_valid(text) || ((span.flags & SPAN_ESCAPED) && !field_unescape(dialect, &text, name)))
            text.size = 0;
        name[text.size] = '\0';
        items[i] = name;
    }
    *names = (struct strings){items, records->record.count};
    return true;
}

static bool is_all_quoted(const struct record *record)
{
    for (size_t i = 0; i < record->count; i++)
        if (!(record->spans[i].flags & SPAN_QUOTED))
            return false;
    return record->count > 0;
}

/* R writes its rows' names in a first column, in quotes, and leaves that column out of its quoted header. */
static bool name_first_column(struct records *records, struct arena *arena, struct strings *names, struct err *err)
{
    enum peek peek = records_peek_data(records, err);
    const struct record *row = &records->record;
    if (peek != PEEK_RECORD || row->count != names->count + 1 || !(row->spans[0].flags & SPAN_QUOTED) ||
        row->spans[names->count].start == row->spans[names->count].end)
        return peek != PEEK_FAILED;
    const char **items = ARENA_NEW(arena, const char *, row->count);
    if (!items)
        return err_no_memory(err);
    items[0] = "column_1";
    memcpy((void *)(items + 1), (const void *)names->items, names->count * sizeof *items);
    *names = (struct strings){items, row->count};
    return true;
}

/* `names->items` stays NULL if the file has no header. */
static bool take_header(struct text_decoder *self, struct arena *arena, struct strings *names, struct err *err)
{
    struct records *records = &self->records;
    self->at_top = false;
    enum peek peek = records_peek_header(records, err);
    if (peek != PEEK_RECORD)
        return peek == PEEK_END;
    if (records->line > 1 + (uint64_t)records->layout->config->skip_lines)
        log_info("%s starts with empty lines, so its header is line %" PRIu64, records->window.input->name,
                 records->line);
    if (!copy_names(records, arena, names, err))
        return false;
    bool quoted = names->count > 1 && is_all_quoted(&records->record);
    if (!records_take_header(records, err))
        return false;
    return !quoted || name_first_column(records, arena, names, err);
}

/* The first field of that name, or SIZE_MAX. */
static size_t find_name(struct strings header, const char *name)
{
    for (size_t i = 0; i < header.count; i++)
        if (strcmp(header.items[i], name) == 0)
            return i;
    for (size_t i = 0; i < header.count; i++)
        if (strcasecmp(header.items[i], name) == 0)
            return i;
    return SIZE_MAX;
}

static bool find_named_columns(struct text_format *format, struct err *err)
{
    for (size_t i = 0; i < format->columns.count; i++) {
        struct text_column *column = &format->columns.items[i];
        if (column->source == FROM_HEADER && (column->index = find_name(format->header, column->name)) == SIZE_MAX)
            return err_set(err, ERR_CONFIG, "%s.column[%zu].name: the header of %s has no \"%s\"",
                           format->layout.host->path, i, format->header_file, column->name);
    }
    return true;
}

/* `width` counts only when every field is read. */
static bool build_schema(struct text_format *format, size_t width, struct err *err)
{
    const struct text_columns *columns = &format->columns;
    struct schema *schema = &format->format.schema;
    *schema = (struct schema){.count = columns->count > 0 ? columns->count : width, .ragged = columns->count == 0};
    schema->fields = ARENA_NEW(format->arena, struct field, schema->count);
    if (!schema->fields)
        return err_no_memory(err);
    schema->named = schema->count > 0;
    for (size_t i = 0; i < schema->count; i++) {
        struct text_column column =
            columns->count > 0 ? columns->items[i] : (struct text_column){.type = TYPE_TEXT, .index = i};
        if (!column.name && format->header.items && column.index < format->header.count)
            column.name = text_or(format->header.items[column.index], NULL);
        schema->named = schema->named && column.name;
        schema->fields[i] = text_column_field(&column);
        schema->fields[i].name = column.name ? column.name : arena_printf(format->arena, "c%zu", i);
        if (!schema->fields[i].name)
            return err_no_memory(err);
    }
    return true;
}

/* Whether the job gives both a name and an index for its columns. The header is then only passed over. */
static bool has_named_indexes(const struct text_columns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].source == FROM_HEADER || !columns->items[i].name)
            return false;
    return columns->count > 0;
}

/* `records` is at the first row. */
static void warn_of_layout(const struct text_format *format, const struct records *records)
{
    size_t width = records->record.count, names = format->header.count;
    if (format->layout.config->short_rows)
        return;
    const char *likely = width == 1 && names <= 1 ? text_likely_delimiter(records) : NULL;
    if (likely)
        log_warn("%s is read as one column, but line %" PRIu64 " holds %s: check fieldDelimiter", format->header_file,
                 records->line, likely);
    else if (names > 0 && names != width && !has_named_indexes(&format->columns))
        log_warn("the header of %s and line %" PRIu64 " differ in their number of fields (%zu and %zu); if a title "
                 "stands above the header, set skipLines",
                 format->header_file, records->line, names, width);
}

static bool describe(struct decoder *decoder, bool *known, struct err *err)
{
    struct text_decoder *self = (struct text_decoder *)decoder;
    struct text_format *format = self->format;
    struct records *records = &self->records;
    if (!take_header(self, format->arena, &format->header, err))
        return false;
    format->header_file = arena_string(format->arena, records->window.input->name);
    if (!format->header_file)
        return err_no_memory(err);
    if (format->header.items && !find_named_columns(format, err))
        return false;
    enum peek peek = records_peek_data(records, err);
    if (peek == PEEK_FAILED)
        return false;
    size_t width = format->header.count;
    if (peek == PEEK_RECORD)
        warn_of_layout(format, records);
    /* A header of one field may be only a title. */
    if (peek == PEEK_RECORD && width <= 1)
        width = records->record.count;
    *known = width > 0;
    return build_schema(format, width, err);
}

static bool is_read(const struct text_columns *columns, size_t field)
{
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].source != FROM_CONSTANT && columns->items[i].index == field)
            return true;
    return columns->count == 0;
}

/* A field may have another name in another file. But if the first file's name for it stands elsewhere, it has moved. */
static bool check_order(const struct text_format *format, struct strings header, const char *file, struct err *err)
{
    for (size_t i = 0; i < format->header.count; i++) {
        const char *name = format->header.items[i];
        if (!*name || (i < header.count && strcasecmp(header.items[i], name) == 0) || !is_read(&format->columns, i))
            continue;
        size_t place = find_name(header, name);
        if (place != SIZE_MAX)
            return err_set(err, ERR_FATAL,
                           "the header of %s has \"%s\" at index %zu, and that of %s at index %zu; fields are taken by "
                           "position, so give each layout an entry of its own in `content`",
                           file, name, place, format->header_file, i);
    }
    return true;
}

/* Fields are taken by position, so a file with other names may have them in another order. */
static bool check_header(struct text_decoder *self, struct err *err)
{
    const struct text_format *format = self->format;
    const char *name = self->records.window.input->name;
    AUTO_ARENA arena = {0};
    struct strings header = {0};
    if (!take_header(self, &arena, &header, err))
        return false;
    if (!header.items || !format->header.items)
        return true;
    for (size_t i = 0; i < format->columns.count; i++) {
        const struct text_column *column = &format->columns.items[i];
        if (column->source == FROM_HEADER && find_name(header, column->name) != column->index)
            return err_set(err, ERR_FATAL, "the header of %s does not have \"%s\" at index %zu, as that of %s does",
                           name, column->name, column->index, format->header_file);
    }
    bool same = header.count == format->header.count;
    for (size_t i = 0; same && i < header.count; i++)
        same = strcasecmp(header.items[i], format->header.items[i]) == 0;
    if (!same && !check_order(format, header, name, err))
        return false;
    if (!same)
        log_warn("the header of %s differs from that of %s; fields are taken by position", name, format->header_file);
    return true;
}

static bool fill_batch(struct text_decoder *self, struct batch *batch, uint64_t *trimmed, bool *end, struct err *err)
{
    struct records *records = &self->records;
    if (self->at_top && !check_header(self, err))
        return false;
    batch->ordinal_name = "line";
    *end = false;
    while (!batch_full(batch)) {
        enum peek peek = records_peek_data(records, err);
        if (peek != PEEK_RECORD) {
            *end = peek == PEEK_END;
            return *end;
        }
        if (batch->schema->count == 0)
            return err_set(err, ERR_FATAL, "%s was empty when the job was planned, but has rows now",
                           records->window.input->name);
        if (!text_add_row(records, &self->format->columns, batch, trimmed))
            return err_set(err, ERR_FATAL, "%s line %" PRIu64 ": out of memory", records->window.input->name,
                           records->line);
        records_take(records);
        /* A pipe may now stay silent for long, so the rows that it has given are passed on at once. */
        if (window_text(&records->window).size == 0 && !records->window.input->calls->read_at)
            break;
    }
    return true;
}

static bool next(struct decoder *decoder, struct batch *batch, bool *end, struct err *err)
{
    struct text_decoder *self = (struct text_decoder *)decoder;
    const struct schema *schema = batch->schema;
    if (!self->trimmed && !(self->trimmed = calloc(schema->count + 1, sizeof *self->trimmed)))
        return err_no_memory(err);
    if (!fill_batch(self, batch, self->trimmed, end, err))
        return false;
    for (size_t i = 0; i < schema->count && !self->rehearsal; i++) {
        host_count_change(self->format->layout.host, schema->fields[i].name, "trimmed of spaces", self->trimmed[i]);
        self->trimmed[i] = 0;
    }
    return true;
}

static void close_decoder(struct decoder *decoder)
{
    records_free(&((struct text_decoder *)decoder)->records);
    free(((struct text_decoder *)decoder)->trimmed);
    free(decoder);
}

static struct decoder *open_decoder(struct read_format *base, struct input *input, struct piece piece, struct err *err)
{
    static const struct decoder_calls calls = {describe, next, close_decoder};
    struct text_format *format = (struct text_format *)base;
    struct text_decoder *self = malloc(sizeof *self);
    if (!self) {
        (void)err_no_memory(err);
        return NULL;
    }
    *self = (struct text_decoder){{&calls},          format,          records_on(&format->layout, input, piece),
                                  piece.offset == 0, piece.rehearsal, NULL};
    return &self->decoder;
}

static bool cut(struct read_format *base, struct input *input, uint64_t size, uint64_t piece_size, struct arena *arena,
                struct pieces *pieces, struct err *err)
{
    return records_cut(&((struct text_format *)base)->layout, input, size, piece_size, arena, pieces, err);
}

struct read_format *text_read_format(const struct text_read_config *config, const struct host *host,
                                     struct arena *arena, struct err *err)
{
    static const struct read_format_calls calls = {open_decoder, cut};
    struct text_format *format = ARENA_NEW(arena, struct text_format, 1);
    if (!format) {
        (void)err_no_memory(err);
        return NULL;
    }
    format->arena = arena;
    if (!text_layout_init(&format->layout, config, host, err))
        return NULL;
    if (!text_columns_parse(&format->layout, arena, &format->columns, err))
        return NULL;
    if (!build_schema(format, 0, err))
        return NULL;
    format->format.calls = &calls;
    format->format.needs_sample = config->skip_header || format->columns.count == 0;
    return &format->format;
}
