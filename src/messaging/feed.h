/* feed.h: the interface to a source of messages. This folder lets plugins read and send messages without knowing the
 * broker's client library: kafka/topic_feed.h reads Kafka topics as a feed, and kafka/producer.h sends to one.
 *
 * A feed has numbered messages in parts that each keep their order: a topic's partitions, or files. One thread plans
 * the feed. Many may then open cursors on it, and each cursor belongs to the thread that opened it.
 *
 * A position is a JSON object that gives each part's key the number of its next message. Its other members, which are
 * not numbers, let a later run check that the source is still the same. */
#ifndef MESSAGING_FEED_H
#define MESSAGING_FEED_H

#include "base/json/write.h"
#include "rowferry/plugin.h"

struct feed_part {
    const char *origin;   /* For the log and errors:  "orders partition 3". */
    const char *key;      /* In a position: "orders/3". */
    const char *last_key; /* Where a position has the fingerprint of the last message read: "orders/3#last". */
    int64_t start, end;
    const char *last; /* The fingerprint of the message before `start`, or NULL. */
    bool must_save;   /* A later run would choose a later start, so this one is saved even if no message comes. */
};

struct feed {
    const struct feed_calls *calls;
    const char *ordinal_name; /* What a message's number is called: "offset" or "line". */
    struct feed_part *parts;
    size_t part_count;
};

struct feed_cursor;

/* Borrowed until `advance`. */
struct feed_message {
    struct bytes key, value; /* `data` is NULL for none. */
    const char *origin;      /* Lives as long as the feed. */
    uint64_t ordinal;
};

#define FEED_POLL_MS 100

enum feed_event { FEED_MESSAGE, FEED_IDLE, FEED_END };

struct feed_request {
    size_t first, count;         /* The parts to read. */
    const struct json *position; /* Overrides the parts' starts; may be NULL. */
    bool follow;                 /* Read past the planned ends, and read new parts too. */
    bool sample_only;            /* Nothing that it reads will be acknowledged. */
};

struct feed_calls {
    /* Fixes each part's range. `saved` is NULL, or the position that the target holds, which may be empty. */
    bool (*plan)(struct feed *feed, const struct json *saved, struct err *err);
    struct feed_cursor *(*open)(struct feed *feed, const struct feed_request *request, struct err *err);
    /* Shows the next message, which stays the next until `advance`. Waits `wait_ms` at most. */
    bool (*peek)(struct feed_cursor *cursor, int wait_ms, enum feed_event *event, struct feed_message *message,
                 struct err *err);
    void (*advance)(struct feed_cursor *cursor);
    /* Optional: whether the next message has this header. */
    bool (*has_header)(struct feed_cursor *cursor, const char *name);
    /* Writes the position before the next message, as members of the object that `json` has open. */
    void (*position)(const struct feed_cursor *cursor, struct json_writer *json);
    /* Optional: how many messages wait, as far as is known. */
    uint64_t (*lag)(const struct feed_cursor *cursor);
    void (*close_cursor)(struct feed_cursor *cursor);
    /* Optional: everything before the position is durable in the target. */
    bool (*ack)(struct feed *feed, const char *position, struct err *err);
    void (*close)(struct feed *feed);
};

/* Waits for a message or the end, and fails once the job is stopping. */
static inline bool feed_await(const struct feed *feed, struct feed_cursor *cursor, const struct host *host,
                              enum feed_event *event, struct feed_message *message, struct err *err)
{
    do {
        if (host_stopping(host))
            return err_set(err, ERR_CANCELLED, "the job was stopped");
        if (!feed->calls->peek(cursor, FEED_POLL_MS, event, message, err))
            return false;
    } while (*event == FEED_IDLE);
    return true;
}

#endif
