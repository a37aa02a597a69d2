#include "sql/apply/referrers.h"

#include "sql/conn.h"
#include "sql/text.h"

static bool in_same_schema(const char *a, const char *b)
{
    const char *dot_a = sql_schema_dot(a), *dot_b = sql_schema_dot(b);
    return !dot_a == !dot_b && strncmp(a, b, dot_a ? (size_t)(dot_a + 1 - a) : 0) == 0;
}

/* Names only narrow the search. The server says whether two of them mean one table. */
static bool is_same_table(struct sql_conn *conn, const char *table, const char *bare, const char *other, bool *same,
                          struct err *err)
{
    const char *dot = other ? sql_schema_dot(other) : NULL;
    *same = other && sql_names(dot ? dot + 1 : other, bare);
    if (!*same)
        return true;
    AUTO_BUF own_identity = {0};
    AUTO_BUF identity = {0};
    if (!conn->driver->identify_table(conn, table, &own_identity, err))
        return false;
    /* A namesake that this user may not see is another table. */
    *same = conn->driver->identify_table(conn, other, &identity, err);
    if (!*same)
        return err->kind == ERR_CONFIG && sql_may_go_on(conn, err);
    *same = bytes_equal(buf_bytes(&own_identity), buf_bytes(&identity));
    return true;
}

static bool add_referrer(struct sql_referrers *referrers, const struct sql_rows *keys, size_t first, size_t count)
{
    const char *child = sql_cell_text(keys, first, FOREIGN_CHILD);
    struct sql_referrer key = {child, ARENA_NEW(keys->arena, const char *, count),
                               ARENA_NEW(keys->arena, const char *, count), count,
                               .is_own = strcmp(child, sql_cell_text(keys, first, FOREIGN_PARENT)) == 0};
    referrers->items = arena_grow(keys->arena, referrers->items, referrers->count, sizeof key);
    if (!referrers->items || !key.columns || !key.parent_columns)
        return false;
    for (size_t i = 0; i < count; i++) {
        key.columns[i] = sql_cell_text(keys, first + i, FOREIGN_COLUMN);
        key.parent_columns[i] = sql_cell_text(keys, first + i, FOREIGN_PARENT_COLUMN);
    }
    referrers->items[referrers->count++] = key;
    return true;
}

bool sql_referrers_find(struct referrer_cache *cache, struct sql_conn *conn, const char *table, struct arena *arena,
                        struct sql_referrers *referrers, struct err *err)
{
    const struct sql_rows *keys = &cache->keys;
    *referrers = (struct sql_referrers){0};
    if (!conn->driver->list_foreign_keys)
        return true;
    if (!cache->table || !in_same_schema(cache->table, table)) {
        *cache = (struct referrer_cache){.keys.arena = arena};
        if (!conn->driver->list_foreign_keys(conn, table, FOREIGN_AROUND_SCHEMA, &cache->keys, err))
            return err_wrap(err, "reading the foreign keys that refer to it");
        cache->table = table;
    }
    AUTO_BUF bare = {0};
    sql_add_bare_name(&bare, table);
    for (size_t first = 0, end = 1; first < keys->rows; first = end++) {
        while (end < keys->rows && sql_cell_int(keys, end, FOREIGN_POSITION) > 1)
            end++;
        bool found = false;
        for (size_t cell = FOREIGN_PARENT; !found && cell <= FOREIGN_PARENT_TOP; cell++)
            if (!is_same_table(conn, table, buf_text(&bare), sql_cell(keys, first, cell), &found, err))
                return false;
        bool enforced = sql_cell_int(keys, first, FOREIGN_ENFORCED) != 0;
        if (found && enforced && !add_referrer(referrers, keys, first, end - first))
            return err_no_memory(err);
    }
    return buf_ok(&bare, err);
}
