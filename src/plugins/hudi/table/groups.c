#include "plugins/hudi/table/groups.h"

#include <stdlib.h>

#include "base/number/number.h"

enum { MAX_DEPTH = 64 };

struct names {
    struct arena *arena;
    const char **items;
    size_t count;
};

static bool add_name(struct names *names, const char *name, struct err *err)
{
    names->items = arena_grow(names->arena, names->items, names->count, sizeof *names->items);
    const char *copy = arena_string(names->arena, name);
    if (!names->items || !copy)
        return err_no_memory(err);
    names->items[names->count++] = copy;
    return true;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static struct strings sorted_once_each(struct names names)
{
    size_t kept = 0;
    if (names.items)
        qsort(names.items, names.count, sizeof *names.items, compare_names);
    for (size_t i = 0; names.items && i < names.count; i++)
        if (kept == 0 || strcmp(names.items[kept - 1], names.items[i]) != 0)
            names.items[kept++] = names.items[i];
    return (struct strings){names.items, kept};
}

static bool walk(const struct hudi_table *table, const char *folder, int depth, struct names *found, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct file_list list;
    if (depth > MAX_DEPTH)
        return err_set(err, ERR_FATAL, "%s has folders more than %d deep", table->storage->uri, MAX_DEPTH);
    if (!hudi_check_cancel(table, err) ||
        !files_list(table->store, hudi_path(table, folder, NULL, &arena), &arena, &list, err))
        return false;
    for (size_t i = 0; i < list.count; i++) {
        const char *name = path_name(list.items[i].path), *below = path_join(&arena, folder, name);
        if (!below)
            return err_no_memory(err);
        if (starts_with(name, PARTITION_FILE) && !add_name(found, folder, err))
            return false;
        if (list.items[i].kind == FILE_FOLDER && *name && strcmp(name, ".hoodie") != 0 &&
            !walk(table, below, depth + 1, found, err))
            return false;
    }
    return true;
}

bool groups_list_partitions(const struct hudi_table *table, struct arena *arena, struct strings *partitions,
                            struct err *err)
{
    struct names found = {.arena = arena};
    bool ok = walk(table, "", 0, &found, err);
    *partitions = sorted_once_each(found);
    return ok;
}

bool groups_list_written(const struct hudi_table *table, const char *first, const char *last, struct arena *arena,
                         struct strings *partitions, struct err *err)
{
    static const char *const maps[] = {"partitionToWriteStats", "partitionToReplaceFileIds"};
    struct names found = {.arena = arena};
    for (const struct instant *at = table->timeline.items; at < table->timeline.items + table->timeline.count; at++) {
        if (!instant_is_commit(at) || (first && strcmp(at->time, first) < 0) || (last && strcmp(at->time, last) > 0))
            continue;
        AUTO_ARENA scratch = {0};
        const struct json *content = timeline_read(&table->timeline, at, COMPLETED, &scratch, err);
        if (!content)
            return false;
        for (size_t m = 0; m < COUNT_OF(maps); m++) {
            const struct json *map = json_get(content, maps[m]);
            for (size_t i = 0; map && map->kind == JSON_OBJECT && i < map->count; i++)
                if (!add_name(&found, map->items[i].key.data, err))
                    return false;
        }
    }
    *partitions = sorted_once_each(found);
    return true;
}

static bool all_digits(struct bytes text)
{
    return text.size > 0 && strspn(text.data, "0123456789") >= text.size;
}

/* "<id>_<token>_<time>.parquet" or ".<id>_<time>.log.<version>_<token>". */
static bool parse_name(const char *name, struct bytes *id, struct bytes *time, int64_t *version)
{
    const char *ending = strstr(name, *name == '.' ? ".log." : ".parquet"), *before = ending;
    while (before && before > name && *before != '_')
        before--;
    if (!ending || before == name)
        return false;
    *time = bytes_between(before + 1, ending);
    *version = 0;
    if (*name != '.') {
        const char *token = memrchr(name, '_', (size_t)(before - name));
        *id = bytes_between(name, token ? token : name);
        return token && all_digits(*time) && strcmp(ending, ".parquet") == 0;
    }
    const char *number = ending + strlen(".log.");
    *id = bytes_between(name + 1, before);
    return all_digits(*time) && !strchr(number, '.') &&
           int_parse((struct bytes){number, strcspn(number, "_")}, version) && *version > 0;
}

static int compare_files(const void *left, const void *right)
{
    const struct data_file *a = left, *b = right;
    int order = strcmp(a->id, b->id);
    if (order == 0)
        order = strcmp(a->time, b->time);
    if (order == 0)
        order = (a->version > b->version) - (a->version < b->version);
    return order != 0 ? order : strcmp(a->path, b->path);
}

bool groups_list_files(const struct hudi_table *table, const char *partition, struct arena *arena,
                       struct data_files *files, bool *is_partition, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct file_list list;
    if (!hudi_check_cancel(table, err) ||
        !files_list(table->store, hudi_path(table, partition, NULL, &scratch), &scratch, &list, err))
        return false;
    struct data_file *items = ARENA_NEW(arena, struct data_file, list.count + 1), *next = items;
    if (!items)
        return err_no_memory(err);
    *is_partition = false;
    for (size_t i = 0; i < list.count; i++) {
        const char *name = path_name(list.items[i].path);
        struct bytes id, time;
        *is_partition |= starts_with(name, PARTITION_FILE);
        if (list.items[i].kind == FILE_FOLDER || !parse_name(name, &id, &time, &next->version))
            continue;
        next->size = list.items[i].size;
        next->path = arena_string(arena, list.items[i].path);
        next->id = arena_copy(arena, id.data, id.size);
        next->time = arena_copy(arena, time.data, time.size);
        if (!next->path || !next->id || !next->time)
            return err_no_memory(err);
        next++;
    }
    qsort(items, (size_t)(next - items), sizeof *items, compare_files);
    *files = (struct data_files){items, (size_t)(next - items)};
    return true;
}

/* Logs that carry the time of a pending compaction lie on top of the slice that it will compact. */
static void gather_group(const struct timeline *timeline, struct data_files all, struct data_file *kept,
                         struct file_group *group)
{
    const struct instant *pending_action = group->pending_action;
    const char *planned = pending_action && pending_action->action == ACTION_COMPACTION ? pending_action->time : NULL;
    size_t count = 0, first_log = 0;
    for (const struct data_file *file = all.items; file < all.items + all.count; file++) {
        bool committed = timeline_has_committed(timeline, file->time);
        if (!committed && !(planned && file->version > 0 && strcmp(file->time, planned) == 0))
            continue;
        if (committed && (file->version == 0 || count == 0 || strcmp(kept[count - 1].time, file->time) != 0)) {
            group->base = file->version == 0 ? &kept[count] : NULL;
            first_log = count + (file->version == 0);
        }
        kept[count++] = *file;
    }
    group->files = (struct data_files){kept, count};
    group->logs = (struct data_files){kept + first_log, count - first_log};
    group->log_time = planned || count == 0 ? planned : kept[count - 1].time;
}

bool groups_list(const struct hudi_table *table, const char *partition, struct arena *arena, struct file_groups *groups,
                 struct err *err)
{
    struct data_files all;
    *groups = (struct file_groups){0};
    if (!groups_list_files(table, partition, arena, &all, &groups->is_partition, err))
        return false;
    struct data_file *kept = ARENA_NEW(arena, struct data_file, all.count + 1);
    groups->items = ARENA_NEW(arena, struct file_group, all.count + 1);
    if (!kept || !groups->items)
        return err_no_memory(err);
    for (size_t first = 0, end; first < all.count; first = end) {
        const char *id = all.items[first].id, *name = arena_printf(arena, "%s/%s", partition, id);
        for (end = first + 1; end < all.count && strcmp(all.items[end].id, id) == 0;)
            end++;
        if (!name)
            return err_no_memory(err);
        struct file_group *group = &groups->items[groups->count];
        *group = (struct file_group){partition, id, .pending_action = timeline_pending_action(&table->timeline, name)};
        gather_group(&table->timeline, (struct data_files){all.items + first, end - first}, kept + first, group);
        groups->count += group->files.count > 0;
    }
    return true;
}

uint64_t group_size(const struct file_group *group)
{
    uint64_t size = group->base ? group->base->size : 0;
    for (size_t i = 0; i < group->logs.count; i++)
        size += group->logs.items[i].size;
    return size;
}
