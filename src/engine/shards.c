/* One run in several processes. They hold the job's lock only to plan and to finish, and claim splits in between.
 * A shard stays until every split is done, so that it can take over from one that dies. */
#include "base/clock.h"
#include "base/log.h"
#include "engine/run.h"

enum { LOOK_AGAIN_MS = 200 };

bool shards_check(const struct transfer *transfer, struct err *err)
{
    const struct run_options *options = &transfer->run->options;
    if (options->shards < 2)
        return true;
    if (transfer->run->job->entry_count > 1 || transfer->saved.offsets)
        return err_set(err, ERR_CONFIG,
                       "--shard: it needs a job with one content entry, whose reader keeps no offsets");
    if (!transfer->saved.store->calls->join || !transfer->target.transactions)
        return err_set(err, ERR_CONFIG,
                       "--shard: %s cannot be shared by several processes; the target must be a database",
                       transfer->writer->plugin.name);
    return options->run_id || transfer->target.rerunnable ||
           err_set(
               err, ERR_CONFIG,
               "--shard: a shard that comes after the run has finished would start it again, and here that does harm; "
               "give the shards one --run-id, or use upserts, incremental or swap, and no preSql that changes rows");
}

bool shards_lock(struct transfer *transfer, struct err *err)
{
    struct state_store *store = transfer->saved.store;
    int64_t limit_ms = transfer->run->job->settings.stall_timeout_ms, started = clock_nanos();
    if (transfer->run->options.shards < 2 || !store->calls->join)
        return store->calls->lock(store, err);
    for (bool told = false; !store->calls->join(store, err); told = true) {
        if (err->kind != ERR_HELD || (limit_ms > 0 && (clock_nanos() - started) / NANOS_PER_MILLI > limit_ms))
            return false;
        if (!told)
            log_info("waiting for another process, which is planning or finishing %s", transfer->saved.name);
    }
    return true;
}

/* Tries each split that is left once. The queue keeps those that other shards are working on. */
static bool try_to_claim(struct transfer *transfer, size_t *split, bool *found, struct err *err)
{
    struct shards *shards = &transfer->shards;
    struct state_store *store = transfer->saved.store;
    for (size_t tries = shards->left; tries > 0 && !*found; tries--) {
        size_t *place = &transfer->queue[shards->next % shards->left];
        struct split_record *record = &transfer->saved.records[*place];
        const char *text = NULL;
        enum split_claim claim;
        AUTO_ARENA scratch = {0};
        struct split_record seen = {0};
        if (!store->calls->claim(store, *place, &claim, &text, &scratch, err) ||
            (text && !saved_read_record(text, &seen, claim == SPLIT_CLAIMED ? &shards->arena : &scratch, err)))
            return false;
        *found = claim == SPLIT_CLAIMED && !seen.finished;
        *split = *place;
        if (*found)
            *record = seen;
        if (claim == SPLIT_BUSY && !seen.finished)
            shards->next++;
        else
            memmove(place, place + 1, (size_t)(transfer->queue + --shards->left - place) * sizeof *place);
    }
    return true;
}

static void add_claimed(struct transfer *transfer, size_t split)
{
    struct run *run = transfer->run;
    pthread_mutex_lock(&run->lock);
    run->progress.splits++;
    run->progress.expected_rows += transfer->splits.items[split].rows;
    pthread_mutex_unlock(&run->lock);
    transfer->shards.claimed++;
}

bool shards_claim(struct transfer *transfer, size_t *split, bool *found, struct err *err)
{
    struct shards *shards = &transfer->shards;
    bool ok = true;
    *found = false;
    pthread_mutex_lock(&shards->lock);
    while (
        shards->left > 0 && (ok = try_to_claim(transfer, split, found, err)) && !*found && shards->left > 0 &&
        (ok = supervisor_wait_until(&transfer->run->supervisor, clock_nanos() + LOOK_AGAIN_MS * NANOS_PER_MILLI, err)))
        continue;
    if (*found)
        add_claimed(transfer, *split);
    pthread_mutex_unlock(&shards->lock);
    return ok;
}

void shards_begin(struct transfer *transfer)
{
    const struct run_options *options = &transfer->run->options;
    if (!transfer->saved.run && transfer->splits.count == 1 && !transfer->saved.next_cursors)
        log_warn("the job has one split, so one shard does all the work; give the reader splitPk or autoPk");
    /* The index only spreads the shards' first tries. */
    transfer->shards.left = transfer->queued;
    transfer->shards.next = transfer->queued * (size_t)options->shard / (size_t)options->shards;
}

bool shards_rejoin(struct transfer *transfer, bool *finishes, struct err *err)
{
    struct state_store *store = transfer->saved.store;
    AUTO_ARENA arena = {0};
    *finishes = true;
    if (transfer->run->options.shards < 2)
        return true;
    if (!shards_lock(transfer, err) || !store->calls->load(store, err))
        return false;
    const struct json *document =
        store->saved.document ? json_parse(&arena, bytes_of(store->saved.document), JSON_STRICT, err) : NULL;
    *finishes = json_get_int(json_get(document, "run"), "started", 0) == transfer->run->job->date_clock;
    if (!*finishes)
        log_info("another shard has finished the run");
    return true;
}
