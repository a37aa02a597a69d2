#include "sql/read/source/rehearse.h"

#include "base/clock.h"
#include "sql/text.h"

enum { REHEARSAL_MS = 2000 };

/* A key shows that the name is a stored table, and not a view, whose first row may be slow to come. */
static bool try_first_row(struct sql_conn *conn, const struct read_table *table, const char *sql, struct err *err)
{
    const struct selection *select = &table->select;
    bool whole = selection_is_table(select) && table->keys.count > 0 && !select->filter && !select->tail &&
                 strcmp(table->written.columns, "*") == 0;
    return whole && conn->driver->try_table ? conn->driver->try_table(conn, sql, err)
                                            : conn->driver->try_query(conn, sql, REHEARSAL_MS, err);
}

bool read_rehearse(struct read_plan *plan, struct err *err)
{
    int64_t deadline = clock_nanos() + REHEARSAL_MS * NANOS_PER_MILLI;
    for (size_t i = 0; i < plan->table_count && clock_nanos() < deadline; i++) {
        const struct read_table *table = &plan->tables[i];
        if (host_table_is_given_up(plan->pool.host, i) ||
            (table->select.query && !sql_starts_with(table->select.query, "select with table values")))
            continue;
        struct sql_select select;
        if (!read_table_select(table, NULL, &select, &plan->pool.arena, err))
            return false;
        AUTO_BUF sql = {0};
        sql_add_select(&sql, select);
        const char *text = buf_text(&sql);
        struct sql_conn *conn =
            buf_ok(&sql, err) ? sql_pool_open(&plan->pool, table->database->login, SQL_READ, err) : NULL;
        bool ok = conn && try_first_row(conn, table, text, err);
        sql_pool_give(&plan->pool, conn);
        if (!ok) {
            sql_blame_no_row(err);
            err_prefix(err, "%s: the query \"%.300s\" fails", table->path, text);
            if (!read_plan_give_up(plan, table, conn != NULL, err))
                return false;
        }
    }
    return true;
}
