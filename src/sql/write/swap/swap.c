#include "sql/write/swap/swap.h"

#include <inttypes.h>

#include "base/log.h"
#include "codec/hash.h"
#include "sql/text.h"
#include "sql/upsert.h"
#include "sql/write/swap/checksum.h"
#include "sql/write/swap/linked.h"
#include "sql/write/target/inheritance.h"

#define UNIT "rowferry_swap" /* The savepoint before tables that change together. */

struct swap {
    struct write_plan *plan;
    struct run_locks *locks;
    const struct links *links;
    struct swap_table *tables; /* As in the plan. NULL before swap_plan, and in a job without "swap". */
    bool staged_all;           /* This process has created the staging tables, and no other writes to them. */
};

struct swap *swap_new(struct write_plan *plan, struct run_locks *locks, const struct links *links)
{
    struct swap *swap = ARENA_NEW(&plan->pool.arena, struct swap, 1);
    if (swap)
        *swap = (struct swap){.plan = plan, .locks = locks, .links = links};
    return swap;
}

bool swap_check_options(const struct write_plan *plan, struct err *err)
{
    const struct host *host = plan->pool.host;
    const struct sql_writer_config *config = plan->config;
    if (!config->swap)
        return true;
    if (!plan->pool.driver->refill)
        return host_refuse(host, "swap", err, "it is not supported through %s", plan->pool.driver->name);
    if ((host->incremental && !host->staging) || !is_blank(config->reader_condition))
        return host_refuse(host, "swap", err, "it replaces every row, but %s reads only the new ones",
                           host->incremental ? "job.setting.incremental" : "readerWhereSql");
    for (size_t i = 0; i < plan->table_count; i++) {
        AUTO_BUF name = {0};
        sql_add_bare_name(&name, plan->tables[i].name);
        for (size_t k = 0; k < config->pre_sql.count; k++)
            if (strstr(config->pre_sql.items[k], "@table") || sql_mentions(config->pre_sql.items[k], buf_text(&name)))
                return host_refuse(
                    host, "swap", err,
                    "preSql[%zu] names %s, which must stay as it is until the swap; remove that statement", k,
                    plan->tables[i].name);
    }
    return true;
}

bool swap_plan(struct swap *swap, struct err *err)
{
    struct write_plan *plan = swap->plan;
    if (!plan->config->swap || swap->tables)
        return true;
    swap->tables = ARENA_NEW(&plan->pool.arena, struct swap_table, plan->table_count);
    if (!swap->tables)
        return err_no_memory(err);
    for (size_t i = 0; i < plan->table_count; i++)
        swap->tables[i].planned = &plan->tables[i];
    return true;
}

static struct swap_table *state_of(const struct swap *swap, const struct target_table *table)
{
    return &swap->tables[target_index(swap->plan, table)];
}

bool swap_check_table(struct swap *swap, struct sql_conn *conn, const struct target_table *table, struct err *err)
{
    if (!swap->tables)
        return true;
    if (!table->table.transactional)
        return err_set(err, ERR_CONFIG, "it has no transactions, so swap cannot replace its rows at once");
    struct swap_filter *filter = &state_of(swap, table)->filter;
    if (!swap->plan->config->swap_filtered || table->created || filter->condition)
        return true;
    return swap_filter_translate(swap->plan, conn, table, filter, err);
}

bool swap_check_links(struct swap *swap, struct err *err)
{
    struct write_plan *plan = swap->plan;
    for (size_t i = 0; swap->tables && i < plan->table_count; i++) {
        const struct target_table *table = &plan->tables[i];
        if (links_keys_to(swap->links, table).count == 0 || target_is_given_up(plan, table))
            continue;
        struct sql_conn *conn = sql_pool_open(&plan->pool, table->login, SQL_WRITE, err);
        bool ok = conn && linked_check_referrers(plan, swap->links, conn, swap->tables, table, err);
        sql_pool_give(&plan->pool, conn);
        if (ok)
            continue;
        err_prefix(err, "%s: table %s", table->path, table->name);
        if (!target_give_up(plan, table, err))
            return false;
    }
    return true;
}

bool swap_has_filter(const struct swap *swap, const struct target_table *table)
{
    return swap->tables && state_of(swap, table)->filter.condition;
}

const char *swap_staging_of(const struct swap *swap, const struct target_table *table)
{
    return swap->tables ? state_of(swap, table)->staging : NULL;
}

void swap_count_rows(struct swap *swap, const struct target_table *table, uint64_t rows)
{
    if (swap->tables)
        state_of(swap, table)->rows_staged += rows;
}

/* A job may name one table for several sources. */
static bool is_first_mention(const struct swap *swap, size_t index)
{
    for (size_t i = 0; i < index && !swap->plan->separate; i++)
        if (target_is_same(&swap->plan->tables[i], &swap->plan->tables[index]))
            return false;
    return true;
}

/* Names the staging table after its target. The name also depends on the job in two cases: a resumable run's staging
 * table outlives the run, and that of a table without a lock could meet another run's. */
static bool name_staging(struct swap *swap, struct swap_table *table, struct err *err)
{
    const char *dot = sql_schema_dot(table->planned->name), *job = swap->plan->pool.host->job_name;
    AUTO_BUF identity = {0};
    buf_add_text(&identity, "swap ");
    sql_add_bare_name(&identity, table->planned->name);
    uint64_t owner = locks_cover(swap->locks, table->planned) ? 0 : locks_hash_of_names(swap->locks);
    if (swap->plan->resumable)
        owner = job ? hash_bytes(bytes_of(job)) : 0;
    table->staging = arena_printf(&swap->plan->pool.arena, "%.*srowferry_stage_%016" PRIx64 "%s",
                                  dot ? (int)(dot + 1 - table->planned->name) : 0, table->planned->name,
                                  hash_bytes(buf_bytes(&identity)) ^ owner, swap->plan->resumable ? "_r" : "");
    return (table->staging && !identity.failed) || err_no_memory(err);
}

bool swap_lock(struct swap *swap, struct err *err)
{
    if (!locks_take(swap->locks, err))
        return false;
    for (size_t i = 0; i < swap->plan->table_count; i++) {
        struct swap_table *table = &swap->tables[i];
        /* A table that was just created has no rows to keep, so it is loaded directly. A resumable run stages it all
         * the same, since the run that resumes it could not tell. */
        if (target_is_given_up(swap->plan, table->planned) ||
            (table->planned->created && !swap->plan->resumable && swap->plan->separate))
            continue;
        if (!name_staging(swap, table, err))
            return false;
        table->holds_staging = is_first_mention(swap, i);
    }
    return true;
}

static bool drop_staging(struct sql_conn *conn, const struct swap_table *table, struct err *err)
{
    if (!sql_runf(conn, NULL, err, "DROP TABLE IF EXISTS %s", table->staging))
        return false;
    return swap_checksum_drop(conn, table, err);
}

bool swap_begin(struct swap *swap, struct steps *steps, struct err *err)
{
    swap->staged_all = !steps_skip(steps);
    for (size_t i = 0; i < swap->plan->table_count; i++) {
        const struct swap_table *table = &swap->tables[i];
        struct sql_conn *conn = locks_holder(swap->locks, table->planned->login);
        if (!table->holds_staging)
            continue;
        if (swap->staged_all && (!drop_staging(conn, table, err) ||
                                 !conn->driver->create_like(conn, table->staging, &table->planned->target, err)))
            return err_wrap(err, "%s: making a staging table for %s", table->planned->path, table->planned->name);
        if (!swap_checksum_save(swap->plan, conn, table, err))
            return err_wrap(err, "%s: summing up the rows of %s", table->planned->path, table->planned->name);
    }
    bool recorded = !swap->staged_all || steps_record(steps, err);
    if (swap->plan->store && swap->plan->store->shared) {
        swap->staged_all = false;
        locks_release(swap->locks);
    }
    return recorded;
}

/* Counts the staged rows. The count can be wrong only if this run's lock has died, and another run has used the
 * staging table. */
static bool check_staged(const struct swap *swap, struct sql_conn *conn, const struct swap_table *table,
                         struct err *err)
{
    if (!swap->staged_all || swap->plan->mode != SQL_INSERT)
        return true;
    uint64_t loaded = swap->plan->separate ? table->rows_staged : 0;
    for (size_t i = 0; i < swap->plan->table_count && !swap->plan->separate; i++)
        loaded += target_is_same(&swap->plan->tables[i], table->planned) ? swap->tables[i].rows_staged : 0;
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    if (!sql_runf(conn, &rows, err, "SELECT COUNT(*) FROM %s", table->staging))
        return false;
    return (uint64_t)sql_cell_int(&rows, 0, 0) == loaded ||
           err_set(err, ERR_FATAL, "%s has %s rows, but this run put %" PRIu64 " there", table->staging,
                   sql_cell_text(&rows, 0, 0), loaded);
}

/* Without a key, a row that the filter does not find in the target would be added again by each run. */
static bool check_within_filter(struct sql_conn *conn, const struct swap_table *table, struct err *err)
{
    const struct sql_key *key = table->planned->target.key;
    if (!table->filter.condition || (key && sql_key_identifies(conn->driver, key)))
        return true;
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    if (!sql_runf(conn, &rows, err, "SELECT 1 FROM %s WHERE CASE WHEN %s THEN 0 ELSE 1 END = 1 LIMIT 1", table->staging,
                  table->filter.condition))
        return false;
    return rows.rows == 0 || err_set(err, ERR_FATAL,
                                     "some rows that the filter chose in the source do not pass it in the target, "
                                     "and no key could find them there again");
}

/* Of a table that is rewritten in place, a row that did not reach the staging table would be lost for good. */
static bool check_all_came_back(struct sql_conn *conn, const struct swap_table *table, const char *own_rows,
                                struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    if (!table->planned->rewritten)
        return true;
    if (!sql_runf(conn, &rows, err, "SELECT (SELECT COUNT(*) FROM %s WHERE %s), COUNT(*) FROM %s", own_rows,
                  table->filter.condition ? table->filter.condition : "1 = 1", table->staging))
        return false;
    return sql_cell_int(&rows, 0, 0) <= sql_cell_int(&rows, 0, 1) ||
           err_set(err, ERR_FATAL,
                   "it is the job's source too, and only %s of its %s rows would come back; if the others are meant "
                   "to go, read it by querySql",
                   sql_cell_text(&rows, 0, 1), sql_cell_text(&rows, 0, 0));
}

/* Refuses rows that only the wide filter finds, and that no arriving row replaces. The source would have sent such a
 * row if it still had it, so the swap would leave a stale row behind. */
static bool check_none_stale(struct sql_conn *conn, const struct swap_table *table, const char *own_rows,
                             const char *arrives, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    const char *spelling = table->filter.other_spelling;
    if (!table->filter.wide)
        return true;
    if (!sql_runf(conn, &rows, err, "SELECT 1 FROM %s WHERE %s AND CASE WHEN %s OR %s THEN 0 ELSE 1 END = 1 LIMIT 1",
                  own_rows, table->filter.wide, table->filter.condition, arrives))
        return false;
    return rows.rows == 0 ||
           err_set(err, ERR_FATAL,
                   "it has rows that the source no longer has, and that pass the filter there but not here, by %s%s%s; "
                   "delete them in the target%s",
                   spelling ? "a spelling such as '" : "a trailing space", spelling ? spelling : "",
                   spelling ? "'" : "", spelling ? ", or name each spelling in the filter with IN (...)" : "");
}

/* The last checks before a table's old rows go. Sets `*swapped` if an earlier run has replaced them. */
static bool check_table(struct swap *swap, struct sql_conn *conn, const struct swap_table *table, bool *swapped,
                        struct err *err)
{
    if (!check_staged(swap, conn, table, err) || !check_within_filter(conn, table, err))
        return false;
    /* A table that refers to this one was empty at the start, and the lock keeps it so. */
    bool locks = conn->driver->lock_mode && links_keys_to(swap->links, table->planned).count > 0;
    if (locks && !sql_runf(conn, NULL, err, "LOCK TABLE %s IN %s MODE", table->planned->name, conn->driver->lock_mode))
        return false;
    if (!linked_check_referrers(swap->plan, swap->links, conn, swap->tables, table->planned, err))
        return false;
    if (!swap_checksum_compare(swap->plan, conn, table, swapped, err))
        return false;
    if (*swapped)
        return true;
    const char *own_rows = target_own_rows(swap->plan, table->planned, conn, err);
    return own_rows && check_all_came_back(conn, table, own_rows, err);
}

static bool replace_linked(struct swap *swap, struct sql_conn *conn, struct table_list linked, struct err *err)
{
    bool any_swapped = false;
    for (size_t i = 0; i < linked.count; i++) {
        const struct target_table *table = linked.items[i];
        bool swapped;
        if (target_is_given_up(swap->plan, table))
            return err_set(err, ERR_FATAL, "foreign keys link it to %s, which has failed", table->name);
        if (conn->driver->lock_mode &&
            !sql_runf(conn, NULL, err, "LOCK TABLE %s IN %s MODE", table->name, conn->driver->lock_mode))
            return false;
        if (!check_table(swap, conn, state_of(swap, table), &swapped, err))
            return err_wrap(err, "table %s", table->name);
        any_swapped |= swapped;
    }
    return any_swapped || linked_replace_rows(swap->plan, swap->links, conn, swap->tables, linked.items[0], err);
}

static bool replace_rows(struct swap *swap, struct sql_conn *conn, const struct swap_table *table, struct err *err)
{
    bool swapped;
    if (!check_table(swap, conn, table, &swapped, err))
        return false;
    if (swapped)
        return true;
    const char *own_rows = target_own_rows(swap->plan, table->planned, conn, err);
    if (!own_rows)
        return false;
    AUTO_BUF inside = {0};
    AUTO_BUF arrives = {0};
    AUTO_BUF arriving = {0};
    AUTO_BUF stored = {0};
    buf_printf(&inside, "DELETE FROM %s", own_rows);
    if (table->filter.condition)
        buf_printf(&inside, " WHERE %s", table->filter.condition);
    /* A row that has moved into the filter in the source is still outside it in the target, so it is deleted by its
     * key. */
    bool by_key = table->filter.condition && table->planned->target.key;
    if (by_key) {
        buf_printf(&stored, "%s.@", table->planned->name);
        if (!buf_ok(&stored, err))
            return false;
        buf_printf(&arrives, "EXISTS (SELECT 1 FROM %s rowferry_new WHERE ", table->staging);
        sql_add_key_match(&arrives, conn->driver, &table->planned->target, buf_text(&stored), "rowferry_new.@");
        buf_add_char(&arrives, ')');
        buf_printf(&arriving, "DELETE FROM %s WHERE %s", own_rows, buf_text(&arrives));
    }
    if (!buf_ok(&arrives, err) || !check_none_stale(conn, table, own_rows, by_key ? buf_text(&arrives) : "1 = 0", err))
        return false;
    const char *deletions[] = {buf_text(&inside), buf_text(&arriving)};
    struct sql_refill refill = {{deletions, by_key ? 2 : 1}, table->staging};
    if (!buf_ok(&inside, err) || !buf_ok(&arriving, err))
        return false;
    return conn->driver->refill(conn, &table->planned->target, &refill, err);
}

/* The tables that change together with this one, if it is the first of them, and otherwise none. */
static struct table_list unit_of(const struct swap *swap, const struct swap_table *table)
{
    struct table_list alone = {&table->planned,
                               table->holds_staging && !target_is_given_up(swap->plan, table->planned)};
    if (!links_place(swap->links, table->planned).linked)
        return alone;
    struct table_list linked = links_component(swap->links, table->planned);
    return linked.items[0] == table->planned ? linked : (struct table_list){0};
}

/* The target's own foreign keys and triggers see the rows only here, so a table may fail late. In a job of many, those
 * that are not linked to it go on. */
static bool refill_unit(struct swap *swap, struct sql_conn *conn, struct table_list unit, struct err *err)
{
    const struct target_table *first = unit.items[0];
    bool may_fail_alone = swap->plan->separate && swap->plan->table_count > 1;
    log_info("swap: replacing the rows of %s%s", first->name, unit.count > 1 ? " and the tables linked to it" : "");
    if (may_fail_alone && !sql_execute(conn, "SAVEPOINT " UNIT, NULL, err))
        return false;
    bool linked = links_place(swap->links, first).linked;
    if (linked ? replace_linked(swap, conn, unit, err) : replace_rows(swap, conn, state_of(swap, first), err))
        return !may_fail_alone || sql_execute(conn, "RELEASE SAVEPOINT " UNIT, NULL, err);
    struct err cause = *err, ignored;
    bool undone = may_fail_alone && !conn->broken && sql_execute(conn, "ROLLBACK TO SAVEPOINT " UNIT, NULL, &ignored);
    for (size_t i = 0; i < unit.count; i++) {
        *err = cause;
        err_prefix(err, "%s: %s keeps its old rows: swapping", unit.items[i]->path, unit.items[i]->name);
        if (!undone || !target_give_up(swap->plan, unit.items[i], err))
            return false;
    }
    return true;
}

/* Estimates the server's locks for a swap: each table and its staging table, with their indexes and their storage for
 * long values. */
static size_t count_locks(struct table_list unit)
{
    size_t locks = 0;
    for (size_t i = 0; i < unit.count; i++)
        locks += 2 * (unit.items[i]->table.keys.count + 3);
    return locks;
}

static bool begin_refill(const struct swap *swap, struct sql_conn *conn, struct err *err)
{
    bool in_place = false;
    for (size_t i = 0; i < swap->plan->table_count; i++)
        in_place |= swap->plan->tables[i].is_read;
    if (in_place && conn->driver->lock_gaps && !sql_execute(conn, conn->driver->lock_gaps, NULL, err))
        return false;
    return sql_execute(conn, conn->driver->begin, NULL, err);
}

/* All the tables of one database change together, unless the server has too few locks for that. A crash between two
 * of the transactions leaves the staging tables, from which a resumed run swaps them all again. */
static bool refill(struct swap *swap, const struct steps *steps, struct sql_conn *conn, struct err *err)
{
    enum { FEW_TABLES = 16, MAX_LOCK_SHARES = 3 }; /* Tables that cannot be parted may take more than one share. */
    size_t spare_locks = SIZE_MAX, locks = 0, replaced = 0, committed = 0;
    if (swap->plan->table_count > FEW_TABLES && conn->driver->count_spare_locks &&
        !conn->driver->count_spare_locks(conn, &spare_locks, err))
        return false;
    if (!begin_refill(swap, conn, err))
        return false;
    for (size_t i = 0; i < swap->plan->table_count; i++) {
        const struct swap_table *table = &swap->tables[i];
        struct table_list unit = unit_of(swap, table);
        if (table->planned->login != conn->login || unit.count == 0)
            continue;
        if (count_locks(unit) / MAX_LOCK_SHARES > spare_locks)
            return err_set(err, ERR_FATAL,
                           "foreign keys link %zu tables to %s, and to swap them together takes more locks than the "
                           "server can spare; raise its max_locks_per_transaction, or use writeMode update (for copy, "
                           "--mode upsert)",
                           unit.count, table->planned->name);
        if (locks > 0 && locks + count_locks(unit) > spare_locks) {
            if (!sql_execute(conn, "COMMIT", NULL, err) || !begin_refill(swap, conn, err))
                return false;
            committed = replaced;
            locks = 0;
        }
        if (!refill_unit(swap, conn, unit, err))
            return committed > 0 && err_wrap(err, "the first %zu tables have their new rows", committed);
        locks += count_locks(unit);
        replaced += unit.count;
    }
    return steps_commit(steps, conn, err);
}

/* The connection that holds a database's locks does its swap, so a run that has lost them changes nothing. A resumable
 * run is fenced by its records too, and so may go on with a new connection. */
static bool revive_holders(struct swap *swap, struct err *err)
{
    bool alive = locks_holders(swap->locks) != NULL;
    for (struct sql_conn *conn = locks_holders(swap->locks); swap->plan->resumable && conn; conn = conn->next)
        alive = alive && sql_execute(conn, "SELECT 1", NULL, err);
    if (alive)
        return true;
    locks_release(swap->locks);
    return swap_lock(swap, err);
}

bool swap_finish(struct swap *swap, struct steps *steps, struct err *err)
{
    if (!revive_holders(swap, err))
        return false;
    for (struct sql_conn *conn = locks_holders(swap->locks); conn; conn = conn->next) {
        struct err ignored;
        if (!steps_skip(steps) && !refill(swap, steps, conn, err)) {
            conn->broken = conn->broken || !sql_execute(conn, "ROLLBACK", NULL, &ignored);
            return false;
        }
    }
    swap_discard(swap);
    return true;
}

void swap_discard(struct swap *swap)
{
    for (size_t i = 0; i < swap->plan->table_count; i++) {
        struct swap_table *table = &swap->tables[i];
        struct sql_conn *conn = table->holds_staging ? locks_holder(swap->locks, table->planned->login) : NULL;
        struct err why;
        if (conn && !conn->broken)
            conn->watch->patient = true;
        if (conn && (conn->broken || !drop_staging(conn, table, &why)))
            log_warn("%s is left behind; the next swap of %s removes it", table->staging, table->planned->name);
        table->holds_staging = false;
    }
}
