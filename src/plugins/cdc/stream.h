/* stream.h: the one task of cdcreader, which turns a feed's messages into batches of changes. A stream belongs to its
 * channel's reader thread, and borrows the setup. */
#ifndef PLUGINS_CDC_STREAM_H
#define PLUGINS_CDC_STREAM_H

#include "change/router.h"
#include "messaging/feed.h"

struct stream_setup {
    struct feed *feed;
    struct router *router;
    enum change_format format;
    bool follow;
    const struct schema *unrouted; /* A message that reaches no table becomes a row of this schema: its text. */
};

/* These three are the reader's `open`, `next` and `close_task`. */
void *stream_open(const struct stream_setup *setup, const struct json *position, struct err *err);
bool stream_next(void *self, struct batch *batch, bool *end, struct err *err);
void stream_close(void *self);

#endif
