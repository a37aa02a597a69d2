/* state.h: a store for a job's saved progress. Only a writer that keeps progress in its own target implements one.
 *
 * A store keeps one document for the job, and a record for each split of an unfinished run. Both are JSON that the
 * engine writes and the store need not understand. A run calls `lock`, `load`, `begin_run`, then `record` after
 * commits, then `end_run` and `close`. `record` and `claim` may come from any thread, and the rest come from the
 * planning thread. */
#ifndef ROWFERRY_STATE_H
#define ROWFERRY_STATE_H

#include <stddef.h>
#include <stdint.h>

#include "rowferry/arena.h"

/* Items that `record` takes besides splits: how many of the writer's steps before and after the rows, such as preSql
 * and postSql statements, an unfinished run has done. */
enum state_item { STATE_STEPS_BEFORE = -2, STATE_STEPS_AFTER = -3 };

/* What `load` found. It lives until the store is closed. */
struct saved_state {
    const char *document;       /* NULL if nothing is saved. */
    const char *const *records; /* By split; NULL where there is none. */
    size_t record_count;
    int64_t steps_before, steps_after;
};

/* The first member of a store's own struct. */
struct state_store {
    const struct state_calls *calls;
    const char *place; /* Where the store is, for messages. */
    struct saved_state saved;
    bool shared; /* `join` was used, so other processes work on the same run. */
};

enum split_claim {
    SPLIT_CLAIMED,
    SPLIT_BUSY, /* Another living process has the split. */
    SPLIT_GONE, /* The run is over. */
};

/* If another run has taken the lock since, every call that changes the store must fail with ERR_HELD. */
struct state_calls {
    /* Takes the job's lock, or fails with ERR_HELD while another run has it. The lock lasts until `close`, or the end
     * of the process. */
    bool (*lock)(struct state_store *store, struct err *err);
    /* Fills `saved`. It needs no lock, and changes nothing. */
    bool (*load)(struct state_store *store, struct err *err);
    /* Saves the document, with an empty record for each split. The counts of steps stay. */
    bool (*begin_run)(struct state_store *store, const char *document, size_t splits, struct err *err);
    /* Saves the text of one item: a split's index, or an `enum state_item`. */
    bool (*record)(struct state_store *store, int64_t item, const char *text, struct err *err);
    /* Saves the document, or forgets it if that is NULL, and forgets the records and steps. */
    bool (*end_run)(struct state_store *store, const char *document, struct err *err);
    void (*close)(struct state_store *store);

    /* `join` and `claim` are optional, and let shards share a run. `join` takes the lock like `lock`, but each split
     * stays with the process that has claimed it. */
    bool (*join)(struct state_store *store, struct err *err);
    /* Takes a split of the run that was last loaded or begun, if the split is free or its process has died. It gives
     * the split's record, or NULL. It also releases the job's lock, until the next `join`. */
    bool (*claim)(struct state_store *store, size_t split, enum split_claim *outcome, const char **record,
                  struct arena *arena, struct err *err);
};

/* How long `lock` waits: a server needs a moment to notice that the last holder was killed. */
#define STATE_LOCK_WAIT_MS 500

#endif
