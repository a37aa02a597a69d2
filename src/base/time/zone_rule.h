/* zone_rule.h: the POSIX rule that ends a TZif file, such as "EST5EDT,M3.2.0,M11.1.0". */
#ifndef BASE_TIME_ZONE_RULE_H
#define BASE_TIME_ZONE_RULE_H

#include "rowferry/err.h"
#include "rowferry/value.h"

/* No zone is further from UTC. */
#define ZONE_MAX_OFFSET INT64_C(93600)

/* From `start` up to but not including `end`, in seconds since 1970, a zone has one offset. */
struct zone_period {
    int64_t start, end;
    int32_t offset;
};

struct rule_change {
    char form; /* 'M': a weekday of a month's week; 'J': day 1 to 365, never 29 February; 'D': day 0 to 365. */
    int month, week, day;
    int32_t time; /* Seconds after local midnight. */
};

struct zone_rule {
    int32_t standard, summer; /* Seconds east of UTC. */
    bool has_summer;
    struct rule_change begin, finish;
};

MUST_USE bool zone_rule_parse(struct bytes text, struct zone_rule *rule);
struct zone_period zone_rule_period(const struct zone_rule *rule, int64_t utc_seconds);

#endif
