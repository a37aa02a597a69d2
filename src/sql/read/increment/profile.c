/* Aggregates over a source table. Where each would scan all of it, several are asked for in one statement. */
#include "sql/read/increment/increment.h"
#include "sql/text.h"

static bool select_from(const struct advance *advance, const struct buf *aggregates, const char *condition,
                        struct sql_rows *rows, struct err *err)
{
    AUTO_BUF sql = {0};
    buf_add_text(&sql, "SELECT ");
    buf_add_bytes(&sql, buf_bytes(aggregates));
    buf_add_char(&sql, ' ');
    selection_add_from(&sql, &advance->table->select, *condition ? condition : NULL);
    *rows = (struct sql_rows){.arena = advance->arena};
    return buf_ok(aggregates, err) && sql_run(advance->conn, &sql, rows, err);
}

static void add_aggregate(struct buf *out, const char *function, const char *argument, const char *condition)
{
    buf_add_text(out, out->size > 0 ? ", " : "");
    if (*condition)
        buf_printf(out, "%s(CASE WHEN %s THEN %s END)", function, condition, *argument == '*' ? "1" : argument);
    else
        buf_printf(out, "%s(%s)", function, argument);
}

static bool ask_at_once(const struct advance *advance, struct question *const *questions, size_t count, struct err *err)
{
    AUTO_BUF aggregates = {0};
    AUTO_BUF any = {0};
    bool all_rows = false;
    for (size_t i = 0; i < count; i++) {
        const struct question *question = questions[i];
        const char *own = count > 1 ? question->condition : "";
        if (question->function)
            add_aggregate(&aggregates, question->function, question->argument, own);
        if (question->counts)
            add_aggregate(&aggregates, "COUNT", "*", own);
        buf_printf(&any, "%s%s", i > 0 ? " OR " : "(", question->condition);
        all_rows |= !*question->condition;
    }
    buf_add_char(&any, ')');
    struct sql_rows rows;
    if (!buf_ok(&any, err) || !select_from(advance, &aggregates, all_rows ? "" : buf_text(&any), &rows, err))
        return false;
    for (size_t i = 0, column = 0; i < count; i++) {
        questions[i]->value = questions[i]->function ? sql_cell(&rows, 0, column++) : NULL;
        questions[i]->rows = questions[i]->counts ? sql_cell_int(&rows, 0, column++) : 0;
    }
    return true;
}

bool advance_ask(const struct advance *advance, struct question *const *questions, size_t count, struct err *err)
{
    struct question *asked[MAX_QUESTIONS];
    size_t asked_count = 0;
    for (size_t i = 0; i < count; i++)
        if (questions[i]->condition)
            asked[asked_count++] = questions[i];
    /* An index answers each alone with hardly a row read, and a window without a start would cost it that. */
    size_t step = advance->scanned ? asked_count : 1;
    for (size_t i = 0; i < asked_count; i += step)
        if (!ask_at_once(advance, asked + i, step, err))
            return false;
    return true;
}
