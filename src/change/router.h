/* router.h: how a message becomes a batch of changes.
 *
 * 1. decode/envelope.h parses the message into changes, whose values are still JSON.
 * 2. router_source finds each change's source table (source.h), and its entry in the job's `tables` (rules.h).
 * 3. router_bind asks the writer for the target table (lookup.h), and binds each column to a field. It stops the job
 *    where rows would be damaged: by an unintended merge of two tables (merges.h), a dropped table that comes back
 *    (drops.h), or a renamed column (renames.h). What these checks must remember is saved with the offsets (notes.h).
 * 4. window.h chooses the batch that takes the change, and rows.h decodes the values into a new row of it.
 *    key_change.h first joins the two messages in which Debezium sends a change of key.
 *
 * plugins/cdc/stream.c takes these steps. A router has no lock: the planning thread sets it up, and then only the one
 * task's reader thread uses it. */
#ifndef CHANGE_ROUTER_H
#define CHANGE_ROUTER_H

#include "change/routing.h"
#include "change/source.h"

enum { ROUTER_BUCKETS = 1024 };

/* Starts zeroed. Its owner then sets `host`, `routing` and `notes.saved`. */
struct router {
    const struct host *host;
    struct routing routing;
    struct notes notes;
    struct arena arena;
    struct change_source *buckets[ROUTER_BUCKETS]; /* A hash table by name. */
    struct change_source *last;                    /* The source that was asked for last. */
    struct change_target *targets;
};

/* Finds or adds the change's source table. NULL when memory runs out. */
struct change_source *router_source(struct router *router, const struct change *change);

/* Makes `source` ready for the change. `source->table` is NULL afterwards if the change is to be filtered.
 * Adding a column and stopping the job both wait until every earlier change is committed, which `all_committed` says.
 * Until then this sets `*must_commit`, and the caller commits and calls again. */
MUST_USE bool router_bind(struct router *router, struct change_source *source, const struct change *change,
                          bool all_committed, bool *must_commit, struct err *err);

void router_free(struct router *router);

#endif
