/* Other sessions on the server: their open transactions, and locks against them. */
#include <inttypes.h>
#include <mysqld_error.h>
#include <stdlib.h>

#include "base/clock.h"
#include "codec/hash.h"
#include "sql/drivers/mysql/my.h"

#define TRANSACTION_HEAD "\n---TRANSACTION "

/* A transaction that holds no lock has written nothing, and what it writes later will get a later now(). */
static bool may_have_written(struct bytes entry)
{
    static const char none[] = "\n0 lock struct(s)";
    return memmem(entry.data, entry.size, "lock struct(s)", strlen("lock struct(s)")) &&
           !memmem(entry.data, entry.size, none, strlen(none));
}

/* Parses SHOW ENGINE INNODB STATUS. information_schema.INNODB_TRX would be simpler, but it is a cache that stays stale
 * for as long as anyone keeps reading it. */
static bool read_transactions(const char *status, struct sql_activity *activity, struct arena *arena, struct err *err)
{
    if (strstr(status, "... truncated...") || !strstr(status, "END OF INNODB MONITOR OUTPUT"))
        return sql_activity_add(activity, "more than the server lists", SQL_START_HIDDEN, arena, err);
    for (const char *at = strstr(status, TRANSACTION_HEAD), *next; at; at = next) {
        next = strstr(at + 1, TRANSACTION_HEAD);
        const char *active = memmem(at, strcspn(at + 1, "\n") + 1, "ACTIVE", strlen("ACTIVE"));
        if (!active || !may_have_written(next ? bytes_between(at, next) : bytes_of(at)))
            continue;
        /* Its age is in whole seconds. */
        int64_t age = strtoll(active + strcspn(active, "0123456789\n"), NULL, 10) + 1;
        const char *id =
            arena_copy(arena, at + strlen(TRANSACTION_HEAD), strcspn(at + strlen(TRANSACTION_HEAD), ",\n"));
        if (!id)
            return err_no_memory(err);
        if (!sql_activity_add(activity, id, activity->clock - MIN_OF(age, INT32_MAX) * MICROS_PER_SECOND, arena, err))
            return false;
    }
    return true;
}

bool my_observe(struct sql_conn *conn, bool transactions, struct sql_activity *activity, struct arena *arena,
                struct err *err)
{
    struct sql_rows rows = {.arena = arena};
    if (!sql_execute(
            conn,
            "SELECT UNIX_TIMESTAMP() * 1000000 + MICROSECOND(NOW(6)), " MY_OFFSET_AT(
                "UNIX_TIMESTAMP()") ", " MY_OFFSET_AT("UNIX_TIMESTAMP() - 10800") ", " MY_OFFSET_AT("UNIX_TIMESTAMP() "
                                                                                                    "+ 3600"),
            &rows, err))
        return false;
    sql_activity_read_clock(activity, &rows);
    if (!transactions)
        return true;
    if (sql_execute(conn, "SHOW ENGINE INNODB STATUS", &rows, err))
        return read_transactions(sql_cell_text(&rows, 0, 2), activity, arena, err);
    activity->blind = err->native == ER_SPECIFIC_ACCESS_DENIED_ERROR ? "the user lacks the PROCESS privilege"
                                                                     : "the server does not list them";
    return !conn->broken && err->kind != ERR_CANCELLED;
}

/* A lock's name is global to the server, so it includes the database's. */
#define LOCK_NAME "'rowferry.%016" PRIx64 ".%016" PRIx64 "'"
#define LOCK_NAME_ARGS(conn, name) hash_bytes(bytes_of((conn)->login->url.database)), hash_bytes(bytes_of(name))

bool my_lock(struct sql_conn *conn, const char *name, int wait_ms, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    /* MySQL waits only whole seconds, so a short wait is a pause between two tries. */
    bool pauses = !my_conn_of(conn)->mariadb && wait_ms < STATE_LOCK_WAIT_MS;
    double seconds = my_conn_of(conn)->mariadb ? wait_ms / 1000.0 : pauses ? 0 : 1;
    if (!sql_execute(conn, "SET wait_timeout = 2147483", NULL, err) ||
        !sql_runf(conn, &rows, err, "SELECT GET_LOCK(" LOCK_NAME ", %g)", LOCK_NAME_ARGS(conn, name), seconds))
        return false;
    if (sql_cell_int(&rows, 0, 0) == 1)
        return true;
    if (!pauses)
        return err_set(err, ERR_HELD, "its lock is taken");
    rows = (struct sql_rows){.arena = &arena};
    if (!host_pause(conn->login->host, wait_ms, err) ||
        !sql_runf(conn, &rows, err, "SELECT GET_LOCK(" LOCK_NAME ", 0)", LOCK_NAME_ARGS(conn, name)))
        return false;
    return sql_cell_int(&rows, 0, 0) == 1 || err_set(err, ERR_HELD, "its lock is taken");
}

bool my_is_locked(struct sql_conn *conn, const char *name, bool *locked, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    bool ok = sql_runf(conn, &rows, err, "SELECT IS_FREE_LOCK(" LOCK_NAME ")", LOCK_NAME_ARGS(conn, name));
    *locked = sql_cell_int(&rows, 0, 0) == 0;
    return ok;
}
