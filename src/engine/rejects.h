/* rejects.h: the reject file (JSON Lines) and the job's error limit. Thread-safe. */
#ifndef ENGINE_REJECTS_H
#define ENGINE_REJECTS_H

#include <pthread.h>

#include "engine/engine.h"
#include "engine/masks.h"

struct rejects {
    const struct job_settings *settings;
    const struct run_options *options;
    pthread_mutex_t lock;
    int file; /* -1 until the first row is rejected. */
    bool unsynced, over_limit;
    uint64_t count;
    /* These change only while no rows move. */
    bool strict;             /* Where the job sets no limit, it is 0. */
    bool keep_file;          /* Rows that an earlier run put there are not read again, so they must stay. */
    struct counters earlier; /* Of the runs that this one resumes. The limits cover them too. */
};

void rejects_init(struct rejects *rejects, const struct job_settings *settings, const struct run_options *options);
void rejects_destroy(struct rejects *rejects);

/* Where on its way a batch had rows rejected. */
struct reject_origin {
    const struct schema *source; /* As it was read. */
    const struct masks *masks;   /* May be NULL. */
    const char *stage;           /* "reader", "transformer" or "writer". */
    size_t steps_done;           /* Transformers that the rows had passed. */
};

/* Records the batch's rejected rows, in order, and adds them to `counters`.
 * Fails at the row that crosses the limit, which is recorded too.
 * `own_count` is NULL, or one table's count, which this keeps and to which the limit then applies. */
MUST_USE bool rejects_record(struct rejects *rejects, uint64_t *own_count, const struct batch *batch,
                             const struct reject_origin *origin, struct counters *counters, struct err *err);

/* How many more rows the limit allows. */
size_t rejects_room(struct rejects *rejects, const uint64_t *own_count);
MUST_USE bool rejects_sync(struct rejects *rejects, struct err *err);
/* The limit that is known only at the end: a fraction of the rows read. */
MUST_USE bool rejects_check_fraction(struct rejects *rejects, const struct counters *total, struct err *err);

#endif
