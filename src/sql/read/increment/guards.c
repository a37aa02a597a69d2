/* Rows that lie behind a cursor, or outside its order, and so in no window. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/json/write.h"
#include "base/log.h"
#include "base/number/number.h"
#include "sql/read/increment/increment.h"
#include "sql/text.h"

/* How far behind the cursor late rows are looked for, unless the overlap is larger. */
enum { LATE_IDS = 1000, LATE_SECONDS = 600 };

static void write_no_cursor_condition(const struct advance *advance, struct buf *out)
{
    const struct sql_driver *driver = advance->conn->driver;
    const struct axis *axis = &advance->axis;
    const char *timeless = !advance->has_axis || axis->kind == AXIS_ID ? NULL
                           : axis->kind == AXIS_EPOCH                  ? "= 0"
                           : axis->as_text                             ? "< '0001-'"
                                                                       : driver->is_timeless;
    if (advance->nullable)
        buf_printf(out, "%s %s%s", advance->column, driver->is_null, timeless ? " OR " : "");
    if (timeless)
        buf_printf(out, "%s %s", advance->column, timeless);
}

/* A count alone stays the same where as many rows get a value as come without one. A rising key tells then. */
static bool prepare_without_cursor(struct advance *advance, struct err *err)
{
    const struct schema *schema = &advance->table->shape.schema;
    const struct field *key = schema->key_count == 1 ? &schema->fields[schema->key[0]] : NULL;
    struct question *question = &advance->without_cursor;
    AUTO_BUF text = {0};
    write_no_cursor_condition(advance, &text);
    if (text.size == 0)
        return buf_ok(&text, err);
    *question = (struct question){.condition = buf_keep(&text, advance->arena, err), .counts = true};
    if (!question->condition || !key || (key->type != TYPE_INT && key->type != TYPE_UINT) ||
        !advance->conn->driver->ddl)
        return question->condition != NULL;
    buf_clear(&text);
    sql_add_name(&text, advance->conn->driver, key->name);
    question->function = "MAX";
    question->argument = buf_keep(&text, advance->arena, err);
    return question->argument != NULL;
}

static const struct json *noted_behind(const struct advance *advance)
{
    const struct increment *increment = advance->increment;
    return advance->has_axis && !increment->keyed && !increment->accepted ? json_get(advance->cursor, "behind") : NULL;
}

bool guards_prepare(struct advance *advance, struct err *err)
{
    const struct json *before = noted_behind(advance);
    advance->behind.counts = true;
    return prepare_without_cursor(advance, err) &&
           (!before || advance_limit(advance, &advance->behind, json_get_int(before, "from", NO_POINT),
                                     json_get_int(before, "to", NO_POINT), err));
}

bool guard_rows_without_cursor(struct advance *advance, struct err *err)
{
    int64_t count = advance->without_cursor.rows, last_key;
    if (!advance->without_cursor.value || !int_parse(bytes_of(advance->without_cursor.value), &last_key))
        last_key = 0;
    bool sent = advance->increment->keyed || !advance->cursor;
    if (count > 0 && sent)
        buf_add_text(&advance->also, advance->without_cursor.condition);
    if (count == 0 || advance->increment->keyed)
        return true;
    buf_printf(&advance->notes, ",\"withoutCursor\":{\"rows\":%" PRId64 ",\"lastKey\":%" PRId64 "}", count, last_key);
    const struct json *before = json_get(advance->cursor, "withoutCursor");
    if (sent || advance->increment->accepted ||
        (count <= json_get_int(before, "rows", 0) && last_key <= json_get_int(before, "lastKey", 0)))
        return true;
    return err_set(err, ERR_CONFIG,
                   "%" PRId64
                   " rows have NULL or no real time in %s, which may not all have been copied, and the target has no "
                   "key by which to take them again; give them a value or the target a key, or go on without them "
                   "with `rowferry state reset --accept`. If rows get their value later, first add \"%s IS NOT NULL\" "
                   "to the filter",
                   count, advance->column, advance->column);
}

static bool lists(const struct json *names, const char *name, size_t likely)
{
    for (size_t step = 0; step < names->count; step++)
        if (bytes_is(names->items[(likely + step) % names->count].text, name))
            return true;
    return false;
}

bool guard_new_columns(struct advance *advance, bool all_columns, struct err *err)
{
    const struct schema *schema = &advance->table->shape.schema;
    const struct json *before = json_get(advance->cursor, "columns");
    if (!all_columns || !advance->increment->keyed)
        return true;
    buf_add_text(&advance->notes, ",\"columns\":");
    for (size_t i = 0; i < schema->count; i++) {
        const char *name = schema->fields[i].name;
        buf_add_char(&advance->notes, i > 0 ? ',' : '[');
        json_write_string(&advance->notes, bytes_of(name));
        if (!before || advance->increment->accepted || lists(before, name, i))
            continue;
        log_info("%s has the new column %s, so older rows with a value in it are read again",
                 advance->table->select.name, name);
        buf_add_text(&advance->also, advance->also.size > 0 ? " OR " : "");
        sql_add_name(&advance->also, advance->conn->driver, name);
        buf_add_text(&advance->also, " IS NOT NULL");
    }
    buf_add_char(&advance->notes, ']');
    return buf_ok(&advance->also, err);
}

static bool refuse_late_rows(const struct advance *advance, int64_t from, int64_t missed, struct err *err)
{
    AUTO_BUF start = {0};
    axis_format(&start, &advance->axis, from);
    const char *remedy = advance->axis.kind == AXIS_ID ? "raise overlap, or set unit if the column holds epoch time"
                         : advance->axis.kind == AXIS_WALL_CLOCK
                             ? "raise overlap, or set timeZone to the zone that the column is written in"
                             : "raise overlap";
    return err_set(err, ERR_CONFIG,
                   "%" PRId64
                   " rows have turned up behind the cursor, and the target has no key by which to take their "
                   "range again; %s. `rowferry state reset --to '%s'` sends that range once more, and `rowferry state "
                   "reset --accept` goes on without them",
                   missed, remedy, buf_text(&start));
}

bool guard_late_rows(struct advance *advance, struct err *err)
{
    if (!advance->has_axis || advance->increment->keyed)
        return true;
    const struct json *before = noted_behind(advance);
    int64_t from = json_get_int(before, "from", NO_POINT), to = json_get_int(before, "to", NO_POINT);
    int64_t next = MAX_OF(advance->from, advance->next_from);
    struct question moved = {.counts = true}, *questions[] = {&moved, &advance->behind};
    if (next != NO_POINT && next != to) {
        int64_t reach = advance->axis.kind == AXIS_ID ? LATE_IDS : LATE_SECONDS * MICROS_PER_SECOND;
        to = next;
        from = advance_step_back(advance, next, MAX_OF(advance->overlap, reach));
        /* The old range is counted again, since a row that has come meanwhile would pass for one that was copied. */
        if (!advance_limit(advance, &moved, from, to, err) ||
            !advance_ask(advance, questions, COUNT_OF(questions), err))
            return false;
    }
    int64_t missed = advance->behind.rows - json_get_int(before, "rows", 0);
    if (missed > 0)
        return refuse_late_rows(advance, json_get_int(before, "from", NO_POINT), missed, err);
    if (next == NO_POINT)
        return true;
    int64_t count = moved.condition ? moved.rows : advance->behind.rows;
    buf_printf(&advance->notes, ",\"behind\":{\"from\":%" PRId64 ",\"to\":%" PRId64 ",\"rows\":%" PRId64 "}", from, to,
               count);
    return true;
}
