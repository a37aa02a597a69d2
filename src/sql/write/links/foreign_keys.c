#include "sql/write/links/foreign_keys.h"

#include <stdlib.h>

#include "sql/text.h"

/* One of the job's tables, to be looked up by its name. */
struct named_table {
    const char *bare_name;
    const struct target_table *table;
    const char *identity; /* NULL until it is needed; "" for a table that does not exist. */
};

/* The reading of one schema's keys. */
struct reading {
    struct write_plan *plan;
    struct sql_conn *conn;
    struct named_table *tables; /* All the job's, sorted by name in any letter case. */
    struct arena *scratch;
    struct target_foreign_keys *keys;
    struct err *err;
};

static int by_name(const void *left, const void *right)
{
    const struct named_table *a = left, *b = right;
    int order = strcasecmp(a->bare_name, b->bare_name);
    return order != 0 ? order : (a->table > b->table) - (a->table < b->table);
}

static const char *bare_name_of(const char *name, struct arena *arena, struct err *err)
{
    AUTO_BUF bare = {0};
    sql_add_bare_name(&bare, name);
    return buf_keep(&bare, arena, err);
}

static const char *identify(const struct reading *reading, const char *name)
{
    AUTO_BUF identity = {0};
    if (reading->conn->driver->identify_table(reading->conn, name, &identity, reading->err))
        return buf_keep(&identity, reading->scratch, reading->err);
    return reading->err->kind == ERR_CONFIG && sql_may_go_on(reading->conn, reading->err) ? "" : NULL;
}

/* A table that the job creates has no foreign keys. */
static bool existed(const struct target_table *table)
{
    return table->table.column_count > 0 && !table->created;
}

/* Names only narrow the search. The server says whether two of them mean one table. */
static bool find_table(const struct reading *reading, const char *name, const struct target_table **table)
{
    const char *bare = bare_name_of(name, reading->scratch, reading->err), *identity = NULL;
    size_t first = 0, count = reading->plan->table_count;
    if (!bare)
        return false;
    for (size_t end = count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (strcasecmp(reading->tables[middle].bare_name, bare) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    for (; !*table && first < count && strcasecmp(reading->tables[first].bare_name, bare) == 0; first++) {
        struct named_table *candidate = &reading->tables[first];
        if (candidate->table->login != reading->conn->login || !existed(candidate->table))
            continue;
        identity = identity ? identity : identify(reading, name);
        candidate->identity = candidate->identity ? candidate->identity : identify(reading, candidate->table->name);
        if (!identity || !candidate->identity)
            return false;
        *table = *identity && strcmp(identity, candidate->identity) == 0 ? candidate->table : NULL;
    }
    return true;
}

/* A partition, or a table that inherits, is written through the table at its top. */
static bool find_end(const struct reading *reading, const char *name, const char *top,
                     const struct target_table **table)
{
    if (!find_table(reading, name, table))
        return false;
    return *table || !top || find_table(reading, top, table);
}

static bool add_key(const struct reading *reading, const struct sql_rows *rows, size_t first, size_t count)
{
    struct arena *arena = &reading->plan->pool.arena;
    struct target_foreign_keys *keys = reading->keys;
    const char *child = sql_cell_text(rows, first, FOREIGN_CHILD), *parent = sql_cell_text(rows, first, FOREIGN_PARENT);
    struct target_foreign_key key = {.column_count = count};
    if (!find_end(reading, child, sql_cell(rows, first, FOREIGN_CHILD_TOP), &key.child) ||
        !find_end(reading, parent, sql_cell(rows, first, FOREIGN_PARENT_TOP), &key.parent))
        return false;
    if (!key.child && !key.parent)
        return true;
    key.child_name = arena_string(arena, child);
    key.parent_name = arena_string(arena, parent);
    key.columns = ARENA_NEW(arena, const char *, count);
    key.parent_columns = ARENA_NEW(arena, const char *, count);
    keys->items = arena_grow(arena, keys->items, keys->count, sizeof *keys->items);
    bool ok = key.child_name && key.parent_name && key.columns && key.parent_columns && keys->items;
    for (size_t i = 0; ok && i < count; i++) {
        key.columns[i] = arena_string(arena, sql_cell_text(rows, first + i, FOREIGN_COLUMN));
        key.parent_columns[i] = arena_string(arena, sql_cell_text(rows, first + i, FOREIGN_PARENT_COLUMN));
        ok = key.columns[i] && key.parent_columns[i];
    }
    if (!ok)
        return err_no_memory(reading->err);
    keys->items[keys->count++] = key;
    return true;
}

static bool read_schema(const struct reading *reading, const char *table, enum sql_foreign_scope scope)
{
    struct sql_rows rows = {.arena = reading->scratch};
    if (!reading->conn->driver->list_foreign_keys(reading->conn, table, scope, &rows, reading->err))
        return sql_may_go_on(reading->conn, reading->err) && scope != FOREIGN_AROUND_SCHEMA;
    for (size_t first = 0, end = 1; first < rows.rows; first = end++) {
        while (end < rows.rows && sql_cell_int(&rows, end, FOREIGN_POSITION) > 1)
            end++;
        reading->keys->enforced |= sql_cell_int(&rows, first, FOREIGN_ENFORCED) != 0;
        if (!add_key(reading, &rows, first, end - first))
            return false;
    }
    return true;
}

static bool in_same_schema(const struct target_table *a, const struct target_table *b)
{
    const char *dot_a = sql_schema_dot(a->name), *dot_b = sql_schema_dot(b->name);
    size_t size = dot_a ? (size_t)(dot_a + 1 - a->name) : 0;
    return a->login == b->login && !dot_a == !dot_b && strncmp(a->name, b->name, size) == 0;
}

bool target_foreign_keys_read(struct write_plan *plan, bool with_referrers, struct target_foreign_keys *keys,
                              struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct reading reading = {plan, .scratch = &scratch, .keys = keys, .err = err};
    *keys = (struct target_foreign_keys){0};
    reading.tables = ARENA_NEW(&scratch, struct named_table, plan->table_count);
    if (!reading.tables)
        return err_no_memory(err);
    for (size_t i = 0; i < plan->table_count; i++) {
        reading.tables[i] =
            (struct named_table){bare_name_of(plan->tables[i].name, &scratch, err), .table = &plan->tables[i]};
        if (!reading.tables[i].bare_name)
            return false;
    }
    qsort(reading.tables, plan->table_count, sizeof *reading.tables, by_name);

    enum sql_foreign_scope scope = with_referrers           ? FOREIGN_AROUND_SCHEMA
                                   : plan->table_count == 1 ? FOREIGN_OF_TABLE
                                                            : FOREIGN_OF_SCHEMA;
    const struct target_table *last_read = NULL;
    for (const struct target_table *table = plan->tables; table < plan->tables + plan->table_count; table++) {
        if (!existed(table) || (last_read && in_same_schema(last_read, table)))
            continue;
        last_read = table;
        reading.conn = sql_pool_open(&plan->pool, table->login, SQL_WRITE, err);
        bool ok = reading.conn && read_schema(&reading, table->name, scope);
        sql_pool_give(&plan->pool, reading.conn);
        if (!ok)
            return err_wrap(err, "%s: reading the foreign keys around %s", table->path, table->name);
    }
    return true;
}

bool target_may_be_referred_to(struct sql_conn *conn, const char *table, bool *found, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    *found = !conn->driver->list_foreign_keys;
    if (*found)
        return true;
    const char *bare = bare_name_of(table, &scratch, err);
    if (!bare || !conn->driver->list_foreign_keys(conn, table, FOREIGN_AROUND_SCHEMA, &rows, err))
        return false;
    for (size_t i = 0; i < 2 * rows.rows && !*found; i++) {
        const char *name = sql_cell_text(&rows, i / 2, i % 2 ? FOREIGN_PARENT_TOP : FOREIGN_PARENT);
        const char *dot = sql_schema_dot(name);
        *found = sql_names(dot ? dot + 1 : name, bare);
    }
    return true;
}
