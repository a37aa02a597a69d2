#include "engine/channel/channels.h"

#include <pthread.h>

#include "base/assert.h"
#include "base/log.h"
#include "engine/channel/read_side.h"
#include "engine/channel/write_side.h"
#include "engine/core/pipeline.h"

enum { QUEUE_BYTES = 2 * 1024 * 1024, STACK_BYTES = 1024 * 1024 };

struct side_thread {
    pthread_t id;
    bool started;
};

struct channel {
    const struct channel_set *set;
    struct batch_queue *queue;
    struct side_thread reader, writer;
};

struct channel_set {
    struct saved *saved;
    struct commit_positions *positions;
    struct split_feed *feed;
    struct transaction_turns *turns;
    struct channel *channels;
    size_t count;
};

static void fail_channel(const struct channel *channel, const struct err *err)
{
    /* A cancelled side is not the cause, and must not get in ahead of the side that is. */
    if (err->kind != ERR_CANCELLED)
        supervisor_fail(channel->set->saved->transfer->run->supervisor, err);
    queue_cancel(channel->queue);
}

static void *run_reader(void *argument)
{
    const struct channel *channel = argument;
    struct err err = {0};
    if (!read_side_run(channel->set->saved, channel->set->feed, channel->queue, &err))
        fail_channel(channel, &err);
    return NULL;
}

static void *run_writer(void *argument)
{
    const struct channel *channel = argument;
    const struct channel_set *set = channel->set;
    struct err err = {0};
    if (!write_side_run(set->saved, set->turns, set->positions, channel->queue, &err))
        fail_channel(channel, &err);
    return NULL;
}

static void start_thread(struct side_thread *thread, void *(*work)(void *), struct channel *channel)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    (void)pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int failure = pthread_create(&thread->id, &attributes, work, channel);
    pthread_attr_destroy(&attributes);
    thread->started = failure == 0;
    if (!thread->started) {
        struct err err;
        err_record_errno(&err, failure, "starting a channel's thread");
        fail_channel(channel, &err);
    }
}

static void join_thread(const struct side_thread *thread)
{
    if (thread->started)
        pthread_join(thread->id, NULL);
}

static size_t count_channels(const struct transfer *transfer)
{
    size_t count = MIN_OF((size_t)transfer->run->job->settings.channels, transfer->pending_count);
    if (transfer->source.max_tasks > 0)
        count = MIN_OF(count, (size_t)transfer->source.max_tasks);
    if (transfer->target.max_tasks > 0)
        count = MIN_OF(count, (size_t)transfer->target.max_tasks);
    return count;
}

/* False when memory runs out. channel_set_destroy follows in any case. */
static bool channel_set_init(struct channel_set *set)
{
    struct transfer *transfer = set->saved->transfer;
    set->feed = split_feed_new(set->saved);
    set->turns = turns_new(transfer->run->supervisor);
    set->channels = ARENA_NEW(&transfer->arena, struct channel, set->count);
    return set->feed && set->turns && set->channels;
}

static void channel_set_destroy(struct channel_set *set)
{
    turns_free(set->turns);
    split_feed_free(set->feed);
}

/* Copies the splits of the feed's present stage. False when memory runs out. */
static bool run_threads(struct channel_set *set)
{
    bool ready = true;
    for (size_t i = 0; i < set->count; i++) {
        set->channels[i] = (struct channel){.set = set, .queue = queue_new(QUEUE_BYTES)};
        ready &= set->channels[i].queue != NULL;
    }
    for (size_t i = 0; ready && i < set->count; i++) {
        struct channel *channel = &set->channels[i];
        start_thread(&channel->reader, run_reader, channel);
        start_thread(&channel->writer, run_writer, channel);
    }
    for (size_t i = 0; i < set->count; i++) {
        join_thread(&set->channels[i].reader);
        join_thread(&set->channels[i].writer);
        queue_free(set->channels[i].queue);
    }
    return ready;
}

static bool run_stages(struct channel_set *set, struct err *err)
{
    const struct transfer *transfer = set->saved->transfer;
    for (size_t stage = 0, count = transfer_stage_count(transfer); stage < count; stage++) {
        if (stage > 0)
            split_feed_next_stage(set->feed);
        if (!run_threads(set))
            return err_no_memory(err);
        if (!supervisor_running(transfer->run->supervisor, err))
            return false;
        if (transfer->target.stages && transfer->writer->end_stage &&
            !transfer->writer->end_stage(transfer->writer_job, stage, err))
            return false;
    }
    return true;
}

/* The splits that were finished, or dropped with a table that was given up. */
static size_t count_ended_splits(const struct transfer *transfer)
{
    size_t ended = 0;
    for (size_t i = 0; i < transfer->source.table_count; i++) {
        const struct pipeline *pipeline = &transfer->pipelines[i];
        ended += transfer_drops_rows_of(transfer, i) ? pipeline->splits : pipeline->counters.finished_splits;
    }
    return ended;
}

bool channels_run(struct saved *saved, struct commit_positions *positions, struct err *err)
{
    const struct transfer *transfer = saved->transfer;
    ASSERT_THREAD(transfer->run->planning_thread);
    struct channel_set set = {.saved = saved, .positions = positions, .count = count_channels(transfer)};
    log_info("%s to %s: %zu split%s on %zu channel%s", transfer->reader->plugin.name, transfer->writer->plugin.name,
             transfer->pending_count, transfer->pending_count == 1 ? "" : "s", set.count, set.count == 1 ? "" : "s");
    run_counters_start_clock(transfer->run->totals);
    if (!channel_set_init(&set)) {
        channel_set_destroy(&set);
        return err_no_memory(err);
    }
    bool ok = run_stages(&set, err);
    size_t due = split_feed_due(set.feed);
    channel_set_destroy(&set);
    if (transfer->reader->rest)
        transfer->reader->rest(transfer->reader_job);

    if (!ok)
        return false;
    return count_ended_splits(transfer) == due ||
           err_set(err, ERR_FATAL, "a channel stopped before its splits were finished");
}
