#include "engine/progress/shards.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/assert.h"
#include "base/clock.h"
#include "base/log.h"

enum { LOOK_AGAIN_MS = 200 };

struct shard_claims {
    struct saved *saved;
    pthread_mutex_t lock; /* Guards the rest. It is held while a thread asks the store, or waits to ask again. */
    struct arena arena;   /* Holds the positions of claimed records. */
    size_t next;          /* Where in `left` the next try starts, modulo its count. */
    size_t left_count;
    size_t left[]; /* The splits that are neither this process's nor known to be finished. */
};

bool shards_check(const struct saved *saved, struct err *err)
{
    const struct transfer *transfer = saved->transfer;
    const struct run_options *options = &transfer->run->options;
    if (options->shards < 2)
        return true;
    if (transfer->run->job->entry_count > 1 || saved->offsets)
        return err_set(err, ERR_CONFIG,
                       "--shard: it needs a job with one content entry, whose reader keeps no offsets");
    if (!saved->store->calls->join || !transfer->target.transactions)
        return err_set(err, ERR_CONFIG,
                       "--shard: %s cannot be shared by several processes; the target must be a database",
                       transfer->writer->plugin.name);
    return options->run_id || transfer->target.rerunnable ||
           err_set(
               err, ERR_CONFIG,
               "--shard: a shard that comes after the run has finished would start it again, and here that does harm; "
               "give the shards one --run-id, or use upserts, incremental or swap, and no preSql that changes rows");
}

bool shards_lock(struct saved *saved, struct err *err)
{
    struct state_store *store = saved->store;
    int64_t limit_ms = saved->transfer->run->job->settings.stall_timeout_ms, started = clock_nanos();
    if (!run_is_sharded(saved->transfer->run) || !store->calls->join)
        return store->calls->lock(store, err);
    for (bool told = false; !store->calls->join(store, err); told = true) {
        if (err->kind != ERR_HELD || (limit_ms > 0 && (clock_nanos() - started) / NANOS_PER_MILLI > limit_ms))
            return false;
        if (!told)
            log_info("waiting for another process, which is planning or finishing %s", saved->name);
    }
    return true;
}

struct shard_claims *shards_begin(struct saved *saved)
{
    const struct transfer *transfer = saved->transfer;
    const struct run_options *options = &transfer->run->options;
    if (!saved->unfinished && transfer->splits.count == 1 && !saved->next_cursors)
        log_warn("the job has one split, so one shard does all the work; give the reader splitPk or autoPk");
    size_t count = transfer->pending_count;
    struct shard_claims *claims = calloc(1, sizeof *claims + count * sizeof claims->left[0]);
    if (!claims)
        return NULL;
    claims->saved = saved;
    pthread_mutex_init(&claims->lock, NULL);
    memcpy(claims->left, transfer->pending, count * sizeof claims->left[0]);
    claims->left_count = count;
    /* Any shard may take any split. Its index only spreads the shards' first tries. */
    claims->next = count * (size_t)options->shard / (size_t)options->shards;
    return claims;
}

void shards_free(struct shard_claims *claims)
{
    if (!claims)
        return;
    pthread_mutex_destroy(&claims->lock);
    arena_free(&claims->arena);
    free(claims);
}

/* Tries each split that is left once. Those that other shards are working on stay in the list. */
static bool try_to_claim(struct shard_claims *claims, size_t *split, bool *found, struct err *err)
{
    ASSERT_HOLDS(&claims->lock);
    struct state_store *store = claims->saved->store;
    for (size_t tries = claims->left_count; tries > 0 && !*found; tries--) {
        size_t at = claims->next % claims->left_count;
        *split = claims->left[at];
        AUTO_ARENA scratch = {0};
        const char *text = NULL;
        enum split_claim claim;
        if (!store->calls->claim(store, *split, &claim, &text, &scratch, err))
            return false;
        struct split_record record;
        if (!split_record_read(text, &record, claim == SPLIT_CLAIMED ? &claims->arena : &scratch, err))
            return false;

        *found = claim == SPLIT_CLAIMED && !record.finished;
        if (*found)
            claims->saved->records[*split] = record;
        if (claim == SPLIT_BUSY && !record.finished) {
            claims->next++;
        } else {
            claims->left_count--;
            memmove(&claims->left[at], &claims->left[at + 1], (claims->left_count - at) * sizeof claims->left[0]);
        }
    }
    return true;
}

static bool claim_or_wait(struct shard_claims *claims, size_t *split, bool *found, struct err *err)
{
    struct supervisor *supervisor = claims->saved->transfer->run->supervisor;
    for (;;) {
        if (!try_to_claim(claims, split, found, err))
            return false;
        if (*found || claims->left_count == 0)
            return true;
        if (!supervisor_wait_until(supervisor, clock_nanos() + LOOK_AGAIN_MS * NANOS_PER_MILLI, err))
            return false;
    }
}

bool shards_claim(struct shard_claims *claims, size_t *split, bool *found, struct err *err)
{
    *found = false;
    pthread_mutex_lock(&claims->lock);
    bool ok = claim_or_wait(claims, split, found, err);
    pthread_mutex_unlock(&claims->lock);
    return ok;
}

bool shards_rejoin(struct saved *saved, bool *finishes, struct err *err)
{
    struct state_store *store = saved->store;
    AUTO_ARENA arena = {0};
    *finishes = true;
    if (!run_is_sharded(saved->transfer->run))
        return true;
    if (!shards_lock(saved, err) || !store->calls->load(store, err))
        return false;
    const struct json *document =
        store->saved.document ? json_parse(&arena, bytes_of(store->saved.document), JSON_STRICT, err) : NULL;
    *finishes = json_get_int(json_get(document, "run"), "started", 0) == saved->transfer->run->job->date_clock;
    if (!*finishes)
        log_info("another shard has finished the run");
    return true;
}
