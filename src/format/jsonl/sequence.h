/* sequence.h: finds the records in JSON that is not one record to a line: the items of an array, or objects that each
 * take several lines. It looks only at brackets and quotes, and leaves the rest to the parser. */
#ifndef FORMAT_JSONL_SEQUENCE_H
#define FORMAT_JSONL_SEQUENCE_H

#include "base/bytes.h"

enum json_start {
    START_UNKNOWN, /* The text is too short to tell. */
    START_OTHER,
    START_ARRAY,       /* An array of objects, or an empty one. */
    START_TALL_OBJECT, /* An object whose first line has only its brace. */
};

enum json_start json_sequence_start(struct bytes text);

/* Where a scan stands. It starts zeroed. */
struct json_sequence {
    bool in_array;
    size_t start, end; /* Of the record, in the text. */
    size_t depth;
    bool begun, in_string;
};

/* Scans on from `end`. True once the record is whole. Otherwise call it again with more text, which must have the same
 * start. */
bool json_sequence_scan(struct json_sequence *sequence, struct bytes text);

/* Readies the scan for the next record, in a text of which that starts `offset` bytes in. */
static inline void json_sequence_next(struct json_sequence *sequence, size_t offset)
{
    *sequence = (struct json_sequence){sequence->in_array, .start = offset, .end = offset};
}

#endif
