/* Reads partitions up to their end offsets. The last offset may never come as a message: it can be a transaction's
 * marker, aborted, or compacted away. So a partition also ends at a later message, at an end-of-partition event, and
 * when the library's own position has passed the end. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "messaging/kafka/client/fingerprint.h"

enum { HELD_MESSAGES = 512, NUDGE_MS = 2, NUDGE_ANSWER_MS = 10, SURVEY_EVERY_MS = 5000, SURVEY_MS = 500 };

/* A follower that fetches all the time learns of a deleted topic from the broker. */
enum { HELD_UP_MS = 5000 };
/* Nothing is read until a survey is answered, so a slow broker must get time for that. */
enum { PATIENT_SURVEY_MS = 3000 };

struct reading {
    struct partition partition;
    struct feed_part part;
    int64_t next;
    bool fetching;
    char last[FINGERPRINT_SIZE]; /* Of the last message that was passed; may be empty. */
};

struct feed_cursor {
    struct topic_feed *feed;
    bool follow;
    rd_kafka_queue_t *queue;
    struct arena arena;
    struct reading *readings, *current;
    size_t reading_count, unfinished;
    rd_kafka_message_t *held[HELD_MESSAGES];
    size_t held_count, taken;
    /* The last message that was passed. Its fingerprint is made only once it ends a run of its partition's. */
    rd_kafka_message_t *passed;
    size_t passed_reading;
    size_t since_nudge;   /* Messages. */
    int64_t silent_since; /* 0 while messages come. */
    int64_t next_survey, last_fetch;
    bool cut_off;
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
    const struct topic_feed *feed = cursor->feed;
    cursor->readings = arena_grow(&cursor->arena, cursor->readings, cursor->reading_count, sizeof *cursor->readings);
    cursor->current = NULL;
    if (!cursor->readings) {
        cursor->reading_count = 0;
        return err_no_memory(err);
    }
    struct reading *reading = &cursor->readings[cursor->reading_count++];
    *reading = (struct reading){.partition = feed->partitions[index], .part = feed->feed.parts[index]};
    reading->next = json_get_int(position, reading->part.key, reading->part.start);
    const char *last =
        json_get(position, reading->part.key) ? fingerprint_in(position, reading->part.key) : reading->part.last;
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

static inline void reach(struct feed_cursor *cursor, struct reading *reading, int64_t offset)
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

struct feed_cursor *topic_cursor_open(struct feed *self, const struct feed_request *request, struct err *err)
{
    struct topic_feed *feed = (struct topic_feed *)self;
    if (!request->trial && !topic_feed_try_group(feed, err))
        return NULL;
    struct feed_cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor) {
        (void)err_no_memory(err);
        return NULL;
    }
    cursor->feed = feed;
    cursor->follow = request->follow;
    cursor->queue = rd.queue_new(feed->client.handle);
    cursor->last_fetch = clock_nanos();
    cursor->next_survey = cursor->last_fetch + SURVEY_EVERY_MS * NANOS_PER_MILLI;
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
        if (reading->partition.id == message->partition && reading->partition.topic->handle == message->rkt)
            return cursor->current = reading;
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
static void nudge(struct feed_cursor *cursor)
{
    if (cursor->since_nudge == 0 || topic_cursor_lag(cursor) == 0)
        return;
    cursor->since_nudge = 0;
    rd_kafka_topic_partition_list_t *list = list_partitions(cursor);
    for (int i = 0; i < list->cnt; i++)
        list->elems[i].offset = RD_KAFKA_OFFSET_END;
    (void)rd.offsets_for_times(cursor->feed->client.handle, list, NUDGE_ANSWER_MS);
    rd.topic_partition_list_destroy(list);
}

/* No message is held, so all that the library has passed is behind us. */
static void catch_up_with_library(struct feed_cursor *cursor)
{
    rd_kafka_topic_partition_list_t *list = list_partitions(cursor);
    if (!rd.position(cursor->feed->client.handle, list))
        for (size_t i = 0; i < cursor->reading_count; i++)
            if (cursor->readings[i].fetching && list->elems[i].offset > cursor->readings[i].next) {
                reach(cursor, &cursor->readings[i], list->elems[i].offset);
                cursor->silent_since = 0;
            }
    rd.topic_partition_list_destroy(list);
}

/* While a follower was cut off or held up, its topic may have been made anew and have grown past its offsets. So it
 * checks them as a new run would. No message is held. */
static bool start_over(struct feed_cursor *cursor, struct err *err)
{
    struct feed *feed = &cursor->feed->feed;
    AUTO_ARENA arena = {0};
    AUTO_BUF text = {0};
    topic_cursor_position(cursor, &text);
    const struct json *position = buf_ok(&text, err) ? json_parse(&arena, buf_bytes(&text), JSON_STRICT, err) : NULL;
    if (!position)
        return false;
    if (cursor->passed)
        rd.message_destroy(cursor->passed);
    cursor->passed = NULL;
    for (size_t i = 0; i < cursor->reading_count; i++)
        stop_fetching(cursor, &cursor->readings[i]);
    if (!feed->calls->plan(feed, position, err))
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
static bool survey(struct feed_cursor *cursor, struct err *err)
{
    struct topic_feed *feed = cursor->feed;
    bool cut_off = false;
    bool was_away = cursor->cut_off || clock_nanos() - cursor->last_fetch >= HELD_UP_MS * NANOS_PER_MILLI;
    for (size_t i = 0; i < feed->topic_count && !cut_off; i++) {
        const struct rd_kafka_metadata *metadata;
        cut_off = rd.metadata(feed->client.handle, 0, feed->topics[i].handle, &metadata,
                              cursor->cut_off ? PATIENT_SURVEY_MS : SURVEY_MS) != 0;
        if (cut_off)
            break;
        int count = metadata->topic_cnt == 1 ? metadata->topics[0].partition_cnt : 0;
        rd.metadata_destroy(metadata);
        if (!topic_feed_add_parts(feed, &feed->topics[i], count, err))
            return false;
    }
    if (was_away && !cut_off && feed->echoing && !start_over(cursor, err))
        return false;
    while (cursor->reading_count < feed->feed.part_count) {
        log_info("%s is new, and is read too", feed->feed.parts[cursor->reading_count].origin);
        if (!add_reading(cursor, cursor->reading_count, NULL, true, err))
            return false;
    }
    if (cut_off && !cursor->cut_off) {
        struct err why;
        (void)kafka_fail(&feed->client, RD_KAFKA_RESP_ERR__TRANSPORT, &why);
        log_warn("%s; waiting for it", why.text);
    } else if (cursor->cut_off && !cut_off) {
        log_info("%s answers again", feed->access.servers);
    }
    cursor->cut_off = cut_off;
    cursor->next_survey = clock_nanos() + SURVEY_EVERY_MS * NANOS_PER_MILLI;
    return true;
}

static bool bear_silence(struct feed_cursor *cursor, struct err *err)
{
    int64_t now = clock_nanos();
    if (!cursor->silent_since)
        cursor->silent_since = now;
    (void)rd.poll(cursor->feed->client.handle, 0);
    if (cursor->follow || now - cursor->silent_since < cursor->feed->access.timeout_ms * NANOS_PER_MILLI)
        return true;
    const struct reading *reading = cursor->readings;
    while (!reading->fetching)
        reading++;
    (void)kafka_fail(&cursor->feed->client, RD_KAFKA_RESP_ERR__TIMED_OUT, err);
    return err_wrap(err, "%s, at offset %" PRId64 " of %" PRId64, reading->part.origin, reading->next,
                    reading->part.end);
}

static bool fetch(struct feed_cursor *cursor, int wait_ms, struct err *err)
{
    if (cursor->follow && (cursor->cut_off || clock_nanos() >= cursor->next_survey) && !survey(cursor, err))
        return false;
    cursor->last_fetch = clock_nanos();
    if (cursor->cut_off) {
        cursor->taken = cursor->held_count = 0;
        return host_pause(cursor->feed->access.host, wait_ms, err) && bear_silence(cursor, err);
    }
    /* A call for many messages waits for all of them. */
    size_t ready = MIN_OF(rd.queue_length(cursor->queue), (size_t)HELD_MESSAGES);
    ssize_t count = ready > 1 ? rd.consume_batch_queue(cursor->queue, 1, cursor->held, ready) : 0;
    if (count < 0)
        return kafka_fail(&cursor->feed->client, rd.last_error(), err);
    if (count == 0) {
        cursor->held[0] = rd.consume_queue(cursor->queue, MIN_OF(wait_ms, NUDGE_MS));
        if (!cursor->held[0] && wait_ms > 0) {
            nudge(cursor);
            cursor->held[0] = rd.consume_queue(cursor->queue, wait_ms);
        }
        count = cursor->held[0] != NULL;
    }
    cursor->taken = 0;
    cursor->held_count = (size_t)count;
    cursor->since_nudge += (size_t)count;
    if (count > 0 || wait_ms == 0)
        return true;
    catch_up_with_library(cursor);
    return cursor->unfinished == 0 || bear_silence(cursor, err);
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
            reach(cursor, reading, next->offset);
        else if ((wanted || !reading) && next->err && !kafka_fetch_error_passes(next->err))
            return err_set(err, ERR_FATAL, "%s, at offset %" PRId64 ": %s",
                           reading ? reading->part.origin : cursor->feed->topics[0].name,
                           reading ? reading->next : next->offset, rd.message_errstr(next));
        rd.message_destroy(cursor->held[cursor->taken++]);
    }
}

void topic_cursor_advance(struct feed_cursor *cursor)
{
    rd_kafka_message_t *message = cursor->held[cursor->taken++];
    reach(cursor, cursor->current, message->offset + 1);
    size_t reading = (size_t)(cursor->current - cursor->readings);
    if (cursor->passed && cursor->passed_reading != reading && cursor->feed->echoing)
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

void topic_cursor_position(const struct feed_cursor *cursor, struct buf *out)
{
    buf_add_char(out, '{');
    for (size_t i = 0; i < cursor->reading_count; i++) {
        const struct reading *reading = &cursor->readings[i];
        buf_printf(out, "%s\"%s\":%" PRId64, i > 0 ? "," : "", reading->part.key, reading->next);
        if (!cursor->feed->echoing)
            continue;
        char newest[FINGERPRINT_SIZE] = "";
        if (cursor->passed && cursor->passed_reading == i)
            fingerprint_make(cursor->passed, newest);
        buf_printf(out, ",\"%s" FEED_LAST_SUFFIX "\":\"%s\"", reading->part.key, newest[0] ? newest : reading->last);
    }
    buf_add_char(out, '}');
}

uint64_t topic_cursor_lag(const struct feed_cursor *cursor)
{
    uint64_t lag = 0;
    for (size_t i = 0; i < cursor->reading_count; i++) {
        const struct reading *reading = &cursor->readings[i];
        int64_t low, high = reading->part.end;
        if (cursor->follow && rd.get_watermark_offsets(cursor->feed->client.handle, reading->partition.topic->name,
                                                       reading->partition.id, &low, &high))
            continue;
        lag += high > reading->next ? (uint64_t)(high - reading->next) : 0;
    }
    return lag;
}
