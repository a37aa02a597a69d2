#include "sql/read/increment/increment.h"

#include "base/log.h"
#include "sql/read/increment/column.h"
#include "sql/read/increment/window.h"

struct increments {
    struct read_plan *plan;
    struct table_window *windows; /* One for each of the plan's tables. */
    bool *observed;               /* For each of its databases: whether this run has looked at the open transactions. */
};

struct increments *increments_new(struct read_plan *plan)
{
    struct arena *arena = &plan->pool.arena;
    struct increments *increments = ARENA_NEW(arena, struct increments, 1);
    struct table_window *windows = ARENA_NEW(arena, struct table_window, plan->table_count);
    bool *observed = ARENA_NEW(arena, bool, plan->database_count);
    if (!increments || !windows || !observed)
        return NULL;
    *increments = (struct increments){plan, windows, observed};
    return increments;
}

const struct table_window *increments_window(const struct increments *increments, size_t table)
{
    return &increments->windows[table];
}

static bool set_window(const struct advance *advance, const struct buf *also, struct table_window *result,
                       struct err *err)
{
    const struct read_table *table = advance->table;
    bool everything = advance->increment->keyed && !json_get(advance->cursor, "from");
    AUTO_BUF window = {0};
    AUTO_BUF condition = {0};
    if (!everything && advance->to != NO_POINT)
        advance_add_range(advance, &window, advance->from, advance->to);
    if (!everything && also->size > 0)
        buf_printf(&condition, "(%s%s%.*s)", buf_text(&window), window.size > 0 ? " OR " : "",
                   BYTES_ARGS(buf_bytes(also)));
    else
        buf_add_bytes(&condition, buf_bytes(&window));
    result->nothing_new = !everything && condition.size == 0;
    result->few_rows = advance->from != NO_POINT && advance->rows <= SMALL_WINDOW_ROWS;
    result->condition = NULL;
    const char *name = table->select.name ? table->select.name : table->path;
    if (everything)
        log_info("%s has no cursor yet, so all of it is read", name);
    else if (advance->increment->hidden && !result->nothing_new)
        log_info("%s: reading what is new by %s", name, advance->column);
    else
        log_info("%s: %s%s", name, result->nothing_new ? "nothing is new" : "reading ", buf_text(&condition));
    if (!buf_ok(&window, err))
        return false;
    if (condition.size == 0)
        return true;
    result->condition = buf_keep(&condition, advance->arena, err);
    return result->condition != NULL;
}

/* Without a point, the member keeps the value that the saved cursor has. */
static void write_point(struct json_writer *json, const struct advance *advance, const char *key, int64_t point)
{
    if (point == NO_POINT) {
        json_put_tree(json, key, json_get(advance->cursor, key));
        return;
    }
    AUTO_BUF text = {0};
    cursor_type_format(&text, &advance->type, point);
    json_put_bytes(json, key, buf_bytes(&text));
    json->out->failed |= text.failed;
}

static bool write_cursor(const struct advance *advance, const char **next_cursor, struct err *err)
{
    if (!buf_ok(advance->notes->out, err))
        return false;
    AUTO_BUF out = {0};
    struct json_writer json = json_compact(&out);
    json_begin_object(&json, NULL);
    write_point(&json, advance, "from", MAX_OF(advance->from, advance->next_from));
    write_point(&json, advance, "newest",
                advance->to == NO_POINT ? NO_POINT : MIN_OF(advance->newest, advance->to - advance->type.step));
    buf_add_text(&out, buf_text(advance->notes->out));
    json_end_object(&json);
    *next_cursor = buf_keep(&out, advance->arena, err);
    return *next_cursor != NULL;
}

/* A column without a value has no window. What the guards noted before is kept until it has values again. */
static bool skip_window(const struct advance *advance, struct guards *guards, struct err *err)
{
    static const char *const keys[] = {"samples", "behind"};
    for (size_t i = 0; !advance->increment->accepted && i < COUNT_OF(keys); i++)
        if (json_get(advance->cursor, keys[i]))
            json_put_tree(advance->notes, keys[i], json_get(advance->cursor, keys[i]));
    struct aggregate *without_cursor = &guards->without_cursor;
    return aggregates_query(advance, &without_cursor, 1, err);
}

static bool advance_table(struct increments *increments, struct advance *advance, struct guards *guards,
                          struct err *err)
{
    const struct read_plan *plan = increments->plan;
    if (!cursor_column_examine(advance, err))
        return false;
    if (!guards_prepare(guards, advance, err))
        return false;
    bool *observed = &increments->observed[advance->table->database - plan->databases];
    bool found = advance->has_type ? window_find(advance, guards, observed, err) : skip_window(advance, guards, err);
    if (!found || !guards_check(guards, advance, err))
        return false;
    return set_window(advance, &guards->also, &increments->windows[read_plan_index(plan, advance->table)], err);
}

bool increments_advance(struct increments *increments, size_t table, const struct increment *increment,
                        const struct json *cursor, const char **next_cursor, struct err *err)
{
    struct read_plan *plan = increments->plan;
    if (plan->tables[table].select.tail)
        return err_set(err, ERR_CONFIG, "readerWhereSql adds \"%.100s\", which would leave out rows behind the cursor",
                       plan->tables[table].select.tail);
    AUTO_BUF notes_text = {0};
    struct json_writer notes = {.out = &notes_text, .depth = 1, .after_item = true};
    struct guards guards = {0};
    struct advance advance = {
        .table = &plan->tables[table],
        .increment = increment,
        .cursor = cursor && cursor->kind != JSON_NULL ? cursor : NULL,
        .arena = &plan->pool.arena,
        .column = increment->column,
        .from = NO_POINT,
        .newest = NO_POINT,
        .to = NO_POINT,
        .next_from = NO_POINT,
        .notes = &notes,
    };
    advance.conn = sql_pool_open(&plan->pool, advance.table->database->login, SQL_READ, err);
    bool ok = advance.conn && advance_table(increments, &advance, &guards, err);
    ok = ok && write_cursor(&advance, next_cursor, err);
    sql_pool_give(&plan->pool, advance.conn);
    buf_free(&guards.also);
    return ok || sql_blame_no_row(err);
}
