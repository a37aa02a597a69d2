#include "sql/write/overlap.h"

#include "sql/read/origin.h"
#include "sql/text.h"
#include "sql/tokens.h"
#include "sql/write/target/pre_sql.h"

/* If the job has more pairs of databases than this, only those of the same name are compared. */
enum { MAX_BLIND_PROBES = 16 };

enum harm { HARM_WRITTEN, HARM_SWAPPED, HARM_REMOVED };

/* A table that the job writes, swaps or removes rows from. */
struct affected_table {
    struct target_table *target;
    struct sql_removal removal;
    const char *bare_name;
    enum harm harm;
};

struct overlap {
    struct write_plan *plan;
    struct sql_origin_reader reader;
    struct arena arena;
    struct affected_table *affected;
    size_t affected_count, login_count;
    /* The pair of databases in hand. */
    struct sql_conn *source, *target;
    bool same_database;
};

static const char *keep_bare_name(struct arena *arena, const char *table, struct err *err)
{
    AUTO_BUF bare = {0};
    sql_add_bare_name(&bare, table);
    return buf_keep(&bare, arena, err);
}

static bool add_affected(struct overlap *overlap, struct affected_table table, struct err *err)
{
    table.bare_name = keep_bare_name(&overlap->arena, table.removal.table, err);
    overlap->affected = arena_grow(&overlap->arena, overlap->affected, overlap->affected_count, sizeof table);
    if (!table.bare_name || !overlap->affected)
        return err_no_memory(err);
    overlap->affected[overlap->affected_count++] = table;
    return true;
}

static bool list_affected(struct overlap *overlap, struct err *err)
{
    const struct write_plan *plan = overlap->plan;
    for (size_t i = 0; i < plan->table_count; i++) {
        struct target_table *table = &plan->tables[i];
        struct sql_removals removals = {0};
        overlap->login_count += i == 0 || table->login != table[-1].login;
        if (!pre_sql_find_removals(plan, table, &removals, &overlap->arena, err))
            return false;
        for (size_t k = 0; k < removals.count; k++)
            if (!add_affected(overlap, (struct affected_table){table, removals.items[k], .harm = HARM_REMOVED}, err))
                return false;
        struct affected_table own = {
            table, {.table = table->name}, .harm = plan->config->swap ? HARM_SWAPPED : HARM_WRITTEN};
        bool exists = table->need != NEEDS_TABLE && !target_is_given_up(plan, table);
        if (exists && (plan->config->swap || plan->pool.host->exact) && !add_affected(overlap, own, err))
            return false;
    }
    return true;
}

static void release_connections(struct overlap *overlap)
{
    sql_pool_give(overlap->reader.pool, overlap->source);
    sql_pool_give(&overlap->plan->pool, overlap->target);
    overlap->source = overlap->target = NULL;
}

/* A server that cannot answer, such as one that only speaks another's protocol, leaves the question open. */
static bool may_go_on(const struct overlap *overlap, const struct err *err)
{
    return err->kind != ERR_CANCELLED && !overlap->source->broken && !overlap->target->broken;
}

static bool compare_databases(struct overlap *overlap, struct sql_login *source, struct sql_login *target,
                              struct err *err)
{
    if (overlap->source && overlap->source->login == source && overlap->target->login == target)
        return true;
    release_connections(overlap);
    overlap->same_database = false;
    bool few = overlap->login_count * overlap->reader.database_count <= MAX_BLIND_PROBES;
    if (source->driver != target->driver || !(few || strcasecmp(source->url.database, target->url.database) == 0))
        return true;
    overlap->target = sql_pool_open(&overlap->plan->pool, target, SQL_WRITE, err);
    if (!overlap->target)
        return target->driver->one_writer && err->kind == ERR_CONFIG; /* The file is yet to be made. */
    overlap->source = sql_pool_open(overlap->reader.pool, source, SQL_READ, err);
    if (!overlap->source)
        return false;
    if (target->driver->same_database &&
        target->driver->same_database(overlap->target, overlap->source, &overlap->same_database, err))
        return true;
    overlap->same_database =
        strcmp(source->url.shown, target->url.shown) == 0 && strcmp(source->user, target->user) == 0;
    return !target->driver->same_database || may_go_on(overlap, err);
}

static bool folds_names(struct sql_conn *conn)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    struct err ignored;
    const struct sql_ddl *ddl = conn->driver->ddl;
    return ddl && ddl->folds_names && sql_execute(conn, ddl->folds_names, &rows, &ignored) &&
           sql_cell_int(&rows, 0, 0) != 0;
}

static bool compare_tables(const struct overlap *overlap, const char *read, const char *affected, bool *same,
                           struct err *err)
{
    const struct sql_driver *driver = overlap->target->driver;
    AUTO_BUF first = {0};
    AUTO_BUF second = {0};
    *same = !driver->identify_table && strcasecmp(read, affected) == 0;
    if (!driver->identify_table)
        return true;
    if (!driver->identify_table(overlap->source, read, &first, err) ||
        !driver->identify_table(overlap->target, affected, &second, err))
        return may_go_on(overlap, err);
    *same = bytes_equal(buf_bytes(&first), buf_bytes(&second)) ||
            (strcasecmp(buf_text(&first), buf_text(&second)) == 0 && folds_names(overlap->target));
    return true;
}

/* Whether the query ends in WHERE and this condition. */
static bool query_has_filter(const char *query, const char *condition)
{
    struct sql_token token;
    while ((token = sql_next_token(&query)).kind != SQL_TOKEN_END)
        if (sql_token_is(token, "where") && sql_conditions_agree(condition, query))
            return true;
    return false;
}

/* Whether harm could come of it if the source reads the affected table. */
static bool may_harm(const struct affected_table *affected, const struct sql_selection *source, bool is_named)
{
    const char *condition = affected->removal.condition;
    if (affected->harm != HARM_REMOVED)
        return is_named || affected->harm == HARM_SWAPPED;
    return !condition || is_named || (*condition && source->query && query_has_filter(source->query, condition));
}

/* A job may well delete some rows of a table and make them anew from its others, or clear out a source before it
 * reads it. It may not delete the very rows that it is to put back. */
static bool check_removal(const struct overlap *overlap, const struct affected_table *affected,
                          const struct sql_selection *source, bool is_named, struct err *err)
{
    const char *condition = affected->removal.condition, *table = affected->removal.table;
    bool harmful = !condition || !is_named || (source->filter && sql_conditions_agree(condition, source->filter));
    bool written = false;
    if (!harmful && !compare_tables(overlap, source->name, affected->target->name, &written, err))
        return false;
    harmful = harmful || (written && !source->filter);
    if (written && !harmful && *condition) {
        AUTO_ARENA scratch = {0};
        struct sql_rows rows = {.arena = &scratch};
        if (sql_runf(overlap->source, &rows, err, "SELECT MAX(1) FROM %s WHERE (%s\n) AND (%s\n)", source->name,
                     condition, source->filter))
            harmful = sql_cell(&rows, 0, 0) != NULL;
        else if (!may_go_on(overlap, err))
            return false;
    }
    return !harmful ||
           host_refuse(overlap->plan->pool.host, "preSql", err,
                       "it would remove the rows that the reader is to read from %s in %s; the source is the "
                       "target, so check the two jdbcUrl and table entries",
                       table, affected->target->login->url.shown);
}

/* A swap may rewrite a table in place if every row and column comes back. The swap itself counts the rows. */
static bool check_rewrite(const struct overlap *overlap, struct target_table *table, const struct sql_selection *source,
                          struct err *err)
{
    const char *lost = NULL;
    for (size_t i = 0; table->described && i < table->table.column_count; i++) {
        const struct field *field = &table->table.columns[i].field;
        if (!(field->flags & FIELD_COMPUTED) && !sql_target_sends(&table->target, field->name))
            lost = field->name;
    }
    table->rewritten = true;
    if (!lost && (!source->filter || overlap->plan->config->swap_filtered))
        return true;
    return host_refuse(
        overlap->plan->pool.host, "swap", err,
        "the source is the target, and %s in %s would lose %s%s; %s, or read it by querySql if that is meant",
        table->name, table->login->url.shown, lost ? "the values of " : "the rows outside `where`", lost ? lost : "",
        lost ? "write that column too" : "set swapWhere");
}

static bool check_harm(const struct overlap *overlap, const struct affected_table *affected,
                       const struct sql_selection *source, bool is_named, struct err *err)
{
    if (affected->harm == HARM_REMOVED)
        return check_removal(overlap, affected, source, is_named, err);
    affected->target->is_read = true;
    if (affected->harm == HARM_SWAPPED && source->query)
        return true; /* A job may swap in any query's result. */
    if (affected->harm == HARM_SWAPPED && !overlap->plan->pool.host->exact)
        return check_rewrite(overlap, affected->target, source, err);
    return err_set(err, ERR_CONFIG,
                   "%s: the source is the target: the rows of %s would be %s; name another database or table (for "
                   "copy, with --to)",
                   affected->target->login->url.shown, affected->removal.table,
                   affected->harm == HARM_SWAPPED ? "replaced by those read from it" : "written into it");
}

/* `read` is a table that `source` reads: by that name, or else through a view or a query. */
static bool check_read_table(struct overlap *overlap, const struct sql_selection *source, const char *read,
                             bool is_named, struct err *err)
{
    AUTO_BUF bare = {0};
    sql_add_bare_name(&bare, read);
    const char *name = buf_text(&bare);
    for (size_t i = 0; i < overlap->affected_count; i++) {
        const struct affected_table *affected = &overlap->affected[i];
        bool same = false;
        if (strcasecmp(affected->bare_name, name) != 0 || !may_harm(affected, source, is_named))
            continue;
        if (!compare_databases(overlap, source->login, affected->target->login, err))
            return false;
        if (overlap->same_database && !compare_tables(overlap, read, affected->removal.table, &same, err))
            return false;
        if (same && !check_harm(overlap, affected, source, is_named, err))
            return false;
    }
    return true;
}

/* Lists the tables that the source reads through a view or a query. This is needed only if the source is in the same
 * database as a target. */
static bool list_read_tables(struct overlap *overlap, const struct sql_selection *source, struct sql_rows *names,
                             struct err *err)
{
    const struct sql_login *tried = NULL;
    for (size_t i = 0; i < overlap->affected_count; i++) {
        const struct affected_table *affected = &overlap->affected[i];
        if (affected->target->login == tried || !may_harm(affected, source, false))
            continue;
        tried = affected->target->login;
        if (!compare_databases(overlap, source->login, affected->target->login, err))
            return false;
        if (!overlap->same_database || !tried->driver->list_read_tables)
            continue;
        AUTO_BUF query = {0};
        buf_printf(&query, source->query ? "%s" : "SELECT * FROM %s", source->query ? source->query : source->name);
        return tried->driver->list_read_tables(overlap->source, buf_text(&query), names, err) ||
               may_go_on(overlap, err);
    }
    return true;
}

static bool check_source_table(struct overlap *overlap, const struct sql_selection *source, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows names = {.arena = &scratch};
    if (!source->login || !(source->name || source->query))
        return true;
    if (source->name && !check_read_table(overlap, source, source->name, true, err))
        return false;
    if (!list_read_tables(overlap, source, &names, err))
        return false;
    for (size_t row = 0; row < names.rows; row++)
        if (!check_read_table(overlap, source, sql_cell_text(&names, row, 0), false, err))
            return false;
    return true;
}

bool overlap_check(struct write_plan *plan, const struct source *source, struct err *err)
{
    const struct schema *schema = NULL;
    for (size_t i = 0; !schema && i < source->table_count; i++)
        schema = source->tables[i].schema->origin ? source->tables[i].schema : NULL;
    if (!schema || sql_origin_driver(schema) != plan->pool.driver)
        return true;
    struct overlap overlap = {.plan = plan, .reader = sql_origin_reader(schema)};
    bool ok = list_affected(&overlap, err);
    for (size_t i = 0; ok && overlap.affected_count > 0 && i < overlap.reader.table_count; i++) {
        struct sql_selection read = sql_origin_selection_at(schema, i);
        ok = check_source_table(&overlap, &read, err);
    }
    release_connections(&overlap);
    arena_free(&overlap.arena);
    return ok;
}
