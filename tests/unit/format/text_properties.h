/* text_properties.h: what must hold of the text reader for any bytes, for its unit test and its fuzz target. */
#ifndef TESTS_FORMAT_TEXT_PROPERTIES_H
#define TESTS_FORMAT_TEXT_PROPERTIES_H

#include <inttypes.h>
#include <stdlib.h>

#include "../in_memory.h"
#include "base/utf8.h"
#include "format/text/text.h"
#include "job/config/options.h"

static const char *const text_layouts[] = {
    "{}",
    "{skipHeader: true, nullFormat: ''}",
    "{skipLines: 1, fieldDelimiter: '\\t', csvReaderConfig: {useComments: true}}",
    "{fieldDelimiter: '||', nullFormat: 'a', csvReaderConfig: {trimWhitespace: false, skipEmptyRecords: false}}",
    "{fieldDelimiter: ', ', csvReaderConfig: {escapeMode: 2}}",
    "{nullFormat: '\\\\N', csvReaderConfig: {escapeMode: 2, useTextQualifier: false}}",
    "{fieldDelimiter: '|', csvReaderConfig: {recordDelimiter: '|\\n'}}",
    "{fieldDelimiter: '\\n', csvReaderConfig: {recordDelimiter: '##', useComments: true, comment: 'a'}}",
    "{fieldDelimiter: '\\r', csvReaderConfig: {recordDelimiter: '|'}}",
    "{fieldDelimiter: '\xE4\xB8\xAD', csvReaderConfig: {recordDelimiter: '\\r\\n'}}",
    "{encoding: 'GBK'}",
    "{encoding: 'GB18030', fieldDelimiter: '|'}",
    "{encoding: 'UTF-16LE'}",
    "{nullFormat: '', column: [{index: 1, type: 'long'}, {index: 0, type: 'double'}, {value: 'x', type: 'string'}]}",
    "{column: [{index: 0, type: 'date'}, {index: 1, type: 'boolean'}, {index: 2, type: 'bytes'}]}",
};

struct text_trial {
    struct arena arena;
    struct text_read_config config;
    struct read_format *format;
    struct bytes file;
    struct err err;
};

static inline void start_trial(struct text_trial *trial, const char *layout, struct bytes file)
{
    *trial = (struct text_trial){.file = file};
    const struct json *json = json_parse(&trial->arena, bytes_of(layout), JSON_LENIENT, &trial->err);
    if (!json || !options_fill(text_read_options, json, &trial->config, "", &trial->arena, &trial->err) ||
        !(trial->format = text_read_format(&trial->config, quiet_host(&trial->arena), &trial->arena, &trial->err)))
        abort();
}

/* A line for each row: "3: <a> NULL", and the reason if it was rejected. */
static inline void show_rows(const struct batch *batch, struct buf *out)
{
    for (size_t row = 0; row < batch->rows; row++) {
        size_t count = batch->schema->count, width = batch->shapes ? batch->shapes[row].width : count;
        buf_printf(out, "%" PRIu64 ":", batch->ordinals[row]);
        for (size_t i = 0; i < width; i++) {
            struct value value = i < count ? column_get(&batch->columns[i], row) : batch->shapes[row].extra[i - count];
            if (value.type == TYPE_TEXT && !utf8_valid(value.as.bytes))
                abort();
            buf_add_text(out, value.type == TYPE_NULL ? " NULL" : " <");
            value_format_canonical(out, value);
            buf_add_text(out, value.type == TYPE_NULL ? "" : ">");
        }
        buf_printf(out, "%s\n", batch->fates[row] == ROW_KEPT ? "" : " rejected");
    }
}

static inline bool show_piece(struct text_trial *trial, struct piece piece, size_t step, bool describe, struct buf *out)
{
    struct memory_input input = memory_input(trial->file, piece.offset, step);
    struct decoder *decoder = trial->format->calls->open(trial->format, &input.input, piece, &trial->err);
    struct batch batch = {0};
    bool settled, ok = decoder && (!describe || decoder->calls->describe(decoder, &settled, &trial->err));
    for (bool end = false; ok && !end; show_rows(&batch, out))
        ok = batch_reset(&batch, &trial->format->schema, 3, 4096, &trial->err) &&
             decoder->calls->next(decoder, &batch, &end, &trial->err);
    if (decoder)
        decoder->calls->close(decoder);
    batch_free(&batch);
    return ok;
}

static inline bool show_pieces(struct text_trial *trial, size_t piece_size, struct buf *out)
{
    struct memory_input input = memory_input(trial->file, 0, SIZE_MAX);
    struct pieces pieces;
    bool ok = trial->format->calls->cut(trial->format, &input.input, trial->file.size, piece_size, &trial->arena,
                                        &pieces, &trial->err);
    for (size_t i = 0; ok && i < pieces.count; i++)
        ok = show_piece(trial, pieces.items[i], SIZE_MAX, false, out);
    return ok;
}

/* Another kind of file is told by its first block, which a trickle or a tiny piece does not fill. */
static inline bool is_other_kind(const struct err *err)
{
    return strstr(err->text, "is not text") || strstr(err->text, "looks like");
}

/* Reading at once, `step` bytes at a time, and in pieces of that size must give the same rows, or the same error. */
static inline bool text_reads_agree(const char *layout, struct bytes file, size_t step)
{
    struct text_trial trial;
    start_trial(&trial, layout, file);
    AUTO_BUF whole = {0};
    bool ok = show_piece(&trial, WHOLE_FILE, SIZE_MAX, true, &whole), agree = true;
    struct err first = trial.err;
    for (int way = 0; way < 2 && agree && (ok || !is_other_kind(&first)); way++) {
        AUTO_BUF other = {0};
        bool other_ok =
            way == 0 ? show_piece(&trial, WHOLE_FILE, step, false, &other) : show_pieces(&trial, step, &other);
        if (!other_ok && is_other_kind(&trial.err))
            continue;
        agree = ok == other_ok &&
                (ok ? bytes_equal(buf_bytes(&whole), buf_bytes(&other)) : strcmp(first.text, trial.err.text) == 0);
    }
    arena_free(&trial.arena);
    return agree;
}

#endif
