/* key_state.h: what one key's events make of its row, and the actions that follow from that. */
#ifndef PLUGINS_HUDI_WRITE_KEY_STATE_H
#define PLUGINS_HUDI_WRITE_KEY_STATE_H

#include "plugins/hudi/write/job.h"

/* What the keys that one thread decides share. */
struct deciding {
    struct hudi_job *job;
    struct sort_lane *actions;
    struct partition_index partitions;
    struct buf scratch, values;
    struct buf moving; /* The row between its EVENT_MOVE_OUT and the EVENT_MOVE_IN that follows; empty if none. */
    uint64_t stale, missing, superseded;
};

/* Zeroed, it is that of a key with no events. */
struct key_state {
    struct buf row;
    struct buf greatest; /* The stored row, deleted or not, with the greatest precombine value. */
    struct buf homes;    /* A `struct event` for each stored row. */
    struct partition *partition;
    size_t truncates_seen;
    bool exists, changed;
    bool outranks; /* `row` is a delete that rows with a lesser ordering value lose to. */
};

MUST_USE bool deciding_begin(struct deciding *deciding, struct hudi_job *job, struct err *err);
void deciding_end(struct deciding *deciding);

static inline struct event event_of(struct bytes payload)
{
    struct event event;
    memcpy(&event, payload.data, sizeof event);
    return event;
}

MUST_USE bool key_state_apply(struct deciding *deciding, struct key_state *state, struct bytes payload, uint64_t order,
                              struct err *err);
/* Adds the key's actions, and readies the state for another key. */
MUST_USE bool key_state_finish(struct deciding *deciding, struct key_state *state, struct err *err);
void key_state_free(struct key_state *state);

#endif
