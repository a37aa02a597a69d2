/* progress.h: reads the progress lines that a run writes to a pipe, and keeps the newest, and samples for a chart. A
 * feed belongs to its run, and is used under the queue's lock. */
#ifndef SERVE_RUNS_PROGRESS_H
#define SERVE_RUNS_PROGRESS_H

#include "base/json/write.h"

struct progress_feed {
    int pipe;           /* -1 if there is none. The feed closes it. */
    struct buf partial; /* What has arrived of the next line. */
    struct buf latest;  /* The last whole line, as a compact JSON object. Empty before the first. */
    struct samples *samples;
};

/* Takes what has arrived, without waiting. */
void progress_feed_read(struct progress_feed *feed);
/* Writes the samples as an array of [milliseconds, rows read]. */
void progress_feed_write_samples(const struct progress_feed *feed, struct buf *out);
void progress_feed_free(struct progress_feed *feed);

#endif
