/* A job whose target is its source. Addresses and names can be spelt in many ways, so the servers are asked. */
#include "sql/read/job.h"
#include "sql/text.h"
#include "sql/tokens.h"
#include "sql/write/job.h"
#include "sql/write/removals.h"

/* Among more pairs of databases than this, only those with one name are compared. */
enum { MAX_BLIND_PROBES = 16 };

enum harm { HARM_WRITTEN, HARM_SWAPPED, HARM_REMOVED };

/* A table that the job changes. */
struct changed_table {
    struct target_table *target;
    struct sql_removal removal;
    const char *bare_name;
    enum harm harm;
};

struct overlap {
    struct sql_writer *writer;
    struct sql_reader *reader;
    struct arena arena;
    struct changed_table *changed;
    size_t changed_count, login_count;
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

static bool add_changed(struct overlap *overlap, struct changed_table table, struct err *err)
{
    table.bare_name = keep_bare_name(&overlap->arena, table.removal.table, err);
    overlap->changed = arena_grow(&overlap->arena, overlap->changed, overlap->changed_count, sizeof table);
    if (!table.bare_name || !overlap->changed)
        return err_no_memory(err);
    overlap->changed[overlap->changed_count++] = table;
    return true;
}

static bool list_changed(struct overlap *overlap, struct err *err)
{
    const struct sql_writer *writer = overlap->writer;
    for (size_t i = 0; i < writer->table_count; i++) {
        struct target_table *table = &writer->tables[i];
        struct sql_removals removals = {0};
        overlap->login_count += i == 0 || table->login != table[-1].login;
        if (!sql_writer_find_removals(writer, table, &removals, &overlap->arena, err))
            return false;
        for (size_t k = 0; k < removals.count; k++)
            if (!add_changed(overlap, (struct changed_table){table, removals.items[k], .harm = HARM_REMOVED}, err))
                return false;
        struct changed_table own = {
            table, {.table = table->name}, .harm = writer->config->swap ? HARM_SWAPPED : HARM_WRITTEN};
        bool exists = table->need != NEEDS_TABLE && !sql_writer_has_dropped(writer, table);
        if (exists && (writer->config->swap || writer->pool.host->exact) && !add_changed(overlap, own, err))
            return false;
    }
    return true;
}

static void give_back(struct overlap *overlap)
{
    sql_pool_give(&overlap->reader->pool, overlap->source);
    sql_pool_give(&overlap->writer->pool, overlap->target);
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
    give_back(overlap);
    overlap->same_database = false;
    bool few = overlap->login_count * overlap->reader->database_count <= MAX_BLIND_PROBES;
    if (source->driver != target->driver || !(few || strcasecmp(source->url.database, target->url.database) == 0))
        return true;
    overlap->target = sql_pool_open(&overlap->writer->pool, target, SQL_WRITE, err);
    if (!overlap->target)
        return target->driver->one_writer && err->kind == ERR_CONFIG; /* The file is yet to be made. */
    overlap->source = sql_pool_open(&overlap->reader->pool, source, SQL_READ, err);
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

static bool compare_tables(const struct overlap *overlap, const char *read, const char *changed, bool *same,
                           struct err *err)
{
    const struct sql_driver *driver = overlap->target->driver;
    AUTO_BUF first = {0};
    AUTO_BUF second = {0};
    *same = !driver->identify_table && strcasecmp(read, changed) == 0;
    if (!driver->identify_table)
        return true;
    if (!driver->identify_table(overlap->source, read, &first, err) ||
        !driver->identify_table(overlap->target, changed, &second, err))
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

/* Whether it matters if the changed table is one that the source reads. */
static bool may_harm(const struct changed_table *changed, const struct selection *source, bool is_named)
{
    const char *condition = changed->removal.condition;
    if (changed->harm != HARM_REMOVED)
        return is_named || changed->harm == HARM_SWAPPED;
    return !condition || is_named || (*condition && source->query && query_has_filter(source->query, condition));
}

/* A job may well delete some rows of a table and make them anew from its others, or clear out a source before it
 * reads it. It may not delete the very rows that it is to put back. */
static bool check_removal(const struct overlap *overlap, const struct changed_table *changed,
                          const struct selection *source, bool is_named, struct err *err)
{
    const char *condition = changed->removal.condition, *table = changed->removal.table;
    bool harmful = !condition || !is_named || (source->filter && sql_conditions_agree(condition, source->filter));
    bool written = false;
    if (!harmful && !compare_tables(overlap, source->name, changed->target->name, &written, err))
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
           host_refuse(overlap->writer->pool.host, "preSql", err,
                       "it would remove the rows that the reader is to read from %s in %s; the source is the "
                       "target, so check the two jdbcUrl and table entries",
                       table, changed->target->login->url.shown);
}

/* A swap may rewrite a table in place if every row and column comes back. The swap itself counts the rows. */
static bool check_rewrite(const struct overlap *overlap, struct target_table *table, const struct selection *source,
                          struct err *err)
{
    const char *lost = NULL;
    for (size_t i = 0; table->described && i < table->table.column_count; i++) {
        const struct field *field = &table->table.columns[i].field;
        if (!(field->flags & FIELD_COMPUTED) && !sql_target_sends(&table->target, field->name))
            lost = field->name;
    }
    table->rewritten = true;
    if (!lost && (!source->filter || overlap->writer->config->swap_filtered))
        return true;
    return host_refuse(
        overlap->writer->pool.host, "swap", err,
        "the source is the target, and %s in %s would lose %s%s; %s, or read it by querySql if that is meant",
        table->name, table->login->url.shown, lost ? "the values of " : "the rows outside `where`", lost ? lost : "",
        lost ? "write that column too" : "set swapWhere");
}

static bool check_harm(const struct overlap *overlap, const struct changed_table *changed,
                       const struct selection *source, bool is_named, struct err *err)
{
    if (changed->harm == HARM_REMOVED)
        return check_removal(overlap, changed, source, is_named, err);
    changed->target->is_read = true;
    if (changed->harm == HARM_SWAPPED && source->query)
        return true; /* A job may swap in any query's result. */
    if (changed->harm == HARM_SWAPPED && !overlap->writer->pool.host->exact)
        return check_rewrite(overlap, changed->target, source, err);
    return err_set(err, ERR_CONFIG,
                   "%s: the source is the target: the rows of %s would be %s; name another database or table (for "
                   "copy, with --to)",
                   changed->target->login->url.shown, changed->removal.table,
                   changed->harm == HARM_SWAPPED ? "replaced by those read from it" : "written into it");
}

/* `read` is a table that `source` reads: by that name, or else through a view or a query. */
static bool check_read_table(struct overlap *overlap, const struct source_table *source, const char *read,
                             bool is_named, struct err *err)
{
    AUTO_BUF bare = {0};
    sql_add_bare_name(&bare, read);
    const char *name = buf_text(&bare);
    for (size_t i = 0; i < overlap->changed_count; i++) {
        const struct changed_table *changed = &overlap->changed[i];
        bool same = false;
        if (strcasecmp(changed->bare_name, name) != 0 || !may_harm(changed, &source->select, is_named))
            continue;
        if (!compare_databases(overlap, source->database->login, changed->target->login, err) ||
            (overlap->same_database && !compare_tables(overlap, read, changed->removal.table, &same, err)))
            return false;
        if (same && !check_harm(overlap, changed, &source->select, is_named, err))
            return false;
    }
    return true;
}

/* The first connection that reaches a database of the target's tells what the source's views and queries read. */
static bool list_read_tables(struct overlap *overlap, const struct source_table *source, struct sql_rows *names,
                             struct err *err)
{
    const struct sql_login *tried = NULL;
    for (size_t i = 0; i < overlap->changed_count; i++) {
        const struct changed_table *changed = &overlap->changed[i];
        if (changed->target->login == tried || !may_harm(changed, &source->select, false))
            continue;
        tried = changed->target->login;
        if (!compare_databases(overlap, source->database->login, changed->target->login, err))
            return false;
        if (!overlap->same_database || !tried->driver->list_read_tables)
            continue;
        AUTO_BUF query = {0};
        buf_printf(&query, source->select.query ? "%s" : "SELECT * FROM %s",
                   source->select.query ? source->select.query : source->select.name);
        return tried->driver->list_read_tables(overlap->source, buf_text(&query), names, err) ||
               may_go_on(overlap, err);
    }
    return true;
}

static bool check_source_table(struct overlap *overlap, const struct source_table *source, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows names = {.arena = &scratch};
    if (!source->database->login || !(source->select.name || source->select.query))
        return true;
    if (source->select.name && !check_read_table(overlap, source, source->select.name, true, err))
        return false;
    if (!list_read_tables(overlap, source, &names, err))
        return false;
    for (size_t row = 0; row < names.rows; row++)
        if (!check_read_table(overlap, source, sql_cell_text(&names, row, 0), false, err))
            return false;
    return true;
}

bool sql_writer_refuse_own_source(struct sql_writer *writer, const struct source *source, struct err *err)
{
    struct overlap overlap = {.writer = writer};
    for (size_t i = 0; !overlap.reader && i < source->table_count; i++)
        overlap.reader = source->tables[i].schema->origin ? source->tables[i].schema->origin->reader : NULL;
    if (!overlap.reader || overlap.reader->pool.driver != writer->pool.driver)
        return true;
    bool ok = list_changed(&overlap, err);
    for (size_t i = 0; ok && overlap.changed_count > 0 && i < overlap.reader->table_count; i++)
        ok = check_source_table(&overlap, &overlap.reader->tables[i], err);
    give_back(&overlap);
    arena_free(&overlap.arena);
    return ok;
}
