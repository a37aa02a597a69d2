#include "format/text/scan.h"

enum boundary { NO_BOUNDARY, FIELD_END, RECORD_END, TEXT_END };

/* The state of a scan, apart from the cursor, which must stay in registers. */
struct scan {
    const struct dialect *dialect;
    const char *base, *end;
    bool last;
    struct record *record;
};

void dialect_prepare(struct dialect *dialect)
{
    char marks[MARK_COUNT] = {'\n'}; /* An LF is always a mark, since one follows the text to end the scan. */
    size_t count = 1;
    marks[count++] = *(dialect->terminator.size > 0 ? dialect->terminator.data : "\r");
    if (dialect->quote != NO_BYTE)
        marks[count++] = (char)dialect->quote;
    if (dialect->backslashes)
        marks[count++] = '\\';
    mark_set_init(&dialect->line_marks, (struct bytes){marks, count});
    char delimiter = dialect->delimiter.data[0];
    bool plain = dialect->delimiter.size == 1 && !memchr(marks, delimiter, count);
    dialect->plain_delimiter = plain ? (uint8_t)delimiter : NO_BYTE;
    marks[count++] = delimiter;
    mark_set_init(&dialect->field_marks, (struct bytes){marks, count});
}

static inline bool text_at(const struct scan *scan, const char *at, struct bytes wanted)
{
    return *at == *wanted.data && (size_t)(scan->end - at) >= wanted.size && memcmp(at, wanted.data, wanted.size) == 0;
}

/* The size of the terminator at `at`, or 0. */
static inline size_t terminator_at(const struct scan *scan, const char *at)
{
    struct bytes terminator = scan->dialect->terminator;
    if (terminator.size > 0)
        return text_at(scan, at, terminator) ? terminator.size : 0;
    if (*at == '\r')
        return at + 1 < scan->end && at[1] == '\n' ? 2 : 1;
    return *at == '\n';
}

/* A boundary that the end of the text cuts in two is not seen, so the scan runs on to that end and asks for more. */
static ALWAYS_INLINE enum boundary boundary_at(const struct scan *scan, const char *at, const char **next)
{
    *next = scan->end;
    if (at >= scan->end || (*at == '\r' && at + 1 == scan->end && !scan->last))
        return TEXT_END;
    size_t size = terminator_at(scan, at);
    *next = at + (size > 0 ? size : scan->dialect->delimiter.size);
    if (size > 0)
        return RECORD_END;
    return text_at(scan, at, scan->dialect->delimiter) ? FIELD_END : NO_BOUNDARY;
}

static inline bool only_padding(const struct scan *scan, const char *start, const char *end)
{
    while (start < end && is_padding(*start) && scan->dialect->trim)
        start++;
    return start == end;
}

/* Passes the character after a backslash. An escaped terminator is data, but it still starts a line. */
static ALWAYS_INLINE void skip_escaped(const struct scan *scan, struct mark_cursor *cursor, const char *backslash)
{
    const char *escaped = backslash + 1;
    if (escaped == scan->end)
        return;
    scan->record->lines += terminator_at(scan, escaped) == 1;
    marks_skip_to(cursor, escaped + 1);
}

/* Returns the closing quote, or NULL at the end of the text. */
static inline const char *find_closing_quote(const struct scan *scan, struct mark_cursor *cursor, unsigned *flags)
{
    const struct dialect *dialect = scan->dialect;
    for (const char *at; (at = marks_next(cursor)) < scan->end;) {
        if ((uint8_t)*at == dialect->quote) {
            if (dialect->backslashes || at[1] != *at)
                return at;
            *flags |= SPAN_ESCAPED;
            (void)marks_next(cursor);
        } else if (*at == '\\' && dialect->backslashes) {
            *flags |= SPAN_ESCAPED;
            skip_escaped(scan, cursor, at);
        } else {
            size_t size = terminator_at(scan, at);
            scan->record->lines += size > 0;
            if (size > 1)
                marks_skip_to(cursor, at + size);
        }
    }
    return NULL;
}

/* The field from `*start`, whose first mark is `at`. Moves `*start` on to what follows its boundary. */
static inline enum scan_result scan_field(const struct scan *scan, struct mark_cursor *cursor, const char **start,
                                          const char *at, struct span *span, enum boundary *boundary)
{
    const struct dialect *dialect = scan->dialect;
    struct record *record = scan->record;
    const char *field = *start, *opening = NULL, *closing = NULL;
    unsigned flags = 0;
    for (; (*boundary = boundary_at(scan, at, start)) == NO_BOUNDARY; at = marks_next(cursor)) {
        if ((uint8_t)*at == dialect->quote && !opening && only_padding(scan, field, at)) {
            opening = at;
            record->quote_line = record->lines;
            closing = find_closing_quote(scan, cursor, &flags);
            record->in_quotes = !closing;
            if (!closing)
                return scan->last ? SCAN_UNCLOSED : SCAN_NEEDS_TEXT;
        } else if (*at == '\\' && dialect->backslashes && dialect->quote == NO_BYTE) {
            flags |= SPAN_ESCAPED;
            skip_escaped(scan, cursor, at);
        }
    }
    if (*boundary == TEXT_END && !scan->last)
        return SCAN_NEEDS_TEXT;
    *span = (struct span){(uint32_t)(field - scan->base), (uint32_t)(at - scan->base), flags};
    if (opening && only_padding(scan, closing + 1, at))
        *span =
            (struct span){(uint32_t)(opening + 1 - scan->base), (uint32_t)(closing - scan->base), flags | SPAN_QUOTED};
    else if (opening && record->lines > record->quote_line)
        return SCAN_RUNAWAY;
    else if (opening)
        span->flags = SPAN_MALFORMED;
    record->flags |= span->flags;
    return SCAN_RECORD;
}

static inline struct scan begin_scan(const struct dialect *dialect, struct bytes text, bool last, struct record *record)
{
    *record = (struct record){.spans = record->spans, .capacity = record->capacity};
    return (struct scan){dialect, text.data, text.data + text.size, last, record};
}

static inline enum scan_result end_record(const struct scan *scan, const char *next, enum boundary boundary)
{
    scan->record->size = (size_t)(next - scan->base);
    scan->record->lines += boundary == RECORD_END;
    return boundary == TEXT_END && !scan->last ? SCAN_NEEDS_TEXT : SCAN_RECORD;
}

enum scan_result scan_record(const struct dialect *dialect, struct bytes text, bool last, struct record *record)
{
    if ((uint8_t)text.data[0] == dialect->comment)
        return scan_line(dialect, text, last, record);
    const struct scan scan = begin_scan(dialect, text, last, record);
    const int delimiter = dialect->plain_delimiter;
    struct mark_cursor cursor = marks_from(&dialect->field_marks, text.data);
    const char *start = text.data;
    for (struct span *span = record->spans, *full = span + record->capacity; span < full; span++) {
        const char *at = marks_next(&cursor);
        if ((uint8_t)*at == delimiter) {
            *span = (struct span){(uint32_t)(start - text.data), (uint32_t)(at - text.data), 0};
            start = at + 1;
            continue;
        }
        enum boundary boundary;
        enum scan_result result = scan_field(&scan, &cursor, &start, at, span, &boundary);
        if (result != SCAN_RECORD)
            return result;
        if (boundary != FIELD_END) {
            record->count = (size_t)(span - record->spans) + 1;
            return end_record(&scan, start, boundary);
        }
        marks_skip_to(&cursor, start);
    }
    return SCAN_NEEDS_SPANS;
}

enum scan_result scan_record_end(const struct dialect *dialect, struct bytes text, bool last, struct record *record)
{
    const struct scan scan = begin_scan(dialect, text, last, record);
    struct mark_cursor cursor = marks_from(&dialect->line_marks, text.data);
    const char *next;
    enum boundary boundary = boundary_at(&scan, marks_next(&cursor), &next);
    /* With no quote or backslash before it, a line break ends the record wherever the fields are. */
    if (boundary == RECORD_END && dialect->terminator.size == 0)
        return end_record(&scan, next, boundary);
    return scan_record(dialect, text, last, record);
}

enum scan_result scan_line(const struct dialect *dialect, struct bytes text, bool last, struct record *record)
{
    const struct scan scan = begin_scan(dialect, text, last, record);
    struct mark_cursor cursor = marks_from(&dialect->line_marks, text.data);
    for (;;) {
        const char *next;
        enum boundary boundary = boundary_at(&scan, marks_next(&cursor), &next);
        if (boundary == RECORD_END || boundary == TEXT_END)
            return end_record(&scan, next, boundary);
    }
}
