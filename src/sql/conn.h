/* conn.h: opening and using a connection, whatever its driver. One thread uses it at a time. */
#ifndef SQL_CONN_H
#define SQL_CONN_H

#include "sql/driver.h"

#define SQL_CONNECT_TIMEOUT_MS 15000

/* Connects, and runs the job's `session`. */
struct sql_conn *sql_connect(struct sql_login *login, enum sql_purpose purpose, struct err *err);
void sql_disconnect(struct sql_conn *conn); /* Accepts NULL. Rolls back what is open. */

/* Gives an idle connection to an equal login of another host. After a failure it can only be disconnected. */
MUST_USE bool sql_conn_pass(struct sql_conn *conn, struct sql_login *login, struct err *err);

/* Runs a statement that loads no rows, so an error is never ERR_DIRTY_ROW. `rows` may be NULL. */
MUST_USE bool sql_execute(struct sql_conn *conn, const char *sql, struct sql_rows *rows, struct err *err);
/* The same for SQL in a buf, which it checks, and for formatted SQL. */
MUST_USE bool sql_run(struct sql_conn *conn, struct buf *sql, struct sql_rows *rows, struct err *err);
MUST_USE bool sql_runf(struct sql_conn *conn, struct sql_rows *rows, struct err *err, const char *fmt, ...)
    PRINTF_LIKE(4);
/* Runs a statement that the job wrote, with its JDBC escapes translated. `rows` may be NULL. */
MUST_USE bool sql_execute_job_sql(struct sql_conn *conn, const char *sql, struct sql_rows *rows, struct err *err);
/* Turns ERR_DIRTY_ROW into ERR_FATAL, where there is no row to reject. Gives false. */
bool sql_blame_no_row(struct err *err);

/* After a statement that the job can do without has failed: whether the connection and the job go on. */
static inline bool sql_may_go_on(const struct sql_conn *conn, const struct err *err)
{
    return !conn->broken && err->kind != ERR_CANCELLED;
}

static inline const char *sql_cell(const struct sql_rows *rows, size_t row, size_t column)
{
    return row < rows->rows && column < rows->columns ? rows->cells[row * rows->columns + column] : NULL;
}

/* The cell, or "" for NULL. */
const char *sql_cell_text(const struct sql_rows *rows, size_t row, size_t column);
/* The cell in the column of that name, in any letter case; NULL if there is none. */
const char *sql_cell_named(const struct sql_rows *rows, size_t row, const char *name);
/* 0 unless the cell is a whole number. */
int64_t sql_cell_int(const struct sql_rows *rows, size_t row, size_t column);

/* ---- For drivers. ---- */

/* Fills in a new connection. A call on it is interrupted by shutting `socket` down, or by `interrupt` if `socket` is
 * -1. */
MUST_USE bool sql_conn_init(struct sql_conn *conn, struct sql_login *login, enum sql_purpose purpose, int socket,
                            watch_interrupt_fn *interrupt, int64_t stall_limit_ms, struct err *err);
/* Runs the job's `session`, as sql_connect does. */
MUST_USE bool sql_run_session(struct sql_conn *conn, struct err *err);
/* Frees what sql_conn_init made. */
void sql_conn_release(struct sql_conn *conn);
/* Ends the traffic at once, so that closing does not wait for the rest of a result. */
void sql_conn_abandon(struct sql_conn *conn);

/* Around each call that can block. sql_leave gives `ok`, and puts the cause of an interruption in `err`. */
MUST_USE bool sql_enter(struct sql_conn *conn, const char *activity, struct err *err);
bool sql_leave(struct sql_conn *conn, bool ok, struct err *err);

/* The error of a scan whose result is not as planned. `column` is the first that differs, or NULL. Gives false. */
bool sql_refuse_changed_columns(const char *column, struct err *err);

/* Starts a result, and adds its cells one by one. `data` is NULL for NULL. */
MUST_USE bool sql_rows_start(struct sql_rows *rows, size_t columns, struct err *err);
MUST_USE bool sql_rows_name(struct sql_rows *rows, size_t column, const char *name, struct err *err);
MUST_USE bool sql_rows_put(struct sql_rows *rows, size_t column, const char *data, size_t size, struct err *err);

/* Adds a transaction; `id` must live in the arena. */
MUST_USE bool sql_activity_add(struct sql_activity *activity, const char *id, int64_t started_at, struct arena *arena,
                               struct err *err);
/* Reads a row of the clock in microseconds, then the zone's offset now, three hours ago and an hour ahead. */
void sql_activity_read_clock(struct sql_activity *activity, const struct sql_rows *rows);

/* Adds a key, and a column to the last key. */
MUST_USE bool sql_keys_add(struct sql_keys *keys, bool primary, bool unique, struct arena *arena, struct err *err);
MUST_USE bool sql_keys_add_column(struct sql_keys *keys, const char *name, bool nullable, struct arena *arena,
                                  struct err *err);

#endif
