/* "swap": rows go to a staging table, and replace the target's in one transaction at the end.
 * The target itself is never dropped or renamed, so its indexes, grants, triggers and views stay as they are. */
#include <inttypes.h>

#include "base/log.h"
#include "codec/hash.h"
#include "sql/text.h"
#include "sql/upsert.h"
#include "sql/write/job.h"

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
    for (size_t i = 0; i < index && !writer->separate; i++)
        if (same_table(&writer->tables[i], &writer->tables[index]))
            return false;
    return true;
}

/* A resumable run's staging table outlives it, and that of a table without a lock may meet another run's, so those
 * have names that no other job would take. */
static bool name_staging(struct sql_writer *writer, struct target_table *table, struct err *err)
{
    const char *dot = sql_schema_dot(table->name), *job = writer->pool.host->job_name;
    AUTO_BUF identity = {0};
    buf_add_text(&identity, "swap ");
    sql_add_bare_name(&identity, table->name);
    uint64_t owner = table->locked ? 0 : writer->locks.all_names;
    if (writer->resumable)
        owner = job ? hash_bytes(bytes_of(job)) : 0;
    table->staging =
        arena_printf(&writer->pool.arena, "%.*srowferry_stage_%016" PRIx64 "%s", dot ? (int)(dot + 1 - table->name) : 0,
                     table->name, hash_bytes(buf_bytes(&identity)) ^ owner, writer->resumable ? "_r" : "");
    return (table->staging && !identity.failed) || err_no_memory(err);
}

bool swap_lock(struct sql_writer *writer, struct err *err)
{
    if (!locks_take(writer, err))
        return false;
    for (size_t i = 0; i < writer->table_count; i++) {
        struct target_table *table = &writer->tables[i];
        /* A table that was just made has no rows to keep, but a run that resumes this one could not tell. */
        if (sql_writer_has_dropped(writer, table) || (table->created && !writer->resumable && writer->separate))
            continue;
        if (!name_staging(writer, table, err))
            return false;
        table->holds_staging = is_first_mention(writer, i);
    }
    return true;
}

static bool drop_staging(struct sql_conn *conn, const struct target_table *table, struct err *err)
{
    return sql_runf(conn, NULL, err, "DROP TABLE IF EXISTS %s", table->staging) && swap_checksum_drop(conn, table, err);
}

bool swap_begin(struct steps *steps, struct err *err)
{
    struct sql_writer *writer = steps->writer;
    writer->staged_all = !steps_skip(steps);
    for (size_t i = 0; i < writer->table_count; i++) {
        const struct target_table *table = &writer->tables[i];
        struct sql_conn *conn = locks_holder(writer, table->login);
        if (!table->holds_staging)
            continue;
        if (writer->staged_all &&
            (!drop_staging(conn, table, err) || !conn->driver->create_like(conn, table->staging, &table->target, err)))
            return err_wrap(err, "%s: making a staging table for %s", table->path, table->name);
        if (!swap_checksum_save(writer, conn, table, err))
            return err_wrap(err, "%s: summing up the rows of %s", table->path, table->name);
    }
    bool recorded = !writer->staged_all || steps_record(steps, err);
    if (writer->store && writer->store->shared) {
        writer->staged_all = false;
        locks_release(writer);
    }
    return recorded;
}

/* Only a run whose lock has died can find another's rows there, or its own gone. */
static bool check_staged(const struct sql_writer *writer, struct sql_conn *conn, const struct target_table *table,
                         struct err *err)
{
    if (!writer->staged_all || writer->mode != SQL_INSERT)
        return true;
    uint64_t loaded = writer->separate ? table->rows_staged : 0;
    for (size_t i = 0; i < writer->table_count && !writer->separate; i++)
        loaded += same_table(&writer->tables[i], table) ? writer->tables[i].rows_staged : 0;
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    return sql_runf(conn, &rows, err, "SELECT COUNT(*) FROM %s", table->staging) &&
           ((uint64_t)sql_cell_int(&rows, 0, 0) == loaded ||
            err_set(err, ERR_FATAL, "%s has %s rows, but this run put %" PRIu64 " there", table->staging,
                    sql_cell_text(&rows, 0, 0), loaded));
}

/* Without a key, a row that the filter does not find in the target would be added again by each run. */
static bool check_within_filter(struct sql_conn *conn, const struct target_table *table, struct err *err)
{
    const struct sql_key *key = table->target.key;
    if (!table->swap_filter || (key && sql_key_identifies(conn->driver, key)))
        return true;
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    return sql_runf(conn, &rows, err, "SELECT 1 FROM %s WHERE CASE WHEN %s THEN 0 ELSE 1 END = 1 LIMIT 1",
                    table->staging, table->swap_filter) &&
           (rows.rows == 0 || err_set(err, ERR_FATAL,
                                      "some rows that the filter chose in the source do not pass it in the target, "
                                      "and no key could find them there again"));
}

/* Of a table that is rewritten in place, a row that did not reach the staging table would be lost for good. */
static bool check_all_came_back(struct sql_conn *conn, const struct target_table *table, const char *own_rows,
                                struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    if (!table->rewritten)
        return true;
    if (!sql_runf(conn, &rows, err, "SELECT (SELECT COUNT(*) FROM %s WHERE %s), COUNT(*) FROM %s", own_rows,
                  table->swap_filter ? table->swap_filter : "1 = 1", table->staging))
        return false;
    return sql_cell_int(&rows, 0, 0) <= sql_cell_int(&rows, 0, 1) ||
           err_set(err, ERR_FATAL,
                   "it is the job's source too, and only %s of its %s rows would come back; if the others are meant "
                   "to go, read it by querySql",
                   sql_cell_text(&rows, 0, 1), sql_cell_text(&rows, 0, 0));
}

/* Such a row has gone from the source, which would have sent it. */
static bool check_none_stale(struct sql_conn *conn, const struct target_table *table, const char *own_rows,
                             const char *arrives, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    const char *spelling = table->other_spelling;
    if (!table->wide_filter)
        return true;
    if (!sql_runf(conn, &rows, err, "SELECT 1 FROM %s WHERE %s AND CASE WHEN %s OR %s THEN 0 ELSE 1 END = 1 LIMIT 1",
                  own_rows, table->wide_filter, table->swap_filter, arrives))
        return false;
    return rows.rows == 0 ||
           err_set(err, ERR_FATAL,
                   "it has rows that the source no longer has, and that pass the filter there but not here, by %s%s%s; "
                   "delete them in the target%s",
                   spelling ? "a spelling such as '" : "a trailing space", spelling ? spelling : "",
                   spelling ? "'" : "", spelling ? ", or name each spelling in the filter with IN (...)" : "");
}

static bool replace_rows(struct sql_writer *writer, struct sql_conn *conn, const struct target_table *table,
                         struct err *err)
{
    bool swapped;
    if (!swap_checksum_compare(writer, conn, table, &swapped, err))
        return false;
    if (swapped)
        return true;
    const char *own_rows = sql_writer_own_rows(writer, table, conn, err);
    if (!own_rows || !check_all_came_back(conn, table, own_rows, err))
        return false;
    AUTO_BUF inside = {0};
    AUTO_BUF arrives = {0};
    AUTO_BUF arriving = {0};
    AUTO_BUF stored = {0};
    buf_printf(&inside, "DELETE FROM %s", own_rows);
    if (table->swap_filter)
        buf_printf(&inside, " WHERE %s", table->swap_filter);
    /* A row that has moved into the filter is still outside it in the target. */
    bool by_key = table->swap_filter && table->target.key;
    if (by_key) {
        buf_printf(&stored, "%s.@", table->name);
        if (!buf_ok(&stored, err))
            return false;
        buf_printf(&arrives, "EXISTS (SELECT 1 FROM %s rowferry_new WHERE ", table->staging);
        sql_add_key_match(&arrives, conn->driver, &table->target, buf_text(&stored), "rowferry_new.@");
        buf_add_char(&arrives, ')');
        buf_printf(&arriving, "DELETE FROM %s WHERE %s", own_rows, buf_text(&arrives));
    }
    if (!buf_ok(&arrives, err) || !check_none_stale(conn, table, own_rows, by_key ? buf_text(&arrives) : "1 = 0", err))
        return false;
    const char *deletions[] = {buf_text(&inside), buf_text(&arriving)};
    struct sql_refill refill = {{deletions, by_key ? 2 : 1}, table->staging};
    return buf_ok(&inside, err) && buf_ok(&arriving, err) && conn->driver->refill(conn, &table->target, &refill, err);
}

/* The target's own foreign keys and triggers first meet the rows here. */
static bool refill_table(struct sql_writer *writer, struct sql_conn *conn, const struct target_table *table,
                         struct err *err)
{
    bool may_fail_alone = writer->separate && writer->table_count > 1;
    log_info("swap: replacing the rows of %s", table->name);
    if (may_fail_alone && !sql_execute(conn, SQL_SAVEPOINT, NULL, err))
        return false;
    if (check_staged(writer, conn, table, err) && check_within_filter(conn, table, err) &&
        replace_rows(writer, conn, table, err))
        return !may_fail_alone || sql_execute(conn, "RELEASE " SQL_SAVEPOINT, NULL, err);
    struct err ignored;
    err_prefix(err, "%s: %s keeps its old rows: swapping", table->path, table->name);
    return may_fail_alone && !conn->broken && sql_execute(conn, SQL_UNDO, NULL, &ignored) &&
           sql_writer_give_up(writer, table, err);
}

/* The table and its staging table, each with its indexes and its room for long values. */
static size_t count_locks(const struct target_table *table)
{
    return 2 * (table->table.keys.count + 3);
}

static bool begin_refill(const struct sql_writer *writer, struct sql_conn *conn, struct err *err)
{
    bool in_place = false;
    for (size_t i = 0; i < writer->table_count; i++)
        in_place |= writer->tables[i].is_read;
    if (in_place && conn->driver->lock_gaps && !sql_execute(conn, conn->driver->lock_gaps, NULL, err))
        return false;
    return sql_execute(conn, conn->driver->begin, NULL, err);
}

/* All the tables of one database change together, unless the server has too few locks for that. A crash between two
 * of the transactions leaves the staging tables, from which a resumed run swaps them all again. */
static bool refill(const struct steps *steps, struct sql_conn *conn, struct err *err)
{
    enum { FEW_TABLES = 16 };
    struct sql_writer *writer = steps->writer;
    size_t spare_locks = SIZE_MAX, locks = 0, replaced = 0, committed = 0;
    if (writer->table_count > FEW_TABLES && conn->driver->count_spare_locks &&
        !conn->driver->count_spare_locks(conn, &spare_locks, err))
        return false;
    if (!begin_refill(writer, conn, err))
        return false;
    for (size_t i = 0; i < writer->table_count; i++) {
        const struct target_table *table = &writer->tables[i];
        if (table->login != conn->login || !table->holds_staging || sql_writer_has_dropped(writer, table))
            continue;
        if (locks > 0 && locks + count_locks(table) > spare_locks) {
            if (!sql_execute(conn, "COMMIT", NULL, err) || !begin_refill(writer, conn, err))
                return false;
            committed = replaced;
            locks = 0;
        }
        if (!refill_table(writer, conn, table, err))
            return committed > 0 && err_wrap(err, "the first %zu tables have their new rows", committed);
        locks += count_locks(table);
        replaced++;
    }
    return steps_commit(steps, conn, err);
}

/* The connection that holds a database's locks does its swap, so a run that has lost them changes nothing. A resumable
 * run is fenced by its records too, and so may go on with a new connection. */
static bool revive_holders(struct sql_writer *writer, struct err *err)
{
    bool alive = writer->locks.holders != NULL;
    for (struct sql_conn *conn = writer->locks.holders; writer->resumable && conn; conn = conn->next)
        alive = alive && sql_execute(conn, "SELECT 1", NULL, err);
    if (alive)
        return true;
    locks_release(writer);
    return swap_lock(writer, err);
}

bool swap_finish(struct steps *steps, struct err *err)
{
    struct sql_writer *writer = steps->writer;
    if (!revive_holders(writer, err))
        return false;
    for (struct sql_conn *conn = writer->locks.holders; conn; conn = conn->next) {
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
        struct sql_conn *conn = table->holds_staging ? locks_holder(writer, table->login) : NULL;
        struct err why;
        if (conn && !conn->broken)
            conn->watch->patient = true;
        if (conn && (conn->broken || !drop_staging(conn, table, &why)))
            log_warn("%s is left behind; the next swap of %s removes it", table->staging, table->name);
        table->holds_staging = false;
    }
}
