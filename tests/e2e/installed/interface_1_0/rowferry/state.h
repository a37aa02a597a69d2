/* state.h: where a job's saved progress lives. The engine owns the texts, which are JSON; a store only keeps them.
 * `record` may be called from any thread, the rest from the planning thread. */
#ifndef ROWFERRY_STATE_H
#define ROWFERRY_STATE_H

#include <stddef.h>
#include <stdint.h>

#include "rowferry/arena.h"

/* Besides a record for each split, an unfinished run counts the steps done before and after its rows. */
enum state_item { STATE_STEPS_BEFORE = -2, STATE_STEPS_AFTER = -3 };

/* Lives until the store is closed. */
struct saved_state {
    const char *document;       /* NULL if nothing is saved. */
    const char *const *records; /* By split; NULL where there is none. */
    size_t record_count;
    int64_t steps_before, steps_after;
};

struct state_store {
    const struct state_calls *calls;
    const char *place; /* For messages. */
    struct saved_state saved;
    bool shared; /* It was joined, so other processes work on the same run. */
};

enum split_claim {
    SPLIT_CLAIMED,
    SPLIT_BUSY, /* A process that is alive has it. */
    SPLIT_GONE, /* The run is over. */
};

/* Once another run has taken the lock, every change fails with ERR_HELD. */
struct state_calls {
    /* ERR_HELD while another run lives. The lock lasts until `close`, or the end of the process. */
    bool (*lock)(struct state_store *store, struct err *err);
    /* Fills `saved`. It needs no lock, and changes nothing. */
    bool (*load)(struct state_store *store, struct err *err);
    /* Saves the document, with an empty record for each split. The counts of steps stay. */
    bool (*begin_run)(struct state_store *store, const char *document, size_t splits, struct err *err);
    /* `item` is a split's index or an `enum state_item`. */
    bool (*record)(struct state_store *store, int64_t item, const char *text, struct err *err);
    /* Saves the document, or forgets it if that is NULL, and forgets the records and steps. */
    bool (*end_run)(struct state_store *store, const char *document, struct err *err);
    void (*close)(struct state_store *store);

    /* Both optional, for shards. `join` is as `lock`, but leaves each split to the process that has it. */
    bool (*join)(struct state_store *store, struct err *err);
    /* Any thread. Takes a split of the run that was last loaded or begun, if it is free or its process has died, and
     * gives its record or NULL. It lets the job's lock go until the next `join`. */
    bool (*claim)(struct state_store *store, size_t split, enum split_claim *outcome, const char **record,
                  struct arena *arena, struct err *err);
};

/* How long `lock` waits: a server needs a moment to notice that the last holder was killed. */
#define STATE_LOCK_WAIT_MS 500

#endif
