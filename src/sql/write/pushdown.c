#include "sql/write/pushdown.h"

#include "base/json/write.h"
#include "base/log.h"
#include "sql/escapes.h"
#include "sql/text.h"
#include "sql/write/target/pre_sql.h"

/* Joins the first row's columns into a condition. No row, or one that is all NULL, means an empty target and gives
 * no condition. A row that is partly NULL is refused, since half a condition would be a wrong one. */
static bool write_condition(const struct sql_rows *rows, struct buf *out, struct err *err)
{
    AUTO_BUF joined = {0};
    const char *missing = NULL;
    size_t present = 0;
    for (size_t column = 0; rows->rows > 0 && column < rows->columns; column++) {
        present += sql_cell(rows, 0, column) != NULL;
        missing = missing || sql_cell(rows, 0, column) ? missing : rows->names[column];
        buf_add_text(&joined, sql_cell_text(rows, 0, column));
    }
    if (missing && present > 0)
        return err_set(err, ERR_CONFIG,
                       "its column %s is NULL and others are not, which leaves half a condition; join them into one "
                       "column that is NULL as a whole",
                       missing);
    json_write_string(out, buf_bytes(&joined));
    return buf_ok(&joined, err);
}

static bool write_variables(const struct sql_rows *rows, struct buf *out, struct err *err)
{
    struct json_writer json = json_compact(out);
    json_begin_object(&json, NULL);
    for (size_t column = 0; rows->rows > 0 && column < rows->columns; column++)
        json_put_string(&json, rows->names[column], sql_cell(rows, 0, column));
    json_end_object(&json);
    return buf_ok(out, err);
}

/* Puts the query's answer in `out`, as JSON. `table` is NULL for readerParamSql. */
static bool ask(struct sql_conn *conn, const char *key, const char *query, const char *table, struct buf *out,
                struct err *err)
{
    buf_clear(out);
    if (is_blank(query)) {
        buf_add_text(out, "null");
        return true;
    }
    AUTO_ARENA arena = {0};
    AUTO_BUF sql = {0};
    struct sql_rows rows = {.arena = &arena};
    sql_add_replacing(&sql, query, "@table", table ? table : "@table");
    bool ok = buf_ok(&sql, err) && sql_execute_job_sql(conn, buf_text(&sql), &rows, err);
    if (ok)
        ok = table ? write_condition(&rows, out, err) : write_variables(&rows, out, err);
    if (!ok)
        return err_wrap(err, "%s.%s", conn->login->host->path, key);
    log_info("%s gave %s", key, buf_text(out));
    return true;
}

/* A table that preSql has yet to create has no rows, and so gives no condition. */
static bool ask_for_condition(const struct write_plan *plan, struct sql_conn *conn, const char *table, struct buf *out,
                              struct err *err)
{
    if (ask(conn, "readerWhereSql", plan->config->reader_condition, table, out, err))
        return true;
    if (err->kind != ERR_CONFIG || !pre_sql_may_create(plan))
        return false;
    buf_clear(out);
    buf_add_text(out, "null");
    return true;
}

static bool ask_tables(struct write_plan *plan, struct buf *list, struct err *err)
{
    AUTO_BUF condition = {0};
    AUTO_BUF variables = {0};
    struct sql_conn *conn = NULL;
    struct json_writer json = json_compact(list);
    bool ok = true;
    json_begin_array(&json, NULL);
    for (size_t i = 0; ok && i < plan->table_count; i++) {
        const struct target_table *table = &plan->tables[i];
        if (!conn || conn->login != table->login) {
            sql_disconnect(conn);
            conn = sql_pool_open(&plan->pool, table->login, SQL_SCRIPT, err);
            ok = conn && ask(conn, "readerParamSql", plan->config->reader_parameters, NULL, &variables, err);
        }
        if (ok)
            ok = ask_for_condition(plan, conn, table->name, &condition, err);
        json_begin_object(&json, NULL);
        json_put_raw(&json, "condition", buf_text(&condition));
        json_put_raw(&json, "variables", buf_text(&variables));
        json_end_object(&json);
    }
    sql_disconnect(conn);
    json_end_array(&json);
    return ok;
}

bool pushdown_ask(struct write_plan *plan, const char **filters, struct err *err)
{
    AUTO_BUF list = {0};
    *filters = NULL;
    if (is_blank(plan->config->reader_condition) && is_blank(plan->config->reader_parameters))
        return true;
    if (!ask_tables(plan, &list, err))
        return false;
    *filters = buf_keep(&list, &plan->pool.arena, err);
    return *filters != NULL;
}
