/* scan.h: finds one record of delimited text and its fields. It changes nothing, and keeps nothing between records. */
#ifndef FORMAT_TEXT_SCAN_H
#define FORMAT_TEXT_SCAN_H

#include "format/text/marks.h"

#define NO_BYTE (-1)

struct dialect {
    struct bytes delimiter;
    struct bytes terminator; /* What ends a record. Empty stands for LF, CRLF and CR. */
    int quote, comment;      /* A byte, or NO_BYTE. */
    bool backslashes;        /* Backslashes escape inside quotes, or everywhere if there is no quote. */
    bool trim;

    /* dialect_prepare sets the rest. */
    int plain_delimiter; /* The delimiter if it is one byte that can mean nothing else, or NO_BYTE. */
    struct mark_set field_marks, line_marks;
};

void dialect_prepare(struct dialect *dialect);

enum span_flag {
    SPAN_QUOTED = 1U << 0,    /* The span is what the quotes enclose. */
    SPAN_ESCAPED = 1U << 1,   /* It holds doubled quotes or backslashes. */
    SPAN_MALFORMED = 1U << 2, /* Text follows its closing quote. The span is the field as it is written. */
};

/* A field, by its offsets in the record. */
struct span {
    uint32_t start, end;
    unsigned flags;
};

struct record {
    struct span *spans; /* The caller's, with room for `capacity`. */
    size_t capacity;
    size_t count;        /* 0 for a comment, and where the fields were not asked for. */
    size_t size;         /* With its terminator. */
    unsigned flags;      /* Of all its spans. */
    uint64_t lines;      /* Terminators passed: its own, and those inside its fields. */
    bool in_quotes;      /* The scan ended inside a quoted field. */
    uint64_t quote_line; /* That field opened after this many terminators. */
};

enum scan_result {
    SCAN_RECORD,
    SCAN_NEEDS_TEXT,
    SCAN_NEEDS_SPANS,
    SCAN_UNCLOSED, /* The text ends inside quotes. */
    SCAN_RUNAWAY,  /* A quote runs over a line's end, and the next one cannot be its partner. */
};

/* For each function `text` starts with the record, and is followed by an LF and MARK_BLOCK more readable bytes.
 * `last` says that the input ends with it. */
typedef enum scan_result scan_fn(const struct dialect *dialect, struct bytes text, bool last, struct record *record);

scan_fn scan_record;
/* The same record, but it may leave the fields out. Much faster. */
scan_fn scan_record_end;
/* Up to the next terminator, whatever the quotes. */
scan_fn scan_line;

/* A space or a tab: what trimming removes. */
static inline bool is_padding(char c)
{
    return c == ' ' || c == '\t';
}

#endif
