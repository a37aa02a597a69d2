/* Each target is read by a job of its own, so that one which cannot be read does not stop the others. */
#include <stdlib.h>

#include "tools/verify/parts.h"

struct target_readers {
    struct verifier *verifier; /* Its lock guards the rest. */
    struct feed *first, **last;
    int free_channels;
    bool ended;
    size_t thread_count;
    pthread_t threads[];
};

struct target_job {
    struct verifier *verifier;
    const struct feed *feed;
    const struct host *host;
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
    size_t width = job->feed->back.schema.count;
    for (size_t i = 0; i < source->table_count; i++) {
        const struct schema *schema = source->tables[i].schema;
        if (width > 0 && schema->count > 0 && schema->count != width)
            return err_set(err, ERR_FATAL, "%s has %zu columns, and not %zu", source->tables[i].name, schema->count,
                           width);
        /* A URL's zeroDateTimeBehavior must not hide what the table holds. */
        for (size_t k = 0; k < schema->count; k++)
            schema->fields[k].zero_dates = ZERO_DATES_KEEP_OR_NULL;
    }
    return sink_describe(source, target, &job->arena, err);
}

static void *open_task(void *self, const struct write_task *task, struct err *err)
{
    (void)task;
    const struct target_job *job = self;
    return sink_open(job->verifier, job->feed, TARGET, job->host, err);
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
    ((struct comparison *)context)->result.rejected[TARGET] += report->totals.counters.rejected;
}

static void read_target(struct verifier *verifier, const struct feed *feed)
{
    static const struct json none = {.kind = JSON_OBJECT};
    const struct read_back *back = &feed->back;
    struct target_job sink = {.verifier = verifier, .feed = feed};
    struct job_entry entry = {
        .reader = {&back->reader->plugin, back->config, back->parameters ? back->parameters : &none, feed->path},
        .writer = {&target_sink.plugin, &sink, &none, feed->path}};
    struct job job = *verifier->job;
    job.entries = &entry;
    job.entry_count = 1;
    job.settings.channels = feed->channels;
    struct err err;
    if (verify_run_side(verifier, &job, TARGET, count_rejects, feed->comparison, &err))
        return;
    pthread_mutex_lock(&verifier->lock);
    const char *kept = arena_string(&verifier->arena, err.text);
    feed->comparison->result.error = kept ? kept : "out of memory";
    pthread_mutex_unlock(&verifier->lock);
}

static void *work(void *argument)
{
    struct target_readers *readers = argument;
    struct verifier *verifier = readers->verifier;
    pthread_mutex_lock(&verifier->lock);
    while (!verifier->stopping && (readers->first || !readers->ended)) {
        struct feed *feed = readers->first;
        if (!feed || feed->channels > readers->free_channels) {
            pthread_cond_wait(&verifier->changed, &verifier->lock);
            continue;
        }
        if (!(readers->first = feed->next))
            readers->last = &readers->first;
        readers->free_channels -= feed->channels;
        pthread_mutex_unlock(&verifier->lock);
        read_target(verifier, feed);
        pthread_mutex_lock(&verifier->lock);
        readers->free_channels += feed->channels;
        pthread_cond_broadcast(&verifier->changed);
    }
    pthread_mutex_unlock(&verifier->lock);
    return NULL;
}

struct target_readers *target_readers_start(struct verifier *verifier, int channels, size_t tables, struct err *err)
{
    size_t count = MIN_OF((size_t)channels, tables);
    struct target_readers *readers = calloc(1, sizeof *readers + count * sizeof readers->threads[0]);
    if (!readers) {
        (void)err_no_memory(err);
        return NULL;
    }
    *readers = (struct target_readers){verifier, .last = &readers->first, .free_channels = channels};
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

void target_readers_add(struct target_readers *readers, struct feed *feed, int channels)
{
    struct verifier *verifier = readers->verifier;
    struct comparison *comparison = feed->comparison;
    pthread_mutex_lock(&verifier->lock);
    if (feed->back.reader && !comparison->target_taken && !comparison->settled) {
        comparison->target_taken = true;
        feed->channels = MAX_OF(channels, 1);
        *readers->last = feed;
        readers->last = &feed->next;
        pthread_cond_broadcast(&verifier->changed);
    }
    pthread_mutex_unlock(&verifier->lock);
}

void target_readers_end(struct target_readers *readers)
{
    if (!readers)
        return;
    pthread_mutex_lock(&readers->verifier->lock);
    readers->ended = true;
    pthread_cond_broadcast(&readers->verifier->changed);
    pthread_mutex_unlock(&readers->verifier->lock);
    for (size_t i = 0; i < readers->thread_count; i++)
        pthread_join(readers->threads[i], NULL);
    free(readers);
}
