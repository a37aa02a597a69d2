#include "format/text/records.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/utf8.h"

#define STRAY_QUOTE_ADVICE \
    "If quotes are ordinary characters in this file, set csvReaderConfig.useTextQualifier to false"

enum { FIRST_SPANS = 64, SAFE_FIELD_LENGTH = 100000, FOOTER_BYTES = 16 << 10 };

static bool take_character(const struct host *host, const char *key, const char *text, int *character, struct err *err)
{
    if (strlen(text) != 1 || *text == '\n' || *text == '\r')
        return host_refuse(host, key, err, "expected one ASCII character other than a line break");
    *character = (uint8_t)*text;
    return true;
}

static bool check_dialect(const struct dialect *dialect, const struct host *host, struct err *err)
{
    const char *delimiter = dialect->delimiter.data, *terminator = dialect->terminator.data;
    if (*terminator ? strstr(delimiter, terminator) : strpbrk(delimiter, "\r\n"))
        return host_refuse(host, "fieldDelimiter", err, "it holds what ends a record");
    if (!utf8_valid(dialect->delimiter) || !utf8_valid(dialect->terminator))
        return host_refuse(host, "fieldDelimiter", err, "a delimiter is not valid UTF-8");
    if (dialect->quote != NO_BYTE && (strchr(delimiter, dialect->quote) || strchr(terminator, dialect->quote)))
        return host_refuse(host, "fieldDelimiter", err, "a delimiter holds the quote character");
    if (dialect->backslashes && (strchr(delimiter, '\\') || strchr(terminator, '\\') || dialect->quote == '\\'))
        return host_refuse(host, "csvReaderConfig.escapeMode", err, "the backslash is also a delimiter or the quote");
    return true;
}

bool text_layout_init(struct text_layout *layout, const struct text_read_config *config, const struct host *host,
                      struct err *err)
{
    const struct csv_config *csv = &config->csv;
    *layout = (struct text_layout){.config = config, .host = host, .encoding = text_or(config->encoding, "UTF-8")};
    layout->null_text = config->null_text ? bytes_of(config->null_text) : (struct bytes){"", SIZE_MAX};
    struct dialect *dialect = &layout->dialect;
    dialect->delimiter = bytes_of(text_or(csv->delimiter, text_or(config->delimiter, ",")));
    dialect->terminator = bytes_of(text_or(csv->record_delimiter, ""));
    dialect->quote = dialect->comment = NO_BYTE;
    dialect->backslashes = csv->escape_mode == ESCAPE_BY_BACKSLASH;
    dialect->trim = csv->trim;
    if (csv->quoting &&
        !take_character(host, "csvReaderConfig.textQualifier", text_or(csv->quote, "\""), &dialect->quote, err))
        return false;
    if (csv->comments &&
        !take_character(host, "csvReaderConfig.comment", text_or(csv->comment, "#"), &dialect->comment, err))
        return false;
    if (!check_dialect(dialect, host, err))
        return false;
    dialect_prepare(dialect);
    struct charset *charset = charset_open(layout->encoding, CHARSET_DECODE, err);
    bool known = charset != NULL;
    charset_close(charset);
    return known || err_wrap(err, "%s.encoding", host->path);
}

struct records records_on(const struct text_layout *layout, struct input *input, struct piece piece)
{
    return (struct records){layout, window_on(input, piece, layout->encoding), .line = piece.first_ordinal};
}

void records_free(struct records *records)
{
    window_free(&records->window);
    free(records->record.spans);
}

#define fail_at(records, line, err, ...) \
    (err_record(err, ERR_FATAL, __VA_ARGS__), err_wrap(err, "%s line %" PRIu64, (records)->window.input->name, line))

static bool refuse_size(const struct records *records, struct err *err)
{
    int64_t limit = records->layout->config->max_record_size;
    if (records->record.in_quotes)
        return fail_at(records, records->line + records->record.quote_line, err,
                       "unclosed quote, or a record longer than maxRecordSize (%" PRId64 " bytes). " STRAY_QUOTE_ADVICE,
                       limit);
    return fail_at(records, records->line, err, "the record is longer than maxRecordSize (%" PRId64 " bytes)", limit);
}

static bool add_spans(struct records *records, struct err *err)
{
    struct record *record = &records->record;
    if (record->capacity == MAX_FIELDS)
        return fail_at(records, records->line, err, "the record has more than %d fields", MAX_FIELDS);
    size_t capacity = MIN_OF(MAX_OF(record->capacity * 2, (size_t)FIRST_SPANS), (size_t)MAX_FIELDS);
    struct span *spans = realloc(record->spans, capacity * sizeof *spans);
    if (!spans)
        return err_no_memory(err);
    record->spans = spans;
    record->capacity = capacity;
    return true;
}

static bool add_text(struct records *records, struct err *err)
{
    if (host_stopping(records->layout->host))
        return err_set(err, ERR_CANCELLED, "stopped while reading %s", records->window.input->name);
    if (records->window.started &&
        window_text(&records->window).size > (size_t)records->layout->config->max_record_size)
        return refuse_size(records, err);
    return window_fill(&records->window, err);
}

static bool mend_scan(struct records *records, enum scan_result result, struct err *err)
{
    uint64_t quote_line = records->line + records->record.quote_line;
    switch (result) {
    case SCAN_NEEDS_TEXT:
        return add_text(records, err);
    case SCAN_NEEDS_SPANS:
        return add_spans(records, err);
    case SCAN_UNCLOSED:
        return fail_at(records, quote_line, err, "unclosed quote: the file ends inside it. " STRAY_QUOTE_ADVICE);
    case SCAN_RUNAWAY:
        return fail_at(records, quote_line, err,
                       "unclosed quote: the next one, on line %" PRIu64 ", does not end a field. " STRAY_QUOTE_ADVICE,
                       records->line + records->record.lines);
    default:
        return refuse_size(records, err);
    }
}

enum peek records_peek(struct records *records, scan_fn *scan, struct err *err)
{
    const struct text_layout *layout = records->layout;
    const struct window *window = &records->window;
    if (!records->record.spans && !add_spans(records, err))
        return PEEK_FAILED;
    for (;;) {
        enum scan_result result = SCAN_NEEDS_TEXT;
        if (window->start < window->text.size)
            result = scan(&layout->dialect, window_text(window), window->last, &records->record);
        else if (window->last)
            return PEEK_END;
        if (result == SCAN_RECORD && records->record.size <= (size_t)layout->config->max_record_size)
            return PEEK_RECORD;
        if (!mend_scan(records, result, err))
            return PEEK_FAILED;
    }
}

bool records_all_empty(const struct records *records)
{
    const struct record *record = &records->record;
    bool padded = records->layout->config->skip_empty_rows;
    for (size_t i = 0; i < record->count; i++) {
        struct bytes text =
            field_written(&records->layout->dialect, window_text(&records->window).data, record->spans[i]);
        if ((padded ? field_trim(text, 0) : text).size > 0)
            return false;
    }
    return record->flags == 0 && record->count > 0;
}

static inline bool is_skipped_as_empty(const struct records *records)
{
    const struct text_read_config *config = records->layout->config;
    return (records->record.count == 1 ? config->csv.skip_empty : config->skip_empty_rows) &&
           records_all_empty(records);
}

static bool check_safety(const struct records *records, struct err *err)
{
    for (size_t i = 0; i < records->record.count; i++) {
        struct bytes text =
            field_written(&records->layout->dialect, window_text(&records->window).data, records->record.spans[i]);
        if (text.size > SAFE_FIELD_LENGTH && utf8_valid(text) && utf8_length(text) > SAFE_FIELD_LENGTH)
            return fail_at(records, records->line, err,
                           "field %zu has more than %d characters, which csvReaderConfig.safetySwitch forbids", i,
                           SAFE_FIELD_LENGTH);
    }
    return true;
}

static bool check_one_line(const struct records *records, struct err *err)
{
    const char *text = window_text(&records->window).data;
    size_t size = records->record.spans[records->record.count - 1].end;
    if (!memchr(text, '\n', size) && !memchr(text, '\r', size))
        return true;
    return fail_at(
        records, records->line, err,
        "a quote opens here and closes on a later line, which would join rows of Hive text. " STRAY_QUOTE_ADVICE
        "; if it is CSV, set fileType to csv");
}

static size_t bytes_after_record(const struct records *records)
{
    return window_text(&records->window).size - records->record.size;
}

bool records_among_last(struct records *records, int64_t count, bool *among, struct err *err)
{
    while (!records->window.last && bytes_after_record(records) <= FOOTER_BYTES)
        if (!window_fill(&records->window, err))
            return false;
    *among = bytes_after_record(records) <= FOOTER_BYTES;
    if (!*among)
        return true;
    /* The window has all that is left, so a copy can go through it without reading. A fault comes again in its turn. */
    struct records ahead = *records;
    struct err ignored;
    enum peek peek = PEEK_RECORD;
    records_take(&ahead);
    ahead.record = (struct record){0};
    for (; count > 0 && (peek = records_peek(&ahead, scan_record, &ignored)) == PEEK_RECORD; records_take(&ahead))
        count -= ahead.record.count > 0 && !records_all_empty(&ahead);
    free(ahead.record.spans);
    *among = peek == PEEK_END;
    return true;
}

enum peek records_peek_body(struct records *records, struct err *err)
{
    int64_t footer = records->layout->config->footer_rows;
    enum peek peek = records_peek(records, scan_record, err);
    bool in_footer = false;
    if (peek == PEEK_RECORD && footer > 0 && !records_among_last(records, footer, &in_footer, err))
        return PEEK_FAILED;
    return in_footer ? PEEK_END : peek;
}

enum peek records_peek_data(struct records *records, struct err *err)
{
    const struct csv_config *csv = &records->layout->config->csv;
    for (;; records_take(records)) {
        enum peek peek = records_peek_body(records, err);
        if (peek != PEEK_RECORD)
            return peek;
        if (csv->safety_switch && records->record.size > SAFE_FIELD_LENGTH && !check_safety(records, err))
            return PEEK_FAILED;
        if ((records->record.flags & SPAN_QUOTED) && records->layout->config->hive_rows &&
            !check_one_line(records, err))
            return PEEK_FAILED;
        if (records->record.count > 0 && !is_skipped_as_empty(records))
            return PEEK_RECORD;
        if (records->record.count == 1 && records->layout->config->hive_rows && !records->told_of_empty_lines) {
            records->told_of_empty_lines = true;
            log_warn("%s has empty lines, which are rows in Hive but are passed over, as in DataX; to read them, set "
                     "csvReaderConfig.skipEmptyRecords to false",
                     records->window.input->name);
        }
    }
}

enum peek records_peek_header(struct records *records, struct err *err)
{
    const struct text_read_config *config = records->layout->config;
    for (int64_t i = 0; i < config->skip_lines; i++, records_take(records)) {
        enum peek peek = records_peek(records, scan_line, err);
        if (peek != PEEK_RECORD)
            return peek;
    }
    if (!config->skip_header)
        return PEEK_END;
    /* A comment counts as the header, as in DataX: "#id,name" often is one, and a row must not go in its place. */
    for (;; records_take(records)) {
        enum peek peek = records_peek(records, scan_record, err);
        if (peek != PEEK_RECORD || !is_skipped_as_empty(records))
            return peek;
    }
}

bool records_take_header(struct records *records, struct err *err)
{
    records_take(records);
    for (int64_t left = records->layout->config->unit_rows; left > 0; records_take(records)) {
        enum peek peek = records_peek(records, scan_record, err);
        if (peek != PEEK_RECORD)
            return peek == PEEK_END;
        left -= !is_skipped_as_empty(records);
    }
    return true;
}
