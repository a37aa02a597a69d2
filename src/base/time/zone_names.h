/* zone_names.h: the name of a zone that is known only by its offsets, or by an ambiguous name such as "CST". */
#ifndef BASE_TIME_ZONE_NAMES_H
#define BASE_TIME_ZONE_NAMES_H

#include "base/time/zone.h"

/* Zones are compared at the instants 1 + n * ZONE_SAMPLE_STEP seconds, which reach from 1970 into 2037. */
enum { ZONE_SAMPLE_STEP = 1 << 20, ZONE_SAMPLE_COUNT = 2040 };

/* A name that zone_open takes: the zone's own if that is a region's, an offset if it never changes, and otherwise the
 * region that has today's offset and differs from it least, since releases of tzdata differ in small ways.
 * NULL and ERR_CONFIG if there is none. */
const char *zone_find_name(const struct zone *zone, struct arena *arena, struct err *err);

#endif
