/* shards.h: one run in several processes (--shard I/N).
 *
 * The processes hold the job's lock only to plan and to finish, and claim splits through the store in between. A shard
 * stays until every split is done, so that it can take over from one that dies. Planning thread only, but for
 * shards_claim. */
#ifndef ENGINE_PROGRESS_SHARDS_H
#define ENGINE_PROGRESS_SHARDS_H

#include "engine/progress/saved.h"

/* Takes the job's lock, in any run. A shard waits for the others, where a plain run fails with ERR_HELD. */
MUST_USE bool shards_lock(struct saved *saved, struct err *err);
/* Refuses a job that shards cannot share. It passes any run that is not sharded. */
MUST_USE bool shards_check(const struct saved *saved, struct err *err);

/* One process's view of which splits are left. */
struct shard_claims;

struct shard_claims *shards_begin(struct saved *saved); /* NULL when memory runs out. */
void shards_free(struct shard_claims *claims);          /* Accepts NULL. */
/* Reader threads. Claims a split, and updates its record. It waits while other shards hold unfinished splits, since
 * they may die. `*found` is false once all splits are finished. */
MUST_USE bool shards_claim(struct shard_claims *claims, size_t *split, bool *found, struct err *err);

/* After the rows: takes the job's lock again, and says whether this process is the one to finish the run. It always is
 * in a run that is not sharded. */
MUST_USE bool shards_rejoin(struct saved *saved, bool *finishes, struct err *err);

#endif
