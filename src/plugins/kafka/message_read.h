/* message_read.h: turns a message's value into a row. `marked` says that the message has MESSAGE_MARK_HEADER. */
#ifndef PLUGINS_KAFKA_MESSAGE_READ_H
#define PLUGINS_KAFKA_MESSAGE_READ_H

#include "plugins/kafka/message.h"

/* Whether the header could alter what the value means. If not, the caller saves the cost of looking for it. */
bool message_may_be_marked(const struct message_style *style, struct bytes value);
/* Fills a new row from a message's value, or rejects it. `scratch` is reset. False when memory runs out. */
MUST_USE bool message_read(const struct message_style *style, struct bytes value, bool marked, struct batch *batch,
                           size_t row, struct arena *scratch);
/* The number of values in a text message. */
size_t message_count_fields(const struct message_style *style, struct bytes value, bool marked);

#endif
