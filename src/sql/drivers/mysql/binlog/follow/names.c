#include "sql/drivers/mysql/binlog/follow/names.h"

static int compare_text(const struct known_tables *tables, struct bytes a, const char *b)
{
    int order = tables->any_case ? strncasecmp(a.data, b, a.size) : strncmp(a.data, b, a.size);
    return order != 0 ? order : -(b[a.size] != '\0');
}

bool names_equal(const struct known_tables *tables, const char *a, const char *b)
{
    return compare_text(tables, bytes_of(a), b) == 0;
}

/* Sets `*index` to where the name is, or belongs. */
static struct known_table *search(const struct known_tables *tables, struct bytes schema, struct bytes table,
                                  size_t *index)
{
    *index = 0;
    for (size_t end = tables->count; *index < end;) {
        size_t middle = (*index + end) / 2;
        struct known_table *known = tables->items[middle];
        int order = compare_text(tables, table, known->name.table);
        order = order != 0 ? order : compare_text(tables, schema, known->name.schema);
        if (order == 0)
            return known;
        if (order < 0)
            end = middle;
        else
            *index = middle + 1;
    }
    return NULL;
}

struct known_table *names_find(const struct known_tables *tables, struct bytes schema, struct bytes table)
{
    size_t index;
    return search(tables, schema, table, &index);
}

struct known_table *names_get(struct known_tables *tables, struct bytes schema, struct bytes table, struct err *err)
{
    size_t index;
    struct known_table *known = search(tables, schema, table, &index);
    if (known)
        return known;
    struct binlog_name name = {arena_copy(tables->arena, schema.data, schema.size),
                               arena_copy(tables->arena, table.data, table.size)};
    struct known_table **items =
        (struct known_table **)arena_grow(tables->arena, (void *)tables->items, tables->count, sizeof(void *));
    known = ARENA_NEW(tables->arena, struct known_table, 1);
    if (!name.schema || !name.table || !items || !known) {
        err_no_memory(err);
        return NULL;
    }
    known->name = name;
    memmove((void *)&items[index + 1], (void *)&items[index], (tables->count++ - index) * sizeof(void *));
    items[index] = known;
    tables->items = items;
    return known;
}

struct known_table *names_find_owner(const struct known_tables *tables, struct binlog_name name)
{
    const char *suffix = strrchr(name.table, '_');
    if (!suffix || !word_is_in(suffix, "_gho _ghc _ghk _del _new _old"))
        return NULL;
    /* pt-online-schema-change puts more underscores in front until the name is free. */
    for (const char *at = name.table; at < suffix && *at == '_'; at++) {
        struct known_table *owner = names_find(tables, bytes_of(name.schema), bytes_between(at + 1, suffix));
        if (owner && owner->now.table)
            return owner;
    }
    return NULL;
}
