/* value_text.h: values to and from text, by the job's `common.column` settings. Every function is thread-safe. */
#ifndef DATA_VALUE_TEXT_H
#define DATA_VALUE_TEXT_H

#include <stdatomic.h>

#include "base/time/date_pattern.h"
#include "base/time/zone.h"
#include "rowferry/schema.h"

/* As `common.column.timeZone`: the engine chooses the zone once the source and the target are known. */
#define SESSION_ZONE "session"

struct zone_choice {
    const struct zone *zone; /* The rules' own zone, which is the machine's until the choice is made. */
    struct arena *arena;
    const char *origin; /* Such as "that of the source's session"; NULL until the choice is made. */
};

struct text_rules {
    const struct zone *zone;
    struct zone_choice *choice; /* NULL if the job has a zone of its own. */
    int64_t epoch_nanos;        /* In one unit of an integer that becomes a time; 0 where the job names no unit. */
    /* NULL where the job keeps DataX's default: ISO text, with the fraction when it is not zero. */
    const struct date_pattern *datetime_pattern, *date_pattern, *time_pattern;
    const struct date_pattern *const *extra_patterns; /* For parsing only. */
    size_t extra_pattern_count;
    const char *encoding; /* Between text and bytes; NULL is UTF-8. */
    const char *locale;
    const char *user_zone;       /* The value of -Duser.timezone, or NULL. */
    atomic_flag *zone_announced; /* May be NULL. */
};

/* The zone in which the field's instants are wall-clock time: its own, or else the job's, which the log then names
 * once. `field` may be NULL. */
const struct zone *text_rules_zone(const struct text_rules *rules, const struct field *field);

/* Call this before turning an instant into wall-clock time. When clocks go back, the second pass of an hour would look
 * like the first. If the engine chose the zone, and not the job, such an instant is ERR_DIRTY_ROW. */
MUST_USE bool value_check_wall_clock(struct value value, const struct field *field, const struct text_rules *rules,
                                     struct err *err);

/* Appends the value as DataX's String: "true", digits, a decimal as it is written, a date by its pattern, an instant as
 * wall-clock time, bytes decoded. NULL appends nothing. Bytes that do not decode are ERR_DIRTY_ROW. `field` may be
 * NULL. Running out of memory shows in `out`. */
MUST_USE bool value_format(struct buf *out, struct value value, const struct field *field,
                           const struct text_rules *rules, struct err *err);

/* Whether value_format leaves out some of its time, since the pattern has no field for that. */
bool value_format_cuts(struct value value, const struct field *field, const struct text_rules *rules);

/* Appends a form that no setting changes and that loses nothing: ISO dates, an instant in UTC with "+00:00" after it,
 * bytes as they are. */
void value_format_canonical(struct buf *out, struct value value);

/* Appends at most about 60 characters that show the value in a message: text quoted and escaped, bytes in hex. */
void value_describe(struct buf *out, struct value value);

/* The parsers take the whole text, and fail with ERR_DIRTY_ROW and a reason that quotes it. Results point into it. */

/* TYPE_INT, or TYPE_UINT or TYPE_DECIMAL where that is too narrow. "1.0" and "1e3" are whole; "1.9" is not. */
MUST_USE bool value_parse_integer(struct bytes text, struct value *value, struct err *err);
/* TYPE_DECIMAL, with its digits as written; NaN and the infinities in their canonical spelling. */
MUST_USE bool value_parse_decimal(struct bytes text, struct value *value, struct err *err);
/* true, false, t, f, yes, no, y, n, on, off, 1 or 0, in any case. */
MUST_USE bool value_parse_bool(struct bytes text, struct value *value, struct err *err);
/* TYPE_TIMESTAMP, or TYPE_INSTANT if the text has an offset. It tries `pattern` alone if there is one; otherwise the
 * job's patterns, then datetime_parse. A zero date (0000-00-00, 2021-02-00) is kept; an impossible one fails. */
MUST_USE bool value_parse_datetime(struct bytes text, const struct date_pattern *pattern,
                                   const struct text_rules *rules, struct value *value, struct err *err);

#endif
