/* The window of a table that an incremental run reads, and the cursor that follows it.
 *
 * A window is half open: from the cursor up to just past the newest row. A target with a key gets all of it, and the
 * cursor stays behind, so late rows are read next time. Any other target gets only what can no longer be late. */
#include "sql/read/increment/increment.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/json/write.h"
#include "base/log.h"
#include "base/number/number.h"
#include "base/time/zone.h"
#include "data/value_text.h"
#include "job/config/options.h"
#include "sql/text.h"

#define DEFAULT_TIME_OVERLAP "10m"
#define HOUR (3600 * MICROS_PER_SECOND)

enum {
    DEFAULT_ID_OVERLAP = 1000,
    SMALL_WINDOW_ROWS = 10000,
    FIRST_RUN_PATIENCE_MS = 1000,
    MAX_HOURS_MOVED = 48,
    ALLOWED_DRIFT_SECONDS = 60
};

static bool is_id(const struct advance *advance)
{
    return advance->axis.kind == AXIS_ID;
}

static int64_t minus(int64_t point, int64_t amount)
{
    return point < NO_POINT + amount ? NO_POINT : point - amount;
}

/* The nearest point in that direction that makes a sure bound. */
static int64_t sure_bound(const struct advance *advance, int64_t point, int direction)
{
    AUTO_BUF unused = {0};
    for (int hours = 0; point != NO_POINT && hours < MAX_HOURS_MOVED &&
                        !axis_add_literal(&unused, &advance->axis, advance->conn->driver, point);
         hours++)
        point += direction * HOUR;
    return point;
}

/* "" where neither end is set. */
static const char *write_window(const struct advance *advance, struct buf *out, int64_t from, int64_t to)
{
    const int64_t ends[] = {from, to};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (ends[i] == NO_POINT)
            continue;
        buf_printf(out, "%s%s %s ", out->size > 0 ? " AND " : "", advance->column, i == 0 ? ">=" : "<");
        out->failed |= !axis_add_literal(out, &advance->axis, advance->conn->driver, ends[i]);
    }
    return buf_text(out);
}

bool advance_limit(const struct advance *advance, struct question *question, int64_t from, int64_t to, struct err *err)
{
    AUTO_BUF window = {0};
    write_window(advance, &window, from, to);
    question->condition = buf_keep(&window, advance->arena, err);
    return question->condition != NULL;
}

static bool ask_for_newest(const struct advance *advance, struct question *newest, int64_t from, int64_t to,
                           struct err *err)
{
    *newest = (struct question){.function = "MAX", .argument = advance->column, .counts = from != NO_POINT};
    return advance_limit(advance, newest, from, to, err) && advance_ask(advance, &newest, 1, err);
}

int64_t advance_step_back(const struct advance *advance, int64_t point, int64_t amount)
{
    return sure_bound(advance, axis_floor(&advance->axis, minus(point, amount)), -1);
}

static bool describe_column(struct advance *advance, struct err *err)
{
    const struct source_table *table = advance->table;
    struct sql_table described = {0};
    if (table->select.name &&
        !advance->conn->driver->describe_table(advance->conn, table->select.name, &described, err) &&
        !sql_may_go_on(advance->conn, err))
        return false;
    const struct sql_column *column = NULL;
    for (size_t i = 0; i < described.column_count; i++)
        column = sql_names(advance->column, described.columns[i].field.name) ? &described.columns[i] : column;
    for (size_t i = 0; i < table->keys.count; i++)
        advance->indexed |= sql_names(advance->column, table->keys.items[i].columns[0]);
    if (column && !advance->indexed)
        log_warn("%s: no index starts with the cursor column %s, so every run scans the whole table",
                 table->select.name, advance->column);
    advance->scanned = column && !advance->indexed && advance->conn->driver->ddl;
    advance->nullable = !column || !column->not_null;
    advance->automatic = column && column->automatic && advance->conn->driver->ddl;
    return true;
}

static bool read_overlap(struct advance *advance, struct err *err)
{
    const char *text = advance->increment->overlap;
    advance->overlap = DEFAULT_ID_OVERLAP;
    if (is_id(advance))
        return !text || int_parse(bytes_of(text), &advance->overlap) ||
               err_set(err, ERR_CONFIG,
                       "it holds ids, so overlap must be a count and not \"%s\"; for epoch time set unit to s or ms",
                       text);
    if (!options_parse_duration(bytes_of(text ? text : DEFAULT_TIME_OVERLAP), &advance->overlap))
        return err_set(err, ERR_CONFIG, "it holds times, so overlap must be a duration such as 10m");
    advance->overlap *= 1000;
    return true;
}

static bool choose_axis(struct advance *advance, struct err *err)
{
    const struct selection *selection = &advance->table->select;
    AUTO_BUF rest = {0};
    selection_add_from(&rest, selection, NULL);
    struct sql_select select = {advance->column, buf_text(&rest)};
    if (!buf_ok(&rest, err) || !advance->conn->driver->describe_query(advance->conn, select, &advance->shape, err))
        return false;
    /* SQLite takes a name in double quotes that it does not know for a text, which then fails as the sample. */
    const struct field *field = &advance->shape.schema.fields[0];
    struct question sample = {0};
    if (axis_needs_sample(field) && !ask_for_newest(advance, &sample, NO_POINT, NO_POINT, err))
        return false;
    advance->has_axis = !axis_needs_sample(field) || sample.value;
    const char *from = json_get_string(advance->cursor, "from");
    if (!advance->has_axis)
        return true;
    if (!axis_choose(&advance->axis, field, sample.value, advance->increment->unit,
                     advance->conn->login->host->rules->zone, err) ||
        !read_overlap(advance, err) || (from && !axis_parse(&advance->axis, from, &advance->from, err)))
        return false;
    advance->from = sure_bound(advance, advance->from, -1);
    return !from || advance->from != NO_POINT ||
           err_set(err, ERR_CONFIG, "\"%.60s\" is not a day of the calendar", from);
}

static bool observe(struct advance *advance, struct err *err)
{
    struct source_database *database = advance->table->database;
    const struct sql_activity *activity = &advance->horizon.activity;
    bool first = !json_get(advance->cursor, "observed") && !database->observed;
    if (!horizon_observe(&advance->horizon, advance->conn, advance->increment->hold_for_transactions, is_id(advance),
                         advance->cursor, first ? FIRST_RUN_PATIENCE_MS : 0, advance->arena, err))
        return false;
    if (activity->blind && !database->observed)
        log_warn("open transactions on %s cannot be seen, since %s; only the overlap guards against rows that are "
                 "committed late (\"holdForTransactions\": false accepts that)",
                 database->login->url.shown, activity->blind);
    database->observed = true;
    if (advance->increment->hold_for_transactions)
        horizon_write(&advance->notes, &advance->horizon, advance->cursor);
    return true;
}

/* With `first`, the guards' questions are asked too. */
static bool find_newest(struct advance *advance, int64_t limit, bool first, struct err *err)
{
    struct question newest = {.function = "MAX", .argument = advance->column, .counts = advance->from != NO_POINT};
    struct question *questions[] = {&newest, &advance->without_cursor, &advance->future, &advance->behind};
    if (!advance_limit(advance, &newest, advance->from, limit, err) ||
        !advance_ask(advance, questions, first ? COUNT_OF(questions) : 1, err))
        return false;
    advance->rows = newest.rows;
    if (newest.value && !axis_parse(&advance->axis, newest.value, &advance->newest, err))
        return false;
    if (advance->newest != NO_POINT)
        advance->to = sure_bound(advance, advance->newest + advance->axis.step, 1);
    if (limit != NO_POINT)
        advance->to = MIN_OF(advance->to, limit);
    return true;
}

static void warn_if_held(const struct advance *advance, bool held)
{
    if (held)
        log_warn("%s: a transaction on the source began at an unknown time or before the first run, so %s until it has "
                 "ended; \"holdForTransactions\": false does not wait for it",
                 advance->table->path,
                 advance->increment->keyed ? "the cursor stays where it is" : "no new row is copied");
}

/* The fewest columns of a unique key that starts with the cursor column; SIZE_MAX if there is none. */
static size_t unique_key_size(const struct advance *advance)
{
    const struct sql_keys *keys = &advance->table->keys;
    size_t size = SIZE_MAX;
    for (size_t i = 0; i < keys->count; i++)
        if (keys->items[i].unique && sql_names(advance->column, keys->items[i].columns[0]))
            size = MIN_OF(size, keys->items[i].column_count);
    return size;
}

/* The largest id is read first: an id below it that has no row yet belongs to a transaction that is then open. */
static bool advance_ids(struct advance *advance, struct err *err)
{
    if (!find_newest(advance, NO_POINT, true, err) || !observe(advance, err) || !guard_restarted_ids(advance, err))
        return false;
    int64_t next = MAX_OF(advance->to, advance->from);
    bool guarded = advance->increment->hold_for_transactions && !advance->horizon.activity.blind;
    const struct json *marks = json_get(advance->cursor, "marks");
    int64_t last_next =
        marks && marks->count > 0 ? json_get_int(&marks->items[marks->count - 1], "next", NO_POINT) : NO_POINT;
    int64_t settled = horizon_settled_id(&advance->horizon, next, advance->cursor, &advance->notes);
    warn_if_held(advance, settled == NO_POINT && advance->to != NO_POINT);
    if (advance->increment->keyed) {
        int64_t first_open = unique_key_size(advance) == 1 ? advance->to : advance->newest;
        advance->next_from = MIN_OF(minus(first_open, advance->overlap), settled);
        return true;
    }
    /* Ids have no clock, so where transactions cannot be seen, an overlap holds the newest back for one run. */
    if (!guarded && advance->increment->overlap)
        settled = MAX_OF(minus(next, advance->overlap), last_next);
    advance->to = MIN_OF(advance->to, settled);
    advance->next_from = advance->to = advance->to > advance->from ? advance->to : NO_POINT;
    return true;
}

/* A wall clock that is set back shows an hour twice, so what may still come is reckoned by the lesser offset. */
static int64_t point_at(const struct advance *advance, int64_t clock, bool least)
{
    const struct sql_activity *activity = &advance->horizon.activity;
    const struct zone *zone = advance->increment->zone;
    if (clock == NO_POINT || advance->axis.kind != AXIS_WALL_CLOCK)
        return clock;
    int64_t offset = advance->axis.has_offset ? advance->axis.offset : least ? activity->min_offset : activity->offset;
    if (zone) {
        offset = zone_offset_at(zone, activity->clock / MICROS_PER_SECOND);
        for (int64_t hours = -3; least && hours <= 1; hours += 4)
            offset = MIN_OF(offset, zone_offset_at(zone, (activity->clock + hours * HOUR) / MICROS_PER_SECOND));
    }
    return clock + offset * MICROS_PER_SECOND;
}

/* Applications often write a column in another zone than the session's: in UTC, in this machine's or in the job's. In
 * one that is behind, the session's clock would take the newest rows for hours old. So this gives how far behind the
 * clock may be, by the earliest of those zones in which the newest row does not lie in the future. */
static int64_t find_lag(const struct advance *advance, int64_t newest)
{
    const struct sql_activity *activity = &advance->horizon.activity;
    if (advance->axis.kind != AXIS_WALL_CLOCK || advance->axis.has_offset || advance->increment->zone)
        return 0;
    struct err unknown;
    const struct zone *zones[] = {NULL, zone_of_machine(advance->arena, &unknown),
                                  advance->conn->login->host->rules->zone};
    int64_t lag = 0;
    for (size_t i = 0; i < COUNT_OF(zones); i++) {
        int64_t offset = zones[i] ? zone_offset_at(zones[i], activity->clock / MICROS_PER_SECOND) : 0;
        if (newest <= activity->clock + (offset + ALLOWED_DRIFT_SECONDS) * MICROS_PER_SECOND)
            lag = MAX_OF(lag, (activity->offset - offset) * MICROS_PER_SECOND);
    }
    return lag;
}

static bool check_future(struct advance *advance, int64_t now, struct err *err)
{
    int64_t beyond = axis_floor(&advance->axis, now + ALLOWED_DRIFT_SECONDS * MICROS_PER_SECOND);
    /* A cursor that has seen no row is the user's own. */
    if (advance->from > beyond && json_get_string(advance->cursor, "newest") && !advance->increment->accepted)
        return err_set(err, ERR_CONFIG,
                       "the cursor lies ahead of the source's clock, which must have been set back or put in another "
                       "zone, so rows that change now would be missed; `rowferry state reset --to TIME` moves it");
    if (advance->from > beyond)
        log_warn("%s: the cursor lies ahead of the source's clock, so rows that change until then are not copied; "
                 "`rowferry state reset --to` moves it",
                 advance->table->path);
    advance->future = (struct question){.function = "MIN", .argument = advance->column};
    return advance_limit(advance, &advance->future, sure_bound(advance, beyond, 1), NO_POINT, err);
}

static void warn_of_future(const struct advance *advance)
{
    if (advance->future.value)
        log_warn("%s: rows with %s from %s on lie ahead of the source's clock, and changes to them wait for it%s",
                 advance->table->path, advance->column, advance->future.value,
                 advance->axis.kind == AXIS_WALL_CLOCK
                     ? "; if the column is in another zone than that clock, set timeZone"
                     : "");
}

/* A quiet table's overlap would be read again by every run. A large one is left out while it looks the same, but is
 * read once more when nothing in it can be late any longer. The cursor stays, so this can delay a row but not lose it.
 */
static bool is_unchanged(struct advance *advance, bool settled, bool quiet)
{
    const struct json *seen = json_get(advance->cursor, "seen");
    bool same = advance->rows > SMALL_WINDOW_ROWS && json_get_int(seen, "rows", -1) == advance->rows &&
                json_get_int(seen, "to", NO_POINT) == advance->to;
    if (!same || !(json_get_bool(seen, "settled") || (json_get_bool(seen, "quiet") && quiet && !settled)))
        return false;
    buf_add_text(&advance->notes, ",\"seen\":");
    json_write(&advance->notes, seen, 0);
    return true;
}

static bool note_overlap(struct advance *advance, bool settled, bool quiet, struct err *err)
{
    struct question overlap;
    if (advance->next_from == NO_POINT)
        return true;
    if (!ask_for_newest(advance, &overlap, MAX_OF(advance->from, advance->next_from), advance->to, err))
        return false;
    buf_printf(&advance->notes, ",\"seen\":{\"rows\":%" PRId64 ",\"to\":%" PRId64 ",\"settled\":%s,\"quiet\":%s}",
               overlap.rows, advance->to, settled ? "true" : "false", quiet ? "true" : "false");
    return true;
}

/* The clock is read first: a row that is not yet committed by then is no older than the horizon. */
static bool advance_times(struct advance *advance, struct err *err)
{
    const struct axis *axis = &advance->axis;
    const struct sql_activity *activity = &advance->horizon.activity;
    if (!observe(advance, err))
        return false;
    int64_t now = axis_floor(axis, point_at(advance, activity->clock, false));
    int64_t oldest_open = point_at(advance, advance->horizon.since, true);
    warn_if_held(advance, oldest_open == NO_POINT);
    if (!check_future(advance, now + axis->step, err) ||
        !find_newest(advance, sure_bound(advance, now + axis->step, 1), true, err))
        return false;
    warn_of_future(advance);
    if (advance->to == NO_POINT)
        return true;
    int64_t horizon = advance_step_back(advance, oldest_open, advance->overlap + find_lag(advance, advance->newest));
    if (!advance->increment->keyed) {
        bool unsettled = advance->to > horizon;
        if (unsettled)
            advance->newest = advance->to = NO_POINT;
        bool ok = !unsettled || horizon <= advance->from || find_newest(advance, horizon, false, err);
        advance->next_from = advance->to;
        return ok;
    }
    bool settled = advance->to <= horizon;
    bool quiet = advance->increment->hold_for_transactions && !activity->blind && activity->open_count == 0 &&
                 advance->to <= now;
    if (is_unchanged(advance, settled, quiet)) {
        advance->to = NO_POINT;
        return true;
    }
    advance->next_from = MIN_OF(advance_step_back(advance, advance->newest, advance->overlap), horizon);
    return note_overlap(advance, settled, quiet, err);
}

static bool set_window(const struct advance *advance, bool everything, struct err *err)
{
    struct source_table *table = advance->table;
    AUTO_BUF window = {0};
    AUTO_BUF condition = {0};
    if (!everything && advance->to != NO_POINT)
        write_window(advance, &window, advance->from, advance->to);
    if (!everything && advance->also.size > 0)
        buf_printf(&condition, "(%s%s%.*s)", buf_text(&window), window.size > 0 ? " OR " : "",
                   BYTES_ARGS(buf_bytes(&advance->also)));
    else
        buf_add_bytes(&condition, buf_bytes(&window));
    table->nothing_new = !everything && condition.size == 0;
    table->few_rows = advance->from != NO_POINT && advance->rows <= SMALL_WINDOW_ROWS;
    table->window = NULL;
    const char *name = table->select.name ? table->select.name : table->path;
    if (everything)
        log_info("%s has no cursor yet, so all of it is read", name);
    else
        log_info("%s: %s%s", name, table->nothing_new ? "nothing is new" : "reading ", buf_text(&condition));
    return buf_ok(&window, err) && (condition.size == 0 || (table->window = buf_keep(&condition, advance->arena, err)));
}

static void write_point(struct buf *out, const struct advance *advance, const char *key, int64_t point)
{
    buf_printf(out, "\"%s\":", key);
    if (point != NO_POINT) {
        buf_add_char(out, '"');
        axis_format(out, &advance->axis, point);
        buf_add_char(out, '"');
    } else if (json_get(advance->cursor, key)) {
        json_write(out, json_get(advance->cursor, key), 0);
    } else {
        buf_add_text(out, "null");
    }
}

/* A table without a value tells nothing new, so what the guards knew waits for its next rows. */
static void keep_notes(struct advance *advance)
{
    static const char *const keys[] = {"samples", "behind"};
    for (size_t i = 0; !advance->increment->accepted && i < COUNT_OF(keys); i++) {
        if (json_get(advance->cursor, keys[i])) {
            buf_printf(&advance->notes, ",\"%s\":", keys[i]);
            json_write(&advance->notes, json_get(advance->cursor, keys[i]), 0);
        }
    }
}

static bool advance_table(struct advance *advance, const char **next_cursor, struct err *err)
{
    const struct selection *written = &advance->table->written;
    if (!choose_axis(advance, err))
        return err_wrap(err, "column %s", advance->column);
    if (!describe_column(advance, err) || !guards_prepare(advance, err))
        return false;
    if (!advance->has_axis)
        keep_notes(advance);
    bool answered = !advance->has_axis ? advance_ask(advance, &(struct question *){&advance->without_cursor}, 1, err)
                    : is_id(advance)   ? advance_ids(advance, err)
                                       : advance_times(advance, err);
    if (!answered || !guard_rows_without_cursor(advance, err))
        return false;
    if (!guard_new_columns(advance, written->name && strcmp(written->columns, "*") == 0, err))
        return false;
    bool everything = advance->increment->keyed && !json_get(advance->cursor, "from");
    if (!guard_late_rows(advance, err) || !buf_ok(&advance->also, err) || !set_window(advance, everything, err))
        return false;
    AUTO_BUF cursor = {0};
    buf_add_char(&cursor, '{');
    write_point(&cursor, advance, "from", MAX_OF(advance->from, advance->next_from));
    buf_add_char(&cursor, ',');
    write_point(&cursor, advance, "newest",
                advance->to == NO_POINT ? NO_POINT : MIN_OF(advance->newest, advance->to - advance->axis.step));
    buf_printf(&cursor, "%s}", buf_text(&advance->notes));
    return buf_ok(&advance->notes, err) && (*next_cursor = buf_keep(&cursor, advance->arena, err));
}

bool sql_reader_advance(void *job, size_t table, const struct increment *increment, const struct json *cursor,
                        const char **next_cursor, struct err *err)
{
    struct sql_reader *reader = job;
    if (reader->tables[table].select.tail)
        return err_set(err, ERR_CONFIG, "readerWhereSql adds \"%.100s\", which would leave out rows behind the cursor",
                       reader->tables[table].select.tail);
    struct advance advance = {
        .table = &reader->tables[table],
        .increment = increment,
        .cursor = cursor && cursor->kind != JSON_NULL ? cursor : NULL,
        .arena = &reader->pool.arena,
        .column = increment->column,
        .from = NO_POINT,
        .newest = NO_POINT,
        .to = NO_POINT,
        .next_from = NO_POINT,
    };
    advance.conn = sql_pool_open(&reader->pool, advance.table->database->login, SQL_READ, err);
    bool ok = advance.conn && advance_table(&advance, next_cursor, err);
    sql_pool_give(&reader->pool, advance.conn);
    buf_free(&advance.notes);
    buf_free(&advance.also);
    return ok || sql_blame_no_row(err);
}
