#include "sql/read/increment/aggregate.h"

#include "base/assert.h"
#include "sql/text.h"

static bool select_from(const struct advance *advance, const struct buf *list, const char *condition,
                        struct sql_rows *rows, struct err *err)
{
    AUTO_BUF sql = {0};
    buf_add_text(&sql, "SELECT ");
    buf_add_bytes(&sql, buf_bytes(list));
    buf_add_char(&sql, ' ');
    selection_add_from(&sql, &advance->table->select, *condition ? condition : NULL);
    *rows = (struct sql_rows){.arena = advance->arena};
    return buf_ok(list, err) && sql_run(advance->conn, &sql, rows, err);
}

static void add_aggregate(struct buf *out, const char *function, const char *argument, const char *condition)
{
    buf_add_text(out, out->size > 0 ? ", " : "");
    if (*condition)
        buf_printf(out, "%s(CASE WHEN %s THEN %s END)", function, condition, *argument == '*' ? "1" : argument);
    else
        buf_printf(out, "%s(%s)", function, argument);
}

static bool query_at_once(const struct advance *advance, struct aggregate *const *aggregates, size_t count,
                          struct err *err)
{
    AUTO_BUF list = {0};
    AUTO_BUF any = {0};
    bool all_rows = false;
    for (size_t i = 0; i < count; i++) {
        const struct aggregate *aggregate = aggregates[i];
        const char *own = count > 1 ? aggregate->condition : "";
        if (aggregate->function)
            add_aggregate(&list, aggregate->function, aggregate->argument, own);
        if (aggregate->counts)
            add_aggregate(&list, "COUNT", "*", own);
        buf_printf(&any, "%s%s", i > 0 ? " OR " : "(", aggregate->condition);
        all_rows |= !*aggregate->condition;
    }
    buf_add_char(&any, ')');
    struct sql_rows rows;
    if (!buf_ok(&any, err) || !select_from(advance, &list, all_rows ? "" : buf_text(&any), &rows, err))
        return false;
    for (size_t i = 0, column = 0; i < count; i++) {
        aggregates[i]->value = aggregates[i]->function ? sql_cell(&rows, 0, column++) : NULL;
        aggregates[i]->rows = aggregates[i]->counts ? sql_cell_int(&rows, 0, column++) : 0;
    }
    return true;
}

bool aggregates_query(const struct advance *advance, struct aggregate *const *aggregates, size_t count, struct err *err)
{
    ASSERT(count <= MAX_AGGREGATES);
    struct aggregate *asked[MAX_AGGREGATES];
    size_t asked_count = 0;
    for (size_t i = 0; i < count; i++)
        if (aggregates[i]->condition)
            asked[asked_count++] = aggregates[i];
    /* An index answers each aggregate alone with hardly a row read. Joined in one statement, they might need a scan. */
    size_t step = advance->scanned ? asked_count : 1;
    for (size_t i = 0; i < asked_count; i += step)
        if (!query_at_once(advance, asked + i, step, err))
            return false;
    return true;
}

bool aggregate_limit(const struct advance *advance, struct aggregate *aggregate, int64_t from, int64_t to,
                     struct err *err)
{
    AUTO_BUF window = {0};
    advance_add_range(advance, &window, from, to);
    aggregate->condition = buf_keep(&window, advance->arena, err);
    return aggregate->condition != NULL;
}

bool aggregate_newest(const struct advance *advance, struct aggregate *newest, int64_t from, int64_t to,
                      struct err *err)
{
    *newest = (struct aggregate){.function = "MAX", .argument = advance->column, .counts = from != NO_POINT};
    return aggregate_limit(advance, newest, from, to, err) && aggregates_query(advance, &newest, 1, err);
}
