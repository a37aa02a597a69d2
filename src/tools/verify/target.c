#include "tools/verify/target.h"

#include <stdlib.h>

#include "base/assert.h"
#include "tools/verify/runs.h"
#include "tools/verify/sink.h"

struct queued_target {
    const struct table_pair *pair;
    int channels;
};

struct target_readers {
    const struct verify_pass *pass;

    pthread_mutex_t lock; /* Guards the queue, `free_channels` and `ended`. */
    pthread_cond_t wake;
    struct queued_target *queue; /* A pair is queued at most once, so the array has room for all. */
    size_t capacity, queued, taken;
    int free_channels;
    bool ended;

    size_t thread_count;
    pthread_t threads[];
};

struct target_job {
    const struct verify_pass *pass;
    const struct table_pair *pair;
    const struct host *host;
    struct wanted_rows wanted;
    struct arena arena;
};

static void *create(const void *config, const struct host *host, struct err *err)
{
    (void)err;
    struct target_job *job = (struct target_job *)config;
    job->host = host;
    return job;
}

static bool describe(void *self, const struct source *source, struct target *target, struct err *err)
{
    struct target_job *job = self;
    size_t width = job->pair->back.schema.count;
    for (size_t i = 0; i < source->table_count; i++) {
        const struct schema *schema = source->tables[i].schema;
        if (width > 0 && schema->count > 0 && schema->count != width)
            return err_set(err, ERR_FATAL, "%s has %zu columns, and not %zu", source->tables[i].name, schema->count,
                           width);
        /* A URL's zeroDateTimeBehavior must not hide what the table holds. */
        for (size_t k = 0; k < schema->count; k++)
            schema->fields[k].zero_dates = ZERO_DATES_KEEP_OR_NULL;
    }
    if (!sink_describe(source, target, &job->arena, err))
        return false;
    job->wanted = sink_wanted_rows(job->pass, job->pair);
    target->wanted = source->table_count == 1 ? &job->wanted : NULL;
    return true;
}

static void *open_task(void *self, const struct write_task *task, struct err *err)
{
    (void)task;
    const struct target_job *job = self;
    return sink_open(job->pass, job->pair, TARGET, job->host, err);
}

static void close_job(void *self)
{
    arena_free(&((struct target_job *)self)->arena);
}

static const struct writer_plugin target_sink = {
    .plugin = {.kind = PLUGIN_WRITER, .name = "verify"},
    .create = create,
    .describe = describe,
    .close = close_job,
    .open = open_task,
    .write = sink_write,
    .commit = sink_commit,
    .close_task = sink_close,
};

static void count_rejects(void *context, const struct report *report)
{
    const struct target_job *job = context;
    comparisons_count_rejects(job->pass->comparisons, job->pair->comparison, TARGET, report->totals.counters.rejected);
}

static void read_target(const struct verify_pass *pass, const struct table_pair *pair, int channels)
{
    static const struct json none = {.kind = JSON_OBJECT};
    const struct read_back *back = &pair->back;
    struct target_job sink = {.pass = pass, .pair = pair};
    struct job_entry entry = {.reader = {&back->reader->plugin, back->config,
                                         back->parameters ? back->parameters : &none, .path = pair->path},
                              .writer = {&target_sink.plugin, &sink, &none, .path = pair->path}};
    struct job job = *pass->job;
    job.entries = &entry;
    job.entry_count = 1;
    job.settings.channels = channels;
    struct err err;
    if (!verify_runs_execute(pass->runs, &job, TARGET, count_rejects, &sink, &err))
        comparisons_set_error(pass->comparisons, pair->comparison, err.text);
}

/* Waits for a target and for its channels. NULL once there are no more, or the verifier is stopping. A stop needs no
 * wake-up of its own: the runs that hold channels then end, and so does the entry, and each of those wakes this thread.
 */
static const struct queued_target *take_target(struct target_readers *readers)
{
    ASSERT_HOLDS(&readers->lock);
    while (!verify_runs_stopping(readers->pass->runs) && (readers->taken < readers->queued || !readers->ended)) {
        if (readers->taken < readers->queued && readers->queue[readers->taken].channels <= readers->free_channels) {
            readers->free_channels -= readers->queue[readers->taken].channels;
            return &readers->queue[readers->taken++];
        }
        pthread_cond_wait(&readers->wake, &readers->lock);
    }
    return NULL;
}

static void *work(void *argument)
{
    struct target_readers *readers = argument;
    pthread_mutex_lock(&readers->lock);
    for (const struct queued_target *target; (target = take_target(readers));) {
        pthread_mutex_unlock(&readers->lock);
        read_target(readers->pass, target->pair, target->channels);
        pthread_mutex_lock(&readers->lock);
        readers->free_channels += target->channels;
        pthread_cond_broadcast(&readers->wake);
    }
    pthread_mutex_unlock(&readers->lock);
    return NULL;
}

struct target_readers *target_readers_start(const struct verify_pass *pass, int channels, size_t tables,
                                            struct err *err)
{
    size_t count = MIN_OF((size_t)channels, tables);
    struct target_readers *readers = calloc(1, sizeof *readers + count * sizeof readers->threads[0]);
    struct queued_target *queue = calloc(tables + 1, sizeof *queue);
    if (!readers || !queue) {
        free(readers);
        free(queue);
        (void)err_no_memory(err);
        return NULL;
    }
    *readers = (struct target_readers){.pass = pass, .queue = queue, .capacity = tables, .free_channels = channels};
    pthread_mutex_init(&readers->lock, NULL);
    pthread_cond_init(&readers->wake, NULL);
    for (; readers->thread_count < count; readers->thread_count++) {
        int failure = pthread_create(&readers->threads[readers->thread_count], NULL, work, readers);
        if (failure) {
            target_readers_end(readers);
            err_record_errno(err, failure, "cannot start a thread");
            return NULL;
        }
    }
    return readers;
}

void target_readers_add(struct target_readers *readers, const struct table_pair *pair, int channels)
{
    struct comparison *comparison = pair->comparison;
    if (!pair->back.reader || comparison->finished)
        return;
    if (__atomic_exchange_n(&comparison->target_queued, true, __ATOMIC_RELAXED))
        return;
    pthread_mutex_lock(&readers->lock);
    ASSERT(readers->queued < readers->capacity);
    readers->queue[readers->queued++] = (struct queued_target){pair, MAX_OF(channels, 1)};
    pthread_cond_broadcast(&readers->wake);
    pthread_mutex_unlock(&readers->lock);
}

void target_readers_end(struct target_readers *readers)
{
    if (!readers)
        return;
    pthread_mutex_lock(&readers->lock);
    readers->ended = true;
    pthread_cond_broadcast(&readers->wake);
    pthread_mutex_unlock(&readers->lock);
    for (size_t i = 0; i < readers->thread_count; i++)
        pthread_join(readers->threads[i], NULL);
    pthread_cond_destroy(&readers->wake);
    pthread_mutex_destroy(&readers->lock);
    free(readers->queue);
    free(readers);
}
