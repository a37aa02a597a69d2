#include "sql/read/increment/watermark.h"

#include <inttypes.h>

#include "base/json/write.h"

enum { POLL_MS = 20, MAX_MARKS = 16 };

/* A transaction that the last run did not see began after that run looked. */
static int64_t earliest_start(const struct sql_transaction *open, const struct json *cursor)
{
    if (open->started_at != SQL_START_HIDDEN)
        return open->started_at;
    return json_get_int(json_get(cursor, "hidden"), open->id, json_get_int(cursor, "observed", NO_POINT));
}

static bool is_listed(const struct sql_transaction *open, const struct sql_activity *activity)
{
    for (size_t i = 0; i < activity->open_count; i++)
        if (strcmp(activity->open[i].id, open->id) == 0)
            return true;
    return false;
}

/* Leaves in `first` only the transactions that are still open. Those that have begun since cannot matter. */
static void drop_ended(struct sql_activity *first, const struct sql_activity *now)
{
    size_t kept = 0;
    for (size_t i = 0; i < first->open_count; i++)
        if (is_listed(&first->open[i], now))
            first->open[kept++] = first->open[i];
    first->open_count = kept;
}

static int64_t find_since(const struct sql_activity *activity, const struct json *cursor)
{
    int64_t since = activity->clock;
    for (size_t i = 0; i < activity->open_count; i++)
        since = MIN_OF(since, earliest_start(&activity->open[i], cursor));
    return since;
}

bool horizon_observe(struct horizon *horizon, struct sql_conn *conn, bool transactions, bool ids,
                     const struct json *cursor, int64_t patience_ms, struct arena *arena, struct err *err)
{
    struct sql_activity *first = &horizon->activity;
    if (!conn->driver->observe(conn, transactions, first, arena, err))
        return false;
    for (; patience_ms > 0 && (ids ? first->open_count > 0 : find_since(first, cursor) == NO_POINT);
         patience_ms -= POLL_MS) {
        AUTO_ARENA scratch = {0};
        struct sql_activity now;
        if (!host_pause(conn->login->host, POLL_MS, err) || !conn->driver->observe(conn, true, &now, &scratch, err))
            return false;
        if (!now.blind)
            drop_ended(first, &now);
    }
    horizon->since = find_since(first, cursor);
    return true;
}

void horizon_write(struct buf *out, const struct horizon *horizon, const struct json *cursor)
{
    const struct sql_activity *activity = &horizon->activity;
    if (!activity->blind)
        buf_printf(out, ",\"observed\":%" PRId64, activity->clock);
    size_t count = 0;
    for (size_t i = 0; i < activity->open_count; i++) {
        if (activity->open[i].started_at != SQL_START_HIDDEN)
            continue;
        buf_add_text(out, count++ == 0 ? ",\"hidden\":{" : ",");
        json_write_string(out, bytes_of(activity->open[i].id));
        buf_printf(out, ":%" PRId64, earliest_start(&activity->open[i], cursor));
    }
    buf_add_text(out, count > 0 ? "}" : "");
}

/* A mark says that every id below `next` had been handed out by the time `at`. */
int64_t horizon_settled_id(const struct horizon *horizon, int64_t next, const struct json *cursor, struct buf *out)
{
    const struct json *marks = json_get(cursor, "marks");
    size_t count = marks && marks->kind == JSON_ARRAY && horizon->activity.open_count > 0 ? marks->count : 0;
    int64_t settled = horizon->activity.open_count == 0 ? next : NO_POINT;
    size_t first = 0;
    for (size_t i = 0; i < count; i++) {
        if (json_get_int(&marks->items[i], "at", INT64_MAX) <= horizon->since) {
            settled = json_get_int(&marks->items[i], "next", NO_POINT);
            first = i;
        }
    }
    buf_add_text(out, ",\"marks\":[");
    for (size_t i = first; i < count; i++) {
        if (i == first || count - i < MAX_MARKS) {
            json_write(out, &marks->items[i], 0);
            buf_add_char(out, ',');
        }
    }
    buf_printf(out, "{\"at\":%" PRId64 ",\"next\":%" PRId64 "}]", horizon->activity.clock, next);
    return settled;
}
