#include "sql/read/increment/watermark.h"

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

bool watermark_observe(struct watermark *watermark, struct sql_conn *conn, bool transactions, bool ids,
                       const struct json *cursor, int64_t patience_ms, struct arena *arena, struct err *err)
{
    struct sql_activity *first = &watermark->activity;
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
    watermark->since = find_since(first, cursor);
    return true;
}

void watermark_write(struct json_writer *json, const struct watermark *watermark, const struct json *cursor)
{
    const struct sql_activity *activity = &watermark->activity;
    if (!activity->blind)
        json_put_int(json, "observed", activity->clock);
    size_t count = 0;
    for (size_t i = 0; i < activity->open_count; i++) {
        if (activity->open[i].started_at != SQL_START_HIDDEN)
            continue;
        if (count++ == 0)
            json_begin_object(json, "hidden");
        json_put_int(json, activity->open[i].id, earliest_start(&activity->open[i], cursor));
    }
    if (count > 0)
        json_end_object(json);
}

/* A mark says that every id below `next` had been handed out by the time `at`. */
int64_t watermark_committed_id(const struct watermark *watermark, int64_t next, const struct json *cursor,
                               struct json_writer *json)
{
    const struct json *marks = json_get(cursor, "marks");
    size_t count = marks && marks->kind == JSON_ARRAY && watermark->activity.open_count > 0 ? marks->count : 0;
    int64_t committed = watermark->activity.open_count == 0 ? next : NO_POINT;
    size_t first = 0;
    for (size_t i = 0; i < count; i++) {
        if (json_get_int(&marks->items[i], "at", INT64_MAX) <= watermark->since) {
            committed = json_get_int(&marks->items[i], "next", NO_POINT);
            first = i;
        }
    }
    json_begin_array(json, "marks");
    for (size_t i = first; i < count; i++)
        if (i == first || count - i < MAX_MARKS)
            json_put_tree(json, NULL, &marks->items[i]);
    json_begin_object(json, NULL);
    json_put_int(json, "at", watermark->activity.clock);
    json_put_int(json, "next", next);
    json_end_object(json);
    json_end_array(json);
    return committed;
}
