/* The job's own statements: preSql and postSql. */
#include "base/log.h"
#include "sql/escapes.h"
#include "sql/text.h"
#include "sql/write/job.h"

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

static bool find_removals(const char *statement, const struct target_table *table, struct sql_removals *removals,
                          struct arena *arena, struct err *err)
{
    AUTO_BUF sql = {0};
    sql_add_replacing(&sql, statement, "@table", table->name);
    const char *text = buf_text(&sql);
    return buf_ok(&sql, err) && sql_find_removals(text, removals, arena, err);
}

bool sql_writer_find_removals(const struct sql_writer *writer, const struct target_table *table,
                              struct sql_removals *removals, struct arena *arena, struct err *err)
{
    for (size_t i = 0; i < writer->config->pre_sql.count; i++)
        if (!find_removals(writer->config->pre_sql.items[i], table, removals, arena, err))
            return false;
    return true;
}

/* A name without a schema may be in any, except that MySQL's URL says which. */
static bool may_name_table(const char *written, const struct target_table *table)
{
    const char *names[] = {written, table->name};
    AUTO_BUF first = {0};
    AUTO_BUF second = {0};
    sql_add_bare_name(&first, written);
    sql_add_bare_name(&second, table->name);
    if (strcasecmp(buf_text(&first), buf_text(&second)) != 0)
        return false;
    struct buf *schemas[] = {&first, &second};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *dot = sql_schema_dot(names[i]);
        buf_clear(schemas[i]);
        if (dot)
            sql_unquote(schemas[i], bytes_between(names[i], dot));
        else if (table->login->driver->quote == '`')
            buf_add_text(schemas[i], table->login->url.database);
    }
    return first.size == 0 || second.size == 0 || strcasecmp(buf_text(&first), buf_text(&second)) == 0;
}

bool sql_writer_empties(const struct sql_writer *writer, const struct target_table *table, size_t *statement)
{
    for (size_t i = 0; i < writer->config->pre_sql.count; i++) {
        AUTO_ARENA scratch = {0};
        struct sql_removals removals = {0};
        struct err ignored;
        bool empties = !find_removals(writer->config->pre_sql.items[i], table, &removals, &scratch, &ignored);
        for (size_t k = 0; k < removals.count && !empties; k++)
            empties = !removals.items[k].condition && may_name_table(removals.items[k].table, table);
        if (empties && statement)
            *statement = i;
        if (empties)
            return true;
    }
    return false;
}

bool sql_writer_check_emptying(const struct sql_writer *writer, struct err *err)
{
    for (size_t i = 0; writer->pool.host->incremental && i < writer->table_count; i++) {
        /* Until the source's tables are known, a stand-in shows whether preSql empties each. */
        struct target_table table = {.login = writer->tables[i].login, .name = writer->tables[i].name};
        size_t statement;
        if (sql_writer_names_after_source(writer))
            table.name = "each_table";
        if (!sql_writer_empties(writer, &table, &statement))
            continue;
        AUTO_BUF key = {0};
        buf_printf(&key, "preSql[%zu]", statement);
        return host_allow_emptying(writer->pool.host, buf_text(&key), writer->tables[i].name, err);
    }
    return true;
}

bool sql_writer_check_scripts(const struct sql_writer *writer, struct sql_conn *conn, const struct target_table *table,
                              struct err *err)
{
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
    /* Such statements leave nothing behind in a session, so the one that holds the locks can run them. */
    bool may_borrow = !writer->loaded && sql_script_only_changes_rows(script);
    struct sql_conn *conn = NULL, *own = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < writer->table_count; i++) {
        const struct target_table *table = &writer->tables[i];
        if (!conn || conn->login != table->login) {
            sql_disconnect(own);
            conn = may_borrow && table->login->session.count == 0 ? locks_lend_holder(writer, table->login, SQL_SCRIPT)
                                                                  : NULL;
            own = conn ? NULL : sql_pool_open(&writer->pool, table->login, SQL_SCRIPT, err);
            conn = conn ? conn : own;
        }
        ok = conn &&
             run_on_table(steps, sql_writer_has_dropped(writer, table) ? NULL : conn, script, key, table->name, err);
    }
    sql_disconnect(own);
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
