/* The job's own statements: preSql and postSql. */
#include "base/log.h"
#include "sql/text.h"
#include "sql/writer_job.h"

static bool has_statement(struct strings script)
{
    for (size_t i = 0; i < script.count; i++)
        if (!is_blank(script.items[i]))
            return true;
    return false;
}

bool sql_writer_has_pre_sql(const struct sql_writer *writer)
{
    return has_statement(writer->config->pre_sql);
}

bool sql_writer_may_create(const struct sql_writer *writer)
{
    for (size_t i = 0; !writer->prepared && i < writer->config->pre_sql.count; i++)
        if (sql_starts_with(writer->config->pre_sql.items[i], "create"))
            return true;
    return false;
}

static bool check_script(struct sql_conn *conn, struct strings script, const char *key, const char *table,
                         struct err *err)
{
    /* A SET can change how the statements after it are parsed. */
    for (size_t i = 0; i < script.count && !sql_starts_with(script.items[i], "set"); i++) {
        AUTO_BUF sql = {0};
        sql_add_replacing(&sql, script.items[i], "@table", table);
        if (!is_blank(buf_text(&sql)) && !conn->driver->check_syntax(conn, buf_text(&sql), err))
            return err_wrap(err, "%s.%s[%zu]", conn->login->host->path, key, i);
    }
    return true;
}

bool sql_writer_check_scripts(const struct sql_writer *writer, struct sql_conn *conn, const struct target_table *table,
                              struct err *err)
{
    return check_script(conn, writer->config->pre_sql, "preSql", table->name, err) &&
           check_script(conn, writer->config->post_sql, "postSql", table->name, err);
}

static bool run_on_table(struct sql_conn *conn, struct strings script, const char *key, const char *table,
                         struct err *err)
{
    for (size_t i = 0; i < script.count; i++) {
        if (is_blank(script.items[i]))
            continue;
        AUTO_BUF sql = {0};
        sql_add_replacing(&sql, script.items[i], "@table", table);
        log_info("%s: %s", key, buf_text(&sql));
        if (!sql_run(conn, &sql, NULL, err))
            return err_wrap(err, "%s.%s[%zu]", conn->login->host->path, key, i);
    }
    return true;
}

/* On connections of their own, as in DataX: what a script sets must not reach the sessions that load rows. */
static bool run_script(struct sql_writer *writer, struct strings script, const char *key, struct err *err)
{
    if (!has_statement(script))
        return true;
    if (writer->config->access.max_connections > 0)
        sql_pool_close_idle(&writer->pool);
    struct sql_conn *conn = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < writer->table_count; i++) {
        const struct target_table *table = &writer->tables[i];
        if (!conn || conn->login != table->login) {
            sql_disconnect(conn);
            conn = sql_pool_open(&writer->pool, table->login, SQL_SCRIPT, err);
        }
        ok = conn && run_on_table(conn, script, key, table->name, err);
    }
    sql_disconnect(conn);
    return ok;
}

/* These statements leave a table's definition as it is. */
static bool only_changes_rows(struct strings script)
{
    for (size_t i = 0; i < script.count; i++) {
        const char *semicolon = strchr(script.items[i], ';');
        if (!sql_starts_with(script.items[i], "truncate delete insert update") ||
            (semicolon && !is_blank(semicolon + 1)))
            return false;
    }
    return true;
}

bool sql_writer_prepare(void *job, struct err *err)
{
    struct sql_writer *writer = job;
    writer->prepared = true;
    if (!only_changes_rows(writer->config->pre_sql)) {
        sql_pool_close_idle(&writer->pool);
        for (size_t i = 0; i < writer->table_count; i++)
            writer->tables[i].described = false;
    }
    return run_script(writer, writer->config->pre_sql, "preSql", err);
}

bool sql_writer_finish(void *job, struct err *err)
{
    struct sql_writer *writer = job;
    sql_pool_close_idle(&writer->pool);
    return run_script(writer, writer->config->post_sql, "postSql", err);
}
