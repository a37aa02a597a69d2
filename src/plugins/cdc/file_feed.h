/* file_feed.h: change messages from local files, as a feed of one part whose ordinals are lines. */
#ifndef PLUGINS_CDC_FILE_FEED_H
#define PLUGINS_CDC_FILE_FEED_H

#include "messaging/feed.h"

/* Opens no file yet. */
struct feed *file_feed_new(struct strings paths, const struct host *host, struct err *err);

#endif
