#include "sql/write/rows.h"

#include "sql/text.h"
#include "sql/write/job.h"

static bool is_empty(struct sql_writer *writer, const struct target_table *table, bool *empty, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    struct sql_conn *conn = sql_pool_open(&writer->pool, table->login, SQL_WRITE, err);
    /* LIMIT is not standard SQL, which a system behind ODBC may insist on. */
    bool ok = conn && (conn->driver->ddl ? sql_runf(conn, &rows, err, "SELECT 1 FROM %s LIMIT 1", table->name)
                                         : sql_runf(conn, &rows, err, "SELECT MAX(1) FROM %s", table->name));
    *empty = ok && !sql_cell(&rows, 0, 0);
    /* A user who may only insert cannot look. */
    ok = ok || (conn && sql_may_go_on(conn, err));
    sql_pool_give(&writer->pool, conn);
    return ok;
}

bool sql_writer_find_empty(void *job, size_t table_count, bool *empty, struct err *err)
{
    struct sql_writer *writer = job;
    for (size_t i = 0; i < table_count; i++) {
        const struct target_table *table = writer->routes[i].table;
        empty[i] = empty[i] && table && table->described;
        if (empty[i] && !is_empty(writer, table, &empty[i], err))
            return false;
    }
    return true;
}

static struct target_table *find_target(const struct sql_writer *writer, const struct sql_login *login,
                                        const char *name)
{
    for (size_t i = 0; i < writer->table_count; i++) {
        const char *written = writer->tables[i].name, *dot = sql_schema_dot(written);
        if (writer->tables[i].login == login && sql_names(dot ? dot + 1 : written, name))
            return &writer->tables[i];
    }
    return NULL;
}

static bool find_written_heirs(struct sql_writer *writer, struct sql_conn *conn, struct err *err)
{
    enum { HEIR = 1, ANCESTOR = 3, INHERITS = 4 };
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    if (!sql_execute(conn, conn->driver->ddl->list_ancestors, &rows, err))
        return false;
    for (size_t row = 0; row < rows.rows; row++) {
        if (!sql_cell_int(&rows, row, INHERITS) || !find_target(writer, conn->login, sql_cell_text(&rows, row, HEIR)))
            continue;
        struct target_table *ancestor = find_target(writer, conn->login, sql_cell_text(&rows, row, ANCESTOR));
        if (ancestor)
            ancestor->has_written_heir = true;
    }
    writer->heirs_known_for = conn->login;
    return true;
}

const char *sql_writer_own_rows(struct sql_writer *writer, const struct target_table *table, struct sql_conn *conn,
                                struct err *err)
{
    const struct sql_ddl *ddl = table->login->driver->ddl;
    if (ddl && ddl->list_ancestors && writer->table_count > 1 && writer->heirs_known_for != table->login) {
        struct sql_conn *used = conn ? conn : sql_pool_open(&writer->pool, table->login, SQL_WRITE, err);
        bool ok = used && find_written_heirs(writer, used, err);
        sql_pool_give(&writer->pool, conn ? NULL : used);
        if (!ok)
            return NULL;
    }
    const char *name =
        table->has_written_heir ? arena_printf(&writer->pool.arena, "ONLY %s", table->name) : table->name;
    if (!name)
        err_no_memory(err);
    return name;
}

/* readerParamSql may also just ask for the date. */
const char *sql_writer_own_cursor(void *job)
{
    const struct sql_writer *writer = job;
    const char *parameters = writer->config->reader_parameters;
    if (!is_blank(writer->config->reader_condition))
        return writer->config->reader_condition;
    for (size_t i = 0; !is_blank(parameters) && i < writer->table_count; i++) {
        AUTO_BUF name = {0};
        sql_add_bare_name(&name, writer->tables[i].name);
        if (sql_mentions(parameters, buf_text(&name)))
            return parameters;
    }
    return NULL;
}
