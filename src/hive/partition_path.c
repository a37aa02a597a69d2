#include "hive/partition_path.h"

#include "codec/percent.h"
#include "storage/store.h"

struct bytes hive_partition_find(const char *path, const char *column)
{
    struct bytes rest = bytes_between(path, path_name(path)), folder, key, found = {0};
    while (bytes_next_part(&rest, '/', &folder))
        if (bytes_next_part(&folder, '=', &key) && folder.data && bytes_is_any_case(key, column))
            found = folder;
    return found;
}

bool hive_partition_is_null(struct bytes written)
{
    return bytes_is(written, "__HIVE_DEFAULT_PARTITION__");
}

/* Hive writes awkward characters as %XX, and leaves '+' alone. */
struct bytes hive_partition_decode(struct bytes written, struct arena *arena)
{
    char *copy = arena_copy(arena, written.data, written.size);
    return (struct bytes){copy, copy ? percent_decode(copy, written.size, PLUS_KEPT) : 0};
}
