/* dates.h: `${date:PATTERN}` and `${date:PATTERN:OFFSET}` in a job's parsed strings. */
#ifndef JOB_LOAD_DATES_H
#define JOB_LOAD_DATES_H

#include "job/load/load.h"

/* Replaces each date variable with the time at `clock`, in microseconds since 1970, in the zone and locale of `rules`.
 * `*found` says whether there was one. */
MUST_USE bool dates_expand(struct json *root, int64_t clock, const struct text_rules *rules, bool *found,
                           struct arena *arena, struct err *err);

/* Appends `text` with its date variables replaced in the same way. */
MUST_USE bool dates_expand_text(const char *text, int64_t clock, const struct text_rules *rules, struct buf *out,
                                struct err *err);

#endif
