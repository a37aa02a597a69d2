#include "sql/drivers/postgresql/wal/source.h"

#include <stdlib.h>

#include "base/clock.h"
#include "sql/drivers/postgresql/pg.h"
#include "sql/drivers/postgresql/wal/inspection.h"
#include "sql/drivers/postgresql/wal/rows.h"
#include "sql/drivers/postgresql/wal/slot.h"
#include "sql/drivers/postgresql/wal/walsender.h"

enum {
    INSPECTION_INTERVAL_MS = 2000,
    INSPECTION_SHARE = 50, /* With thousands of tables it takes longer, and so is done less often. */
    /* Saving a position moves the log on if the target is on the same server, so an idle one is saved seldom. */
    IDLE_COMMIT_INTERVAL_MS = 5000,
};

struct wal_source {
    struct event_source base;
    const struct log_job *job;
    struct arena arena;
    struct sql_conn *conn; /* For questions to the catalogue. */
    struct walsender *sender;
    struct tracked tracked;
    struct inspection inspection;
    int64_t inspect_at; /* On clock_nanos, like the next. */
    int64_t idle_commit_at;
    bool owes_inspection; /* There has been none since the start, or since the log changed a table. */

    struct wal_place until;   /* Its `lsn` is 0 for no end. */
    struct wal_place reached; /* How far the stream is between two transactions. */
    struct wal_place passed;  /* The same as of the last EVENT_COMMIT that was passed. */
    bool in_transaction, owes_commit;
    uint64_t commit_lsn; /* Of the open transaction, as is the next. */
    int64_t committed_at;
    int64_t lag;

    struct pgoutput_message message;
    bool has_message; /* It has more to give. */
    struct arena event_arena;
    struct change_event event;
    bool has_event;
};

static void show(struct wal_source *source)
{
    source->event.time = source->in_transaction ? source->committed_at : source->reached.time;
    source->event.origin = "WAL";
    source->event.ordinal = source->in_transaction ? source->commit_lsn : source->reached.lsn;
    source->has_event = true;
}

static void show_commit(struct wal_source *source)
{
    source->event = (struct change_event){.kind = EVENT_COMMIT};
    source->owes_commit = false;
    show(source);
}

/* All transactions that commit below `lsn` have come. A snapshot's place is not overshot. */
static void reach(struct wal_source *source, uint64_t lsn)
{
    source->reached.lsn = MAX_OF(source->reached.lsn, source->until.of_snapshot ? MIN_OF(lsn, source->until.lsn) : lsn);
}

static void take_keepalive(struct wal_source *source, const struct pgoutput_message *message)
{
    /* A server that has just started reading again is still before our position. */
    if (source->in_transaction || message->lsn < source->reached.lsn)
        return;
    reach(source, message->lsn);
    source->reached.time = message->sent_at;
    source->lag = 0;
    /* A server that shuts down asks, and waits until all that it has sent is confirmed. */
    if (source->reached.lsn > source->passed.lsn && (message->wants_reply || clock_nanos() >= source->idle_commit_at)) {
        source->idle_commit_at = clock_nanos() + IDLE_COMMIT_INTERVAL_MS * NANOS_PER_MILLI;
        source->owes_commit = true;
    }
}

static bool take_table_message(struct wal_source *source, struct pgoutput_message *message, struct err *err)
{
    struct rows_context context = {source->conn, source->job->name, &source->tracked, &source->event_arena};
    bool truncates = message->kind == PGOUTPUT_TRUNCATE;
    struct tracked_table *table =
        tracked_find(&source->tracked, truncates ? pgoutput_take_table(&message->listed) : message->table);
    source->has_message = truncates && wire_left(&message->listed.items) > 0;
    if (!table)
        return true;
    uint64_t revision = table->revision;
    arena_reset(&source->event_arena);
    if (truncates) {
        if (!tracked_load(&source->tracked, table, source->conn, err))
            return false;
        source->event = (struct change_event){EVENT_CHANGE, table->shown, .operation = ROW_TRUNCATE};
    } else if (message->kind == PGOUTPUT_RELATION) {
        if (!rows_take_relation(&context, table, message, &source->event, err))
            return false;
    } else {
        if (!rows_take_change(&context, table, message, &source->event, err))
            return false;
        source->has_message = source->event.kind == EVENT_SCHEMA;
    }
    source->owes_inspection |= table->revision != revision;
    if (message->kind != PGOUTPUT_RELATION || source->event.schema_change)
        show(source);
    return true;
}

static bool take_message(struct wal_source *source, struct err *err)
{
    struct pgoutput_message *message = &source->message;
    source->has_message = false;
    if (message->kind == PGOUTPUT_KEEPALIVE) {
        take_keepalive(source, message);
        return true;
    }
    if (source->in_transaction == (message->kind == PGOUTPUT_BEGIN))
        return err_set(err, ERR_FATAL, "the server's log has a message of kind %c out of order", (char)message->kind);
    if (message->kind == PGOUTPUT_BEGIN) {
        /* What is due before this transaction comes first, and the message is then taken again. */
        source->has_message = source->reached.lsn < message->lsn;
        source->in_transaction = !source->has_message;
        source->commit_lsn = message->lsn;
        source->committed_at = message->committed_at;
        reach(source, message->lsn);
        return true;
    }
    if (message->kind == PGOUTPUT_COMMIT) {
        source->in_transaction = false;
        reach(source, message->lsn);
        source->reached.time = message->committed_at;
        source->lag = MAX_OF(message->sent_at, clock_wall_micros()) - message->committed_at;
        show_commit(source);
        return true;
    }
    return message->kind == PGOUTPUT_TYPE || message->kind == PGOUTPUT_ORIGIN ||
           take_table_message(source, message, err);
}

static bool inspect(struct wal_source *source, struct err *err)
{
    int64_t start = clock_nanos();
    if (!inspection_run(&source->inspection, source->job, source->conn, &source->tracked, err))
        return false;
    int64_t now = clock_nanos();
    source->inspect_at = now + MAX_OF(INSPECTION_INTERVAL_MS * NANOS_PER_MILLI, INSPECTION_SHARE * (now - start));
    source->owes_inspection = false;
    return true;
}

/* Between two transactions: does what is due there, until there is an event or the end. */
static bool do_what_is_due(struct wal_source *source, bool *end, struct err *err)
{
    struct inspection *inspection = &source->inspection;
    bool at_end = source->until.lsn > 0 && source->reached.lsn >= source->until.lsn;
    for (;;) {
        while (inspection->lsn > 0 && source->reached.lsn >= inspection->lsn) {
            source->owes_commit = true;
            if (!inspection_take(inspection, source->conn, &source->tracked, &source->event, err))
                return false;
            if (source->event.schema_change) {
                show(source);
                return true;
            }
        }
        bool due = source->until.lsn > 0 ? at_end && source->owes_inspection : clock_nanos() >= source->inspect_at;
        if (source->owes_commit || source->until.of_snapshot || inspection->lsn > 0 || !(due || inspection->overtaken))
            break;
        if (!inspect(source, err))
            return false;
    }
    at_end &= inspection->lsn == 0;
    if (source->owes_commit || (at_end && source->reached.lsn > source->passed.lsn))
        show_commit(source);
    *end = at_end && !source->has_event;
    return true;
}

static bool peek(struct event_source *base, int wait_ms, const struct change_event **event, bool *end, struct err *err)
{
    struct wal_source *source = (struct wal_source *)base;
    int64_t deadline = 0;
    *event = NULL;
    *end = false;
    for (unsigned turn = 0; !source->has_event; turn++) {
        if (!source->in_transaction && !do_what_is_due(source, end, err))
            return false;
        if (*end || source->has_event)
            break;
        /* The first message is usually there, and gives an event, so the clock is read only after it. */
        int64_t now = turn > 0 ? clock_nanos() : 0;
        deadline = turn == 1 ? now + wait_ms * NANOS_PER_MILLI : deadline;
        if (!source->has_message) {
            struct bytes data;
            if (!walsender_next(source->sender, (int)(MAX_OF(deadline - now, 0) / NANOS_PER_MILLI), &data, err))
                return false;
            if (!data.data && turn > 0)
                return true;
            if (!data.data)
                continue;
            if (!pgoutput_read(data, &source->message, err))
                return false;
        }
        if (!take_message(source, err))
            return false;
        /* The changes of other tables may go on for long. */
        if (!source->has_event && now > deadline + NANOS_PER_SECOND / 10)
            return true;
    }
    *event = source->has_event ? &source->event : NULL;
    return true;
}

static void advance(struct event_source *base)
{
    struct wal_source *source = (struct wal_source *)base;
    source->has_event = false;
    if (source->event.kind == EVENT_COMMIT) {
        source->passed = source->reached;
        tracked_commit(&source->tracked);
    }
}

static void write_position(const struct event_source *base, struct json_writer *json)
{
    const struct wal_source *source = (const struct wal_source *)base;
    wal_place_write(json, source->passed);
    tracked_write(&source->tracked, json);
}

static int64_t read_lag(const struct event_source *base)
{
    return MAX_OF(((const struct wal_source *)base)->lag, 0);
}

static void close_source(struct event_source *base)
{
    struct wal_source *source = (struct wal_source *)base;
    walsender_close(source->sender);
    sql_disconnect(source->conn);
    inspection_free(&source->inspection);
    tracked_free(&source->tracked);
    arena_free(&source->event_arena);
    arena_free(&source->arena);
    free(source);
}

static bool start(struct wal_source *source, const struct json *position, const struct json *until, struct err *err)
{
    if (!wal_place_read(position, &source->reached, err) || (until && !wal_place_read(until, &source->until, err)))
        return false;
    source->reached.of_snapshot = false;
    source->passed = source->reached;
    source->lag = clock_wall_micros() - source->reached.time;
    if (!tracked_read(&source->tracked, position, err))
        return false;
    struct sql_login *login = pg_copy_login(source->job->login, false, &source->arena, err);
    source->conn = login ? sql_connect(login, SQL_READ, err) : NULL;
    if (!source->conn || !slot_check(source->conn, source->job->name, source->reached, err))
        return false;
    source->sender = walsender_open(source->job, source->reached.lsn, err);
    return source->sender != NULL;
}

struct event_source *wal_source_open(const struct log_job *job, const struct json *position, const struct json *until,
                                     struct err *err)
{
    static const struct event_source_calls calls = {peek, advance, write_position, read_lag, close_source};
    struct wal_source *source = malloc(sizeof *source);
    if (!source) {
        err_no_memory(err);
        return NULL;
    }
    *source = (struct wal_source){.base = {&calls, "LSN"}, .job = job, .owes_inspection = true};
    if (start(source, position, until, err))
        return &source->base;
    close_source(&source->base);
    return NULL;
}

void wal_source_confirm(struct event_source *source, const struct json *position)
{
    struct wal_place place;
    struct err ignored;
    if (wal_place_read(position, &place, &ignored))
        walsender_confirm(((struct wal_source *)source)->sender, place.lsn);
}
