#include "tools/migrate/core/name_map.h"

#include <ctype.h>

#include "base/bytes.h"

enum { FIRST_CAPACITY = 16 };

struct name_slot {
    const char *name;
    const void *value;
};

/* FNV-1a of the name in lower case, so that it serves both kinds of map. */
static size_t hash_of(const char *name)
{
    uint64_t hash = UINT64_C(14695981039346656037);
    for (; *name; name++)
        hash = (hash ^ (uint64_t)tolower((unsigned char)*name)) * UINT64_C(1099511628211);
    return (size_t)(hash ^ hash >> 32);
}

static struct name_slot *find_slot(const struct name_map *map, const char *name)
{
    size_t index = hash_of(name) & (map->capacity - 1);
    while (map->slots[index].name && (map->any_case ? strcasecmp : strcmp)(map->slots[index].name, name) != 0)
        index = (index + 1) & (map->capacity - 1);
    return &map->slots[index];
}

void *name_map_get(const struct name_map *map, const char *name)
{
    return name && map->count > 0 ? (void *)find_slot(map, name)->value : NULL;
}

static bool grow(struct name_map *map, struct arena *arena)
{
    struct name_map grown = *map;
    grown.capacity = MAX_OF(2 * map->capacity, (size_t)FIRST_CAPACITY);
    grown.slots = ARENA_NEW(arena, struct name_slot, grown.capacity);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].name)
            *find_slot(&grown, map->slots[i].name) = map->slots[i];
    *map = grown;
    return true;
}

bool name_map_put(struct name_map *map, const char *name, const void *value, struct arena *arena, struct err *err)
{
    if (!name || (2 * map->count >= map->capacity && !grow(map, arena)))
        return err_no_memory(err);
    struct name_slot *slot = find_slot(map, name);
    if (slot->name)
        return true;
    *slot = (struct name_slot){name, value};
    map->count++;
    return true;
}
