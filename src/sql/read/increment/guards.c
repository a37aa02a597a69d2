#include "sql/read/increment/guards.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/number/number.h"
#include "sql/text.h"

/* How far behind the cursor late rows are looked for, unless the overlap is larger. */
enum { LATE_IDS = 1000, LATE_SECONDS = 600 };

static void write_no_cursor_condition(const struct advance *advance, struct buf *out)
{
    const struct sql_driver *driver = advance->conn->driver;
    const struct cursor_type *type = &advance->type;
    const char *timeless = !advance->has_type || type->kind == CURSOR_ID ? NULL
                           : type->kind == CURSOR_EPOCH                  ? "= 0"
                           : type->as_text                               ? "< '0001-'"
                                                                         : driver->is_timeless;
    if (advance->nullable)
        buf_printf(out, "%s %s%s", advance->column, driver->is_null, timeless ? " OR " : "");
    if (timeless)
        buf_printf(out, "%s %s", advance->column, timeless);
}

/* A count alone misses new rows without a value if as many old rows got one. So the highest key is noted too. */
static bool prepare_without_cursor(struct guards *guards, const struct advance *advance, struct err *err)
{
    const struct schema *schema = &advance->table->shape.schema;
    const struct field *key = schema->key_count == 1 ? &schema->fields[schema->key[0]] : NULL;
    struct aggregate *aggregate = &guards->without_cursor;
    AUTO_BUF text = {0};
    write_no_cursor_condition(advance, &text);
    if (text.size == 0)
        return buf_ok(&text, err);
    *aggregate = (struct aggregate){.condition = buf_keep(&text, advance->arena, err), .counts = true};
    if (!aggregate->condition || !key || (key->type != TYPE_INT && key->type != TYPE_UINT) ||
        !advance->conn->driver->ddl)
        return aggregate->condition != NULL;
    buf_clear(&text);
    sql_add_name(&text, advance->conn->driver, key->name);
    aggregate->function = "MAX";
    aggregate->argument = buf_keep(&text, advance->arena, err);
    return aggregate->argument != NULL;
}

static const struct json *noted_behind(const struct advance *advance)
{
    const struct increment *increment = advance->increment;
    return advance->has_type && !increment->keyed && !increment->accepted ? json_get(advance->cursor, "behind") : NULL;
}

bool guards_prepare(struct guards *guards, const struct advance *advance, struct err *err)
{
    const struct json *before = noted_behind(advance);
    guards->behind.counts = true;
    if (!prepare_without_cursor(guards, advance, err))
        return false;
    return !before || aggregate_limit(advance, &guards->behind, json_get_int(before, "from", NO_POINT),
                                      json_get_int(before, "to", NO_POINT), err);
}

static bool guard_rows_without_cursor(struct guards *guards, const struct advance *advance, struct err *err)
{
    int64_t count = guards->without_cursor.rows, last_key;
    if (!guards->without_cursor.value || !int_parse(bytes_of(guards->without_cursor.value), &last_key))
        last_key = 0;
    bool sent = advance->increment->keyed || !advance->cursor;
    if (count > 0 && sent)
        buf_add_text(&guards->also, guards->without_cursor.condition);
    if (count == 0 || advance->increment->keyed)
        return true;
    json_begin_object(advance->notes, "withoutCursor");
    json_put_int(advance->notes, "rows", count);
    json_put_int(advance->notes, "lastKey", last_key);
    json_end_object(advance->notes);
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

static bool guard_new_columns(struct guards *guards, const struct advance *advance, struct err *err)
{
    const struct selection *written = &advance->table->written;
    bool all_columns = written->name && strcmp(written->columns, "*") == 0;
    const struct schema *schema = &advance->table->shape.schema;
    const struct json *before = json_get(advance->cursor, "columns");
    if (!all_columns || !advance->increment->keyed)
        return true;
    json_begin_array(advance->notes, "columns");
    for (size_t i = 0; i < schema->count; i++) {
        const char *name = schema->fields[i].name;
        json_put_string(advance->notes, NULL, name);
        if (!before || advance->increment->accepted || lists(before, name, i))
            continue;
        log_info("%s has the new column %s, so older rows with a value in it are read again",
                 advance->table->select.name, name);
        buf_add_text(&guards->also, guards->also.size > 0 ? " OR " : "");
        sql_add_name(&guards->also, advance->conn->driver, name);
        buf_add_text(&guards->also, " IS NOT NULL");
    }
    json_end_array(advance->notes);
    return buf_ok(&guards->also, err);
}

static bool refuse_late_rows(const struct advance *advance, int64_t from, int64_t missed, struct err *err)
{
    AUTO_BUF start = {0};
    cursor_type_format(&start, &advance->type, from);
    const char *remedy = advance->type.kind == CURSOR_ID ? "raise overlap, or set unit if the column holds epoch time"
                         : advance->type.kind == CURSOR_WALL_CLOCK
                             ? "raise overlap, or set timeZone to the zone that the column is written in"
                             : "raise overlap";
    return err_set(err, ERR_CONFIG,
                   "%" PRId64
                   " rows have turned up behind the cursor, and the target has no key by which to take their "
                   "range again; %s. `rowferry state reset --to '%s'` sends that range once more, and `rowferry state "
                   "reset --accept` goes on without them",
                   missed, remedy, buf_text(&start));
}

static bool guard_late_rows(struct guards *guards, const struct advance *advance, struct err *err)
{
    if (!advance->has_type || advance->increment->keyed)
        return true;
    const struct json *before = noted_behind(advance);
    int64_t from = json_get_int(before, "from", NO_POINT), to = json_get_int(before, "to", NO_POINT);
    int64_t next = MAX_OF(advance->from, advance->next_from);
    struct aggregate moved = {.counts = true}, *aggregates[] = {&moved, &guards->behind};
    if (next != NO_POINT && next != to) {
        int64_t span = advance->type.kind == CURSOR_ID ? LATE_IDS : LATE_SECONDS * MICROS_PER_SECOND;
        to = next;
        from = advance_step_back(advance, next, MAX_OF(advance->overlap, span));
        /* The old range is counted again, since a row that has come meanwhile would pass for one that was copied. */
        if (!aggregate_limit(advance, &moved, from, to, err) ||
            !aggregates_query(advance, aggregates, COUNT_OF(aggregates), err))
            return false;
    }
    int64_t missed = guards->behind.rows - json_get_int(before, "rows", 0);
    if (missed > 0)
        return refuse_late_rows(advance, json_get_int(before, "from", NO_POINT), missed, err);
    if (next == NO_POINT)
        return true;
    int64_t count = moved.condition ? moved.rows : guards->behind.rows;
    json_begin_object(advance->notes, "behind");
    json_put_int(advance->notes, "from", from);
    json_put_int(advance->notes, "to", to);
    json_put_int(advance->notes, "rows", count);
    json_end_object(advance->notes);
    return true;
}

bool guards_check(struct guards *guards, const struct advance *advance, struct err *err)
{
    if (!guard_rows_without_cursor(guards, advance, err))
        return false;
    if (!guard_new_columns(guards, advance, err))
        return false;
    if (!guard_late_rows(guards, advance, err))
        return false;
    return buf_ok(&guards->also, err);
}
