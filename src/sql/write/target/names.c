#include "sql/write/target/names.h"

#include "sql/text.h"

#define MARK "@table"

bool target_names_follow_source(const struct write_plan *plan)
{
    const char *name = plan->tables[0].name;
    return !plan->pool.host->changes && plan->table_count == 1 && !plan->named &&
           (strstr(name, MARK) || strcmp(name, "*") == 0);
}

/* A target table whose name differs only in letter case is the one meant, unless the source has a table of that
 * spelling too. */
static const char *find_spelling(const struct sql_listing *listing, const struct source *source, const char *name)
{
    const char *found = NULL;
    for (size_t i = 0; i < listing->count; i++) {
        const struct sql_listed *listed = &listing->items[i];
        if (listed->nearby && (found ? strcmp : strcasecmp)(listed->name, name) == 0)
            found = listed->name;
    }
    for (size_t i = 0; found && strcmp(found, name) != 0 && i < source->table_count; i++)
        if (source->tables[i].schema->table_name && strcmp(source->tables[i].schema->table_name, found) == 0)
            return name;
    return found ? found : name;
}

/* A failure is ignored: it shows again when the tables are described, and a SQLite file may not exist yet. It
 * connects in any case, since only a connection tells how an ODBC source quotes names. */
static struct sql_listing list_tables(struct write_plan *plan, bool with_names)
{
    struct sql_listing listing = {0};
    struct err ignored;
    struct sql_conn *conn = sql_pool_take(&plan->pool, plan->tables[0].login, &ignored);
    if (conn && with_names && conn->driver->ddl && !conn->driver->ddl->list_tables(conn, false, &listing, &ignored))
        listing.count = 0;
    sql_pool_give(&plan->pool, conn);
    return listing;
}

/* Whether the server ignores letter case in table names. Without an answer, as from a SQLite file that does not
 * exist yet, it is safer to assume that it does. */
static bool folds_names(struct write_plan *plan)
{
    const struct sql_ddl *ddl = plan->pool.driver->ddl;
    if (!ddl || !ddl->folds_names)
        return false;
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    struct err ignored;
    struct sql_conn *conn = sql_pool_take(&plan->pool, plan->tables[0].login, &ignored);
    bool folds = !conn || !sql_execute(conn, ddl->folds_names, &rows, &ignored) || sql_cell_int(&rows, 0, 0);
    sql_pool_give(&plan->pool, conn);
    return folds;
}

/* If two source tables would get the same target, both fail, since the rows that it has may be those of either. */
static bool refuse_shared_name(struct write_plan *plan, const struct source *source, size_t index, struct err *err)
{
    const struct target_table *tables = plan->tables;
    for (size_t i = 0; i < index; i++) {
        if (strcasecmp(tables[i].name, tables[index].name) != 0 ||
            (strcmp(tables[i].name, tables[index].name) != 0 && !folds_names(plan)))
            continue;
        err_record(err, ERR_CONFIG, "%s: %s and %s would both go into %s; copy them one at a time, under other names",
                   tables[i].path, source->tables[i].name, source->tables[index].name, tables[i].name);
        if (!host_give_up_table(plan->pool.host, i, err) || !host_give_up_table(plan->pool.host, index, err))
            return false;
    }
    return true;
}

bool target_name_tables(struct write_plan *plan, const struct source *source, struct err *err)
{
    struct arena *arena = &plan->pool.arena;
    const struct target_table *given = plan->tables;
    const char *pattern = strcmp(given->name, "*") == 0 ? MARK : given->name, *dot = sql_schema_dot(pattern);
    struct sql_listing listing = list_tables(plan, !dot);
    struct target_table *tables = ARENA_NEW(arena, struct target_table, source->table_count + 1);
    if (!tables)
        return err_no_memory(err);
    tables[0] = (struct target_table){.login = given->login, .name = given->name, .path = given->path};
    plan->tables = tables;
    for (size_t i = 0; i < source->table_count; i++) {
        const char *own = source->tables[i].schema->table_name;
        if (!own)
            return err_set(err, ERR_CONFIG, "%s: " MARK " needs tables as the source, and %s is none", given->path,
                           source->tables[i].name);
        AUTO_BUF plain = {0};
        AUTO_BUF bare = {0};
        AUTO_BUF name = {0};
        sql_add_bare_name(&plain, pattern);
        sql_add_replacing(&bare, buf_text(&plain), MARK, own);
        if (dot)
            buf_add_bytes(&name, bytes_between(pattern, dot + 1));
        sql_add_name(&name, given->login->driver, find_spelling(&listing, source, buf_text(&bare)));
        name.failed |= plain.failed || bare.failed;
        tables[i] =
            (struct target_table){.login = given->login, .name = buf_keep(&name, arena, err), .path = given->path};
        if (!tables[i].name || !refuse_shared_name(plan, source, i, err))
            return false;
    }
    plan->table_count = MAX_OF(source->table_count, 1);
    plan->named = true;
    return true;
}

const char *target_shown_name(struct write_plan *plan, const struct target_table *table)
{
    AUTO_BUF bare = {0};
    if (!(plan->named || plan->config->create) || sql_schema_dot(table->name))
        return table->name;
    sql_add_bare_name(&bare, table->name);
    const char *shown = arena_string(&plan->pool.arena, buf_text(&bare));
    return shown ? shown : table->name;
}
