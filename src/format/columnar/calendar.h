/* calendar.h: the dates of older Java writers. They count days in the Julian calendar before 15 October 1582, and
 * know no change of a zone's offset before 1900. */
#ifndef FORMAT_COLUMNAR_CALENDAR_H
#define FORMAT_COLUMNAR_CALENDAR_H

#include "base/time/datetime.h"
#include "base/time/zone.h"

#define SECONDS_TO_1900 INT64_C(-2208988800)
/* How far either way the calendar functions reach: about 100 million years. */
#define CALENDAR_MAX_SECONDS INT64_C(3000000000000000)

static inline bool calendar_reaches(int64_t seconds)
{
    return seconds > -CALENDAR_MAX_SECONDS && seconds < CALENDAR_MAX_SECONDS;
}

/* From a count of fractions of a second since 1970. */
static inline struct datetime calendar_from_ticks(int64_t ticks, int64_t per_second)
{
    int64_t rest = ticks % per_second, early = rest < 0;
    return datetime_from_seconds(ticks / per_second - early,
                                 (uint32_t)((rest + early * per_second) * (NANOS_PER_SECOND / per_second)));
}

/* Turns a proleptic Gregorian date into the one that such a writer meant by the same day number. The result may be a
 * leap day that only the Julian calendar has. */
void calendar_from_hybrid(struct datetime *when);

/* The offset that such a writer used. */
int32_t calendar_legacy_offset(const struct zone *zone, int64_t utc_seconds);

#endif
