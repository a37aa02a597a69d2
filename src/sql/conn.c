#include "sql/conn.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"
#include "base/number/number.h"
#include "sql/escapes.h"

bool sql_run_session(struct sql_conn *conn, struct err *err)
{
    struct strings session = conn->login->session;
    for (size_t i = 0; i < session.count; i++)
        if (!is_blank(session.items[i]) && !sql_execute_job_sql(conn, session.items[i], NULL, err))
            return err_wrap(err, "%s.session[%zu]", conn->login->host->path, i);
    return true;
}

struct sql_conn *sql_connect(struct sql_login *login, enum sql_purpose purpose, struct err *err)
{
    struct sql_conn *conn = login->driver->connect(login, purpose, err);
    if (!conn) {
        err_wrap(err, "the %s cannot open %s", login->host->side, login->url.shown);
        return NULL;
    }
    bool ok = sql_run_session(conn, err);
    if (ok && purpose != SQL_SCRIPT && login->driver->configure)
        ok = login->driver->configure(conn, err);
    if (ok)
        return conn;
    sql_disconnect(conn);
    return NULL;
}

void sql_disconnect(struct sql_conn *conn)
{
    if (conn)
        conn->driver->disconnect(conn);
}

bool sql_blame_no_row(struct err *err)
{
    if (err->kind == ERR_DIRTY_ROW)
        err->kind = ERR_FATAL;
    return false;
}

bool sql_execute(struct sql_conn *conn, const char *sql, struct sql_rows *rows, struct err *err)
{
    log_debug("%s: %s", conn->login->host->side, sql);
    if (rows)
        *rows = (struct sql_rows){.arena = rows->arena};
    return conn->driver->execute(conn, sql, rows, err) || sql_blame_no_row(err);
}

bool sql_run(struct sql_conn *conn, struct buf *sql, struct sql_rows *rows, struct err *err)
{
    const char *text = buf_text(sql);
    return buf_ok(sql, err) && sql_execute(conn, text, rows, err);
}

bool sql_runf(struct sql_conn *conn, struct sql_rows *rows, struct err *err, const char *fmt, ...)
{
    char *sql;
    va_list args;
    va_start(args, fmt);
    int size = vasprintf(&sql, fmt, args);
    va_end(args);
    if (size < 0)
        return err_no_memory(err);
    bool ok = sql_execute(conn, sql, rows, err);
    free(sql);
    return ok;
}

bool sql_execute_job_sql(struct sql_conn *conn, const char *sql, struct sql_rows *rows, struct err *err)
{
    AUTO_BUF plain = {0};
    sql_add_unescaped(&plain, conn->driver, sql);
    return sql_run(conn, &plain, rows, err);
}

bool sql_refuse_changed_columns(const char *column, struct err *err)
{
    return err_set(err, ERR_FATAL, "the source's columns changed while the job ran%s%s; run the same command again",
                   column ? ", from " : "", column ? column : "");
}

const char *sql_cell_text(const struct sql_rows *rows, size_t row, size_t column)
{
    const char *cell = sql_cell(rows, row, column);
    return cell ? cell : "";
}

const char *sql_cell_named(const struct sql_rows *rows, size_t row, const char *name)
{
    for (size_t column = 0; column < rows->columns; column++)
        if (strcasecmp(rows->names[column], name) == 0)
            return sql_cell(rows, row, column);
    return NULL;
}

int64_t sql_cell_int(const struct sql_rows *rows, size_t row, size_t column)
{
    int64_t value;
    return int_parse(bytes_of(sql_cell_text(rows, row, column)), &value) ? value : 0;
}

static void shut_down(void *context)
{
    const struct sql_conn *conn = context;
    (void)shutdown(conn->socket, SHUT_RDWR);
}

bool sql_conn_init(struct sql_conn *conn, struct sql_login *login, enum sql_purpose purpose, int socket,
                   watch_interrupt_fn *interrupt, int64_t stall_limit_ms, struct err *err)
{
    *conn = (struct sql_conn){.driver = login->driver, .login = login, .purpose = purpose, .socket = -1};
    if (socket >= 0) {
        conn->socket = fcntl(socket, F_DUPFD_CLOEXEC, 0);
        if (conn->socket < 0)
            return err_errno(err, errno, "duplicating a socket");
    }
    conn->interrupt = interrupt ? interrupt : shut_down;
    conn->stall_limit_ms = stall_limit_ms;
    return sql_conn_pass(conn, login, err);
}

bool sql_conn_pass(struct sql_conn *conn, struct sql_login *login, struct err *err)
{
    watch_free(conn->watch);
    conn->login = login;
    conn->watch = watch_new(login->host, conn->stall_limit_ms, conn->interrupt, conn);
    return conn->watch || err_no_memory(err);
}

void sql_conn_release(struct sql_conn *conn)
{
    watch_free(conn->watch);
    if (conn->socket >= 0)
        (void)close(conn->socket);
}

void sql_conn_abandon(struct sql_conn *conn)
{
    conn->broken = true;
    if (conn->socket >= 0)
        shut_down(conn);
}

bool sql_enter(struct sql_conn *conn, const char *activity, struct err *err)
{
    errno = 0;
    return watch_begin(conn->watch, activity, err);
}

bool sql_leave(struct sql_conn *conn, bool ok, struct err *err)
{
    struct err interruption;
    if (watch_end(conn->watch, &interruption))
        return ok;
    conn->broken = conn->interrupted = true;
    if (!ok)
        *err = interruption;
    return ok;
}

bool sql_rows_start(struct sql_rows *rows, size_t columns, struct err *err)
{
    *rows = (struct sql_rows){.arena = rows->arena, .columns = columns};
    rows->names = ARENA_NEW(rows->arena, const char *, columns);
    return rows->names || err_no_memory(err);
}

bool sql_rows_name(struct sql_rows *rows, size_t column, const char *name, struct err *err)
{
    rows->names[column] = arena_string(rows->arena, name ? name : "");
    return rows->names[column] || err_no_memory(err);
}

bool sql_rows_put(struct sql_rows *rows, size_t column, const char *data, size_t size, struct err *err)
{
    if (column == 0) {
        rows->cells = (const char **)arena_grow(rows->arena, (void *)rows->cells, rows->rows,
                                                rows->columns * sizeof *rows->cells);
        if (!rows->cells)
            return err_no_memory(err);
        rows->rows++;
    }
    const char **cell = &rows->cells[(rows->rows - 1) * rows->columns + column];
    *cell = data ? arena_copy(rows->arena, data, size) : NULL;
    return !data || *cell || err_no_memory(err);
}

bool sql_activity_add(struct sql_activity *activity, const char *id, int64_t started_at, struct arena *arena,
                      struct err *err)
{
    activity->open = arena_grow(arena, activity->open, activity->open_count, sizeof *activity->open);
    if (!activity->open)
        return err_no_memory(err);
    activity->open[activity->open_count++] = (struct sql_transaction){id, started_at};
    return true;
}

void sql_activity_read_clock(struct sql_activity *activity, const struct sql_rows *rows)
{
    int64_t now = sql_cell_int(rows, 0, 1);
    int64_t around = MIN_OF(sql_cell_int(rows, 0, 2), sql_cell_int(rows, 0, 3));
    *activity = (struct sql_activity){
        .clock = sql_cell_int(rows, 0, 0), .offset = (int32_t)now, .min_offset = (int32_t)MIN_OF(now, around)};
}

bool sql_keys_add(struct sql_keys *keys, bool primary, bool unique, struct arena *arena, struct err *err)
{
    keys->items = arena_grow(arena, keys->items, keys->count, sizeof *keys->items);
    if (!keys->items)
        return err_no_memory(err);
    keys->items[keys->count++] = (struct sql_key){.primary = primary, .unique = unique};
    return true;
}

bool sql_keys_add_column(struct sql_keys *keys, const char *name, bool nullable, struct arena *arena, struct err *err)
{
    struct sql_key *key = &keys->items[keys->count - 1];
    key->columns = (const char **)arena_grow(arena, (void *)key->columns, key->column_count, sizeof *key->columns);
    const char *copy = arena_string(arena, name);
    if (!key->columns || !copy)
        return err_no_memory(err);
    key->columns[key->column_count++] = copy;
    key->nullable |= nullable;
    return true;
}
