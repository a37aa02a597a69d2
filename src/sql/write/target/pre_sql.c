#include "sql/write/target/pre_sql.h"

#include "sql/text.h"
#include "sql/write/target/names.h"

bool sql_script_has_statement(struct strings script)
{
    for (size_t i = 0; i < script.count; i++)
        if (!is_blank(script.items[i]))
            return true;
    return false;
}

bool sql_is_one_statement(const char *sql)
{
    const char *semicolon = strchr(sql, ';');
    return !semicolon || is_blank(semicolon + 1);
}

bool sql_script_is_only_dml(struct strings script)
{
    for (size_t i = 0; i < script.count; i++)
        if (!sql_starts_with(script.items[i], "truncate delete insert update") ||
            !sql_is_one_statement(script.items[i]))
            return false;
    return true;
}

bool sql_script_keeps_rows(struct strings script)
{
    for (size_t i = 0; i < script.count; i++)
        if (!is_blank(script.items[i]) &&
            (!sql_starts_with(script.items[i], "insert create select set use pragma analyze grant") ||
             !sql_is_one_statement(script.items[i]) || strcasestr(script.items[i], "replace")))
            return false;
    return true;
}

bool pre_sql_exists(const struct write_plan *plan)
{
    return sql_script_has_statement(plan->config->pre_sql);
}

bool pre_sql_may_create(const struct write_plan *plan)
{
    for (size_t i = 0; !plan->prepared && !plan->config->swap && i < plan->config->pre_sql.count; i++)
        if (sql_starts_with(plan->config->pre_sql.items[i], "create"))
            return true;
    return false;
}

static bool find_removals(const char *statement, const struct target_table *table, struct sql_removals *removals,
                          struct arena *arena, struct err *err)
{
    AUTO_BUF sql = {0};
    sql_add_replacing(&sql, statement, "@table", table->name);
    const char *text = buf_text(&sql);
    return buf_ok(&sql, err) && sql_find_removals(text, removals, arena, err);
}

bool pre_sql_find_removals(const struct write_plan *plan, const struct target_table *table,
                           struct sql_removals *removals, struct arena *arena, struct err *err)
{
    for (size_t i = 0; i < plan->config->pre_sql.count; i++)
        if (!find_removals(plan->config->pre_sql.items[i], table, removals, arena, err))
            return false;
    return true;
}

/* A name without a schema may be in any schema, except in MySQL, where the URL says which. */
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

bool pre_sql_empties(const struct write_plan *plan, const struct target_table *table, size_t *statement)
{
    for (size_t i = 0; i < plan->config->pre_sql.count; i++) {
        AUTO_ARENA scratch = {0};
        struct sql_removals removals = {0};
        struct err ignored;
        bool empties = !find_removals(plan->config->pre_sql.items[i], table, &removals, &scratch, &ignored);
        for (size_t k = 0; k < removals.count && !empties; k++)
            empties = !removals.items[k].condition && may_name_table(removals.items[k].table, table);
        if (empties && statement)
            *statement = i;
        if (empties)
            return true;
    }
    return false;
}

bool pre_sql_removes_from(const struct write_plan *plan, const struct target_table *table)
{
    AUTO_ARENA scratch = {0};
    struct sql_removals removals = {0};
    struct err ignored;
    if (!pre_sql_find_removals(plan, table, &removals, &scratch, &ignored))
        return false;
    for (size_t i = 0; i < removals.count; i++)
        if (may_name_table(removals.items[i].table, table))
            return true;
    return false;
}

bool pre_sql_check_emptying(const struct write_plan *plan, struct err *err)
{
    for (size_t i = 0; plan->pool.host->incremental && i < plan->table_count; i++) {
        /* Until the source's tables are known, a stand-in shows whether preSql empties each. */
        struct target_table table = {.login = plan->tables[i].login, .name = plan->tables[i].name};
        size_t statement;
        if (target_names_follow_source(plan))
            table.name = "each_table";
        if (!pre_sql_empties(plan, &table, &statement))
            continue;
        AUTO_BUF key = {0};
        buf_printf(&key, "preSql[%zu]", statement);
        return host_allow_emptying(plan->pool.host, buf_text(&key), plan->tables[i].name, err);
    }
    return true;
}
