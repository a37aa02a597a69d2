/* The job's own statements: preSql and postSql. */
#include "base/log.h"
#include "sql/escapes.h"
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
    for (size_t i = 0; !writer->prepared && !writer->config->swap && i < writer->config->pre_sql.count; i++)
        if (sql_starts_with(writer->config->pre_sql.items[i], "create"))
            return true;
    return false;
}

static void add_statement(struct buf *sql, const struct sql_conn *conn, const char *written, const char *table)
{
    AUTO_BUF plain = {0};
    sql_add_unescaped(&plain, conn->driver, written);
    sql_add_replacing(sql, buf_text(&plain), "@table", table);
    sql->failed |= plain.failed;
}

static bool check_script(struct sql_conn *conn, struct strings script, const char *key, const char *table,
                         struct err *err)
{
    /* A SET can change how the statements after it are parsed. */
    for (size_t i = 0; i < script.count && !sql_starts_with(script.items[i], "set"); i++) {
        AUTO_BUF sql = {0};
        add_statement(&sql, conn, script.items[i], table);
        if (!is_blank(buf_text(&sql)) && !conn->driver->check_syntax(conn, buf_text(&sql), err))
            return err_wrap(err, "%s.%s[%zu]", conn->login->host->path, key, i);
    }
    return true;
}

/* Not an error: the table may be a landing place that postSql merges from. */
static void warn_if_emptied(const struct sql_writer *writer, const struct target_table *table)
{
    AUTO_BUF name = {0};
    sql_add_bare_name(&name, table->name);
    for (size_t i = 0; i < writer->config->pre_sql.count; i++) {
        const char *sql = writer->config->pre_sql.items[i];
        bool empties =
            sql_starts_with(sql, "truncate drop") || (sql_starts_with(sql, "delete") && !sql_mentions(sql, "where"));
        if (empties && !sql_mentions(sql, "index") && (strstr(sql, "@table") || sql_mentions(sql, buf_text(&name))))
            log_warn("%s.preSql[%zu]: it empties %s, but an increment brings only the new rows; remove it to keep the "
                     "older ones",
                     writer->pool.host->path, i, table->name);
    }
}

bool sql_writer_check_scripts(const struct sql_writer *writer, struct sql_conn *conn, const struct target_table *table,
                              struct err *err)
{
    if (writer->pool.host->incremental)
        warn_if_emptied(writer, table);
    return check_script(conn, writer->config->pre_sql, "preSql", table->name, err) &&
           check_script(conn, writer->config->post_sql, "postSql", table->name, err);
}

static bool is_one_statement(const char *sql)
{
    const char *semicolon = strchr(sql, ';');
    return !semicolon || is_blank(semicolon + 1);
}

/* A script that opens transactions or makes temporary tables cannot go on from its middle, so it is one step. */
static bool is_indivisible(struct strings script)
{
    for (size_t i = 0; i < script.count; i++)
        if (sql_starts_with(script.items[i], "begin start commit lock prepare") ||
            strcasestr(script.items[i], "autocommit") ||
            (sql_starts_with(script.items[i], "create") && strcasestr(script.items[i], " temp")))
            return true;
    return false;
}

/* Only a statement that a transaction can undo is recorded with its effect. Any other is recorded just after it. */
static bool fits_in_transaction(const struct sql_driver *driver, const char *sql)
{
    return is_one_statement(sql) &&
           (sql_starts_with(sql, "insert update delete replace merge with select") ||
            (driver->undoes_definitions && sql_starts_with(sql, "truncate create drop alter") &&
             !strcasestr(sql, "concurrently")));
}

static bool run_step(struct steps *steps, struct sql_conn *conn, const char *sql, struct err *err)
{
    if (steps_are_atomic_on(steps, conn) && fits_in_transaction(conn->driver, sql))
        return sql_execute(conn, "BEGIN", NULL, err) && sql_execute(conn, sql, NULL, err) &&
               steps_commit(steps, conn, err);
    return sql_execute(conn, sql, NULL, err) && steps_record(steps, err);
}

/* Without a connection the steps are only counted. */
static bool run_on_table(struct steps *steps, struct sql_conn *conn, struct strings script, const char *key,
                         const char *table, struct err *err)
{
    bool indivisible = is_indivisible(script);
    if (indivisible && (steps_skip(steps) || !conn))
        return true;
    for (size_t i = 0; i < script.count; i++) {
        /* What a statement sets in the session, those after it may need again. */
        bool is_step =
            !indivisible && !(sql_starts_with(script.items[i], "set use pragma") && is_one_statement(script.items[i]));
        if (is_blank(script.items[i]) || (is_step && steps_skip(steps)) || !conn)
            continue;
        AUTO_BUF sql = {0};
        add_statement(&sql, conn, script.items[i], table);
        const char *text = buf_text(&sql);
        log_info("%s: %s", key, text);
        if (!buf_ok(&sql, err) || !(is_step ? run_step(steps, conn, text, err) : sql_execute(conn, text, NULL, err)))
            return err_wrap(err, "%s.%s[%zu]", conn->login->host->path, key, i);
    }
    return !indivisible || steps_record(steps, err);
}

/* On connections of their own, as in DataX: what a script sets must not reach the sessions that load rows. */
bool sql_script_run(struct steps *steps, struct strings script, const char *key, struct err *err)
{
    struct sql_writer *writer = steps->writer;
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
        ok = conn &&
             run_on_table(steps, sql_writer_has_dropped(writer, table) ? NULL : conn, script, key, table->name, err);
    }
    sql_disconnect(conn);
    return ok;
}

bool sql_script_only_changes_rows(struct strings script)
{
    for (size_t i = 0; i < script.count; i++)
        if (!sql_starts_with(script.items[i], "truncate delete insert update") || !is_one_statement(script.items[i]))
            return false;
    return true;
}

bool sql_script_keeps_rows(struct strings script)
{
    for (size_t i = 0; i < script.count; i++)
        if (!is_blank(script.items[i]) &&
            (!sql_starts_with(script.items[i], "insert create select set use pragma analyze grant") ||
             !is_one_statement(script.items[i]) || strcasestr(script.items[i], "replace")))
            return false;
    return true;
}
