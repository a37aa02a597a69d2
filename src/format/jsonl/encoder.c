/* The write format for JSON Lines: an object on each line, with every column as a key. */
#include <stdlib.h>

#include "base/json/write.h"
#include "base/text/charset.h"
#include "data/coerce/cast.h"
#include "data/value_text.h"
#include "format/columnar/stored.h"
#include "format/columns/json_value.h"
#include "format/jsonl/jsonl.h"

enum { FLUSH_SIZE = 256 * 1024 };

struct jsonl_format {
    struct write_format format;
    const struct host *host;
    struct text_rules rules;
    bool has_pattern; /* The job's dateFormat is in `rules`. */
};

struct jsonl_encoder {
    struct encoder encoder;
    const struct jsonl_format *format;
    const struct schema *schema;
    struct output *output;
    struct buf text, keys, scratch;
    struct arena arena; /* For one value. */
    size_t key_ends[];  /* In `keys`, each with what comes before and after it. */
};

/* Valid JSON has white space only between tokens and in strings, where a line break cannot stand. */
static void add_on_one_line(struct buf *out, struct bytes json)
{
    size_t start = out->size;
    buf_add_bytes(out, bytes_trim(json));
    for (size_t i = start; i < out->size; i++)
        if (out->data[i] == '\n' || out->data[i] == '\r')
            out->data[i] = ' ';
}

static bool add_value(struct jsonl_encoder *self, struct value value, const struct field *field, struct err *err)
{
    if (value.type == TYPE_JSON) {
        arena_reset(&self->arena);
        if (!json_parse(&self->arena, value.as.bytes, JSON_STRICT, err)) {
            err->kind = err->kind == ERR_CONFIG ? ERR_DIRTY_ROW : err->kind;
            return err_wrap(err, "the value is not valid JSON");
        }
        add_on_one_line(&self->text, value.as.bytes);
    } else if (self->format->has_pattern && type_holds_datetime(value.type)) {
        self->scratch.size = 0;
        if (!value_format(&self->scratch, value, field, &self->format->rules, err) || !buf_ok(&self->scratch, err))
            return false;
        json_write_string(&self->text, buf_bytes(&self->scratch));
    } else {
        json_value_write(&self->text, value);
    }
    return true;
}

static bool add_row(struct jsonl_encoder *self, struct batch *batch, size_t row, struct err *err)
{
    size_t start = self->text.size, key = 0;
    buf_add_char(&self->text, '{');
    for (size_t i = 0; i < self->schema->count; key = self->key_ends[i++]) {
        buf_add(&self->text, self->keys.data + key, self->key_ends[i] - key);
        if (add_value(self, column_get(&batch->columns[i], row), &self->schema->fields[i], err))
            continue;
        if (err->kind != ERR_DIRTY_ROW)
            return false;
        batch_reject(batch, row, (int)i, "%s", err->text);
        self->text.size = MIN_OF(start, self->text.size);
        return true;
    }
    buf_add(&self->text, "}\n", 2);
    return true;
}

static bool flush(struct encoder *encoder, struct err *err)
{
    struct jsonl_encoder *self = (struct jsonl_encoder *)encoder;
    bool written = buf_ok(&self->text, err) && self->output->calls->write(self->output, buf_bytes(&self->text), err);
    buf_clear(&self->text);
    return written;
}

static void count_json_nulls(const struct jsonl_encoder *self, const struct batch *batch)
{
    for (size_t i = 0; i < self->schema->count; i++) {
        const struct column *column = &batch->columns[i];
        uint64_t count = 0;
        for (size_t row = 0; row < batch->rows; row++)
            count += column->types[row] == TYPE_JSON && batch->fates[row] == ROW_KEPT &&
                     bytes_is(bytes_trim(column->cells[row].bytes), "null");
        host_count_change(self->format->host, self->schema->fields[i].name,
                          "JSON's null, and written as the same text as NULL", count);
    }
}

static bool write_batch(struct encoder *encoder, struct batch *batch, struct err *err)
{
    struct jsonl_encoder *self = (struct jsonl_encoder *)encoder;
    for (size_t row = 0; row < batch->rows; row++)
        if (!add_row(self, batch, row, err) || (self->text.size >= FLUSH_SIZE && !flush(encoder, err)))
            return false;
    count_json_nulls(self, batch);
    if (self->format->has_pattern)
        cast_count_cut_times(self->format->host, batch, &self->format->rules);
    return buf_ok(&self->text, err);
}

static void close_encoder(struct encoder *encoder)
{
    struct jsonl_encoder *self = (struct jsonl_encoder *)encoder;
    buf_free(&self->text);
    buf_free(&self->keys);
    buf_free(&self->scratch);
    arena_free(&self->arena);
    free(self);
}

static struct encoder *open_encoder(const struct write_format *format, struct output *output,
                                    const struct schema *schema, struct err *err)
{
    static const struct encoder_calls calls = {write_batch, flush, close_encoder};
    struct jsonl_encoder *self = calloc(1, sizeof *self + schema->count * sizeof self->key_ends[0]);
    if (!self) {
        (void)err_no_memory(err);
        return NULL;
    }
    *self = (struct jsonl_encoder){{&calls}, (const struct jsonl_format *)format, schema, .output = output};
    for (size_t i = 0; i < schema->count; i++) {
        buf_add(&self->keys, ",", i > 0);
        json_write_string(&self->keys, bytes_of(schema->fields[i].name));
        buf_add_char(&self->keys, ':');
        self->key_ends[i] = self->keys.size;
    }
    if (buf_ok(&self->keys, err))
        return &self->encoder;
    close_encoder(&self->encoder);
    return NULL;
}

struct write_format *jsonl_write_format(const struct text_write_config *config, const struct host *host,
                                        struct arena *arena, struct err *err)
{
    static const struct write_format_calls calls = {stored_check_names, open_encoder};
    struct jsonl_format *format = ARENA_NEW(arena, struct jsonl_format, 1);
    if (!format) {
        (void)err_no_memory(err);
        return NULL;
    }
    *format = (struct jsonl_format){{&calls, .named = true}, host, *host->rules, !is_blank(config->date_format)};
    if (!charset_is_utf8(text_or(config->encoding, NULL))) {
        (void)host_refuse(host, "encoding", err, "JSON Lines is always UTF-8");
        return NULL;
    }
    struct text_rules *rules = &format->rules;
    rules->time_pattern = NULL;
    if (format->has_pattern && !(rules->datetime_pattern = rules->date_pattern =
                                     date_pattern_compile(arena, config->date_format, rules->locale, err))) {
        (void)err_wrap(err, "%s.dateFormat", host->path);
        return NULL;
    }
    return &format->format;
}
