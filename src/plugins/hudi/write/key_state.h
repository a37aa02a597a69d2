/* key_state.h: what one key's events make of its row, and the writes that follow from that.
 *
 * A resolver belongs to one thread, and serves any number of key states. */
#ifndef PLUGINS_HUDI_WRITE_KEY_STATE_H
#define PLUGINS_HUDI_WRITE_KEY_STATE_H

#include "plugins/hudi/buffer/write_buffer.h"
#include "plugins/hudi/plan/binding.h"

/* The events that did not end up in the table. */
struct resolve_counters {
    uint64_t stale;      /* Their key has a row with a greater ordering value. */
    uint64_t missing;    /* Updates of a key that has no row. */
    uint64_t superseded; /* Rows of this run that a later one with their key replaced. */
};

struct key_resolver {
    const struct binding *binding;
    struct write_buffer *buffer;
    struct sort_buffer *writes;
    struct partition_index partitions;
    struct buf scratch, values;
    struct buf rekeyed; /* The row between its EVENT_REKEY_FROM and the EVENT_REKEY_TO that follows; empty if none. */
    struct resolve_counters counters;
};

/* Zeroed, it is the state of a key with no events. */
struct key_state {
    struct buf row;                     /* Packed. It counts only with `exists` or `is_tombstone`. */
    struct buf greatest;                /* The stored row, deleted or not, with the greatest ordering value. */
    struct buf locations;               /* A `struct event` for each stored row. */
    struct target_partition *partition; /* Where the row belongs; NULL if its values must tell. */
    size_t truncates_seen;
    bool exists, changed;
    bool is_tombstone; /* `row` is a delete, and rows with a lesser ordering value lose to it. */
};

/* key_resolver_end must follow, even after a failure. It leaves the counters readable. */
MUST_USE bool key_resolver_begin(struct key_resolver *resolver, const struct binding *binding,
                                 struct write_buffer *buffer, struct err *err);
void key_resolver_end(struct key_resolver *resolver);

/* Takes a key's next event: first its stored rows, and then the job's events in their order. */
MUST_USE bool key_state_apply(struct key_resolver *resolver, struct key_state *state, struct bytes payload,
                              uint64_t order, struct err *err);
/* Adds the key's writes to the buffer, and readies the state for another key. */
MUST_USE bool key_state_finish(struct key_resolver *resolver, struct key_state *state, struct err *err);
void key_state_free(struct key_state *state);

#endif
