#include "data/table_mark.h"

#include <stdlib.h>

#include "base/buf.h"

char *table_mark_fill(const char *pattern, const char *table, struct arena *arena)
{
    AUTO_BUF text = {0};
    for (const char *mark; (mark = strstr(pattern, TABLE_MARK)); pattern = mark + strlen(TABLE_MARK)) {
        buf_add_bytes(&text, bytes_between(pattern, mark));
        bool starts_name = text.size == 0 || text.data[text.size - 1] == '/' || !table[strspn(table, ".")];
        for (const char *at = table; *at; at++) {
            bool awkward = *at == '/' || (unsigned char)*at < ' ' || (*at == '.' && at == table && starts_name);
            buf_add_char(&text, (char)(awkward ? '_' : *at));
        }
        buf_add(&text, "_", !*table);
    }
    buf_add_text(&text, pattern);
    struct err ignored;
    return buf_keep(&text, arena, &ignored);
}

char *table_mark_root(const char *path, struct arena *arena)
{
    const char *end = strstr(path, TABLE_MARK);
    if (!end)
        return arena_string(arena, path);
    while (end > path && end[-1] != '/')
        end--;
    return arena_copy(arena, path, (size_t)(end - path));
}

static int compare_names(const void *left, const void *right, void *names)
{
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int order = strcmp(((const char **)names)[a], ((const char **)names)[b]);
    return order != 0 ? order : (a > b) - (a < b);
}

bool table_mark_check_distinct(const char *const *names, const struct source *source, const struct host *host,
                               const char *key, struct err *err)
{
    AUTO_ARENA scratch = {0};
    size_t *order = ARENA_NEW(&scratch, size_t, source->table_count + 1);
    if (!order)
        return err_no_memory(err);
    for (size_t i = 0; i < source->table_count; i++)
        order[i] = i;
    qsort_r(order, source->table_count, sizeof *order, compare_names, (void *)names);
    for (size_t i = 1; i < source->table_count; i++)
        if (strcmp(names[order[i - 1]], names[order[i]]) == 0)
            return host_refuse(host, key, err, "%s and %s would both be called %s; copy them one at a time",
                               source->tables[order[i - 1]].name, source->tables[order[i]].name, names[order[i]]);
    return true;
}

static bool fill_each(const char *pattern, const struct source *source, const struct host *host, const char *key,
                      const char **names, struct arena *arena, struct err *err)
{
    for (size_t i = 0; i < source->table_count; i++) {
        const struct table *table = &source->tables[i];
        if (!table->schema->table_name)
            return host_refuse(host, key, err, TABLE_MARK " needs tables as the source, and %s is none", table->name);
        names[i] = table_mark_fill(pattern, table->schema->table_name, arena);
        if (!names[i])
            return err_no_memory(err);
    }
    return table_mark_check_distinct(names, source, host, key, err);
}

const char **table_mark_fill_all(const char *pattern, const struct source *source, const struct host *host,
                                 const char *key, struct arena *arena, struct err *err)
{
    const char **names = ARENA_NEW(arena, const char *, source->table_count + 1);
    if (!names)
        (void)err_no_memory(err);
    return names && fill_each(pattern, source, host, key, names, arena, err) ? names : NULL;
}

/* NULL if the copy may have several tables. */
static const char *only_table(const struct copy *copy, const struct copy_entry *entry)
{
    struct strings named = copy->flags->tables;
    if (!table_mark_is_in(entry->table))
        return copy->entries->next ? NULL : entry->table;
    return named.count == 1 && !strpbrk(named.items[0], "*?,") ? named.items[0] : NULL;
}

const char *table_mark_copy_folder(const struct copy *copy, const struct copy_entry *entry)
{
    const char *path = copy->target->path, *only = only_table(copy, entry);
    struct bytes name = bytes_of(path);
    while (name.size > 0 && name.data[name.size - 1] == '/')
        name.size--;
    bool ends_in_slash = name.size < strlen(path);
    const char *slash = memrchr(name.data, '/', name.size);
    name = slash ? bytes_between(slash + 1, name.data + name.size) : name;
    if (!table_mark_is_in(path)) {
        if (only && ((!ends_in_slash && !bytes_is(name, ".")) || bytes_is_any_case(name, only)))
            return path;
        path = draft_printf(copy->draft, "%s%s" TABLE_MARK, path, ends_in_slash ? "" : "/");
    }
    const char *filled = table_mark_fill(path, entry->table, copy->draft->arena);
    copy->draft->failed |= !filled;
    return filled ? filled : "";
}
