#include "plugins/cdc/stream.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/assert.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/utf8.h"
#include "change/drops.h"
#include "change/key_change.h"
#include "change/rows.h"

enum {
    MAX_WINDOW_ROWS = 32768,
    UNLIMITED_CAPACITY = 8192, /* An engine's batch with less room than this was limited by the job. */
    GATHER_MS = 10,
    MAX_WINDOW_MS = 200,
    LAG_EVERY_MS = 10000,
};

/* What a partition's earlier messages say about a tombstone, which has only a key. */
struct partition_history {
    const char *origin;
    struct change_source *only_table; /* NULL before the first change. */
    bool several_tables;
    struct buf deleted_key; /* Of the message just before, if that was a delete. */
    struct last_delete last_delete;
    struct partition_history *next;
};

struct stream {
    const struct stream_setup *setup;
    const struct host *host;
    pthread_t thread; /* The reader thread, which alone may use the stream and its router. */
    struct feed_cursor *cursor;
    struct change_window window;
    struct window_slot unrouted;
    struct arena arena, scratch;
    struct partition_history *histories;
    struct buf position;
    bool all_committed; /* Every batch that was handed out is committed. */
    bool save_start;    /* The starting position must be committed before any message is awaited. */
    bool flush;         /* The writer must commit after the current window. */
    bool ended;         /* The current window is the last. */
    int64_t next_report;
    uint64_t messages;  /* Read since the lag was last logged. */
    size_t reject_room; /* How many more messages the window may reject before the job fails. */
};

void *stream_open(const struct stream_setup *setup, const struct json *position, struct err *err)
{
    struct stream *stream = calloc(1, sizeof *stream);
    if (!stream) {
        (void)err_no_memory(err);
        return NULL;
    }
    struct feed_request request = {.count = setup->feed->part_count, .position = position, .follow = setup->follow};
    *stream = (struct stream){
        .setup = setup, .host = setup->router->host, .thread = pthread_self(), .all_committed = !position};
    for (size_t i = 0; i < setup->feed->part_count && !position; i++)
        stream->save_start |= setup->feed->parts[i].must_save;
    stream->cursor = setup->feed->calls->open(setup->feed, &request, err);
    if (stream->cursor)
        return stream;
    free(stream);
    return NULL;
}

void stream_close(void *self)
{
    struct stream *stream = self;
    stream->setup->feed->calls->close_cursor(stream->cursor);
    for (struct partition_history *history = stream->histories; history; history = history->next) {
        buf_free(&history->deleted_key);
        key_change_free(&history->last_delete);
    }
    window_release(&stream->window);
    arena_free(&stream->arena);
    arena_free(&stream->scratch);
    buf_free(&stream->position);
    free(stream);
}

static struct batch *add_row(struct stream *stream, struct window_slot *slot, const struct change_table *table,
                             const struct feed_message *message, size_t *row, struct err *err)
{
    struct batch *batch =
        window_batch(&stream->window, slot, table, table ? &table->schema : stream->setup->unrouted, err);
    if (batch) {
        *row = batch_add_row(batch, message->ordinal);
        batch->origins[*row] = message->origin;
    }
    return batch;
}

/* Adds a row for a message that reaches no table. It is rejected if there is a `reason`, and otherwise filtered. */
static bool add_unrouted(struct stream *stream, const struct feed_message *message, const char *reason, struct err *err)
{
    size_t row;
    struct batch *batch = add_row(stream, &stream->unrouted, NULL, message, &row, err);
    if (!batch)
        return false;
    batch->columns[0].types[row] = TYPE_NULL;
    if (!reason) {
        batch_filter(batch, row);
        return true;
    }
    batch_reject(batch, row, NO_COLUMN, "%s", reason);
    return batch_set_bytes(batch, batch->columns, row, utf8_valid(message->value) ? TYPE_TEXT : TYPE_BYTES,
                           message->value) ||
           err_no_memory(err);
}

/* Finds or adds a partition's history, and moves it to the front of the list. */
static struct partition_history *history_of(struct stream *stream, const char *origin)
{
    struct partition_history **link = &stream->histories;
    while (*link && (*link)->origin != origin)
        link = &(*link)->next;
    struct partition_history *history = *link ? *link : ARENA_NEW(&stream->arena, struct partition_history, 1);
    if (!history || history == stream->histories)
        return history;
    if (*link)
        *link = history->next;
    history->origin = origin;
    history->next = stream->histories;
    stream->histories = history;
    return history;
}

/* After compaction a tombstone may be all that is left of a delete. Its table is the one that the key names, the only
 * one that the partition has shown, or the one that the topic is called after. The job's tables say nothing, since the
 * topic may carry others. */
static void read_tombstone(struct stream *stream, struct partition_history *history, const struct feed_message *message,
                           struct change *change)
{
    enum change_format format = stream->setup->format;
    bool repeats = message->key.size > 0 && bytes_equal(buf_bytes(&history->deleted_key), message->key);
    if (repeats || (format != FORMAT_DETECT && format != FORMAT_DEBEZIUM) ||
        !envelope_tombstone(change, message->key, &stream->scratch)) {
        *change = (struct change){.no_row = true};
        return;
    }
    struct bytes topic = {message->origin, strcspn(message->origin, " ")};
    const char *first_dot = memchr(topic.data, '.', topic.size);
    const struct change_source *only = history->several_tables ? NULL : history->only_table;
    if (only && (change->names[2].size == 0 || bytes_equal(change->names[2], only->names[2])))
        memcpy(change->names, only->names, sizeof change->names);
    else if (change->names[2].size == 0 && first_dot && first_dot != memrchr(topic.data, '.', topic.size))
        change_set_name(change, bytes_between(first_dot + 1, topic.data + topic.size));
    change->no_row = change->names[2].size == 0;
    host_count_change(stream->host, "the key", "tombstones of a table that is not known, and were passed over",
                      change->no_row);
}

static bool add_change(struct stream *stream, struct partition_history *history, const struct feed_message *message,
                       struct change *change, bool rebind, struct err *err)
{
    struct router *router = stream->setup->router;
    if (change->no_row)
        return add_unrouted(stream, message, NULL, err);
    struct change_source *source = router_source(router, change);
    bool must_commit = false;
    if (!source)
        return err_no_memory(err);
    /* A later change of the message may have made the target describe the table again. */
    if (rebind && !router_bind(router, source, change, true, &must_commit, err))
        return false;
    if (message->value.data) {
        history->several_tables |= history->only_table && history->only_table != source;
        history->only_table = source;
    }
    if (!source->table || (change->drops_table && !drops_empty_target(&router->routing, source))) {
        if (source->table && source->admitted)
            drops_note(source);
        history->last_delete.source = NULL;
        return add_unrouted(stream, message, NULL, err);
    }
    key_change_join(&history->last_delete, &router->routing, source, &stream->window, change, &stream->scratch);
    history->last_delete.source = NULL;
    size_t row;
    struct window_slot *slot = source->target->slot;
    struct batch *batch = add_row(stream, slot, source->table, message, &row, err);
    size_t used = batch ? batch->arena.used : 0;
    if (!batch || !change_fill_row(&router->routing, source, change, batch, row, &stream->scratch, err))
        return false;
    stream->window.bytes += batch->arena.used - used;
    if (!rebind && !change->is_tombstone)
        key_change_watch(&history->last_delete, source, change, message,
                         (struct window_row){slot->window, slot->batch, row});
    return true;
}

/* Adds all of the message, or nothing if what came before it must be committed first. */
static bool add_message(struct stream *stream, const struct feed_message *message, bool *must_commit, struct err *err)
{
    struct router *router = stream->setup->router;
    struct partition_history *history = history_of(stream, message->origin);
    struct change tombstone;
    struct envelope envelope = {&tombstone, 1};
    arena_reset(&stream->scratch);
    if (!history)
        return err_no_memory(err);
    bool all_committed = stream->all_committed && stream->window.count == 0;
    if (message->value.size == 0) {
        read_tombstone(stream, history, message, &tombstone);
    } else if (!envelope_parse(&envelope, stream->setup->format, message->key, message->value, &stream->scratch, err)) {
        struct err why = *err;
        /* A message that will fail the job lets all before it be applied first. */
        *must_commit = why.kind == ERR_DIRTY_ROW && stream->reject_room == 0 && !all_committed;
        if (*must_commit)
            return true;
        stream->reject_room -= stream->reject_room > 0;
        stream->window.bytes += message->value.size;
        return why.kind == ERR_DIRTY_ROW && add_unrouted(stream, message, why.text, err);
    }
    for (const struct change *change = envelope.changes; change < envelope.changes + envelope.count && !*must_commit;
         change++) {
        if (change->no_row)
            continue;
        struct change_source *source = router_source(router, change);
        if (!source)
            return err_no_memory(err);
        if (!router_bind(router, source, change, all_committed, must_commit, err))
            return false;
    }
    if (*must_commit)
        return true;
    for (size_t i = 0; i < envelope.count; i++)
        if (!add_change(stream, history, message, &envelope.changes[i], envelope.count > 1, err))
            return false;
    history->deleted_key.size = 0;
    if (!envelope.changes[0].no_row && envelope.changes[0].operation == ROW_DELETE)
        buf_add_bytes(&history->deleted_key, message->key);
    return true;
}

static void report_lag(struct stream *stream, int64_t now)
{
    const struct feed_calls *calls = stream->setup->feed->calls;
    if (!stream->setup->follow)
        return;
    uint64_t lag = calls->lag(stream->cursor);
    host_report_lag(stream->host, lag);
    if (now < stream->next_report)
        return;
    if (lag > 0 || stream->messages > 0 || !stream->next_report)
        log_info("following: the lag is %" PRIu64 " messages; %" PRIu64 " were read since the last report", lag,
                 stream->messages);
    stream->messages = 0;
    stream->next_report = now + LAG_EVERY_MS * NANOS_PER_MILLI;
}

static bool await_message(struct stream *stream, enum feed_event *event, struct feed_message *message, struct err *err)
{
    do {
        if (host_stopping(stream->host))
            return err_set(err, ERR_CANCELLED, "the job was stopped");
        if (!stream->setup->feed->calls->peek(stream->cursor, FEED_POLL_MS, event, message, err))
            return false;
        report_lag(stream, clock_nanos());
    } while (*event == FEED_IDLE);
    return true;
}

/* A window that is full still takes the rest of a change of key: a tombstone and a create. */
static bool continues_key_change(struct stream *stream, const struct feed_message *message, size_t beyond_full)
{
    const struct partition_history *history = stream->histories;
    return beyond_full < 2 && history->origin == message->origin &&
           key_change_may_continue(&history->last_delete, message, &stream->scratch);
}

static bool fill_window(struct stream *stream, size_t max_rows, struct err *err)
{
    const struct feed *feed = stream->setup->feed;
    enum feed_event event = FEED_IDLE;
    struct feed_message message;
    bool must_commit = stream->save_start;
    stream->save_start = false;
    if (!must_commit && !await_message(stream, &event, &message, err))
        return false;
    int64_t deadline = clock_nanos() + MAX_WINDOW_MS * NANOS_PER_MILLI;
    for (size_t beyond_full = 0; event == FEED_MESSAGE;) {
        if (!add_message(stream, &message, &must_commit, err))
            return err_wrap(err, "%s %s %" PRIu64, message.origin, feed->ordinal_name, message.ordinal);
        if (must_commit)
            break;
        feed->calls->advance(stream->cursor);
        stream->messages++;
        bool full = window_is_full(&stream->window, max_rows) || (stream->setup->follow && clock_nanos() >= deadline);
        bool after_delete = stream->histories->last_delete.source != NULL;
        if (full && !after_delete)
            break;
        if (!feed->calls->peek(stream->cursor, after_delete ? FEED_POLL_MS : GATHER_MS, &event, &message, err))
            return false;
        if (full && event == FEED_MESSAGE && !continues_key_change(stream, &message, beyond_full++))
            break;
    }
    stream->ended = event == FEED_END;
    stream->flush = must_commit || (stream->setup->follow && feed->calls->lag(stream->cursor) == 0);
    buf_clear(&stream->position);
    struct json_writer json = json_compact(&stream->position);
    json_begin_object(&json, NULL);
    feed->calls->position(stream->cursor, &json);
    notes_add_to_position(&stream->setup->router->notes, &json);
    json_end_object(&json);
    return true;
}

bool stream_next(void *self, struct batch *batch, bool *end, struct err *err)
{
    struct stream *stream = self;
    struct change_window *window = &stream->window;
    ASSERT_THREAD(stream->thread);
    stream->reject_room = batch->reject_room;
    if (window->count == 0 &&
        !fill_window(stream, batch->capacity < UNLIMITED_CAPACITY ? batch->capacity : MAX_WINDOW_ROWS, err))
        return false;
    if (window->count > 0)
        window_give(window, batch);
    batch->ordinal_name = stream->setup->feed->ordinal_name;
    batch->boundary = window->count == 0;
    stream->all_committed = batch->flush = batch->boundary && stream->flush;
    *end = batch->boundary && stream->ended;
    if (!batch->boundary)
        return true;
    batch->position = buf_keep(&stream->position, &batch->arena, err);
    return batch->position != NULL;
}
