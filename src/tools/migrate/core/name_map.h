/* name_map.h: finds a pointer by a text, in time that hardly grows with their number. A zeroed map is empty. */
#ifndef TOOLS_MIGRATE_CORE_NAME_MAP_H
#define TOOLS_MIGRATE_CORE_NAME_MAP_H

#include "rowferry/arena.h"

#include <stdbool.h>

struct name_map {
    struct name_slot *slots;
    size_t capacity, count;
    bool any_case; /* Set it while the map is empty. */
};

/* NULL if the name is not there. */
void *name_map_get(const struct name_map *map, const char *name);
/* The first value of a name stays. The map borrows the name, and lives in the arena. A NULL name is a lack of memory.
 */
MUST_USE bool name_map_put(struct name_map *map, const char *name, const void *value, struct arena *arena,
                           struct err *err);

#endif
