/* readerWhereSql and readerParamSql: what the target says that the reader should read. */
#include "base/json/write.h"
#include "base/log.h"
#include "sql/escapes.h"
#include "sql/text.h"
#include "sql/write/job.h"

/* No row, or one that is all NULL, is an empty target: no condition. Half a condition would be a wrong one. */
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
    buf_add_char(out, '{');
    for (size_t column = 0; rows->rows > 0 && column < rows->columns; column++) {
        buf_add_text(out, column > 0 ? "," : "");
        json_write_string(out, bytes_of(rows->names[column]));
        buf_add_char(out, ':');
        if (sql_cell(rows, 0, column))
            json_write_string(out, bytes_of(sql_cell(rows, 0, column)));
        else
            buf_add_text(out, "null");
    }
    buf_add_char(out, '}');
    return buf_ok(out, err);
}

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
    if (!buf_ok(&sql, err) || !sql_execute_job_sql(conn, buf_text(&sql), &rows, err) ||
        !(table ? write_condition : write_variables)(&rows, out, err))
        return err_wrap(err, "%s.%s", conn->login->host->path, key);
    log_info("%s gave %s", key, buf_text(out));
    return true;
}

static bool ask_tables(struct sql_writer *writer, struct buf *list, struct err *err)
{
    AUTO_BUF condition = {0};
    AUTO_BUF variables = {0};
    struct sql_conn *conn = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < writer->table_count; i++) {
        const struct target_table *table = &writer->tables[i];
        if (!conn || conn->login != table->login) {
            sql_disconnect(conn);
            conn = sql_pool_open(&writer->pool, table->login, SQL_SCRIPT, err);
            ok = conn && ask(conn, "readerParamSql", writer->config->reader_parameters, NULL, &variables, err);
        }
        ok = ok &&
             (ask(conn, "readerWhereSql", writer->config->reader_condition, table->name, &condition, err) ||
              (err->kind == ERR_CONFIG && sql_writer_may_create(writer) && ask(conn, "", NULL, NULL, &condition, err)));
        buf_printf(list, "%c{\"condition\":%s,\"variables\":%s}", i > 0 ? ',' : '[', buf_text(&condition),
                   buf_text(&variables));
    }
    sql_disconnect(conn);
    buf_add_char(list, ']');
    return ok;
}

bool sql_writer_ask_for_narrowing(void *job, const char **narrowing, struct err *err)
{
    struct sql_writer *writer = job;
    AUTO_BUF list = {0};
    *narrowing = NULL;
    if (is_blank(writer->config->reader_condition) && is_blank(writer->config->reader_parameters))
        return true;
    return ask_tables(writer, &list, err) && (*narrowing = buf_keep(&list, &writer->pool.arena, err));
}
