#include "sql/write/increment.h"

#include "sql/text.h"

static bool is_empty(struct write_plan *plan, const struct target_table *table, bool *empty, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    struct sql_conn *conn = sql_pool_open(&plan->pool, table->login, SQL_WRITE, err);
    /* LIMIT is not standard SQL, which a system behind ODBC may insist on. */
    bool ok = conn && (conn->driver->ddl ? sql_runf(conn, &rows, err, "SELECT 1 FROM %s LIMIT 1", table->name)
                                         : sql_runf(conn, &rows, err, "SELECT MAX(1) FROM %s", table->name));
    *empty = ok && !sql_cell(&rows, 0, 0);
    /* A user who may only insert cannot look, and the table then counts as not empty. */
    ok = ok || (conn && sql_may_go_on(conn, err));
    sql_pool_give(&plan->pool, conn);
    return ok;
}

bool increment_find_empty(struct write_plan *plan, size_t table_count, bool *empty, struct err *err)
{
    for (size_t i = 0; i < table_count; i++) {
        const struct target_table *table = plan->routes[i].table;
        empty[i] = empty[i] && table && table->described;
        if (empty[i] && !is_empty(plan, table, &empty[i], err))
            return false;
    }
    return true;
}

/* readerParamSql counts only if it mentions a target table, since it may also just ask for the date. */
const char *increment_own_cursor(const struct write_plan *plan)
{
    const char *parameters = plan->config->reader_parameters;
    if (!is_blank(plan->config->reader_condition))
        return plan->config->reader_condition;
    for (size_t i = 0; !is_blank(parameters) && i < plan->table_count; i++) {
        AUTO_BUF name = {0};
        sql_add_bare_name(&name, plan->tables[i].name);
        if (sql_mentions(parameters, buf_text(&name)))
            return parameters;
    }
    return NULL;
}
