/* message_write.h: turns a row into a message's value and key. It keeps no state. */
#ifndef PLUGINS_KAFKA_MESSAGE_WRITE_H
#define PLUGINS_KAFKA_MESSAGE_WRITE_H

#include "plugins/kafka/message.h"

/* Sets `style->prefixes` from the columns' names. False when memory runs out. */
MUST_USE bool message_name_columns(struct message_style *style, const char *const *names, size_t count,
                                   struct arena *arena);

/* Appends a row's message, or rejects the row. Returns whether the message needs MESSAGE_MARK_HEADER. */
bool message_write(struct buf *out, const struct message_style *style, struct batch *batch, size_t row);
/* Appends the text of the key's columns. False if all of them are NULL, so that the message has no key. */
bool message_write_key(struct buf *out, const struct message_style *style, struct batch *batch, size_t row,
                       const size_t *columns, size_t count);

#endif
