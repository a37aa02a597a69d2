#include "sql/write/load/session.h"

#include "sql/state/state.h"
#include "sql/text.h"

/* Gives the connection back, or closes it if a transaction is open, which is the surest way to roll back. */
static void release_connection(struct load_session *session)
{
    /* An applier's temporary tables and statements go with its connection. */
    if (session->conn && (session->in_transaction || session->applier.session.conn))
        session->conn->broken = true;
    sql_applier_close(&session->applier);
    if (session->loader)
        session->load->plan->pool.driver->close_loader(session->loader);
    if (session->waiting_loader)
        session->load->plan->pool.driver->close_loader(session->waiting_loader);
    sql_pool_give(&session->load->plan->pool, session->conn);
    session->conn = NULL;
    session->loader = session->waiting_loader = NULL;
    session->in_transaction = false;
    session->rows = 0;
}

bool load_session_fail(struct load_session *session, struct err *err)
{
    const struct sql_target *target = &session->route->target;
    if (session->loader && !target->table->transactional && err->kind == ERR_TRANSIENT)
        err->kind = ERR_FATAL;
    if (session->conn)
        session->conn->broken = true;
    release_connection(session);
    postponed_discard(session->load->postponed, &session->postponed);
    sql_blame_no_row(err);
    return session->load->plan->pool.host->changes ? err_wrap(err, "applying changes")
                                                   : err_wrap(err, "writing %s", session->route->table->name);
}

static bool open_loaders(struct load_session *session, struct err *err)
{
    const struct sql_driver *driver = session->conn->driver;
    struct sql_target *waiting = &session->waiting_target;
    session->loader = driver->open_loader(session->conn, &session->route->target, err);
    *waiting = session->route->target;
    waiting->name = waiting_table_of(session->load->waiting, session->route->table);
    if (!session->loader || !waiting->name)
        return session->loader != NULL;
    /* A bulk upsert goes through a temporary table, of which a connection has one. */
    waiting->fast &= waiting->mode == SQL_INSERT;
    session->waiting_loader = driver->open_loader(session->conn, waiting, err);
    return session->waiting_loader != NULL;
}

static bool begin(struct load_session *session, struct err *err)
{
    const struct sql_driver *driver = session->load->plan->pool.driver;
    if (!session->conn)
        session->conn = sql_pool_take(&session->load->plan->pool, session->route->table->login, err);
    if (!session->conn)
        return false;
    bool changes = session->load->plan->pool.host->changes;
    if (!changes && !session->loader && !open_loaders(session, err))
        return false;
    if (session->in_transaction || !session->route->target.table->transactional)
        return true;
    if (session->load->skips_syncs && !sql_execute(session->conn, driver->ddl->skip_syncs, NULL, err))
        return false;
    session->in_transaction = true;
    session->has_waiting_rows = false;
    session->savepoint = driver->first_savepoint;
    if (changes)
        sql_applier_begin(&session->applier, session->conn, &session->load->misses);
    return sql_execute(session->conn, driver->begin, NULL, err);
}

/* Stores the rows, or none of them, or those before the driver's `refused_row`. */
static bool attempt(struct load_session *session, struct sql_loader *loader, struct batch *batch, size_t first,
                    size_t count, struct err *err)
{
    const struct sql_driver *driver = session->conn->driver;
    if (session->savepoint && session->in_transaction && !sql_execute(session->conn, session->savepoint, NULL, err))
        return false;
    session->savepoint = NULL;
    size_t skipped = 0;
    session->has_waiting_rows |= loader == session->waiting_loader;
    if (driver->load(loader, batch, first, count, &skipped, err)) {
        batch->skipped += skipped;
        session->savepoint = driver->next_savepoint;
        return true;
    }
    if (driver->refused_row)
        batch->skipped += skipped;
    struct err undoing;
    if (err->kind == ERR_DIRTY_ROW && driver->first_savepoint && session->in_transaction &&
        !sql_execute(session->conn, SQL_UNDO, NULL, &undoing))
        *err = undoing;
    return false;
}

static bool postpone(struct load_session *session, const struct batch *batch, size_t row, const struct err *why)
{
    return session->route->target.one_key && session->may_postpone &&
           strcmp(why->sqlstate, SQL_UNIQUE_VIOLATION) == 0 &&
           postponed_add(session->load->postponed, session->route, session->split, batch, row, &session->postponed);
}

/* Finds a place for a row that the target has refused with `err`, or else rejects it. */
static bool set_aside(struct load_session *session, struct batch *batch, size_t row, struct err *err)
{
    if (session->waiting_loader && strcmp(err->sqlstate, SQL_FOREIGN_KEY_VIOLATION) == 0) {
        waiting_count_row(session->load->waiting, session->route->table);
        if (attempt(session, session->waiting_loader, batch, row, 1, err))
            return true;
        if (err->kind != ERR_DIRTY_ROW)
            return false;
    }
    if (!postpone(session, batch, row, err))
        batch_reject(batch, row, sql_blamed_column(batch->schema, err->text), "%s", err->text);
    return true;
}

/* Postponed rows are always tried in the table itself, since that is where the rows in their way are. */
static struct sql_loader *choose_loader(const struct load_session *session)
{
    bool waits =
        session->waiting_loader && session->may_postpone && waiting_takes_all(session->load->waiting, session->route);
    return waits ? session->waiting_loader : session->loader;
}

/* Counts the rows from `first` on that come before the next marked one, up to `limit`. */
static size_t count_unmarked(const struct batch *batch, size_t first, size_t limit)
{
    size_t count = batch->marked > 0 ? 0 : limit;
    while (count < limit && batch->fates[first + count] == ROW_KEPT)
        count++;
    return count;
}

/* A failure halves the number of rows tried at once, and each success after the bad row doubles it. So one bad row
 * costs about one more batch, and a batch of bad rows about one statement each. */
static bool store(struct load_session *session, struct batch *batch, struct err *err)
{
    /* A row can be postponed only if its attempt can be undone, or the driver tells where it stopped. */
    const struct sql_driver *driver = session->conn->driver;
    const struct sql_target *target = &session->route->target;
    bool one_by_one =
        !target->table->transactional || (target->one_key && !driver->first_savepoint && !driver->refused_row);
    size_t window = one_by_one ? 1 : batch->rows;
    size_t suspect_end = 0; /* A row before this one has failed an attempt, and is not yet found. */
    for (size_t first = 0; first < batch->rows && batch->marked <= batch->reject_room;) {
        size_t count = count_unmarked(batch, first, MIN_OF(window, batch->rows - first));
        struct sql_loader *loader = choose_loader(session);
        if (count == 0) {
            first++;
        } else if (attempt(session, loader, batch, first, count, err)) {
            first += count;
            window = one_by_one ? 1 : first < suspect_end ? (suspect_end - first + 1) / 2 : count * 2;
        } else if (err->kind != ERR_DIRTY_ROW) {
            return false;
        } else if (count > 1 && !driver->refused_row) {
            suspect_end = first + count;
            window = count / 2;
        } else {
            first = driver->refused_row ? driver->refused_row(loader) : first;
            window = 1;
            if (!set_aside(session, batch, first, err))
                return false;
            first++;
            suspect_end = 0;
        }
    }
    return true;
}

bool load_session_write(struct load_session *session, struct batch *batch, struct err *err)
{
    if (!begin(session, err))
        return load_session_fail(session, err);
    bool ok = batch->changes.table ? sql_applier_apply(&session->applier, batch, err) : store(session, batch, err);
    if (!ok)
        return load_session_fail(session, err);
    session->rows += batch->rows - batch->marked - batch->skipped;
    return true;
}

/* After a COMMIT that got no reply: true if the transaction turns out to have committed. `stamp` is that of the
 * progress record in it, or 0. Without a record, the error stays transient only if writing the rows again cannot
 * double them. */
static bool find_out_if_committed(struct load_session *session, size_t split, int64_t stamp, struct err *err)
{
    bool transient = err->kind == ERR_TRANSIENT;
    if (transient && stamp) {
        uint64_t rows = session->rows;
        bool committed;
        struct err asking;
        release_connection(session);
        if (sql_state_was_committed(session->load->plan->store, (int64_t)split, stamp, &committed, &asking)) {
            session->rows = rows;
            return committed;
        }
        *err = asking;
    } else if (transient && sql_target_is_keyed(session->conn->driver, &session->route->target)) {
        return false;
    } else if (transient) {
        err->kind = ERR_FATAL;
    }
    return err_wrap(err, "outcome unknown: COMMIT got no reply, so its rows may or may not be stored");
}

static bool end_transaction(struct load_session *session, const struct progress *record, struct err *err)
{
    int64_t stamp = 0;
    size_t split = record ? record->split : 0;
    if (record &&
        !sql_state_record_in(session->load->plan->store, session->conn, (int64_t)split, record->record, &stamp, err))
        return false;
    session->conn->watch->patient = true;
    bool ok = sql_execute(session->conn, "COMMIT", NULL, err);
    session->conn->watch->patient = false;
    if (!ok && !(session->conn->broken && find_out_if_committed(session, split, stamp, err)))
        return false;
    if (session->load->plan->pool.host->changes)
        host_count_change(session->load->plan->pool.host, "the key", "not in the target, so their changes were skipped",
                          session->load->misses.in_transaction);
    swap_count_rows(session->load->swap, session->route->table, session->rows);
    session->in_transaction = false;
    session->rows = 0;
    return true;
}

bool load_session_commit(struct load_session *session, const struct progress *record, struct err *err)
{
    if (!session->in_transaction || end_transaction(session, record, err))
        return true;
    return load_session_fail(session, err);
}

void load_session_close(struct load_session *session)
{
    release_connection(session);
    postponed_discard(session->load->postponed, &session->postponed);
}
