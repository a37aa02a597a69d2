/* date_pattern.h: Java's SimpleDateFormat patterns, compiled once. A pattern is read-only and may be shared.
 * Unlike Java's, parsing takes the whole text and never rolls a field over, and more than three S keep more digits. */
#ifndef BASE_TIME_DATE_PATTERN_H
#define BASE_TIME_DATE_PATTERN_H

#include "base/buf.h"
#include "base/time/datetime.h"

struct date_pattern;

/* `locale`, such as "zh_CN" or "en_US", chooses the names that are written; English and Chinese ones are both read.
 * A bad pattern is ERR_CONFIG. */
const struct date_pattern *date_pattern_compile(struct arena *arena, const char *pattern, const char *locale,
                                                struct err *err);
const char *date_pattern_text(const struct date_pattern *pattern);
/* Whether it writes a zone or an offset. */
bool date_pattern_shows_zone(const struct date_pattern *pattern);
/* The nanoseconds in its finest field of time, or those of a day if it has none. */
int64_t date_pattern_step(const struct date_pattern *pattern);

/* `when` is wall-clock time at `offset` seconds east of UTC. Infinity is written as datetime_format does. */
void date_pattern_format(const struct date_pattern *pattern, const struct datetime *when, int32_t offset,
                         struct buf *out);

/* As with datetime_parse, the day may be zero or impossible. A fraction may follow seconds that end the pattern. */
MUST_USE bool date_pattern_parse(const struct date_pattern *pattern, struct bytes text, struct parsed_datetime *parsed);

#endif
