#include "sql/drivers/mysql/together.h"

#include <poll.h>

#include "base/clock.h"

static bool send_statement(struct sql_conn *conn, const char *sql, struct err *err)
{
    struct my_conn *my = my_conn_of(conn);
    if (!sql_enter(conn, sql, err))
        return false;
    return sql_leave(conn, mysql_send_query(my->mysql, sql, strlen(sql)) == 0 || my_fail(my, err), err);
}

static bool take_reply(struct sql_conn *conn, const char *sql, struct err *err)
{
    struct my_conn *my = my_conn_of(conn);
    if (!sql_enter(conn, sql, err))
        return false;
    return sql_leave(conn, mysql_read_query_result(my->mysql) == 0 || my_fail(my, err), err);
}

/* Sends every statement before it reads any reply, which keeps the time from the first snapshot to the last short. */
bool my_begin_snapshots(struct sql_conn **conns, size_t count, struct err *err)
{
    static const char begin[] = "START TRANSACTION WITH CONSISTENT SNAPSHOT";
    size_t sent = 0;
    while (sent < count && send_statement(conns[sent], begin, err))
        sent++;
    bool ok = sent == count;
    for (size_t i = 0; i < sent; i++)
        ok &= take_reply(conns[i], begin, err);
    return ok;
}

static bool await_lock(struct sql_conn *locker, int64_t deadline, struct err *err)
{
    int64_t left_ms = (deadline - clock_nanos()) / NANOS_PER_MILLI;
    if (poll(&(struct pollfd){locker->socket, POLLIN, 0}, 1, left_ms > 0 ? (int)left_ms : 0) <= 0)
        return err_set(err, ERR_FATAL, "a transaction kept a table for too long");
    if (!take_reply(locker, "LOCK TABLES", err))
        return false;
    /* TiDB only warns that it has taken no lock. */
    return mysql_warning_count(my_conn_of(locker)->mysql) == 0 || err_set(err, ERR_FATAL, "the server ignores it");
}

/* Each table is locked by a connection of its own. One that held a table while it waited for another could deadlock
 * with a transaction of the source's, and the server would then roll back that transaction, not the lock. */
bool my_lock_tables(struct sql_conn **lockers, struct sql_login *login, const char *const *tables, size_t count,
                    int limit_ms, struct err *err)
{
    /* Only without autocommit does MariaDB wait for the transactions that have written to a table. */
    static const char settings[] =
        "SET autocommit = 0, innodb_table_locks = 1, lock_wait_timeout = 1, innodb_lock_wait_timeout = 1";
    for (size_t i = 0; i < count; i++) {
        if (!lockers[i])
            lockers[i] = sql_connect(login, SQL_READ, err);
        if (!lockers[i] || !sql_execute(lockers[i], settings, NULL, err))
            return false;
    }
    int64_t deadline = clock_nanos() + limit_ms * NANOS_PER_MILLI;
    size_t asked = 0, locked = 0;
    for (; asked < count; asked++) {
        AUTO_BUF sql = {0};
        buf_printf(&sql, "LOCK TABLES %s READ", tables[asked]);
        if (!buf_ok(&sql, err) || !send_statement(lockers[asked], buf_text(&sql), err))
            break;
    }
    while (asked == count && locked < asked && await_lock(lockers[locked], deadline, err))
        locked++;
    for (size_t i = locked; i < asked; i++) {
        sql_conn_abandon(lockers[i]);
        lockers[i]->interrupted = true;
    }
    return locked == count;
}
