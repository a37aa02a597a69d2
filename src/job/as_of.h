/* as_of.h: the value of --as-of: a day or a range of days, each of which is a time for a job's date variables. */
#ifndef JOB_AS_OF_H
#define JOB_AS_OF_H

#include "base/time/datetime.h"
#include "base/time/zone.h"

#define AS_OF_MAX_DAYS 1000

struct as_of {
    struct parsed_datetime first;
    size_t days; /* 0 if there is none. */
};

struct as_of_label {
    char text[64];
};

/* DATE or FROM..TO, with both ends included. A date may have a time, and that an offset. A mistake is ERR_CONFIG. */
MUST_USE bool as_of_parse(const char *text, struct as_of *as_of, struct err *err);

/* Day number `day` at the same wall-clock time as the first, in microseconds since 1970. `zone` is for a time that has
 * no offset. */
int64_t as_of_clock(const struct as_of *as_of, size_t day, const struct zone *zone);
/* That day, as as_of_parse takes it. */
struct as_of_label as_of_label(const struct as_of *as_of, size_t day);

#endif
