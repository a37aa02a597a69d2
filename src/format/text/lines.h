/* lines.h: rows as lines of UTF-8 text, in the text, csv and sql styles. */
#ifndef FORMAT_TEXT_LINES_H
#define FORMAT_TEXT_LINES_H

#include "data/value_text.h"
#include "format/text/scan.h"
#include "format/text/text.h"

/* How a job writes lines. Read-only once made. */
struct line_style {
    const struct text_write_config *config;
    struct text_rules rules; /* The job's, with dateFormat. */
    struct bytes delimiter, terminator, null_text;
    int quote; /* NO_BYTE without quoting. */
    char comment;
    bool force_quotes, backslashes;
    bool breaks_end_rows; /* CR and LF in a value would be read as the end of its row. */
    enum on_delimiter on_delimiter;
    enum sql_dialect sql_dialect;
    struct mark_set marks; /* A value with none of these bytes needs no closer look. */
    uint32_t direct_types; /* By bit: types whose values can be formatted straight into the line. */
};

MUST_USE bool line_style_init(struct line_style *style, const struct text_write_config *config, const struct host *host,
                              struct arena *arena, struct err *err);

/* How a value was adjusted on its way into a line. */
enum line_adjustment { LINE_NONE, LINE_ESCAPED, LINE_REPLACED, LINE_LOOKS_NULL, LINE_NULL_QUOTED, LINE_KINDS };

/* One thread's lines. */
struct lines {
    const struct line_style *style;
    struct buf text, scratch;
    uint8_t
        *adjustments; /* For the last row: an enum line_adjustment for each column, and one for values beyond them. */
    bool adjusted;    /* Some of those are set. The caller clears them. */
};

/* Each appends one row, or marks it as rejected and leaves part of it. Running out of memory shows in the bufs. */
void lines_add_row(struct lines *lines, struct batch *batch, size_t row);
/* `head` is the statement up to its first value. */
void lines_add_insert(struct lines *lines, struct bytes head, struct batch *batch, size_t row);

void lines_add_header(struct lines *lines, struct strings names);
void lines_add_mysql_text(struct buf *out, struct bytes text); /* As a quoted literal. */
void lines_add_insert_head(const struct line_style *style, const struct schema *schema, struct buf *out);

/* The value's text, in `scratch` unless it is text already. False if the row was rejected. */
MUST_USE bool lines_value_text(struct lines *lines, struct batch *batch, size_t row, size_t column, struct bytes *text);

/* Whether `text`, with `following` after it, holds something that a reader would take for the end of a field or row. */
bool line_style_would_split(const struct line_style *style, struct bytes text, struct bytes following);

static inline size_t row_width(const struct batch *batch, size_t row)
{
    return batch->shapes ? batch->shapes[row].width : batch->schema->count;
}

static inline struct value row_value(const struct batch *batch, size_t row, size_t column)
{
    size_t count = batch->schema->count;
    return column < count ? column_get(&batch->columns[column], row) : batch->shapes[row].extra[column - count];
}

/* For batch_reject. */
static inline int blamed_column(const struct batch *batch, size_t column)
{
    return column < batch->schema->count ? (int)column : NO_COLUMN;
}

#endif
