/* topic_cursor.h: fetches the messages of some partitions. A cursor belongs to the thread that opened it.
 *
 * It reads each partition up to its end offset. The last offset may never come as a message: it can be a transaction's
 * marker, aborted, or compacted away. So a partition also ends at a later message, at an end-of-partition event, and
 * when the library's own position has passed the end. A follower is a cursor with no end offsets. */
#ifndef MESSAGING_KAFKA_CLIENT_TOPIC_CURSOR_H
#define MESSAGING_KAFKA_CLIENT_TOPIC_CURSOR_H

#include "messaging/kafka/client/subscription.h"

/* These are the calls of the same names in feed.h. */
struct feed_cursor *topic_cursor_open(struct subscription *subscription, const struct feed_request *request,
                                      struct err *err);
bool topic_cursor_peek(struct feed_cursor *cursor, int wait_ms, enum feed_event *event, struct feed_message *message,
                       struct err *err);
void topic_cursor_advance(struct feed_cursor *cursor);
bool topic_cursor_has_header(struct feed_cursor *cursor, const char *name);
void topic_cursor_position(const struct feed_cursor *cursor, struct json_writer *json);
uint64_t topic_cursor_lag(const struct feed_cursor *cursor);
void topic_cursor_close(struct feed_cursor *cursor);

#endif
