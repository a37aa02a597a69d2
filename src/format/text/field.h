/* field.h: the text of a field that a scan has found. */
#ifndef FORMAT_TEXT_FIELD_H
#define FORMAT_TEXT_FIELD_H

#include "format/text/scan.h"
#include "rowferry/err.h"

struct bytes field_trim(struct bytes text, unsigned flags);

/* A quick test of whether trimming could change the field. Few fields pass it. */
static inline bool field_may_be_trimmed(const struct dialect *dialect, struct bytes text)
{
    return text.size > 0 && ((uint8_t)text.data[0] <= ' ' || (uint8_t)text.data[text.size - 1] <= ' ') && dialect->trim;
}

/* The field as it is written, without its quotes or, where the dialect trims, its padding. */
static inline struct bytes field_written(const struct dialect *dialect, const char *record, struct span span)
{
    struct bytes text = {record + span.start, span.end - span.start};
    return field_may_be_trimmed(dialect, text) ? field_trim(text, span.flags) : text;
}

/* Undoes the escapes of a SPAN_ESCAPED field into `out`, which needs no more room than `*text` takes, and points
 * `*text` there. False, with `*text` as it was, for a numeric escape that is no character. */
MUST_USE bool field_unescape(const struct dialect *dialect, struct bytes *text, char *out);

#endif
