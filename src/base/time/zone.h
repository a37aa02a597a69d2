/* zone.h: time zones, read from the system's TZif files. The process's own zone plays no part.
 * A zone is read-only, lives in the arena that it was given, and may be shared between threads. */
#ifndef BASE_TIME_ZONE_H
#define BASE_TIME_ZONE_H

#include "rowferry/arena.h"
#include "rowferry/value.h"

struct zone;

/* "Asia/Shanghai", "UTC", "GMT+8", "GMT+08:00", "UTC-3", "+08:00", "Z", and Java's three-letter ids such as "CTT".
 * An unknown name is ERR_CONFIG. */
const struct zone *zone_open(struct arena *arena, const char *name, struct err *err);

/* That of $TZ, or else of /etc/localtime, or else UTC. */
const struct zone *zone_of_machine(struct arena *arena, struct err *err);

struct zone_transition {
    int64_t at;     /* Seconds since 1970 in UTC. */
    int32_t offset; /* Seconds east of UTC from then on. */
};

/* A zone from ascending transitions, which are copied. NULL when memory runs out. */
const struct zone *zone_from_transitions(struct arena *arena, const char *name, int32_t first_offset,
                                         const struct zone_transition *transitions, size_t count);

/* A zone from the content of a TZif file (RFC 9636). Anything else is ERR_CONFIG. */
const struct zone *zone_from_tzif(struct arena *arena, const char *name, struct bytes file, struct err *err);

/* Makes `zone` a copy of `other`, whose arena must outlive it. No other thread may be using it. */
void zone_assign(const struct zone *zone, const struct zone *other);

/* The folder of the system's TZif files. */
const char *zone_folder(void);

/* NULL when memory runs out. */
const struct zone *zone_copy(struct arena *arena, const struct zone *zone);

const char *zone_name(const struct zone *zone);
bool zone_is_fixed(const struct zone *zone);
int32_t zone_offset_at(const struct zone *zone, int64_t utc_seconds);

enum local_time {
    LOCAL_UNIQUE,
    LOCAL_SKIPPED,  /* In a gap. The result is moved on by the gap's length, as in Java. */
    LOCAL_REPEATED, /* In an overlap. The result is the earlier instant, as in java.time. */
};

/* Both convert in place, and leave a date that is not real as it is. */
void zone_to_local(const struct zone *zone, struct datetime *when);
enum local_time zone_to_utc(const struct zone *zone, struct datetime *when);

#endif
