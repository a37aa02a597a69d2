#include "sql/read/source/find.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/text/wildcard.h"
#include "sql/read/source/failover.h"
#include "sql/read/source/inherit.h"
#include "sql/text.h"

struct search {
    struct read_plan *plan;
    struct read_database *database; /* The one that `listing` is of. */
    struct sql_listing listing;
    struct listed_choice *choices;     /* One for each table of the listing. */
    const struct sql_listed **by_name; /* The listing's tables, sorted by their names alone. */

    struct read_table *tables;              /* The plan's new list. */
    const struct listed_choice **choice_of; /* One for each of `tables`. */
    size_t count;
};

static bool is_excluded(const struct read_plan *plan, const struct sql_listed *table)
{
    struct strings excluded = plan->config->excluded_tables;
    for (size_t i = 0; i < excluded.count; i++) {
        for (struct bytes rest = bytes_of(excluded.items[i]), part; bytes_next_part(&rest, ',', &part);) {
            AUTO_BUF pattern = {0};
            buf_add_bytes(&pattern, bytes_trim(part));
            if (sql_listed_matches(table, buf_text(&pattern), false))
                return true;
        }
    }
    return false;
}

/* `choice` is NULL for a table that no pattern found. */
static bool append(struct search *search, struct read_table table, const struct listed_choice *choice, struct err *err)
{
    if (search->count >= SQL_MAX_TABLES)
        return err_set(err, ERR_CONFIG, "%s: more than %d tables", table.path, SQL_MAX_TABLES);
    struct arena *arena = &search->plan->pool.arena;
    search->tables = arena_grow(arena, search->tables, search->count, sizeof table);
    search->choice_of = (const struct listed_choice **)arena_grow(arena, (void *)search->choice_of, search->count,
                                                                  sizeof(struct listed_choice *));
    if (!search->tables || !search->choice_of)
        return err_no_memory(err);
    search->tables[search->count] = table;
    search->choice_of[search->count++] = choice;
    table.database->table_count++;
    return true;
}

static const char *show(struct arena *arena, const struct sql_listed *listed)
{
    return listed->nearby ? listed->name : arena_printf(arena, "%s.%s", listed->schema, listed->name);
}

static bool add_found(struct search *search, struct read_table table, const struct sql_listed *listed, struct err *err)
{
    struct sql_pool *pool = &search->plan->pool;
    AUTO_BUF name = {0};
    if (!listed->nearby) {
        sql_add_name(&name, pool->driver, listed->schema);
        buf_add_char(&name, '.');
    }
    sql_add_name(&name, pool->driver, listed->name);
    table.written.name = buf_keep(&name, &pool->arena, err);

    table.path = table.database->login->url.shown;
    table.listed = listed;
    table.found_as = show(&pool->arena, listed);
    if (!table.written.name || !table.found_as)
        return err_no_memory(err);
    return append(search, table, &search->choices[listed - search->listing.items], err);
}

/* In PostgreSQL, "t*" is SQL for t and its children. In a job file it keeps that meaning if a table t exists. */
static bool is_starred_table(const struct search *search, const char *entry)
{
    AUTO_BUF stem = {0};
    size_t size = strcspn(entry, "*?");
    if (search->plan->config->find_tables || !search->plan->pool.driver->ddl->stars_tables ||
        strcmp(entry + size, "*") != 0)
        return false;
    buf_add_bytes(&stem, bytes_trim((struct bytes){entry, size}));
    for (size_t i = 0; i < search->listing.count; i++)
        if (sql_listed_matches(&search->listing.items[i], buf_text(&stem), false))
            return true;
    return false;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp((*(const struct sql_listed *const *)left)->name, (*(const struct sql_listed *const *)right)->name);
}

/* The table that a name means by its very spelling, or NULL. A job may name thousands, so this is a search. */
static const struct sql_listed *find_exactly(const struct search *search, const char *name)
{
    AUTO_BUF bare = {0};
    sql_add_bare_name(&bare, name);
    size_t first = 0;
    for (size_t end = search->listing.count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (strcmp(search->by_name[middle]->name, buf_text(&bare)) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    for (; first < search->listing.count && strcmp(search->by_name[first]->name, buf_text(&bare)) == 0; first++)
        if (sql_listed_matches(search->by_name[first], name, true))
            return search->by_name[first];
    return NULL;
}

/* A name with no wildcard means one table or view: that of its very spelling, if there is one. */
static bool expand(struct search *search, const struct read_table *entry, struct err *err)
{
    const char *pattern = entry->written.name;
    const struct host *host = search->plan->pool.host;
    if (is_starred_table(search, pattern))
        return append(search, *entry, NULL, err);
    if (!wildcard_check(pattern, err))
        return err_wrap(err, "%s", entry->path);
    bool wild = strpbrk(pattern, "*?") != NULL, exactly = false, any = false;
    const struct sql_listed *exact = wild ? NULL : find_exactly(search, pattern);
    size_t first = exact ? (size_t)(exact - search->listing.items) : 0, end = exact ? first + 1 : search->listing.count;
    for (size_t i = 0; !wild && !exact && i < search->listing.count; i++)
        exactly |= sql_listed_matches(&search->listing.items[i], pattern, true);
    for (size_t i = first; i < end; i++) {
        const struct sql_listed *listed = &search->listing.items[i];
        bool found = sql_listed_matches(listed, pattern, exactly);
        if (!listed->nearby && !listed->kind && strcmp(pattern, "*") == 0 && !sql_is_own_table(listed->name))
            host_leave_out(host, entry->database->login->url.shown,
                           arena_printf(&search->plan->pool.arena, "the tables of schema %s", listed->schema) ?: "");
        if (!found || (wild && sql_is_own_table(listed->name)))
            continue;
        any |= !wild || !listed->kind;
        struct listed_choice *choice = &search->choices[i];
        choice->excluded = is_excluded(search->plan, listed);
        if (choice->taken || choice->excluded || (wild && listed->kind && !*listed->kind))
            continue;
        if (wild && listed->kind) {
            host_leave_out(host, entry->database->login->url.shown,
                           arena_printf(&search->plan->pool.arena, "%s %s", listed->kind, listed->name) ?: "");
            continue;
        }
        choice->taken = true;
        if (!add_found(search, *entry, listed, err))
            return false;
    }
    return any || err_set(err, ERR_CONFIG, "%s: no table in %s %s %s%s", entry->path, entry->database->login->url.shown,
                          wild ? "matches" : "is called", pattern,
                          sql_listing_suggest(&search->listing, pattern, &search->plan->pool.arena));
}

/* Runs after the last pattern of a database, and drops the partitions whose parent is read. */
static bool separate_children(struct search *search, struct err *err)
{
    struct read_plan *plan = search->plan;
    if (!search->database || !plan->pool.driver->ddl->list_ancestors)
        return true;
    struct sql_conn *conn = failover_connect(plan, search->database, err);
    bool ok = conn && inherit_separate_children(conn, &search->listing, search->choices, err);
    sql_pool_give(&plan->pool, conn);
    size_t kept = 0;
    for (size_t i = 0; i < search->count; i++) {
        struct read_table table = search->tables[i];
        const struct listed_choice *choice = search->choice_of[i];
        table.written.only = choice && choice->only;
        if (choice && choice->covered) {
            table.database->table_count--;
            continue;
        }
        search->tables[kept] = table;
        search->choice_of[kept++] = choice;
    }
    search->count = kept;
    return ok;
}

static bool list(struct search *search, struct read_database *database, struct err *err)
{
    struct read_plan *plan = search->plan;
    if (!separate_children(search, err))
        return false;
    bool everywhere = false;
    for (size_t i = 0; i < plan->table_count; i++)
        everywhere |= plan->tables[i].database == database && sql_schema_dot(plan->tables[i].written.name);
    search->database = database;
    struct sql_conn *conn = failover_connect(plan, database, err);
    bool ok = conn && conn->driver->ddl->list_tables(conn, everywhere, &search->listing, err);
    sql_pool_give(&plan->pool, conn);
    if (!ok)
        return false;
    search->choices = ARENA_NEW(&plan->pool.arena, struct listed_choice, search->listing.count + 1);
    search->by_name = ARENA_NEW(&plan->pool.arena, const struct sql_listed *, search->listing.count + 1);
    if (!search->choices || !search->by_name)
        return err_no_memory(err);
    for (size_t i = 0; i < search->listing.count; i++)
        search->by_name[i] = &search->listing.items[i];
    qsort((void *)search->by_name, search->listing.count, sizeof(struct sql_listed *), compare_names);
    return true;
}

static bool add_entry(struct search *search, const struct read_table *entry, struct err *err)
{
    if (!read_plan_is_pattern(search->plan, entry->written.name))
        return append(search, *entry, NULL, err);
    bool listed = search->database && search->database == entry->database;
    if (!listed && !list(search, entry->database, err))
        return false;
    return expand(search, entry, err);
}

bool read_find_tables(struct read_plan *plan, struct err *err)
{
    bool has_pattern = false;
    for (size_t i = 0; i < plan->table_count && !plan->found; i++)
        has_pattern |= read_plan_is_pattern(plan, plan->tables[i].written.name);
    if (!has_pattern)
        return true;
    for (size_t i = 0; i < plan->config->excluded_tables.count; i++)
        if (!wildcard_check(plan->config->excluded_tables.items[i], err))
            return err_wrap(err, "%s.excludeTable", plan->pool.host->path);
    struct search search = {.plan = plan};
    for (size_t i = 0; i < plan->database_count; i++)
        plan->databases[i].table_count = 0;
    for (size_t i = 0; i < plan->table_count; i++)
        if (!add_entry(&search, &plan->tables[i], err))
            return false;
    if (!separate_children(&search, err))
        return false;
    plan->tables = search.tables;
    plan->table_count = search.count;
    plan->found = true;
    return search.count > 0 || host_refuse(plan->pool.host, "excludeTable", err, "it leaves no table");
}
