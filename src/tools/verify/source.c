/* Runs the job with a stand-in for each writer. The real writer only describes the target and names its reader. */
#include <stdlib.h>

#include "job/config/options.h"
#include "tools/verify/parts.h"

/* The config of a stand-in. */
struct stand_in {
    struct verifier *verifier;
    const struct job_entry *entry; /* As the job has it. */
    bool last;
    struct reader_plugin reader;
    struct writer_plugin writer;
};

struct verifying {
    const struct stand_in *stand_in;
    const struct host *host;
    const struct writer_plugin *writer;
    void *writer_job;
    struct arena arena;
    struct feed *feeds; /* By source table. */
    size_t feed_count;
    int channels; /* For the targets. */
    struct target_readers *targets;
};

/* The entry that this thread is planning, for the reader's `split`, which has no other way to it. */
static _Thread_local const struct verifying *planning;

static void set_reading(struct verifier *verifier, const struct feed *feed)
{
    pthread_mutex_lock(&verifier->lock);
    verifier->reading = feed;
    pthread_mutex_unlock(&verifier->lock);
}

static void close_job(void *self)
{
    struct verifying *job = self;
    target_readers_end(job->targets);
    set_reading(job->stand_in->verifier, NULL);
    if (job->writer_job)
        job->writer->close(job->writer_job);
    arena_free(&job->arena);
    free(job);
}

static void *create(const void *config, const struct host *host, struct err *err)
{
    const struct stand_in *stand_in = config;
    const struct job_step *step = &stand_in->entry->writer;
    struct verifying *job = calloc(1, sizeof *job);
    if (!job) {
        (void)err_no_memory(err);
        return NULL;
    }
    *job = (struct verifying){stand_in, host, (const struct writer_plugin *)step->plugin, .channels = host->channels};
    if ((job->writer_job = job->writer->create(step->config, host, err)))
        return job;
    close_job(job);
    return NULL;
}

static bool plan_feed(struct verifying *job, const struct source *source, const struct target *real, size_t table,
                      struct err *err)
{
    struct verifier *verifier = job->stand_in->verifier;
    struct feed *feed = &job->feeds[table];
    *feed = (struct feed){.from = source->tables[table].schema,
                          .written = real->tables ? real->tables[table].schema : NULL,
                          .fit = real->fit,
                          .path = job->host->path};
    struct read_back_request request = {table, feed->written ? feed->written : feed->from, verifier->options.condition};
    if (!job->writer->read_back(job->writer_job, &request, &feed->back, err))
        return false;
    if (request.condition && !feed->back.takes_condition && !verifier->options.condition_is_sources)
        return err_set(err, ERR_CONFIG, "--target-where needs a database as the target");
    if (feed->from->count > 0 && feed->from->count != feed->back.schema.count)
        return host_refuse(job->host, "column", err, "%s gives %zu columns, but %s takes %zu",
                           source->tables[table].name, feed->from->count, feed->back.name, feed->back.schema.count);
    return verify_pair(verifier, feed, &source->tables[table], &job->arena, err);
}

/* The engine must hand over zero dates as they are, whatever a URL says, so the feeds get the rules in schemas of their
 * own. */
static bool take_zero_date_rules(struct verifying *job, const struct source *source, struct err *err)
{
    for (size_t i = 0; i < source->table_count; i++) {
        const struct schema *given = source->tables[i].schema;
        if (i > 0 && given == source->tables[i - 1].schema) {
            job->feeds[i].from = job->feeds[i - 1].from;
            continue;
        }
        struct schema *copy = ARENA_NEW(&job->arena, struct schema, 1);
        struct field *fields = ARENA_NEW(&job->arena, struct field, given->count + 1);
        if (!copy || !fields)
            return err_no_memory(err);
        *copy = *given;
        copy->fields = fields;
        for (size_t k = 0; k < given->count; k++) {
            fields[k] = given->fields[k];
            given->fields[k].zero_dates = ZERO_DATES_KEEP_OR_NULL;
        }
        job->feeds[i].from = job->stand_in->verifier->options.rounded ? copy : given;
    }
    return true;
}

static bool describe(void *self, const struct source *source, struct target *target, struct err *err)
{
    struct verifying *job = self;
    struct target real = {0};
    if (!job->writer->describe(job->writer_job, source, &real, err))
        return false;
    if (!(job->feeds = ARENA_NEW(&job->arena, struct feed, source->table_count)))
        return err_no_memory(err);
    for (job->feed_count = 0; job->feed_count < source->table_count; job->feed_count++)
        if (!plan_feed(job, source, &real, job->feed_count, err))
            return false;
    if (!take_zero_date_rules(job, source, err))
        return false;
    if (real.max_tasks > 0)
        job->channels = MIN_OF(job->channels, real.max_tasks);
    /* Only a database or a file gives its rows a second time. */
    job->stand_in->verifier->once_only |= !source->repeatable && !job->stand_in->reader.advance;
    planning = job;
    return sink_describe(source, target, &job->arena, err);
}

/* A second reading is only of the tables that need it. */
static bool split_unsettled(void *reader_job, struct splits *splits, struct err *err)
{
    struct verifying *job = (struct verifying *)planning;
    if (!((const struct reader_plugin *)job->stand_in->entry->reader.plugin)->split(reader_job, splits, err))
        return false;
    struct split *kept = ARENA_NEW(&job->arena, struct split, splits->count);
    size_t count = 0;
    if (!kept)
        return err_no_memory(err);
    for (size_t i = 0; i < splits->count; i++)
        if (!job->feeds[splits->items[i].table].comparison->settled)
            kept[count++] = splits->items[i];
    *splits = (struct splits){kept, count};
    return true;
}

static bool note_feeds(struct verifying *job)
{
    struct verifier *verifier = job->stand_in->verifier;
    for (size_t i = 0; i < job->feed_count; i++) {
        struct comparison **fed = (struct comparison **)arena_grow(&verifier->arena, (void *)verifier->fed,
                                                                   verifier->fed_count, sizeof(struct comparison *));
        if (!fed)
            return false;
        verifier->fed = fed;
        fed[verifier->fed_count++] = job->feeds[i].comparison;
        job->feeds[i].comparison->result.source_count += !verifier->second_reading;
    }
    return true;
}

static bool prepare(void *self, struct err *err)
{
    struct verifying *job = self;
    struct verifier *verifier = job->stand_in->verifier;
    pthread_mutex_lock(&verifier->lock);
    bool noted = note_feeds(job);
    pthread_mutex_unlock(&verifier->lock);
    if (!noted)
        return err_no_memory(err);
    set_reading(verifier, job->feed_count > 0 ? job->feeds : NULL);
    if (job->stand_in->last && !verify_check_ignored(verifier, err))
        return false;
    if (!(job->targets = target_readers_start(verifier, job->channels, job->feed_count, err)))
        return false;
    bool one_target = job->feed_count > 0;
    for (size_t i = 1; i < job->feed_count; i++)
        one_target &= job->feeds[i].comparison == job->feeds->comparison;
    if (one_target)
        target_readers_add(job->targets, job->feeds, job->channels);
    return true;
}

/* A target is read when its source is, and with as many channels. */
static void *open_task(void *self, const struct write_task *task, struct err *err)
{
    struct verifying *job = self;
    target_readers_add(job->targets, &job->feeds[task->table], (int)MIN_OF(task->table_splits, (size_t)job->channels));
    return sink_open(job->stand_in->verifier, &job->feeds[task->table], SOURCE, job->host, err);
}

static bool finish(void *self, const char *state, struct err *err)
{
    (void)state, (void)err;
    struct verifying *job = self;
    for (size_t i = 0; i < job->feed_count; i++)
        target_readers_add(job->targets, &job->feeds[i], 1);
    target_readers_end(job->targets);
    job->targets = NULL;
    return true;
}

static void abort_job(void *self)
{
    verify_stop_targets(((struct verifying *)self)->stand_in->verifier);
}

static bool switch_on(const struct opt *table, const char *name, char *config) /* NOLINT(misc-no-recursion) */
{
    for (const struct opt *option = table; option && !option_ends_table(option); option++) {
        if (option->type == OPT_INCLUDE && switch_on(option->nested, name, config + option->offset))
            return true;
        if (option->type == OPT_BOOL && strcmp(option->name, name) == 0) {
            memcpy(config + option->offset, &(bool){true}, sizeof(bool));
            return true;
        }
    }
    return false;
}

/* The order of the rows does not matter here, so whatever can be split is. */
static bool stand_in_for_reader(struct stand_in *stand_in, struct job_step *step, struct arena *arena, struct err *err)
{
    const struct plugin *plugin = step->plugin;
    stand_in->reader = *(const struct reader_plugin *)plugin;
    if (stand_in->reader.gives_changes || stand_in->reader.start_at)
        return err_set(
            err, ERR_CONFIG,
            "%s: %s gives a stream, which has no fixed set of rows to compare; verify the table that it comes from",
            step->path, plugin->name);
    /* These may change the source, such as by putting away what was read. */
    stand_in->reader.ack = NULL;
    stand_in->reader.prepare = NULL;
    stand_in->reader.finish = NULL;
    stand_in->reader.split = split_unsettled;
    char *config = arena_aligned(arena, plugin->config_size + 1);
    if (!config)
        return err_no_memory(err);
    memcpy(config, step->config, plugin->config_size);
    (void)(switch_on(plugin->options, "autoPk", config) || switch_on(plugin->options, "splitFile", config));
    step->plugin = &stand_in->reader.plugin;
    step->config = config;
    return true;
}

static bool stand_in_for_writer(struct stand_in *stand_in, struct job_step *step, struct err *err)
{
    if (!((const struct writer_plugin *)step->plugin)->read_back)
        return err_set(err, ERR_CONFIG, "%s: what %s writes cannot be read back", step->path, step->plugin->name);
    stand_in->writer = (struct writer_plugin){
        .plugin = *step->plugin,
        .create = create,
        .describe = describe,
        .prepare = prepare,
        .finish = finish,
        .abort = abort_job,
        .close = close_job,
        .open = open_task,
        .write = sink_write,
        .commit = sink_commit,
        .close_task = sink_close,
    };
    step->plugin = &stand_in->writer.plugin;
    step->config = stand_in;
    return true;
}

static void count_rejects(void *context, const struct report *report)
{
    struct verifier *verifier = context;
    for (size_t i = 0; i < MIN_OF(report->table_count, verifier->fed_count); i++)
        verifier->fed[i]->result.rejected[SOURCE] += report->tables[i].counters.rejected;
    verifier->fed = NULL;
    verifier->fed_count = 0;
}

bool verify_read_sides(struct verifier *verifier, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct job job = *verifier->job;
    struct job_entry *entries = ARENA_NEW(&arena, struct job_entry, job.entry_count);
    struct stand_in *stand_ins = ARENA_NEW(&arena, struct stand_in, job.entry_count);
    if (!entries || !stand_ins)
        return err_no_memory(err);
    for (size_t i = 0; i < job.entry_count; i++) {
        entries[i] = job.entries[i];
        stand_ins[i] =
            (struct stand_in){.verifier = verifier, .entry = &job.entries[i], .last = i + 1 == job.entry_count};
        if (!stand_in_for_reader(&stand_ins[i], &entries[i].reader, &arena, err) ||
            !stand_in_for_writer(&stand_ins[i], &entries[i].writer, err))
            return false;
    }
    job.entries = entries;
    if (verifier->options.channels > 0)
        job.settings.channels = verifier->options.channels;
    return verify_run_side(verifier, &job, SOURCE, count_rejects, verifier, err);
}
