/* The writer's readerWhereSql and readerParamSql, worked into the reader's SQL before anything is split or read. */
#include "base/log.h"
#include "sql/clause.h"
#include "sql/read/job.h"
#include "sql/text.h"

bool sql_reader_narrow(void *job, const struct json *narrowing, struct err *err)
{
    struct sql_reader *reader = job;
    if (narrowing->count != 1 && narrowing->count != reader->table_count)
        return host_refuse(reader->pool.host, "connection", err,
                           "the writer names %zu tables for these %zu; it must name one, or one for each",
                           narrowing->count, reader->table_count);
    for (size_t i = 0; i < reader->table_count; i++)
        reader->tables[i].narrowing = &narrowing->items[narrowing->count > 1 ? i : 0];
    return true;
}

/* The values go in as they are, since the job's own SQL supplies the quotes. Each is inserted once. */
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
    if (selection->query)
        return sql_add_to_query(&merged, driver, selection->query, addition, err) &&
               (selection->query = buf_keep(&merged, arena, err));
    selection->tail = addition.tail;
    if (addition.condition)
        selection->filter = selection->filter
                                ? arena_printf(arena, "(%s) AND (%s)", selection->filter, addition.condition)
                                : addition.condition;
    return !addition.condition || selection->filter || err_no_memory(err);
}

/* A verification does not ask the target, and a variable that stayed as text might select no row. */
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

bool source_table_narrow(struct sql_reader *reader, struct source_table *table, struct err *err)
{
    struct arena *arena = &reader->pool.arena;
    struct selection *selection = &table->select;
    const char *condition = json_get_string(table->narrowing, "condition");
    const struct json *variables = json_get(table->narrowing, "variables");
    if (!is_blank(condition) && !add_condition(table->database->login->driver, selection, condition, arena, err))
        return err_wrap(err, "adding \"%.200s\" from readerWhereSql", condition);
    const char **parts[] = {&selection->name, &selection->query, &selection->columns, &selection->filter,
                            &selection->tail};
    const struct host *host = reader->pool.host;
    bool unasked = host->verifying && !is_blank(json_get_string(host->peer, "readerParamSql"));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (unasked ? !check_filled(*parts[i], err) : !fill_variables(parts[i], variables, arena, err))
            return false;
    return true;
}
