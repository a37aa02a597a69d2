#include "sql/read/increment/window.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/time/zone.h"
#include "data/value_text.h"
#include "sql/read/increment/restart.h"
#include "sql/text.h"

#define HOUR (3600 * MICROS_PER_SECOND)

enum { FIRST_RUN_PATIENCE_MS = 1000, ALLOWED_DRIFT_SECONDS = 60 };

struct search {
    struct advance *advance;
    struct guards *guards;
    bool *observed;
    struct watermark watermark;
    struct aggregate future; /* The first value that lies ahead of the source's clock. */
};

static bool observe(struct search *search, struct err *err)
{
    const struct advance *advance = search->advance;
    const struct sql_activity *activity = &search->watermark.activity;
    bool first = !json_get(advance->cursor, "observed") && !*search->observed;
    if (!watermark_observe(&search->watermark, advance->conn, advance->increment->hold_for_transactions,
                           advance_by_id(advance), advance->cursor, first ? FIRST_RUN_PATIENCE_MS : 0, advance->arena,
                           err))
        return false;
    if (activity->blind && !*search->observed)
        log_warn("open transactions on %s cannot be seen, since %s; only the overlap guards against rows that are "
                 "committed late (\"holdForTransactions\": false accepts that)",
                 advance->table->database->login->url.shown, activity->blind);
    *search->observed = true;
    if (advance->increment->hold_for_transactions)
        watermark_write(advance->notes, &search->watermark, advance->cursor);
    return true;
}

/* Finds the newest row below `limit`. The `first` call also queries the other aggregates, which may share its scan. */
static bool find_newest(struct search *search, int64_t limit, bool first, struct err *err)
{
    struct advance *advance = search->advance;
    struct aggregate newest = {.function = "MAX", .argument = advance->column, .counts = advance->from != NO_POINT};
    struct aggregate *aggregates[] = {&newest, &search->guards->without_cursor, &search->future,
                                      &search->guards->behind};
    if (!aggregate_limit(advance, &newest, advance->from, limit, err) ||
        !aggregates_query(advance, aggregates, first ? COUNT_OF(aggregates) : 1, err))
        return false;
    advance->rows = newest.rows;
    if (newest.value && !cursor_type_parse(&advance->type, newest.value, &advance->newest, err))
        return false;
    if (advance->newest != NO_POINT)
        advance->to = advance_exact_bound(advance, advance->newest + advance->type.step, 1);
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
static bool advance_ids(struct search *search, struct err *err)
{
    struct advance *advance = search->advance;
    if (!find_newest(search, NO_POINT, true, err))
        return false;
    if (!observe(search, err))
        return false;
    if (!guard_restarted_ids(advance, err))
        return false;
    int64_t next = MAX_OF(advance->to, advance->from);
    bool guarded = advance->increment->hold_for_transactions && !search->watermark.activity.blind;
    const struct json *marks = json_get(advance->cursor, "marks");
    int64_t last_next =
        marks && marks->count > 0 ? json_get_int(&marks->items[marks->count - 1], "next", NO_POINT) : NO_POINT;
    int64_t committed = watermark_committed_id(&search->watermark, next, advance->cursor, advance->notes);
    warn_if_held(advance, committed == NO_POINT && advance->to != NO_POINT);
    if (advance->increment->keyed) {
        int64_t first_open = unique_key_size(advance) == 1 ? advance->to : advance->newest;
        advance->next_from = MIN_OF(point_minus(first_open, advance->overlap), committed);
        return true;
    }
    /* Ids have no clock, so where transactions cannot be seen, an overlap holds the newest back for one run. */
    if (!guarded && advance->increment->overlap)
        committed = MAX_OF(point_minus(next, advance->overlap), last_next);
    advance->to = MIN_OF(advance->to, committed);
    advance->next_from = advance->to = advance->to > advance->from ? advance->to : NO_POINT;
    return true;
}

/* The point at which the column stands at a time of the server's clock. A wall clock that is set back shows an hour
 * twice, so a watermark is reckoned by the `least` offset around now. */
static int64_t point_at(const struct search *search, int64_t clock, bool least)
{
    const struct advance *advance = search->advance;
    const struct sql_activity *activity = &search->watermark.activity;
    const struct zone *zone = advance->increment->zone;
    if (clock == NO_POINT || advance->type.kind != CURSOR_WALL_CLOCK)
        return clock;
    int64_t offset = advance->type.has_offset ? advance->type.offset : least ? activity->min_offset : activity->offset;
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
static int64_t find_lag(const struct search *search, int64_t newest)
{
    const struct advance *advance = search->advance;
    const struct sql_activity *activity = &search->watermark.activity;
    if (advance->type.kind != CURSOR_WALL_CLOCK || advance->type.has_offset || advance->increment->zone)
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

static bool check_future(struct search *search, int64_t now, struct err *err)
{
    struct advance *advance = search->advance;
    int64_t beyond = cursor_type_floor(&advance->type, now + ALLOWED_DRIFT_SECONDS * MICROS_PER_SECOND);
    /* A cursor that has seen no row is the user's own. */
    if (advance->from > beyond && json_get_string(advance->cursor, "newest") && !advance->increment->accepted)
        return err_set(err, ERR_CONFIG,
                       "the cursor lies ahead of the source's clock, which must have been set back or put in another "
                       "zone, so rows that change now would be missed; `rowferry state reset --to TIME` moves it");
    if (advance->from > beyond)
        log_warn("%s: the cursor lies ahead of the source's clock, so rows that change until then are not copied; "
                 "`rowferry state reset --to` moves it",
                 advance->table->path);
    search->future = (struct aggregate){.function = "MIN", .argument = advance->column};
    return aggregate_limit(advance, &search->future, advance_exact_bound(advance, beyond, 1), NO_POINT, err);
}

static void warn_of_future(const struct search *search)
{
    const struct advance *advance = search->advance;
    if (search->future.value)
        log_warn("%s: rows with %s from %s on lie ahead of the source's clock, and changes to them wait for it%s",
                 advance->table->path, advance->column, advance->increment->hidden ? "***" : search->future.value,
                 advance->type.kind == CURSOR_WALL_CLOCK
                     ? "; if the column is in another zone than that clock, set timeZone"
                     : "");
}

/* A quiet table's overlap would be read again by every run. A large one is left out while it looks the same, but is
 * read once more when nothing in it can be late any longer. The cursor stays, so this can delay a row but not lose it.
 * `complete` says that no late row can fall in the window, and `quiet` that no transaction is open. */
static bool is_unchanged(struct advance *advance, bool complete, bool quiet)
{
    const struct json *seen = json_get(advance->cursor, "seen");
    bool same = advance->rows > SMALL_WINDOW_ROWS && json_get_int(seen, "rows", -1) == advance->rows &&
                json_get_int(seen, "to", NO_POINT) == advance->to;
    if (!same || !(json_get_bool(seen, "settled") || (json_get_bool(seen, "quiet") && quiet && !complete)))
        return false;
    json_put_tree(advance->notes, "seen", seen);
    return true;
}

static bool note_overlap(struct advance *advance, bool complete, bool quiet, struct err *err)
{
    struct aggregate overlap;
    if (advance->next_from == NO_POINT)
        return true;
    if (!aggregate_newest(advance, &overlap, MAX_OF(advance->from, advance->next_from), advance->to, err))
        return false;
    json_begin_object(advance->notes, "seen");
    json_put_int(advance->notes, "rows", overlap.rows);
    json_put_int(advance->notes, "to", advance->to);
    json_put_bool(advance->notes, "settled", complete);
    json_put_bool(advance->notes, "quiet", quiet);
    json_end_object(advance->notes);
    return true;
}

/* The clock is read before the rows, so a row that is not yet committed is no older than the watermark. */
static bool advance_times(struct search *search, struct err *err)
{
    struct advance *advance = search->advance;
    const struct cursor_type *type = &advance->type;
    const struct sql_activity *activity = &search->watermark.activity;
    if (!observe(search, err))
        return false;
    int64_t now = cursor_type_floor(type, point_at(search, activity->clock, false));
    int64_t oldest_open = point_at(search, search->watermark.since, true);
    warn_if_held(advance, oldest_open == NO_POINT);
    if (!check_future(search, now + type->step, err))
        return false;
    if (!find_newest(search, advance_exact_bound(advance, now + type->step, 1), true, err))
        return false;
    warn_of_future(search);
    if (advance->to == NO_POINT)
        return true;
    int64_t safe_end = advance_step_back(advance, oldest_open, advance->overlap + find_lag(search, advance->newest));
    if (!advance->increment->keyed) {
        bool too_recent = advance->to > safe_end;
        if (too_recent)
            advance->newest = advance->to = NO_POINT;
        bool ok = !too_recent || safe_end <= advance->from || find_newest(search, safe_end, false, err);
        advance->next_from = advance->to;
        return ok;
    }
    bool complete = advance->to <= safe_end;
    bool quiet = advance->increment->hold_for_transactions && !activity->blind && activity->open_count == 0 &&
                 advance->to <= now;
    if (is_unchanged(advance, complete, quiet)) {
        advance->to = NO_POINT;
        return true;
    }
    advance->next_from = MIN_OF(advance_step_back(advance, advance->newest, advance->overlap), safe_end);
    return note_overlap(advance, complete, quiet, err);
}

bool window_find(struct advance *advance, struct guards *guards, bool *observed, struct err *err)
{
    struct search search = {.advance = advance, .guards = guards};
    search.observed = observed;
    return advance_by_id(advance) ? advance_ids(&search, err) : advance_times(&search, err);
}
