#include "sql/drivers/mysql/binlog/follow/source.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "sql/drivers/mysql/binlog/dump.h"
#include "sql/drivers/mysql/binlog/follow/transactions.h"

/* While only other tables change, an EVENT_COMMIT comes this often. The clock is read once in so many events. */
enum { IDLE_COMMIT_MS = 1000, EVENTS_PER_LOOK = 64 };

struct binlog_source {
    struct event_source base;
    struct arena arena;
    struct dump dump;
    struct transactions transactions;
    struct row_reader rows;
    struct binlog_place until;
    bool ends;

    struct change_event event;
    bool shown;        /* `event` is the next one. */
    bool needs_commit; /* None has come yet. */
    bool failed;       /* `advance` has, with `failure`. */
    struct err failure;
    const char *origin;
    int64_t time;         /* Of the last transaction that was read. */
    int64_t committed_at; /* By clock_nanos. */
};

static bool has_arrived(const struct binlog_source *source)
{
    return source->ends && offset_reaches(&source->transactions.done.offset, &source->until.offset);
}

static bool locate(const struct binlog_source *source, struct err *err)
{
    return err_wrap(err, "at %s:%" PRIu64, source->dump.offset.file, source->dump.offset.bytes);
}

/* Reads until a transaction has events to give, the server is idle, or the time is up. */
static bool read_events(struct binlog_source *source, int64_t deadline, struct err *err)
{
    struct transactions *transactions = &source->transactions;
    for (unsigned count = 1; !transactions->committed && !has_arrived(source); count++) {
        struct binlog_event event;
        if (!dump_next(&source->dump, &event, err))
            return false;
        if (!transactions_take(transactions, &event, &source->dump.offset, err))
            return locate(source, err);
        if (event.kind >= BINLOG_GTID)
            source->time = event.time * MICROS_PER_SECOND;
        if (source->dump.idle || (count % EVENTS_PER_LOOK == 0 && clock_nanos() >= deadline))
            break;
    }
    return true;
}

static bool read_more(struct binlog_source *source, int64_t deadline, struct err *err)
{
    bool ready;
    int64_t left_ms = source->dump.idle ? (deadline - clock_nanos() + NANOS_PER_MILLI - 1) / NANOS_PER_MILLI : 0;
    if (!dump_wait(&source->dump, (int)MAX_OF(left_ms, 0), &ready, err))
        return false;
    if (!ready)
        return true;
    if (!sql_enter(source->dump.conn, "reading the binary log", err))
        return false;
    return sql_leave(source->dump.conn, read_events(source, deadline, err), err);
}

static bool show(struct binlog_source *source, struct change_event event, struct err *err)
{
    const struct binlog_offset *offset = &source->dump.offset;
    if (!source->origin || strcmp(source->origin, offset->file) != 0)
        source->origin = arena_string(&source->arena, offset->file);
    source->event = event;
    source->event.time = source->time;
    source->event.origin = source->origin;
    source->event.ordinal = event.ordinal > 0 ? event.ordinal : offset->bytes;
    source->shown = true;
    return source->origin || err_no_memory(err);
}

/* Takes one step through a transaction that has committed. */
static bool give_next(struct binlog_source *source, struct err *err)
{
    struct transactions *transactions = &source->transactions;
    if (rows_remain(&source->rows))
        return rows_next(&source->rows, &source->event, &source->shown, err) || locate(source, err);
    if (tracker_has_events(transactions->tracker))
        return show(source, tracker_take_event(transactions->tracker), err);
    if (!binlog_spool_remains(&transactions->open.spool))
        return show(source, (struct change_event){.kind = EVENT_COMMIT}, err);
    struct spooled_rows rows;
    if (!binlog_spool_take(&transactions->open.spool, &rows, err) ||
        !show(source, (struct change_event){.ordinal = rows.offset}, err))
        return false;
    source->shown = false;
    return rows_start(&source->rows, rows.plan, &rows.rows, err) || locate(source, err);
}

static bool wants_idle_commit(const struct binlog_source *source, int64_t now)
{
    if (has_arrived(source))
        return source->transactions.moved || source->needs_commit;
    return source->transactions.moved && now - source->committed_at >= IDLE_COMMIT_MS * NANOS_PER_MILLI;
}

static bool find_next(struct binlog_source *source, int wait_ms, bool *end, struct err *err)
{
    for (int64_t deadline = 0; !source->shown;) {
        if (source->transactions.committed) {
            if (!give_next(source, err))
                return false;
            continue;
        }
        int64_t now = clock_nanos();
        if (wants_idle_commit(source, now))
            return show(source, (struct change_event){.kind = EVENT_COMMIT}, err);
        *end = has_arrived(source);
        if (*end || (deadline > 0 && now >= deadline))
            break;
        deadline = deadline > 0 ? deadline : now + wait_ms * NANOS_PER_MILLI;
        if (!read_more(source, deadline, err))
            return false;
    }
    return true;
}

static bool peek(struct event_source *any, int wait_ms, const struct change_event **event, bool *end, struct err *err)
{
    struct binlog_source *source = (struct binlog_source *)any;
    *event = NULL;
    *end = false;
    source->failed = source->failed || !find_next(source, wait_ms, end, &source->failure);
    if (source->failed)
        *err = source->failure;
    else if (source->shown)
        *event = &source->event;
    return !source->failed;
}

static void advance(struct event_source *any)
{
    struct binlog_source *source = (struct binlog_source *)any;
    source->shown = false;
    if (source->event.kind != EVENT_COMMIT)
        return;
    if (source->transactions.committed)
        source->failed = !transactions_finish(&source->transactions, &source->dump.offset, &source->failure);
    source->transactions.moved = source->needs_commit = false;
    source->committed_at = clock_nanos();
}

static void write_position(const struct event_source *any, struct json_writer *json)
{
    const struct binlog_source *source = (const struct binlog_source *)any;
    transactions_write(&source->transactions, json);
    tracker_write(source->transactions.tracker, json);
}

static int64_t lag(const struct event_source *any)
{
    const struct binlog_source *source = (const struct binlog_source *)any;
    int64_t behind = clock_wall_micros() - source->time;
    return source->dump.idle || source->time == 0 || has_arrived(source) ? 0 : MAX_OF(behind, 0);
}

static void close_source(struct event_source *any)
{
    struct binlog_source *source = (struct binlog_source *)any;
    dump_close(&source->dump);
    tracker_close(source->transactions.tracker);
    transactions_free(&source->transactions);
    rows_free(&source->rows);
    place_free(&source->until);
    arena_free(&source->arena);
    free(source);
}

static bool start(struct binlog_source *source, const struct log_job *job, const struct json *position,
                  const struct json *until, struct err *err)
{
    struct transactions *transactions = &source->transactions;
    const struct json *last = json_get(until, "log");
    source->ends = until != NULL;
    if (!transactions_open(transactions, json_get(position, "log"), err) ||
        (until && !place_read(last, &source->until, err)))
        return false;
    transactions->tracker = tracker_open(job, position, !json_get_bool(last, "snapshot"), err);
    if (!transactions->tracker ||
        !dump_open(&source->dump, tracker_login(transactions->tracker), &transactions->read, err))
        return false;
    if (until && !offset_shares_server(&source->dump.offset, &source->until.offset))
        return err_set(err, ERR_TRANSIENT, "another server has taken over since the run began");
    return true;
}

struct event_source *binlog_open_source(const struct log_job *job, const struct json *position,
                                        const struct json *until, struct err *err)
{
    static const struct event_source_calls calls = {peek, advance, write_position, lag, close_source};
    struct binlog_source *source = calloc(1, sizeof *source);
    if (!source) {
        err_no_memory(err);
        return NULL;
    }
    source->base = (struct event_source){&calls, "offset"};
    source->needs_commit = true;
    if (start(source, job, position, until, err))
        return &source->base;
    close_source(&source->base);
    return NULL;
}
