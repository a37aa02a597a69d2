#include "sql/drivers/postgresql/wal/walsender.h"

#include <poll.h>
#include <stdlib.h>

#include "base/clock.h"
#include "sql/drivers/postgresql/binary.h"
#include "sql/drivers/postgresql/pg.h"
#include "sql/drivers/postgresql/wal/pgoutput.h"
#include "sql/drivers/postgresql/wal/place.h"
#include "sql/drivers/postgresql/wal/slot.h"

enum { REPORT_INTERVAL_MS = 1000, FAREWELL_MS = 1000 };

struct walsender {
    struct arena arena;
    struct pg_conn *conn;
    char *message;
    pthread_t reporter;
    bool has_reporter;

    pthread_mutex_t lock; /* Guards what follows, and each call of libpq once the reporter runs. None of them blocks. */
    pthread_cond_t wake;
    uint64_t confirmed;
    bool closing;
};

/* It asks for an answer, which says how far the server has read. A failure shows when the reader next reads. */
static void report(struct walsender *sender)
{
    char status[1 + 4 * 8 + 1] = {'r'}, *out = status + 1;
    for (int i = 0; i < 3; i++) /* Written, flushed and applied. */
        out = put_64(out, sender->confirmed);
    out = put_64(out, (uint64_t)(clock_wall_micros() - PGOUTPUT_EPOCH));
    *out = true;
    if (PQputCopyData(sender->conn->pq, status, sizeof status) > 0)
        (void)PQflush(sender->conn->pq);
}

static void *keep_reporting(void *argument)
{
    struct walsender *sender = argument;
    pthread_mutex_lock(&sender->lock);
    while (!sender->closing) {
        report(sender);
        (void)clock_wait(&sender->wake, &sender->lock, clock_nanos() + REPORT_INTERVAL_MS * NANOS_PER_MILLI);
    }
    pthread_mutex_unlock(&sender->lock);
    return NULL;
}

static bool start(struct walsender *sender, const struct log_job *job, struct err *err)
{
    struct pg_conn *conn = sender->conn;
    const char *command = arena_printf(
        &sender->arena, "START_REPLICATION SLOT %s LOGICAL " LSN_FORMAT " (proto_version '1', publication_names '%s')",
        job->name, LSN_ARGS(sender->confirmed), job->name);
    if (!command)
        return err_no_memory(err);
    if (!sql_enter(&conn->base, command, err))
        return false;
    AUTO_RESULT result = PQexec(conn->pq, command);
    if (!sql_leave(&conn->base, pg_check(conn, result, PGRES_COPY_BOTH, err), err))
        return slot_explain_use(err);
    (void)PQsetnonblocking(conn->pq, true);
    int failure = pthread_create(&sender->reporter, NULL, keep_reporting, sender);
    sender->has_reporter = failure == 0;
    return sender->has_reporter || err_errno(err, failure, "starting a thread");
}

struct walsender *walsender_open(const struct log_job *job, uint64_t lsn, struct err *err)
{
    struct walsender *sender = malloc(sizeof *sender);
    if (!sender) {
        err_no_memory(err);
        return NULL;
    }
    *sender = (struct walsender){.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER, .confirmed = lsn};
    struct sql_login *login = pg_copy_login(job->login, true, &sender->arena, err);
    sender->conn = pg_conn_of(login ? sql_connect(login, SQL_READ, err) : NULL);
    if (sender->conn && start(sender, job, err))
        return sender;
    walsender_close(sender);
    return NULL;
}

static bool explain_end(struct walsender *sender, struct err *err)
{
    AUTO_RESULT result = PQisBusy(sender->conn->pq) ? NULL : PQgetResult(sender->conn->pq);
    if (pg_check(sender->conn, result, PGRES_COMMAND_OK, err))
        return err_set(err, ERR_TRANSIENT, "the server has ended the stream of changes, as it does when it shuts down");
    return sql_blame_no_row(err);
}

/* Sets `*size` to 0 if no whole message has come yet. */
static bool take(struct walsender *sender, int *size, struct err *err)
{
    PGconn *pq = sender->conn->pq;
    pthread_mutex_lock(&sender->lock);
    *size = PQgetCopyData(pq, &sender->message, true);
    bool connected = *size != 0 || PQconsumeInput(pq);
    if (*size == 0 && connected)
        *size = PQgetCopyData(pq, &sender->message, true);
    bool ok = (connected && *size >= 0) || explain_end(sender, err);
    sender->conn->base.broken |= !ok;
    pthread_mutex_unlock(&sender->lock);
    return ok;
}

bool walsender_next(struct walsender *sender, int wait_ms, struct bytes *message, struct err *err)
{
    PQfreemem(sender->message);
    sender->message = NULL;
    int size = 0;
    if (!take(sender, &size, err))
        return false;
    for (int64_t deadline = size > 0 ? 0 : clock_nanos() + wait_ms * NANOS_PER_MILLI; size == 0;) {
        int64_t left_ms = (deadline - clock_nanos() + NANOS_PER_MILLI - 1) / NANOS_PER_MILLI;
        if (poll(&(struct pollfd){sender->conn->base.socket, .events = POLLIN}, 1, (int)MAX_OF(left_ms, 0)) <= 0)
            break;
        if (!take(sender, &size, err))
            return false;
    }
    *message = (struct bytes){sender->message, (size_t)size};
    return true;
}

void walsender_confirm(struct walsender *sender, uint64_t lsn)
{
    pthread_mutex_lock(&sender->lock);
    sender->confirmed = MAX_OF(sender->confirmed, lsn);
    pthread_mutex_unlock(&sender->lock);
}

/* The server ends its side only after it has read our last report. Amid a long transaction that is not waited for. */
static void say_farewell(struct walsender *sender)
{
    struct bytes message;
    struct err ended;
    report(sender);
    (void)PQputCopyEnd(sender->conn->pq, NULL);
    (void)PQflush(sender->conn->pq);
    int64_t deadline = clock_nanos() + FAREWELL_MS * NANOS_PER_MILLI;
    while (clock_nanos() < deadline && walsender_next(sender, FAREWELL_MS, &message, &ended))
        continue;
}

void walsender_close(struct walsender *sender)
{
    if (!sender)
        return;
    if (sender->has_reporter) {
        pthread_mutex_lock(&sender->lock);
        sender->closing = true;
        pthread_cond_signal(&sender->wake);
        pthread_mutex_unlock(&sender->lock);
        pthread_join(sender->reporter, NULL);
        if (!sender->conn->base.broken)
            say_farewell(sender);
    }
    PQfreemem(sender->message);
    sql_disconnect(sender->conn ? &sender->conn->base : NULL);
    arena_free(&sender->arena);
    free(sender);
}
