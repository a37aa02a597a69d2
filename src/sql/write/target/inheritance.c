#include "sql/write/target/inheritance.h"

#include "sql/text.h"

static struct target_table *find_target(const struct write_plan *plan, const struct sql_login *login, const char *name)
{
    for (size_t i = 0; i < plan->table_count; i++) {
        const char *written = plan->tables[i].name, *dot = sql_schema_dot(written);
        if (plan->tables[i].login == login && sql_names(dot ? dot + 1 : written, name))
            return &plan->tables[i];
    }
    return NULL;
}

static bool find_written_children(struct write_plan *plan, struct sql_conn *conn, struct err *err)
{
    enum { CHILD = 1, ANCESTOR = 3, INHERITS = 4 };
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    if (!sql_execute(conn, conn->driver->ddl->list_ancestors, &rows, err))
        return false;
    for (size_t row = 0; row < rows.rows; row++) {
        if (!sql_cell_int(&rows, row, INHERITS) || !find_target(plan, conn->login, sql_cell_text(&rows, row, CHILD)))
            continue;
        struct target_table *ancestor = find_target(plan, conn->login, sql_cell_text(&rows, row, ANCESTOR));
        if (ancestor)
            ancestor->has_written_child = true;
    }
    plan->children_known_for = conn->login;
    return true;
}

const char *target_own_rows(struct write_plan *plan, const struct target_table *table, struct sql_conn *conn,
                            struct err *err)
{
    const struct sql_ddl *ddl = table->login->driver->ddl;
    if (ddl && ddl->list_ancestors && plan->table_count > 1 && plan->children_known_for != table->login) {
        struct sql_conn *used = conn ? conn : sql_pool_open(&plan->pool, table->login, SQL_WRITE, err);
        bool ok = used && find_written_children(plan, used, err);
        sql_pool_give(&plan->pool, conn ? NULL : used);
        if (!ok)
            return NULL;
    }
    const char *name = table->has_written_child ? arena_printf(&plan->pool.arena, "ONLY %s", table->name) : table->name;
    if (!name)
        err_no_memory(err);
    return name;
}
