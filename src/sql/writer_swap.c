/* "swap": rows go to a staging table, and replace the target's in one transaction at the end.
 * The target itself is never dropped or renamed, so its indexes, grants, triggers and views stay as they are. */
#include <inttypes.h>

#include "base/hash.h"
#include "base/log.h"
#include "sql/text.h"
#include "sql/writer_job.h"

bool swap_check_options(const struct sql_writer *writer, struct err *err)
{
    const struct host *host = writer->pool.host;
    const struct sql_writer_config *config = writer->config;
    if (!writer->pool.driver->refill)
        return host_refuse(host, "swap", err, "it is not supported through %s", writer->pool.driver->name);
    if ((host->incremental && !host->staging) || !is_blank(config->reader_condition))
        return host_refuse(host, "swap", err, "it replaces every row, but %s reads only the new ones",
                           host->incremental ? "job.setting.incremental" : "readerWhereSql");
    for (size_t i = 0; i < writer->table_count; i++) {
        AUTO_BUF name = {0};
        sql_add_bare_name(&name, writer->tables[i].name);
        for (size_t k = 0; k < config->pre_sql.count; k++)
            if (strstr(config->pre_sql.items[k], "@table") || sql_mentions(config->pre_sql.items[k], buf_text(&name)))
                return host_refuse(
                    host, "swap", err,
                    "preSql[%zu] names %s, which must stay as it is until the swap; remove that statement", k,
                    writer->tables[i].name);
    }
    return true;
}

bool swap_check_table(struct sql_conn *conn, const struct target_table *table, struct err *err)
{
    const char *referrer;
    if (!table->table.transactional)
        return err_set(err, ERR_CONFIG, "it has no transactions, so swap cannot replace its rows at once");
    return conn->driver->find_referrer(conn, table->name, &referrer, err) &&
           (!referrer ||
            err_set(
                err, ERR_CONFIG,
                "%s has a foreign key to it, which swap's delete would break or cascade through; use writeMode update",
                referrer));
}

static bool same_table(const struct target_table *a, const struct target_table *b)
{
    return a->login == b->login && strcmp(a->name, b->name) == 0;
}

/* A job may name one table for several sources. */
static bool is_first_mention(const struct sql_writer *writer, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (same_table(&writer->tables[i], &writer->tables[index]))
            return false;
    return true;
}

static struct sql_conn *holder_of(const struct sql_writer *writer, const struct sql_login *login)
{
    struct sql_conn *conn = writer->swap_holders;
    while (conn && conn->login != login)
        conn = conn->next;
    return conn;
}

/* A resumable run's staging table outlives it, so it has a name that no other job would take. */
static bool name_staging(struct sql_writer *writer, struct target_table *table, struct buf *identity, struct err *err)
{
    const char *dot = sql_schema_dot(table->name);
    sql_add_bare_name(identity, table->name);
    uint64_t owner =
        writer->resumable && writer->pool.host->job_name ? hash_bytes(bytes_of(writer->pool.host->job_name)) : 0;
    table->staging =
        arena_printf(&writer->pool.arena, "%.*srowferry_stage_%016" PRIx64 "%s", dot ? (int)(dot + 1 - table->name) : 0,
                     table->name, hash_bytes(buf_bytes(identity)) ^ owner, writer->resumable ? "_r" : "");
    return table->staging || err_no_memory(err);
}

bool swap_lock(struct sql_writer *writer, struct err *err)
{
    for (size_t i = 0; i < writer->table_count; i++) {
        struct target_table *table = &writer->tables[i];
        struct sql_conn *conn = holder_of(writer, table->login);
        /* A table that was just made has no rows to keep, but a run that resumes this one could not tell. */
        if (sql_writer_has_dropped(writer, table) || (table->created && !writer->resumable && writer->separate))
            continue;
        AUTO_BUF lock = {0};
        buf_add_text(&lock, "swap ");
        if (!name_staging(writer, table, &lock, err))
            return false;
        if (!conn) {
            if (!(conn = sql_pool_open(&writer->pool, table->login, SQL_WRITE, err)))
                return false;
            conn->next = writer->swap_holders;
            writer->swap_holders = conn;
        }
        if (is_first_mention(writer, i) && !conn->driver->lock(conn, buf_text(&lock), err))
            return err_wrap(err, "another run may be reloading %s", table->name);
        table->holds_staging = is_first_mention(writer, i);
    }
    return true;
}

static bool drop_staging(struct sql_conn *conn, const struct target_table *table, struct err *err)
{
    return sql_runf(conn, NULL, err, "DROP TABLE IF EXISTS %s", table->staging);
}

bool swap_begin(struct steps *steps, struct err *err)
{
    struct sql_writer *writer = steps->writer;
    writer->staged_all = !steps_skip(steps);
    for (size_t i = 0; writer->staged_all && i < writer->table_count; i++) {
        const struct target_table *table = &writer->tables[i];
        struct sql_conn *conn = holder_of(writer, table->login);
        if (table->holds_staging &&
            (!drop_staging(conn, table, err) || !conn->driver->create_like(conn, table->staging, &table->target, err)))
            return err_wrap(err, "%s: making a staging table for %s", table->path, table->name);
    }
    bool recorded = !writer->staged_all || steps_record(steps, err);
    if (writer->store && writer->store->shared) {
        writer->staged_all = false;
        swap_unlock(writer);
    }
    return recorded;
}

/* Only a run whose lock has died can find another's rows there, or its own gone. */
static bool check_staged(const struct sql_writer *writer, struct sql_conn *conn, const struct target_table *table,
                         struct err *err)
{
    if (!writer->staged_all || writer->mode != SQL_INSERT)
        return true;
    uint64_t loaded = 0;
    for (size_t i = 0; i < writer->table_count; i++)
        loaded += same_table(&writer->tables[i], table) ? writer->tables[i].rows_staged : 0;
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    return sql_runf(conn, &rows, err, "SELECT COUNT(*) FROM %s", table->staging) &&
           ((uint64_t)sql_cell_int(&rows, 0, 0) == loaded ||
            err_set(err, ERR_FATAL, "%s has %s rows, but this run put %" PRIu64 " there", table->staging,
                    sql_cell_text(&rows, 0, 0), loaded));
}

/* The target's own foreign keys and triggers first meet the rows here. */
static bool refill_table(const struct sql_writer *writer, struct sql_conn *conn, const struct target_table *table,
                         struct err *err)
{
    bool may_fail_alone = writer->separate && writer->table_count > 1;
    log_info("swap: replacing the rows of %s", table->name);
    if (may_fail_alone && !sql_execute(conn, SQL_SAVEPOINT, NULL, err))
        return false;
    const char *deletion = arena_printf(conn->login->arena, "DELETE FROM %s", table->name);
    struct sql_refill refill = {{&deletion, 1}, table->staging};
    if (check_staged(writer, conn, table, err) && conn->driver->refill(conn, &table->target, &refill, err))
        return !may_fail_alone || sql_execute(conn, "RELEASE " SQL_SAVEPOINT, NULL, err);
    struct err ignored;
    err_prefix(err, "%s: %s keeps its old rows: swapping", table->path, table->name);
    return may_fail_alone && !conn->broken && sql_execute(conn, SQL_UNDO, NULL, &ignored) &&
           sql_writer_give_up(writer, table, err);
}

/* All the tables of one database change together. */
static bool refill(const struct steps *steps, struct sql_conn *conn, struct err *err)
{
    const struct sql_writer *writer = steps->writer;
    if (!sql_execute(conn, conn->driver->begin, NULL, err))
        return false;
    for (size_t i = 0; i < writer->table_count; i++) {
        const struct target_table *table = &writer->tables[i];
        if (table->login != conn->login || !table->holds_staging || sql_writer_has_dropped(writer, table))
            continue;
        if (!refill_table(writer, conn, table, err))
            return false;
    }
    return steps_commit(steps, conn, err);
}

/* The connection that holds a database's locks does its swap, so a run that has lost them changes nothing. A resumable
 * run is fenced by its records too, and so may go on with a new connection. */
static bool revive_holders(struct sql_writer *writer, struct err *err)
{
    bool alive = writer->swap_holders != NULL;
    for (struct sql_conn *conn = writer->swap_holders; writer->resumable && conn; conn = conn->next)
        alive = alive && sql_execute(conn, "SELECT 1", NULL, err);
    if (alive)
        return true;
    swap_unlock(writer);
    return swap_lock(writer, err);
}

bool swap_finish(struct steps *steps, struct err *err)
{
    struct sql_writer *writer = steps->writer;
    if (!revive_holders(writer, err))
        return false;
    for (struct sql_conn *conn = writer->swap_holders; conn; conn = conn->next) {
        struct err ignored;
        if (!steps_skip(steps) && !refill(steps, conn, err)) {
            conn->broken = conn->broken || !sql_execute(conn, "ROLLBACK", NULL, &ignored);
            return false;
        }
    }
    swap_discard(writer);
    return true;
}

void swap_discard(struct sql_writer *writer)
{
    for (size_t i = 0; i < writer->table_count; i++) {
        struct target_table *table = &writer->tables[i];
        struct sql_conn *conn = table->holds_staging ? holder_of(writer, table->login) : NULL;
        struct err why;
        if (conn && !conn->broken)
            conn->watch->patient = true;
        if (conn && (conn->broken || !drop_staging(conn, table, &why)))
            log_warn("%s is left behind; the next swap of %s removes it", table->staging, table->name);
        table->holds_staging = false;
    }
}

void swap_unlock(struct sql_writer *writer)
{
    for (struct sql_conn *conn; (conn = writer->swap_holders);) {
        writer->swap_holders = conn->next;
        sql_disconnect(conn);
    }
}
