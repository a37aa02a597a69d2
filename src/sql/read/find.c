/* The tables that patterns stand for. */
#include "base/log.h"
#include "base/text/wildcard.h"
#include "sql/ddl/definition.h"
#include "sql/read/job.h"
#include "sql/text.h"

struct search {
    struct sql_reader *reader;
    struct source_database *database;
    struct sql_listing listing;
    struct listed_choice *choices;
    struct source_table *tables;
    size_t count;
};

/* SQL that may stand for a table has other characters besides, such as in a comment or a join. */
bool sql_reader_is_pattern(const struct sql_reader *reader, const char *entry)
{
    return entry && (reader->config->find_tables || (strpbrk(entry, "*?") && !strpbrk(entry, "()=<>/'\"`")));
}

static bool is_own_table(const char *name)
{
    return strcmp(name, "rowferry_state") == 0 || starts_with(name, "rowferry_stage_");
}

static bool part_matches(struct bytes pattern, const char *name, bool exactly)
{
    AUTO_BUF plain = {0};
    return sql_unquote(&plain, pattern) || exactly ? bytes_is(buf_bytes(&plain), name)
                                                   : wildcard_matches(pattern, name);
}

static bool matches(const char *pattern, const struct sql_listed *table, bool exactly)
{
    const char *dot = sql_schema_dot(pattern);
    return (table->nearby && part_matches(bytes_of(pattern), table->name, exactly)) ||
           (dot && part_matches(bytes_between(pattern, dot), table->schema, exactly) &&
            part_matches(bytes_of(dot + 1), table->name, exactly));
}

static bool is_excluded(const struct sql_reader *reader, const struct sql_listed *table)
{
    struct strings excluded = reader->config->excluded_tables;
    for (size_t i = 0; i < excluded.count; i++) {
        for (struct bytes rest = bytes_of(excluded.items[i]), part; bytes_next_part(&rest, ',', &part);) {
            AUTO_BUF pattern = {0};
            buf_add_bytes(&pattern, bytes_trim(part));
            if (matches(buf_text(&pattern), table, false))
                return true;
        }
    }
    return false;
}

static bool append(struct search *search, struct source_table table, struct err *err)
{
    if (search->count >= SQL_MAX_TABLES)
        return err_set(err, ERR_CONFIG, "%s: more than %d tables", table.path, SQL_MAX_TABLES);
    search->tables = arena_grow(&search->reader->pool.arena, search->tables, search->count, sizeof table);
    if (search->tables)
        search->tables[search->count++] = table;
    table.database->table_count++;
    return search->tables || err_no_memory(err);
}

static const char *show(struct arena *arena, const struct sql_listed *listed)
{
    return listed->nearby ? listed->name : arena_printf(arena, "%s.%s", listed->schema, listed->name);
}

static bool add_found(struct search *search, struct source_table table, const struct sql_listed *listed,
                      struct err *err)
{
    struct sql_pool *pool = &search->reader->pool;
    AUTO_BUF name = {0};
    if (!listed->nearby) {
        sql_add_name(&name, pool->driver, listed->schema);
        buf_add_char(&name, '.');
    }
    sql_add_name(&name, pool->driver, listed->name);
    table.written.name = buf_keep(&name, &pool->arena, err);
    table.choice = &search->choices[listed - search->listing.items];
    table.path = table.database->login->url.shown;
    table.found_as = show(&pool->arena, listed);
    return table.written.name && table.found_as ? append(search, table, err) : err_no_memory(err);
}

/* In a job file that keeps its meaning where there is such a table. */
static bool is_starred_table(const struct search *search, const char *entry)
{
    AUTO_BUF stem = {0};
    size_t size = strcspn(entry, "*?");
    if (search->reader->config->find_tables || !search->reader->pool.driver->ddl->stars_tables ||
        strcmp(entry + size, "*") != 0)
        return false;
    buf_add_bytes(&stem, bytes_trim((struct bytes){entry, size}));
    for (size_t i = 0; i < search->listing.count; i++)
        if (matches(buf_text(&stem), &search->listing.items[i], false))
            return true;
    return false;
}

/* A name with no wildcard means one table or view: that of its very spelling, if there is one. */
static bool expand(struct search *search, const struct source_table *entry, struct err *err)
{
    const char *pattern = entry->written.name;
    const struct host *host = search->reader->pool.host;
    if (is_starred_table(search, pattern))
        return append(search, *entry, err);
    if (!wildcard_check(pattern, err))
        return err_wrap(err, "%s", entry->path);
    bool wild = strpbrk(pattern, "*?") != NULL, exactly = false, any = false;
    for (size_t i = 0; !wild && i < search->listing.count; i++)
        exactly |= matches(pattern, &search->listing.items[i], true);
    for (size_t i = 0; i < search->listing.count; i++) {
        const struct sql_listed *listed = &search->listing.items[i];
        bool found = matches(pattern, listed, exactly);
        if (!listed->nearby && !listed->kind && strcmp(pattern, "*") == 0 && !is_own_table(listed->name))
            host_leave_out(host, entry->database->login->url.shown,
                           arena_printf(&search->reader->pool.arena, "the tables of schema %s", listed->schema) ?: "");
        if (!found || (wild && is_own_table(listed->name)))
            continue;
        any |= !wild || !listed->kind;
        struct listed_choice *choice = &search->choices[i];
        choice->excluded = is_excluded(search->reader, listed);
        if (choice->taken || choice->excluded || (wild && listed->kind && !*listed->kind))
            continue;
        if (wild && listed->kind) {
            host_leave_out(host, entry->database->login->url.shown,
                           arena_printf(&search->reader->pool.arena, "%s %s", listed->kind, listed->name) ?: "");
            continue;
        }
        choice->taken = true;
        if (!add_found(search, *entry, listed, err))
            return false;
    }
    return any || err_set(err, ERR_CONFIG, "%s: no table in %s %s %s%s", entry->path, entry->database->login->url.shown,
                          wild ? "matches" : "is called", pattern,
                          sql_listing_suggest(&search->listing, pattern, &search->reader->pool.arena));
}

/* Follows the last pattern of a database. */
static bool separate_heirs(struct search *search, struct err *err)
{
    struct sql_reader *reader = search->reader;
    if (!search->database || !reader->pool.driver->ddl->list_ancestors)
        return true;
    struct sql_conn *conn = sql_reader_connect(reader, search->database, err);
    bool ok = conn && sql_reader_separate_heirs(conn, &search->listing, search->choices, err);
    sql_pool_give(&reader->pool, conn);
    size_t kept = 0;
    for (size_t i = 0; i < search->count; i++) {
        struct source_table table = search->tables[i];
        table.written.only = table.choice && table.choice->only;
        if (table.choice && table.choice->covered)
            table.database->table_count--;
        else
            search->tables[kept++] = table;
    }
    search->count = kept;
    return ok;
}

static bool list(struct search *search, struct source_database *database, struct err *err)
{
    struct sql_reader *reader = search->reader;
    if (!separate_heirs(search, err))
        return false;
    bool everywhere = false;
    for (size_t i = 0; i < reader->table_count; i++)
        everywhere |= reader->tables[i].database == database && sql_schema_dot(reader->tables[i].written.name);
    search->database = database;
    struct sql_conn *conn = sql_reader_connect(reader, database, err);
    bool ok = conn && conn->driver->ddl->list_tables(conn, everywhere, &search->listing, err);
    sql_pool_give(&reader->pool, conn);
    return ok && ((search->choices = ARENA_NEW(&reader->pool.arena, struct listed_choice, search->listing.count + 1)) ||
                  err_no_memory(err));
}

bool sql_reader_find_tables(struct sql_reader *reader, struct err *err)
{
    bool has_pattern = false;
    for (size_t i = 0; i < reader->table_count && !reader->found; i++)
        has_pattern |= sql_reader_is_pattern(reader, reader->tables[i].written.name);
    if (!has_pattern)
        return true;
    for (size_t i = 0; i < reader->config->excluded_tables.count; i++)
        if (!wildcard_check(reader->config->excluded_tables.items[i], err))
            return err_wrap(err, "%s.excludeTable", reader->pool.host->path);
    struct search search = {.reader = reader};
    for (size_t i = 0; i < reader->database_count; i++)
        reader->databases[i].table_count = 0;
    for (size_t i = 0; i < reader->table_count; i++) {
        const struct source_table *entry = &reader->tables[i];
        bool ok =
            sql_reader_is_pattern(reader, entry->written.name)
                ? ((search.database && search.database == entry->database) || list(&search, entry->database, err)) &&
                      expand(&search, entry, err)
                : append(&search, *entry, err);
        if (!ok)
            return false;
    }
    if (!separate_heirs(&search, err))
        return false;
    reader->tables = search.tables;
    reader->table_count = search.count;
    reader->found = true;
    return search.count > 0 || host_refuse(reader->pool.host, "excludeTable", err, "it leaves no table");
}
