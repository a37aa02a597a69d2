#include "sql/read/source/pushdown.h"

#include "sql/clause.h"
#include "sql/escapes.h"
#include "sql/read/source/failover.h"
#include "sql/text.h"

bool read_pushdown_assign(struct read_plan *plan, const struct json *filters, struct err *err)
{
    if (filters->count != 1 && filters->count != plan->table_count)
        return host_refuse(plan->pool.host, "connection", err,
                           "the writer names %zu tables for these %zu; it must name one, or one for each",
                           filters->count, plan->table_count);
    for (size_t i = 0; i < plan->table_count; i++)
        plan->tables[i].pushdown = &filters->items[filters->count > 1 ? i : 0];
    return true;
}

/* Replaces each ${name}. A value goes in as it is, since the job's SQL has the quotes, and is not searched for more. */
static bool fill_variables(const char **sql, const struct json *variables, struct arena *arena, struct err *err)
{
    if (!*sql || !variables)
        return true;
    AUTO_BUF out = {0};
    const char *at = *sql;
    for (const char *open; (open = strstr(at, "${"));) {
        const char *close = open + 2 + strcspn(open + 2, "${}'\"\n");
        buf_add_bytes(&out, bytes_between(at, *close == '}' ? open : close));
        at = close + (*close == '}');
        if (*close != '}')
            continue;
        struct bytes name = bytes_between(open + 2, close);
        const struct json *found = NULL;
        for (size_t i = 0; i < variables->count; i++)
            found = bytes_equal(variables->items[i].key, name) ? &variables->items[i] : found;
        if (!found || found->kind == JSON_NULL)
            return err_set(err, ERR_CONFIG, "${%.*s} has no value: the writer's readerParamSql gave %s",
                           BYTES_ARGS(name),
                           found              ? "NULL for it; COALESCE can supply a first value"
                           : variables->count ? "no column of that name"
                                              : "no row");
        buf_add_bytes(&out, found->text);
    }
    buf_add_text(&out, at);
    *sql = buf_keep(&out, arena, err);
    return *sql != NULL;
}

static bool add_condition(const struct sql_driver *driver, struct selection *selection, const char *text,
                          struct arena *arena, struct err *err)
{
    struct sql_addition addition;
    if (!sql_read_addition(driver, text, &addition, arena, err))
        return false;
    AUTO_BUF merged = {0};
    if (selection->query) {
        if (!sql_add_to_query(&merged, driver, selection->query, addition, err))
            return false;
        selection->query = buf_keep(&merged, arena, err);
        return selection->query != NULL;
    }
    selection->tail = addition.tail;
    if (addition.condition)
        selection->filter = selection->filter
                                ? arena_printf(arena, "(%s) AND (%s)", selection->filter, addition.condition)
                                : addition.condition;
    return !addition.condition || selection->filter || err_no_memory(err);
}

/* `verify` does not run readerParamSql, and a ${name} that stayed in the SQL might select no row. */
static bool check_filled(const char *sql, struct err *err)
{
    const char *open = sql ? strstr(sql, "${") : NULL;
    int size = open ? (int)strcspn(open + 2, "${}'\"\n") : 0;
    return !open || open[2 + size] != '}' ||
           err_set(
               err, ERR_CONFIG,
               "${%.*s} has no value, since verify does not run readerParamSql; give -D%.*s=VALUE, as on a first run",
               size, open + 2, size, open + 2);
}

bool read_pushdown_apply(struct read_plan *plan, struct read_table *table, struct err *err)
{
    struct arena *arena = &plan->pool.arena;
    struct selection *selection = &table->select;
    const char *condition = json_get_string(table->pushdown, "condition");
    const struct json *variables = json_get(table->pushdown, "variables");
    if (!is_blank(condition) && !add_condition(table->database->login->driver, selection, condition, arena, err))
        return err_wrap(err, "adding \"%.200s\" from readerWhereSql", condition);
    const char **parts[] = {&selection->name, &selection->query, &selection->columns, &selection->filter,
                            &selection->tail};
    const struct host *host = plan->pool.host;
    bool unasked = host->verifying && host->peer_outline->fills_placeholders;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (unasked ? !check_filled(*parts[i], err) : !fill_variables(parts[i], variables, arena, err))
            return false;
    return true;
}

bool read_add_filter(struct read_plan *plan, struct read_table *table, const char *condition, struct err *err)
{
    struct arena *arena = &plan->pool.arena;
    const struct sql_driver *driver = table->database->login->driver;
    const char *plain = sql_unescape(driver, condition, arena), *tail = table->select.tail;
    if (!plain)
        return err_no_memory(err);
    if (!add_condition(driver, &table->select, plain, arena, err))
        return false;
    table->select.tail = tail;
    plan->filtered_by_rule = true;
    struct sql_select select;
    if (!read_table_select(table, NULL, &select, arena, err))
        return false;
    struct sql_conn *conn = failover_connect(plan, table->database, err);
    bool ok = conn && driver->describe_query(conn, select, &(struct sql_shape){0}, err);
    sql_pool_give(&plan->pool, conn);
    if (!ok && err->kind == ERR_DIRTY_ROW)
        err->kind = ERR_CONFIG;
    return ok || err_wrap(err, "job.tables: the filter %.300s fails", condition);
}
