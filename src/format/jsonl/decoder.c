/* The read format for JSON: a document on each line, or one for the whole file. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/utf8.h"
#include "format/jsonl/jsonl.h"
#include "format/jsonl/sequence.h"
#include "format/jsonl/shape.h"
#include "format/text/window.h"

enum { SAMPLE_RECORDS = 10000, SAMPLE_BYTES = 4 * 1024 * 1024, CUT_BLOCK = 1024 * 1024 };

struct jsonl_format {
    struct read_format format;
    const struct text_read_config *config;
    enum json_layout layout;
    const struct host *host;
    struct json_shape shape;
};

struct jsonl_decoder {
    struct decoder decoder;
    struct jsonl_format *format;
    struct window window;
    uint64_t ordinal;   /* Of the next line or row. */
    struct arena arena; /* For one document. */
    struct buf scratch;
    bool survey;
    enum { FORM_UNKNOWN, FORM_LINES, FORM_SEQUENCE } form;
    struct json_sequence sequence;
    /* Of a whole file: the array of objects, or else what each column's path gives. */
    const struct json *document;
    struct json *lists;
    size_t rows;
};

static size_t held(const struct window *window)
{
    return window->started ? window_text(window).size : 0;
}

static bool read_more(struct jsonl_decoder *self, size_t record_size, struct err *err)
{
    int64_t most = self->format->config->max_record_size;
    if (record_size <= (uint64_t)most)
        return window_fill(&self->window, err);
    return err_set(err, ERR_FATAL,
                   "%s line %" PRIu64 ": the JSON document has more than %" PRId64 " bytes (maxRecordSize)",
                   self->window.input->name, self->ordinal, most);
}

/* The line that starts `from` bytes into the window, with its line break. It is empty only at the end. */
static bool peek_line(struct jsonl_decoder *self, size_t from, struct bytes *line, struct err *err)
{
    struct window *window = &self->window;
    for (size_t searched = from;;) {
        struct bytes text = held(window) > 0 ? window_text(window) : bytes_of("");
        const char *end = memchr(text.data + searched, '\n', text.size - searched);
        if (end || window->last) {
            *line = bytes_between(text.data + from, end ? end + 1 : text.data + text.size);
            return true;
        }
        searched = text.size;
        if (!read_more(self, searched - from, err))
            return false;
    }
}

/* A job whose paths start with a position reads lines that are arrays. */
static bool is_sequence(const struct json_shape *shape, enum json_start start)
{
    for (size_t i = 0; start == START_ARRAY && i < shape->picks.count; i++)
        if (!shape->columns[i].constant &&
            (shape->columns[i].path.count == 0 || shape->columns[i].path.steps->kind != STEP_KEY))
            return false;
    return start == START_ARRAY || start == START_TALL_OBJECT;
}

static bool find_form(struct jsonl_decoder *self, struct err *err)
{
    while (self->form == FORM_UNKNOWN) {
        enum json_start start =
            held(&self->window) > 0 ? json_sequence_start(window_text(&self->window)) : START_UNKNOWN;
        if (start != START_UNKNOWN || self->window.last)
            self->form = is_sequence(&self->format->shape, start) ? FORM_SEQUENCE : FORM_LINES;
        else if (!read_more(self, held(&self->window), err))
            return false;
    }
    return true;
}

/* The text of the record that `sequence` stands before, or with lines of the one at its `end`. `sequence->end` is then
 * where the next one starts. `text->data` is NULL at the end. */
static bool peek_record(struct jsonl_decoder *self, struct json_sequence *sequence, struct bytes *text, struct err *err)
{
    if (self->form == FORM_LINES) {
        struct bytes line;
        if (!peek_line(self, sequence->end, &line, err))
            return false;
        sequence->end += line.size;
        *text = line.size > 0 ? bytes_trim(line) : (struct bytes){0};
        return true;
    }
    size_t from = sequence->end;
    while (!json_sequence_scan(sequence, window_text(&self->window))) {
        *text = (struct bytes){0};
        if (self->window.last)
            return !(sequence->begun || sequence->in_array) ||
                   err_set(err, ERR_FATAL, "%s is cut off: it ends inside %s", self->window.input->name,
                           sequence->begun ? "a record" : "its array");
        if (!read_more(self, held(&self->window) - from, err))
            return false;
    }
    *text = (struct bytes){window_text(&self->window).data + sequence->start, sequence->end - sequence->start};
    return true;
}

/* A fault in the text is ERR_DIRTY_ROW. */
static const struct json *parse(struct jsonl_decoder *self, struct bytes text, struct err *err)
{
    arena_reset(&self->arena);
    if (!utf8_valid(text)) {
        err_record(err, ERR_DIRTY_ROW, "the text is not valid %s", self->window.encoding);
        return NULL;
    }
    const struct json *document = json_parse(&self->arena, text, JSON_STRICT, err);
    if (!document && err->kind == ERR_CONFIG) {
        err->kind = ERR_DIRTY_ROW;
        (void)err_wrap(err, "it is not valid JSON");
    }
    return document;
}

static struct json *new_values(struct jsonl_decoder *self, struct err *err)
{
    struct json *values = arena_aligned(&self->arena, self->format->shape.count * sizeof *values);
    if (!values)
        (void)err_no_memory(err);
    return values;
}

/* In a whole file the arrays are read in step, and any other value goes into every row. */
static bool find_lists(struct jsonl_decoder *self, struct err *err)
{
    const struct json_shape *shape = &self->format->shape;
    if (!(self->lists = new_values(self, err)) ||
        !json_shape_find(shape, self->document, &self->arena, self->lists, err))
        return false;
    const struct pick *first = NULL;
    self->rows = 1;
    for (size_t i = 0; i < shape->count; i++) {
        if (self->lists[i].kind != JSON_ARRAY)
            continue;
        if (first && self->lists[i].count != self->rows)
            return err_set(err, ERR_FATAL, "%s gives %zu values, but %s gives %zu", first->path, self->rows,
                           shape->picks.items[i].path, self->lists[i].count);
        first = &shape->picks.items[i];
        self->rows = self->lists[i].count;
    }
    return true;
}

static bool load_document(struct jsonl_decoder *self, struct err *err)
{
    static const struct json no_rows = {.kind = JSON_ARRAY};
    if (self->document)
        return true;
    while (!self->window.last)
        if (!read_more(self, held(&self->window), err))
            return false;
    self->document = &no_rows;
    if (held(&self->window) == 0 || bytes_trim(window_text(&self->window)).size == 0)
        return true;
    if ((self->document = parse(self, window_text(&self->window), err))) {
        self->rows = self->document->kind == JSON_ARRAY ? self->document->count : 1;
        if (self->format->shape.picks.count == 0 || find_lists(self, err))
            return true;
    }
    err->kind = ERR_FATAL;
    return err_wrap(err, "%s", self->window.input->name);
}

static const struct json *item_of(const struct json *list, size_t row)
{
    return list->kind == JSON_ARRAY ? &list->items[row] : list;
}

static bool learn(struct jsonl_decoder *self, const struct json *record, struct err *err)
{
    struct json_shape *shape = &self->format->shape;
    struct json *values = json_shape_learn_keys(shape, record, err) ? new_values(self, err) : NULL;
    if (!values || !json_shape_find(shape, record, &self->arena, values, err))
        return err->kind == ERR_DIRTY_ROW || err_wrap(err, "%s", self->window.input->name);
    for (size_t i = 0; i < shape->count; i++)
        json_shape_learn_type(shape, i, &values[i]);
    return true;
}

static bool sample_document(struct jsonl_decoder *self, size_t *records, struct err *err)
{
    struct json_shape *shape = &self->format->shape;
    if (!load_document(self, err))
        return false;
    for (; *records < MIN_OF(self->rows, self->survey ? SIZE_MAX : SAMPLE_RECORDS); ++*records) {
        for (size_t i = 0; self->lists && i < shape->count; i++)
            json_shape_learn_type(shape, i, item_of(&self->lists[i], *records));
        if (!self->lists && !learn(self, item_of(self->document, *records), err))
            return false;
    }
    return true;
}

/* A file in which no line of the sample is a record is another kind of file. */
static bool sample_lines(struct jsonl_decoder *self, size_t *records, struct err *err)
{
    size_t sound = 0;
    struct json_sequence sequence = {0};
    if (!find_form(self, err))
        return false;
    while (self->survey || (sequence.end < SAMPLE_BYTES && *records < SAMPLE_RECORDS)) {
        /* A pipe may stay silent for long, so the sample ends with what has come. */
        if (!self->survey && sound > 0 && sequence.end == held(&self->window) && !self->window.input->calls->read_at)
            break;
        struct bytes text;
        if (!peek_record(self, &sequence, &text, err))
            return false;
        if (!text.data)
            break;
        self->window.start += self->survey ? sequence.end : 0;
        json_sequence_next(&sequence, self->survey ? 0 : sequence.end);
        if (text.size == 0)
            continue;
        if (++*records % SAMPLE_RECORDS == 0 && host_stopping(self->format->host))
            return err_set(err, ERR_CANCELLED, "the job was stopped");
        const struct json *record = parse(self, text, err);
        if (record ? !learn(self, record, err) : err->kind != ERR_DIRTY_ROW)
            return false;
        sound += record && (record->kind == JSON_OBJECT || self->format->shape.picks.count > 0);
    }
    return sound > 0 || *records == 0 ||
           err_set(err, ERR_FATAL,
                   "%s is not JSON Lines: none of its first lines is a JSON object. For one document "
                   "in a file, use jsonfilereader with \"singleLine\": false",
                   self->window.input->name);
}

static bool describe(struct decoder *decoder, bool *known, struct err *err)
{
    struct jsonl_decoder *self = (struct jsonl_decoder *)decoder;
    const struct json_shape *shape = &self->format->shape;
    size_t records = 0;
    if (!(self->format->layout == JSON_LINES ? sample_lines : sample_document)(self, &records, err))
        return false;
    *known = records > 0 && shape->count > 0;
    for (size_t i = 0; *known && !self->survey && i < shape->picks.count; i++)
        if (!shape->columns[i].constant && shape->columns[i].seen == TYPE_NULL)
            log_warn("%s: the first %zu records of %s have no value there, so it is read as NULL",
                     shape->picks.items[i].path, records, self->window.input->name);
    return json_shape_schema(shape, &self->format->format.schema, err);
}

/* `record` is NULL if `err` says why there is none. A rejected row shows `text` as its first value. */
static bool add_record(struct jsonl_decoder *self, struct batch *batch, const struct json *record, struct bytes text,
                       struct err *err)
{
    size_t count = batch->schema->count, row = batch_add_row(batch, self->ordinal);
    struct json *values = record ? new_values(self, err) : NULL;
    if (values && json_shape_find(&self->format->shape, record, &self->arena, values, err)) {
        for (size_t i = 0; i < count; i++)
            if (!json_set_value(batch, row, i, &values[i], &self->scratch))
                return err_no_memory(err);
        return true;
    }
    if (err->kind != ERR_DIRTY_ROW)
        return false;
    batch_reject(batch, row, NO_COLUMN, "%s", err->text);
    for (size_t i = 0; i < count; i++)
        batch->columns[i].types[row] = TYPE_NULL;
    if (count == 0)
        return true;
    return (text.data ? batch_set_bytes(batch, batch->columns, row, utf8_valid(text) ? TYPE_TEXT : TYPE_BYTES, text)
                      : json_set_value(batch, row, 0, record, &self->scratch)) ||
           err_no_memory(err);
}

static bool add_lines(struct jsonl_decoder *self, struct batch *batch, bool *end, struct err *err)
{
    if (!find_form(self, err))
        return false;
    batch->ordinal_name = self->form == FORM_LINES ? "line" : "row";
    for (struct bytes text; !batch_full(batch); self->ordinal++) {
        if (batch->rows > 0 && held(&self->window) == 0 && !self->window.input->calls->read_at)
            break;
        if (!peek_record(self, &self->sequence, &text, err))
            return false;
        if ((*end = !text.data))
            break;
        if (text.size > 0 && !add_record(self, batch, parse(self, text, err), text, err))
            return false;
        self->window.start += self->sequence.end;
        json_sequence_next(&self->sequence, 0);
    }
    return true;
}

static bool add_items(struct jsonl_decoder *self, struct batch *batch, bool *end, struct err *err)
{
    if (!load_document(self, err))
        return false;
    for (; !(*end = self->ordinal > self->rows) && !batch_full(batch); self->ordinal++) {
        if (!self->lists) {
            if (!add_record(self, batch, item_of(self->document, self->ordinal - 1), (struct bytes){0}, err))
                return false;
            continue;
        }
        size_t row = batch_add_row(batch, self->ordinal);
        for (size_t i = 0; i < batch->schema->count; i++)
            if (!json_set_value(batch, row, i, item_of(&self->lists[i], self->ordinal - 1), &self->scratch))
                return err_no_memory(err);
    }
    return true;
}

static bool next(struct decoder *decoder, struct batch *batch, bool *end, struct err *err)
{
    struct jsonl_decoder *self = (struct jsonl_decoder *)decoder;
    *end = false;
    if (!(self->format->layout == JSON_LINES ? add_lines : add_items)(self, batch, end, err))
        return false;
    for (size_t i = 0; i < batch->schema->count; i++)
        if (!picks_apply(&self->format->shape.picks, i, NULL, batch, err))
            return false;
    return true;
}

static void close_decoder(struct decoder *decoder)
{
    struct jsonl_decoder *self = (struct jsonl_decoder *)decoder;
    window_free(&self->window);
    arena_free(&self->arena);
    buf_free(&self->scratch);
    free(self);
}

static struct decoder *open_decoder(struct read_format *base, struct input *input, struct piece piece, struct err *err)
{
    static const struct decoder_calls calls = {describe, next, close_decoder};
    struct jsonl_format *format = (struct jsonl_format *)base;
    struct jsonl_decoder *self = malloc(sizeof *self);
    if (!self) {
        (void)err_no_memory(err);
        return NULL;
    }
    *self = (struct jsonl_decoder){{&calls},
                                   format,
                                   window_on(input, piece, text_or(format->config->encoding, "UTF-8")),
                                   .ordinal = piece.first_ordinal,
                                   .survey = piece.survey,
                                   .form = piece.offset > 0 ? FORM_LINES : FORM_UNKNOWN};
    return &self->decoder;
}

static bool start_piece(struct pieces *pieces, uint64_t offset, uint64_t line, struct arena *arena, struct err *err)
{
    if (pieces->count > 0)
        pieces->items[pieces->count - 1].size = offset - pieces->items[pieces->count - 1].offset;
    if (!(pieces->items = arena_grow(arena, pieces->items, pieces->count, sizeof *pieces->items)))
        return err_no_memory(err);
    pieces->items[pieces->count++] = (struct piece){.offset = offset, .size = WHOLE_FILE.size, .first_ordinal = line};
    return true;
}

/* Only a UTF-8 file is cut into pieces. The byte order mark of any other encoding has a byte that UTF-8 lacks, or
 * starts with zeros. */
static bool cut(struct read_format *base, struct input *input, uint64_t size, uint64_t piece_size, struct arena *arena,
                struct pieces *pieces, struct err *err)
{
    const struct jsonl_format *format = (struct jsonl_format *)base;
    AUTO_BUF block = {0};
    *pieces = (struct pieces){0};
    if (!start_piece(pieces, 0, 1, arena, err))
        return false;
    if (format->layout != JSON_LINES || !charset_is_utf8(text_or(format->config->encoding, NULL)))
        return true;
    uint64_t offset = 0, line = 1, start = 0;
    for (size_t got = 1; got > 0 && size - start > piece_size; offset += got) {
        if (!buf_reserve(&block, CUT_BLOCK))
            return buf_ok(&block, err);
        if (!input_fill(input, block.data, CUT_BLOCK, &got, err))
            return false;
        if (offset == 0 && got > 0 && (*block.data == 0 || (uint8_t)*block.data >= 0xFE))
            return true;
        size_t mark = got >= 3 && memcmp(block.data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
        if (offset == 0 &&
            is_sequence(&format->shape, json_sequence_start((struct bytes){block.data + mark, got - mark})))
            return true;
        for (const char *at = block.data, *end = at + got; (at = memchr(at, '\n', (size_t)(end - at)));) {
            uint64_t after = offset + (uint64_t)(++at - block.data);
            line++;
            if (after - start >= piece_size && after < size && !start_piece(pieces, start = after, line, arena, err))
                return false;
        }
    }
    return true;
}

struct read_format *jsonl_read_format(const struct text_read_config *config, enum json_layout layout,
                                      const struct host *host, struct arena *arena, struct err *err)
{
    static const struct read_format_calls calls = {open_decoder, cut};
    struct jsonl_format *format = ARENA_NEW(arena, struct jsonl_format, 1);
    if (!format) {
        (void)err_no_memory(err);
        return NULL;
    }
    *format = (struct jsonl_format){
        {&calls, .merges = config->merge_schema, .needs_sample = true}, config, layout, .host = host};
    struct charset *known = charset_open(text_or(config->encoding, "UTF-8"), CHARSET_DECODE, err);
    if (!known) {
        (void)err_wrap(err, "%s.encoding", host->path);
        return NULL;
    }
    charset_close(known);
    return json_shape_init(&format->shape, config, host, arena, err) &&
                   json_shape_schema(&format->shape, &format->format.schema, err)
               ? &format->format
               : NULL;
}
