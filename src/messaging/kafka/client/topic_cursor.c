#include "messaging/kafka/client/topic_cursor.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/assert.h"
#include "base/clock.h"
#include "base/log.h"
#include "messaging/kafka/client/fingerprint.h"
#include "messaging/kafka/client/starts.h"

enum { HELD_MESSAGES = 512, WAKE_AFTER_MS = 2, WAKE_ANSWER_MS = 10, REFRESH_EVERY_MS = 5000, REFRESH_MS = 500 };

/* The broker reports a deleted topic only to a follower that is fetching. After a pause this long, it checks for
 * itself. */
enum { HELD_UP_MS = 5000 };
/* Once cut off, a follower reads nothing until it gets metadata again, so a slow broker gets longer to answer. */
enum { PATIENT_REFRESH_MS = 3000 };

/* How far one partition has been read. */
struct reading {
    struct partition partition;
    struct feed_part part;
    int64_t next;
    bool fetching;
    char last[FINGERPRINT_SIZE]; /* Of the last message that was passed; may be empty. */
};

struct feed_cursor {
    struct subscription *subscription;
    pthread_t thread;
    bool follow;
    rd_kafka_queue_t *queue;
    struct arena arena;
    struct reading *readings, *current;
    size_t reading_count;
    size_t unfinished;                       /* How many partitions are still fetching. */
    rd_kafka_message_t *held[HELD_MESSAGES]; /* Fetched messages. Those from `taken` on have not been passed. */
    size_t held_count, taken;
    /* The last message that was passed. To save hashing, its fingerprint is made only when another partition's message
     * follows. */
    rd_kafka_message_t *passed;
    size_t passed_reading;
    size_t since_wake;    /* Messages fetched since wake_fetchers last asked. */
    int64_t silent_since; /* 0 while messages come. */
    int64_t next_refresh, last_fetch;
    bool cut_off; /* The brokers did not answer the last request for metadata. */
};

static bool start_fetching(struct feed_cursor *cursor, struct reading *reading, int64_t offset, struct err *err)
{
    if (rd.consume_start_queue(reading->partition.topic->handle, reading->partition.id, offset, cursor->queue) != 0)
        return err_set(err, ERR_FATAL, "%s: %s", reading->part.origin, rd.err2str(rd.last_error()));
    reading->fetching = true;
    cursor->unfinished++;
    return true;
}

/* A partition that a follower finds later is read from wherever it begins. */
static bool add_reading(struct feed_cursor *cursor, size_t index, const struct json *position, bool is_new,
                        struct err *err)
{
    const struct subscription *subscription = cursor->subscription;
    cursor->readings = arena_grow(&cursor->arena, cursor->readings, cursor->reading_count, sizeof *cursor->readings);
    cursor->current = NULL;
    if (!cursor->readings) {
        cursor->reading_count = 0;
        return err_no_memory(err);
    }
    struct reading *reading = &cursor->readings[cursor->reading_count++];
    *reading = (struct reading){.partition = subscription->partitions[index], .part = subscription->feed.parts[index]};
    reading->next = json_get_int(position, reading->part.key, reading->part.start);
    const char *last =
        json_get(position, reading->part.key) ? fingerprint_in(position, &reading->part) : reading->part.last;
    (void)snprintf(reading->last, sizeof reading->last, "%s", last ? last : "");
    if (cursor->follow)
        reading->part.end = INT64_MAX;
    return reading->next >= reading->part.end ||
           start_fetching(cursor, reading, is_new ? RD_KAFKA_OFFSET_BEGINNING : reading->next, err);
}

static void stop_fetching(struct feed_cursor *cursor, struct reading *reading)
{
    if (!reading->fetching)
        return;
    (void)rd.consume_stop(reading->partition.topic->handle, reading->partition.id);
    reading->fetching = false;
    cursor->unfinished--;
}

static inline void move_to(struct feed_cursor *cursor, struct reading *reading, int64_t offset)
{
    reading->next = MAX_OF(reading->next, MIN_OF(offset, reading->part.end));
    if (reading->next == reading->part.end)
        stop_fetching(cursor, reading);
}

void topic_cursor_close(struct feed_cursor *cursor)
{
    if (cursor->passed)
        rd.message_destroy(cursor->passed);
    while (cursor->taken < cursor->held_count)
        rd.message_destroy(cursor->held[cursor->taken++]);
    for (size_t i = 0; i < cursor->reading_count; i++)
        stop_fetching(cursor, &cursor->readings[i]);
    rd.queue_destroy(cursor->queue);
    arena_free(&cursor->arena);
    free(cursor);
}

struct feed_cursor *topic_cursor_open(struct subscription *subscription, const struct feed_request *request,
                                      struct err *err)
{
    struct feed_cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor) {
        (void)err_no_memory(err);
        return NULL;
    }
    cursor->subscription = subscription;
    cursor->thread = pthread_self();
    cursor->follow = request->follow;
    cursor->queue = rd.queue_new(subscription->client.handle);
    cursor->last_fetch = clock_nanos();
    cursor->next_refresh = cursor->last_fetch + REFRESH_EVERY_MS * NANOS_PER_MILLI;
    for (size_t i = 0; i < request->count; i++) {
        if (!add_reading(cursor, request->first + i, request->position, false, err)) {
            topic_cursor_close(cursor);
            return NULL;
        }
    }
    return cursor;
}

static inline struct reading *reading_of(struct feed_cursor *cursor, const rd_kafka_message_t *message)
{
    struct reading *reading = cursor->current;
    if (reading && reading->partition.id == message->partition && reading->partition.topic->handle == message->rkt)
        return reading;
    for (size_t i = 0; i < cursor->reading_count; i++) {
        reading = &cursor->readings[i];
        if (reading->partition.id == message->partition && reading->partition.topic->handle == message->rkt) {
            cursor->current = reading;
            return reading;
        }
    }
    return NULL;
}

static rd_kafka_topic_partition_list_t *list_partitions(const struct feed_cursor *cursor)
{
    rd_kafka_topic_partition_list_t *list = rd.topic_partition_list_new((int)cursor->reading_count);
    for (size_t i = 0; i < cursor->reading_count; i++)
        rd.topic_partition_list_add(list, cursor->readings[i].partition.topic->name, cursor->readings[i].partition.id);
    return list;
}

/* Before version 2.2, a broker's thread that found our queue full sleeps for a second unless a request wakes it. */
static void wake_fetchers(struct feed_cursor *cursor)
{
    if (cursor->since_wake == 0 || topic_cursor_lag(cursor) == 0)
        return;
    cursor->since_wake = 0;
    rd_kafka_topic_partition_list_t *list = list_partitions(cursor);
    for (int i = 0; i < list->cnt; i++)
        list->elems[i].offset = RD_KAFKA_OFFSET_END;
    (void)rd.offsets_for_times(cursor->subscription->client.handle, list, WAKE_ANSWER_MS);
    rd.topic_partition_list_destroy(list);
}

/* Moves past the offsets that the library skipped, such as transaction markers. No message may be held. */
static void catch_up_with_library(struct feed_cursor *cursor)
{
    rd_kafka_topic_partition_list_t *list = list_partitions(cursor);
    if (!rd.position(cursor->subscription->client.handle, list))
        for (size_t i = 0; i < cursor->reading_count; i++)
            if (cursor->readings[i].fetching && list->elems[i].offset > cursor->readings[i].next) {
                move_to(cursor, &cursor->readings[i], list->elems[i].offset);
                cursor->silent_since = 0;
            }
    rd.topic_partition_list_destroy(list);
}

/* While a follower was cut off or held up, its topic may have been recreated and have grown past its offsets. So it
 * checks them as a new run would. No message is held. */
static bool plan_again(struct feed_cursor *cursor, struct err *err)
{
    struct feed *feed = &cursor->subscription->feed;
    AUTO_ARENA arena = {0};
    AUTO_BUF text = {0};
    struct json_writer json = json_compact(&text);
    json_begin_object(&json, NULL);
    topic_cursor_position(cursor, &json);
    json_end_object(&json);
    const struct json *position = buf_ok(&text, err) ? json_parse(&arena, buf_bytes(&text), JSON_STRICT, err) : NULL;
    if (!position)
        return false;
    if (cursor->passed)
        rd.message_destroy(cursor->passed);
    cursor->passed = NULL;
    for (size_t i = 0; i < cursor->reading_count; i++)
        stop_fetching(cursor, &cursor->readings[i]);
    if (!starts_plan(cursor->subscription, position, err))
        return false;
    for (size_t i = 0; i < cursor->reading_count; i++) {
        struct reading *reading = &cursor->readings[i];
        reading->next = feed->parts[i].start;
        (void)snprintf(reading->last, sizeof reading->last, "%s", feed->parts[i].last ? feed->parts[i].last : "");
        if (!start_fetching(cursor, reading, reading->next, err))
            return false;
    }
    return true;
}

/* A follower looks for new partitions, and says when the brokers are gone and back. */
static bool refresh_metadata(struct feed_cursor *cursor, struct err *err)
{
    struct subscription *subscription = cursor->subscription;
    bool cut_off = false;
    bool was_away = cursor->cut_off || clock_nanos() - cursor->last_fetch >= HELD_UP_MS * NANOS_PER_MILLI;
    for (size_t i = 0; i < subscription->topic_count && !cut_off; i++) {
        const struct rd_kafka_metadata *metadata;
        cut_off = rd.metadata(subscription->client.handle, 0, subscription->topics[i].handle, &metadata,
                              cursor->cut_off ? PATIENT_REFRESH_MS : REFRESH_MS) != 0;
        if (cut_off)
            break;
        int count = metadata->topic_cnt == 1 ? metadata->topics[0].partition_cnt : 0;
        rd.metadata_destroy(metadata);
        if (!subscription_add_parts(subscription, &subscription->topics[i], count, err))
            return false;
    }
    if (was_away && !cut_off && subscription->target_holds_offsets && !plan_again(cursor, err))
        return false;
    while (cursor->reading_count < subscription->feed.part_count) {
        log_info("%s is new, and is read too", subscription->feed.parts[cursor->reading_count].origin);
        if (!add_reading(cursor, cursor->reading_count, NULL, true, err))
            return false;
    }
    if (cut_off && !cursor->cut_off) {
        struct err why;
        (void)kafka_fail(&subscription->client, RD_KAFKA_RESP_ERR__TRANSPORT, &why);
        log_warn("%s; waiting for it", why.text);
    } else if (cursor->cut_off && !cut_off) {
        log_info("%s answers again", subscription->access.servers);
    }
    cursor->cut_off = cut_off;
    cursor->next_refresh = clock_nanos() + REFRESH_EVERY_MS * NANOS_PER_MILLI;
    return true;
}

static bool check_timeout(struct feed_cursor *cursor, struct err *err)
{
    int64_t now = clock_nanos();
    if (!cursor->silent_since)
        cursor->silent_since = now;
    (void)rd.poll(cursor->subscription->client.handle, 0);
    if (cursor->follow || now - cursor->silent_since < cursor->subscription->access.timeout_ms * NANOS_PER_MILLI)
        return true;
    const struct reading *reading = cursor->readings;
    while (!reading->fetching)
        reading++;
    (void)kafka_fail(&cursor->subscription->client, RD_KAFKA_RESP_ERR__TIMED_OUT, err);
    return err_wrap(err, "%s, at offset %" PRId64 " of %" PRId64, reading->part.origin, reading->next,
                    reading->part.end);
}

static bool fetch(struct feed_cursor *cursor, int wait_ms, struct err *err)
{
    ASSERT_THREAD(cursor->thread);
    if (cursor->follow && (cursor->cut_off || clock_nanos() >= cursor->next_refresh) && !refresh_metadata(cursor, err))
        return false;
    cursor->last_fetch = clock_nanos();
    if (cursor->cut_off) {
        cursor->taken = cursor->held_count = 0;
        if (!host_pause(cursor->subscription->access.host, wait_ms, err))
            return false;
        return check_timeout(cursor, err);
    }
    /* A call for many messages waits for all of them. */
    size_t ready = MIN_OF(rd.queue_length(cursor->queue), (size_t)HELD_MESSAGES);
    ssize_t count = ready > 1 ? rd.consume_batch_queue(cursor->queue, 1, cursor->held, ready) : 0;
    if (count < 0)
        return kafka_fail(&cursor->subscription->client, rd.last_error(), err);
    if (count == 0) {
        cursor->held[0] = rd.consume_queue(cursor->queue, MIN_OF(wait_ms, WAKE_AFTER_MS));
        if (!cursor->held[0] && wait_ms > 0) {
            wake_fetchers(cursor);
            cursor->held[0] = rd.consume_queue(cursor->queue, wait_ms);
        }
        count = cursor->held[0] != NULL;
    }
    cursor->taken = 0;
    cursor->held_count = (size_t)count;
    cursor->since_wake += (size_t)count;
    if (count > 0 || wait_ms == 0)
        return true;
    catch_up_with_library(cursor);
    return cursor->unfinished == 0 || check_timeout(cursor, err);
}

bool topic_cursor_peek(struct feed_cursor *cursor, int wait_ms, enum feed_event *event, struct feed_message *message,
                       struct err *err)
{
    for (;;) {
        if (cursor->taken == cursor->held_count && cursor->unfinished > 0 && !fetch(cursor, wait_ms, err))
            return false;
        if (cursor->unfinished == 0 || cursor->taken == cursor->held_count) {
            *event = cursor->unfinished == 0 ? FEED_END : FEED_IDLE;
            return true;
        }
        const rd_kafka_message_t *next = cursor->held[cursor->taken];
        struct reading *reading = reading_of(cursor, next);
        bool wanted = reading && reading->fetching;
        if (wanted && !next->err && next->offset < reading->part.end && next->offset >= reading->next) {
            *message = (struct feed_message){
                {next->key, next->key_len}, {next->payload, next->len}, reading->part.origin, (uint64_t)next->offset};
            *event = FEED_MESSAGE;
            cursor->silent_since = 0;
            return true;
        }
        if (wanted && (!next->err || next->err == RD_KAFKA_RESP_ERR__PARTITION_EOF))
            move_to(cursor, reading, next->offset);
        else if ((wanted || !reading) && next->err && !kafka_fetch_error_is_transient(next->err))
            return err_set(err, ERR_FATAL, "%s, at offset %" PRId64 ": %s",
                           reading ? reading->part.origin : cursor->subscription->topics[0].name,
                           reading ? reading->next : next->offset, rd.message_errstr(next));
        rd.message_destroy(cursor->held[cursor->taken++]);
    }
}

void topic_cursor_advance(struct feed_cursor *cursor)
{
    rd_kafka_message_t *message = cursor->held[cursor->taken++];
    move_to(cursor, cursor->current, message->offset + 1);
    size_t reading = (size_t)(cursor->current - cursor->readings);
    if (cursor->passed && cursor->passed_reading != reading && cursor->subscription->target_holds_offsets)
        fingerprint_make(cursor->passed, cursor->readings[cursor->passed_reading].last);
    if (cursor->passed)
        rd.message_destroy(cursor->passed);
    cursor->passed = message;
    cursor->passed_reading = reading;
}

bool topic_cursor_has_header(struct feed_cursor *cursor, const char *name)
{
    rd_kafka_headers_t *headers;
    const void *value;
    size_t size;
    return !rd.message_headers(cursor->held[cursor->taken], &headers) &&
           !rd.header_get_last(headers, name, &value, &size);
}

void topic_cursor_position(const struct feed_cursor *cursor, struct json_writer *json)
{
    ASSERT_THREAD(cursor->thread);
    for (size_t i = 0; i < cursor->reading_count; i++) {
        const struct reading *reading = &cursor->readings[i];
        json_put_int(json, reading->part.key, reading->next);
        if (!cursor->subscription->target_holds_offsets)
            continue;
        char newest[FINGERPRINT_SIZE] = "";
        if (cursor->passed && cursor->passed_reading == i)
            fingerprint_make(cursor->passed, newest);
        json_put_string(json, reading->part.last_key, newest[0] ? newest : reading->last);
    }
}

uint64_t topic_cursor_lag(const struct feed_cursor *cursor)
{
    uint64_t lag = 0;
    for (size_t i = 0; i < cursor->reading_count; i++) {
        const struct reading *reading = &cursor->readings[i];
        int64_t low, high = reading->part.end;
        if (cursor->follow &&
            rd.get_watermark_offsets(cursor->subscription->client.handle, reading->partition.topic->name,
                                     reading->partition.id, &low, &high))
            continue;
        lag += high > reading->next ? (uint64_t)(high - reading->next) : 0;
    }
    return lag;
}
