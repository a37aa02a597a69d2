#include "sql/drivers/mysql/triggers.h"

#include <fnmatch.h>
#include <mysqld_error.h>

#include "sql/drivers/mysql/my.h"
#include "sql/text.h"

enum { MYSQL_GENERATED_COLUMN_SET = 3105 }; /* MariaDB's headers lack it. */

/* Whether the server refused the statement, so that trying again would not help. */
static bool is_refusal(const struct err *err)
{
    return err->kind != ERR_TRANSIENT && err->kind != ERR_CANCELLED;
}

/* A grant names its databases by a pattern of LIKE. */
static bool is_granted_database(struct bytes written, const char *database)
{
    AUTO_BUF pattern = {0};
    sql_unquote(&pattern, written);
    for (size_t i = 0; i < pattern.size; i++) {
        if (pattern.data[i] == '\\')
            i++;
        else if (pattern.data[i] == '%' || pattern.data[i] == '_')
            pattern.data[i] = pattern.data[i] == '%' ? '*' : '?';
    }
    return fnmatch(buf_text(&pattern), database, FNM_CASEFOLD) == 0;
}

/* Whether a line such as "GRANT SELECT, TRIGGER ON `shop`.* TO ..." gives the TRIGGER privilege on the table. */
static bool grants_trigger(const char *grant, const char *database, const char *table)
{
    const char *on = strstr(grant, " ON "), *to = on ? strstr(on + 1, " TO ") : NULL;
    const char *trigger = strstr(grant, " TRIGGER");
    if (!to || to < on + strlen(" ON ") || !(starts_with(grant, "GRANT ALL PRIVILEGES") || (trigger && trigger < on)))
        return false;
    AUTO_BUF object = {0};
    AUTO_BUF name = {0};
    buf_add_bytes(&object, bytes_between(on + strlen(" ON "), to));
    const char *text = buf_text(&object), *dot = sql_schema_dot(text);
    sql_add_bare_name(&name, text);
    return dot && is_granted_database(bytes_between(text, dot), database) &&
           (strcmp(dot + 1, "*") == 0 || bytes_is_any_case(buf_bytes(&name), table));
}

/* MySQL lists a table's triggers only with the TRIGGER privilege; MariaDB does for all who may write the table. Only
 * SHOW GRANTS includes what roles give. */
static bool may_hide_triggers(struct sql_conn *conn, const char *table, bool *hidden, struct err *err)
{
    *hidden = false;
    if (my_conn_of(conn)->mariadb)
        return true;
    AUTO_ARENA scratch = {0};
    AUTO_BUF database = {0};
    AUTO_BUF name = {0};
    struct sql_rows current = {.arena = &scratch}, grants = {.arena = &scratch};
    const char *dot = sql_schema_dot(table);
    if (!dot && !sql_execute(conn, "SELECT DATABASE()", &current, err))
        return false;
    sql_unquote(&database, dot ? bytes_between(table, dot) : bytes_of(sql_cell_text(&current, 0, 0)));
    sql_add_bare_name(&name, table);
    /* A server that only speaks MySQL's protocol may lack the statement, and then has no triggers either. */
    if (!sql_execute(conn, "SHOW GRANTS", &grants, err))
        return is_refusal(err);
    *hidden = true;
    for (size_t i = 0; i < grants.rows && *hidden; i++)
        *hidden = !grants_trigger(sql_cell_text(&grants, i, 0), buf_text(&database), buf_text(&name));
    return true;
}

/* How often the session has opened a table. SHOW STATUS leaves itself out. */
static bool count_opens(struct sql_conn *conn, int64_t *count, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    if (!sql_execute(conn,
                     "SHOW SESSION STATUS WHERE Variable_name IN ('Table_open_cache_hits', 'Table_open_cache_misses')",
                     &rows, err))
        return false;
    *count = 0;
    for (size_t i = 0; i < rows.rows; i++)
        *count += sql_cell_int(&rows, i, 1);
    return true;
}

/* Adds one to `*opens` if the statement got as far as opening its table. */
static bool explain(struct sql_conn *conn, struct buf *sql, int64_t *opens, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows plan = {.arena = &scratch};
    bool opened = sql_run(conn, sql, &plan, err) || err->native == ER_NO_DEFAULT_FOR_FIELD ||
                  err->native == MYSQL_GENERATED_COLUMN_SET;
    *opens += opened;
    /* A statement that this user may not run fires no trigger. */
    return opened || err->native == ER_TABLEACCESS_DENIED_ERROR;
}

/* Before it plans a statement, the server opens every table that its triggers and their routines could use. So if each
 * EXPLAIN opens just one table, no trigger uses any. */
static bool opens_only_itself(struct sql_conn *conn, const char *table, const char *column, bool *alone,
                              struct err *err)
{
    AUTO_BUF name = {0};
    AUTO_BUF insert = {0};
    AUTO_BUF update = {0};
    AUTO_BUF delete = {0};
    sql_add_name(&name, conn->driver, column);
    buf_printf(&insert, "EXPLAIN INSERT INTO %s () VALUES ()", table);
    buf_printf(&update, "EXPLAIN UPDATE %s SET %s = %s WHERE FALSE", table, buf_text(&name), buf_text(&name));
    buf_printf(&delete, "EXPLAIN DELETE FROM %s WHERE FALSE", table);
    int64_t expected = 0, actual = 0;
    if (!buf_ok(&name, err) || !count_opens(conn, &expected, err))
        return false;
    struct buf *statements[] = {&insert, &update, &delete};
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        if (!explain(conn, statements[i], &expected, err))
            return false;
    if (!count_opens(conn, &actual, err))
        return false;
    *alone = actual == expected;
    return true;
}

/* Runs a statement that must reach a row, and sets `*clear` if it is proved to fire no trigger. A trigger runs with its
 * definer's rights, so the server withholds the trace of a statement that fired one, whatever the trigger did. The
 * query's text is matched so that the trace of a statement inside a trigger cannot pass for ours. */
static bool try_event(struct sql_conn *conn, struct buf *sql, bool *reached, bool *clear, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows result = {.arena = &scratch}, traces = {.arena = &scratch};
    if (!sql_run(conn, sql, &result, err)) {
        /* An event that this user may not cause fires no trigger. The others need the row of the insert, though. */
        bool inserts = starts_with(buf_text(sql), "INSERT") || starts_with(buf_text(sql), "REPLACE");
        *reached = false;
        *clear = err->native == ER_TABLEACCESS_DENIED_ERROR && !inserts;
        return !conn->broken && err->kind != ERR_CANCELLED;
    }
    *reached = result.affected > 0;
    if (!sql_execute(conn,
                     "SELECT 1 FROM information_schema.OPTIMIZER_TRACE WHERE INSUFFICIENT_PRIVILEGES = 0 AND "
                     "LEFT(QUERY, 6) IN ('INSERT', 'REPLAC', 'UPDATE', 'DELETE')",
                     &traces, err))
        return false;
    *clear = *reached && traces.rows > 0;
    return true;
}

/* The row is one of default values or, if a constraint refuses that, a stored row that is written again. An id of 0
 * draws no number from the table's sequence. */
static bool try_insert(struct sql_conn *conn, const char *name, const struct sql_table *table, bool *clear,
                       struct err *err)
{
    AUTO_BUF automatic = {0};
    AUTO_BUF stored = {0};
    AUTO_BUF insert = {0};
    AUTO_BUF replace = {0};
    for (const struct sql_column *column = table->columns; column < table->columns + table->column_count; column++) {
        if (column->automatic)
            sql_add_name(&automatic, conn->driver, column->field.name);
        if (column->field.flags & FIELD_COMPUTED)
            continue;
        buf_add_text(&stored, stored.size > 0 ? ", " : "");
        sql_add_name(&stored, conn->driver, column->field.name);
    }
    buf_printf(&insert, "INSERT IGNORE INTO %s (%s) VALUES (%s)", name, buf_text(&automatic),
               automatic.size ? "0" : "");
    buf_printf(&replace, "REPLACE INTO %s (%s) SELECT %s FROM %s LIMIT 1", name, buf_text(&stored), buf_text(&stored),
               name);
    bool reached = false;
    if (!buf_ok(&automatic, err) || !buf_ok(&stored, err) || !try_event(conn, &insert, &reached, clear, err))
        return false;
    return reached || try_event(conn, &replace, &reached, clear, err);
}

static const char *first_stored_column(const struct sql_table *table)
{
    size_t i = 0;
    while (i + 1 < table->column_count && (table->columns[i].field.flags & FIELD_COMPUTED))
        i++;
    return table->columns[i].field.name;
}

static bool try_events(struct sql_conn *conn, const char *name, const struct sql_table *table, bool *clear,
                       struct err *err)
{
    AUTO_BUF column = {0};
    AUTO_BUF update = {0};
    AUTO_BUF delete = {0};
    sql_add_name(&column, conn->driver, first_stored_column(table));
    buf_printf(&update, "UPDATE %s SET %s = %s LIMIT 1", name, buf_text(&column), buf_text(&column));
    buf_printf(&delete, "DELETE FROM %s LIMIT 1", name);
    bool reached = false;
    if (!buf_ok(&column, err) || !try_insert(conn, name, table, clear, err))
        return false;
    if (*clear && !try_event(conn, &update, &reached, clear, err))
        return false;
    return !*clear || try_event(conn, &delete, &reached, clear, err);
}

/* Only for a table whose triggers use no table, so that firing one changes nothing but this session. */
static bool fires_no_trigger(struct sql_conn *conn, const char *name, const struct sql_table *table, bool *clear,
                             struct err *err)
{
    /* The session's settings are not put back, so no one else may have it. Closing it rolls the trial back too. */
    bool ok = sql_execute(conn,
                          "SET optimizer_trace = 'enabled=on', optimizer_trace_offset = -1, optimizer_trace_limit = 1, "
                          "foreign_key_checks = 0, sql_mode = 'NO_AUTO_VALUE_ON_ZERO', innodb_lock_wait_timeout = 1",
                          NULL, err);
    ok = ok && sql_execute(conn, conn->driver->begin, NULL, err);
    ok = ok && try_events(conn, name, table, clear, err);
    ok = ok && sql_execute(conn, "ROLLBACK", NULL, err);
    conn->broken = true;
    return ok;
}

/* If the server refuses a step, the table is taken to have a trigger, which only costs speed. */
bool my_probe_triggers(struct sql_conn *conn, const char *name, const struct sql_table *table, bool *may_have,
                       struct err *err)
{
    bool alone = false, clear = false;
    if (!may_hide_triggers(conn, name, may_have, err))
        return false;
    /* The first try may also open the data dictionary's tables, to fill a cache. */
    for (int tries = 0; *may_have && !alone && tries < 2; tries++)
        if (!opens_only_itself(conn, name, table->columns[0].field.name, &alone, err))
            return is_refusal(err);
    if (alone && !fires_no_trigger(conn, name, table, &clear, err))
        return is_refusal(err);
    *may_have = *may_have && !clear;
    return true;
}
