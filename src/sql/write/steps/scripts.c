#include "sql/write/steps/scripts.h"

#include "base/log.h"
#include "sql/escapes.h"
#include "sql/text.h"
#include "sql/write/target/pre_sql.h"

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

bool scripts_check(const struct write_plan *plan, struct sql_conn *conn, const struct target_table *table,
                   struct err *err)
{
    return check_script(conn, plan->config->pre_sql, "preSql", table->name, err) &&
           check_script(conn, plan->config->post_sql, "postSql", table->name, err);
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
static bool can_roll_back(const struct sql_driver *driver, const char *sql)
{
    return sql_is_one_statement(sql) &&
           (sql_starts_with(sql, "insert update delete replace merge with select") ||
            (driver->undoes_definitions && sql_starts_with(sql, "truncate create drop alter") &&
             !strcasestr(sql, "concurrently")));
}

static bool run_step(struct steps *steps, struct sql_conn *conn, const char *sql, struct err *err)
{
    bool atomic = steps_are_atomic_on(steps, conn) && can_roll_back(conn->driver, sql);
    if (atomic && !sql_execute(conn, "BEGIN", NULL, err))
        return false;
    if (!sql_execute(conn, sql, NULL, err))
        return false;
    return atomic ? steps_commit(steps, conn, err) : steps_record(steps, err);
}

/* Without a connection the steps are only counted. */
static bool run_on_table(struct steps *steps, struct sql_conn *conn, struct strings script, const char *key,
                         const char *table, struct err *err)
{
    bool indivisible = is_indivisible(script);
    if (indivisible && (steps_skip(steps) || !conn))
        return true;
    for (size_t i = 0; i < script.count; i++) {
        /* A statement that sets something in the session is no step: a resumed run needs it again. */
        bool is_step = !indivisible &&
                       !(sql_starts_with(script.items[i], "set use pragma") && sql_is_one_statement(script.items[i]));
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

/* A script gets connections of its own, as in DataX: what it sets must not reach the sessions that load rows. */
bool script_run(struct steps *steps, const struct run_locks *locks, struct strings script, const char *key,
                struct err *err)
{
    struct write_plan *plan = steps->plan;
    if (!sql_script_has_statement(script))
        return true;
    if (plan->config->access.max_connections > 0)
        sql_pool_close_idle(&plan->pool);
    /* DML leaves nothing behind in a session, so the connection that holds the locks can run it. */
    bool may_borrow = !plan->loaded && sql_script_is_only_dml(script);
    struct sql_conn *conn = NULL, *own = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < plan->table_count; i++) {
        const struct target_table *table = &plan->tables[i];
        if (!conn || conn->login != table->login) {
            sql_disconnect(own);
            conn = may_borrow && table->login->session.count == 0 ? locks_lend_holder(locks, table->login, SQL_SCRIPT)
                                                                  : NULL;
            own = conn ? NULL : sql_pool_open(&plan->pool, table->login, SQL_SCRIPT, err);
            conn = conn ? conn : own;
        }
        ok = conn && run_on_table(steps, target_is_given_up(plan, table) ? NULL : conn, script, key, table->name, err);
    }
    sql_disconnect(own);
    return ok;
}
