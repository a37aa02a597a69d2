/* records.h: the records of an input, one after another, with their line numbers. */
#ifndef FORMAT_TEXT_RECORDS_H
#define FORMAT_TEXT_RECORDS_H

#include "format/text/field.h"
#include "format/text/text.h"
#include "format/text/window.h"

#define MAX_FIELDS 100000

/* How a job's files are laid out. */
struct text_layout {
    const struct text_read_config *config;
    const struct host *host;
    const char *encoding;
    struct bytes null_text; /* Its size is SIZE_MAX if the job has none, so that no text equals it. */
    struct dialect dialect;
};

MUST_USE bool text_layout_init(struct text_layout *layout, const struct text_read_config *config,
                               const struct host *host, struct err *err);

struct records {
    const struct text_layout *layout;
    struct window window;
    struct record record; /* The one that was peeked at. Its text starts the window's. */
    uint64_t line;        /* On which it starts. */
    bool told_of_empty_lines;
};

enum peek { PEEK_FAILED, PEEK_RECORD, PEEK_END };

/* Borrows `layout` and `input`. */
struct records records_on(const struct text_layout *layout, struct input *input, struct piece piece);
void records_free(struct records *records);

/* Finds the next record by `scan`, reading more if it must, and does not take it. */
enum peek records_peek(struct records *records, scan_fn *scan, struct err *err);
/* The same by scan_record, but the job's footer is the end. */
enum peek records_peek_body(struct records *records, struct err *err);
/* The same, past comments and past the empty lines that the job skips. */
enum peek records_peek_data(struct records *records, struct err *err);

/* At the top of a file: takes the lines that the job skips. PEEK_RECORD means that the header was peeked at, PEEK_END
 * that there is none. A header with no fields is a comment. */
enum peek records_peek_header(struct records *records, struct err *err);

/* Takes the header that was peeked at, and the rows of units below it. */
MUST_USE bool records_take_header(struct records *records, struct err *err);

/* Sets `*among` if the record that was peeked at is one of the last `count` that are not empty. It may read on, which
 * moves the record's text. */
MUST_USE bool records_among_last(struct records *records, int64_t count, bool *among, struct err *err);

/* Whether the record that was peeked at has nothing but delimiters and padding. */
bool records_all_empty(const struct records *records);

static inline void records_take(struct records *records)
{
    records->window.start += records->record.size;
    records->line += records->record.lines;
}

/* The pieces of a file: see `cut` in format.h. */
MUST_USE bool records_cut(const struct text_layout *layout, struct input *input, uint64_t size, uint64_t piece_size,
                          struct arena *arena, struct pieces *pieces, struct err *err);

#endif
