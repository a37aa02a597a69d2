#include "hive/partition_path.h"

#include <limits.h>

#include "codec/percent.h"
#include "storage/store.h"

/* Compares a written name with a column's, in any letter case. */
static bool is_called(struct bytes written, const char *column)
{
    char name[NAME_MAX];
    if (written.size > sizeof name)
        return false;
    memcpy(name, written.data, written.size);
    return bytes_is_any_case(written, column) ||
           bytes_is_any_case((struct bytes){name, percent_decode(name, written.size, PLUS_KEPT)}, column);
}

struct bytes hive_partition_find(const char *path, const char *column)
{
    struct bytes rest = bytes_between(path, path_name(path)), folder, key, found = {0};
    while (bytes_next_part(&rest, '/', &folder))
        if (bytes_next_part(&folder, '=', &key) && folder.data && is_called(key, column))
            found = folder;
    return found;
}

bool hive_partition_is_null(struct bytes written)
{
    return bytes_is(written, HIVE_DEFAULT_PARTITION);
}

/* Hive writes awkward characters as %XX, and leaves '+' alone. */
struct bytes hive_partition_decode(struct bytes written, struct arena *arena)
{
    char *copy = arena_copy(arena, written.data, written.size);
    return (struct bytes){copy, copy ? percent_decode(copy, written.size, PLUS_KEPT) : 0};
}

static bool needs_escape(char c)
{
    return (uint8_t)c < ' ' || c == '\x7F' || (!is_word(c) && c != '-' && strchr("\"#%'*/:=?\\{[]^", c));
}

void hive_partition_escape(struct buf *out, size_t start)
{
    while (start < out->size && !needs_escape(out->data[start]))
        start++;
    if (start == out->size)
        return;
    AUTO_BUF rest = {0};
    for (const char *at = out->data + start; at < out->data + out->size; at++)
        buf_printf(&rest, needs_escape(*at) ? "%%%02X" : "%c", (uint8_t)*at);
    out->size = start;
    out->failed |= rest.failed;
    buf_add_bytes(out, buf_bytes(&rest));
}

bool hive_partition_values(const char *folders, struct strings columns, struct bytes *values, bool *fits,
                           struct arena *arena, struct err *err)
{
    struct bytes rest = *folders ? bytes_of(folders) : (struct bytes){0}, folder, key;
    *fits = false;
    for (size_t i = 0; i < columns.count; i++) {
        if (!bytes_next_part(&rest, '/', &folder) || !bytes_next_part(&folder, '=', &key) || !folder.data ||
            !is_called(key, columns.items[i]))
            return true;
        values[i] = (struct bytes){0};
        if (hive_partition_is_null(folder))
            continue;
        values[i] = hive_partition_decode(folder, arena);
        if (!values[i].data)
            return err_no_memory(err);
    }
    *fits = !rest.data;
    return true;
}

const char *hive_visible_name(const char *name, struct arena *arena)
{
    return *name == '_' ? arena_printf(arena, HIVE_VISIBLE_START "%s", name) : name;
}
