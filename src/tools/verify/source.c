#include "tools/verify/source.h"

#include <stdlib.h>

#include "job/config/options.h"
#include "tools/verify/adjustments.h"
#include "tools/verify/pairing.h"
#include "tools/verify/runs.h"
#include "tools/verify/sink.h"
#include "tools/verify/target.h"
#include "tools/verify/watcher.h"

/* The comparison of each table that the run has started, in the order of the run's report. Verifier's thread only. */
struct started_tables {
    struct comparisons *list;
    struct arena *arena;
    struct comparison **items;
    size_t count;
};

/* The config of the writer that stands in for an entry's own. */
struct stand_in {
    const struct verify_pass *pass;
    struct started_tables *started;
    const struct job_entry *entry; /* As the job has it. */
    bool last;
    struct reader_plugin reader;
    struct writer_plugin writer;
};

/* The job of that writer. */
struct verifying {
    const struct stand_in *stand_in;
    const struct host *host;
    const struct writer_plugin *writer;
    void *writer_job;
    struct arena arena;
    struct table_pair *pairs; /* By source table. */
    size_t pair_count;
    int channels; /* How many channels may read the targets. */
    struct target_readers *targets;
};

/* The entry that this thread is planning, for the reader's `split`, which has no other way to it. */
static _Thread_local const struct verifying *planning;

static void close_job(void *self)
{
    struct verifying *job = self;
    target_readers_end(job->targets);
    adjustments_set_entry_pair(job->stand_in->pass->adjustments, NULL);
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
    job->writer_job = job->writer->create(step->config, host, err);
    if (job->writer_job)
        return job;
    close_job(job);
    return NULL;
}

/* Makes the columns that the target computes look written, so that the source's values for them are converted and
 * compared. A column that the target lacks has the same flag and no type, and stays as it is. */
static bool include_computed(struct table_pair *pair, struct arena *arena, struct err *err)
{
    if (!pair->written || pair->written->fields != pair->back.schema.fields)
        return true;
    struct schema *written = ARENA_NEW(arena, struct schema, 1);
    struct field *fields = ARENA_NEW(arena, struct field, pair->written->count + 1);
    if (!written || !fields)
        return err_no_memory(err);
    for (size_t i = 0; i < pair->written->count; i++) {
        fields[i] = pair->written->fields[i];
        if (fields[i].declared)
            fields[i].flags &= ~(unsigned)FIELD_COMPUTED;
    }
    *written = *pair->written;
    written->fields = pair->back.schema.fields = fields;
    pair->written = written;
    return true;
}

static bool plan_pair(struct verifying *job, const struct source *source, const struct target *real, size_t table,
                      struct err *err)
{
    const struct verify_pass *pass = job->stand_in->pass;
    struct table_pair *pair = &job->pairs[table];
    *pair = (struct table_pair){.entry = (size_t)(job->stand_in->entry - pass->job->entries),
                                .table = table,
                                .from = source->tables[table].schema,
                                .written = real->tables ? real->tables[table].schema : NULL,
                                .fit = real->fit,
                                .path = job->host->path};
    struct read_back_request request = {table, pair->written ? pair->written : pair->from, pass->options->condition};
    if (!job->writer->read_back(job->writer_job, &request, &pair->back, err))
        return false;
    if (pass->options->computed && !include_computed(pair, &job->arena, err))
        return false;
    if (request.condition && !pair->back.takes_condition && !pass->options->condition_is_sources)
        return err_set(err, ERR_CONFIG, "--target-where needs a database as the target");
    if (pair->from->count > 0 && pair->from->count != pair->back.schema.count)
        return host_refuse(job->host, "column", err, "%s gives %zu columns, but %s takes %zu",
                           source->tables[table].name, pair->from->count, pair->back.name, pair->back.schema.count);
    return pairing_add(pass->pairing, pair, &source->tables[table], &job->arena, err);
}

/* The engine must hand over zero dates as they are, whatever a URL says. So the source's schemas lose their rules for
 * zero dates, and the pairs keep copies that have them. */
static bool take_zero_date_rules(struct verifying *job, const struct source *source, struct err *err)
{
    for (size_t i = 0; i < source->table_count; i++) {
        const struct schema *given = source->tables[i].schema;
        if (i > 0 && given == source->tables[i - 1].schema) {
            job->pairs[i].from = job->pairs[i - 1].from;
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
        job->pairs[i].from = job->stand_in->pass->options->rounded ? copy : given;
    }
    return true;
}

static bool tell_watcher(const struct verifying *job, const struct source *source, const struct target *real,
                         bool repeatable, struct err *err)
{
    const struct verify_pass *pass = job->stand_in->pass;
    const struct row_watcher *watcher = pass->options->watcher;
    struct watched_entry entry = {(size_t)(job->stand_in->entry - pass->job->entries), source, real, job->pairs,
                                  repeatable};
    return !watcher || watcher->plan_entry(watcher->context, &entry, err);
}

static bool describe(void *self, const struct source *source, struct target *target, struct err *err)
{
    struct verifying *job = self;
    struct target real = {0};
    if (!job->writer->describe(job->writer_job, source, &real, err))
        return false;
    if (!(job->pairs = ARENA_NEW(&job->arena, struct table_pair, source->table_count)))
        return err_no_memory(err);
    for (job->pair_count = 0; job->pair_count < source->table_count; job->pair_count++)
        if (!plan_pair(job, source, &real, job->pair_count, err))
            return false;
    /* Only a database or a file gives its rows a second time. */
    bool repeatable = source->repeatable || job->stand_in->reader.advance;
    if (!tell_watcher(job, source, &real, repeatable, err) || !take_zero_date_rules(job, source, err))
        return false;
    if (real.max_tasks > 0)
        job->channels = MIN_OF(job->channels, real.max_tasks);
    if (!repeatable)
        record_spool_keep_all(job->stand_in->pass->spool);
    planning = job;
    struct wanted_rows *wanted = ARENA_NEW(&job->arena, struct wanted_rows, source->table_count);
    if (!(wanted || err_no_memory(err)) || !sink_describe(source, target, &job->arena, err))
        return false;
    for (size_t i = 0; i < source->table_count; i++)
        wanted[i] = sink_wanted_rows(job->stand_in->pass, &job->pairs[i]);
    target->wanted = wanted;
    return true;
}

/* The reader's `split`, less the tables that a second pass need not read. */
static bool split_unfinished(void *reader_job, struct splits *splits, struct err *err)
{
    struct verifying *job = (struct verifying *)planning;
    if (!((const struct reader_plugin *)job->stand_in->entry->reader.plugin)->split(reader_job, splits, err))
        return false;
    struct split *kept = ARENA_NEW(&job->arena, struct split, splits->count);
    size_t count = 0;
    if (!kept)
        return err_no_memory(err);
    for (size_t i = 0; i < splits->count; i++)
        if (!job->pairs[splits->items[i].table].comparison->finished)
            kept[count++] = splits->items[i];
    *splits = (struct splits){kept, count};
    return true;
}

static bool note_started(const struct verifying *job)
{
    struct started_tables *started = job->stand_in->started;
    for (size_t i = 0; i < job->pair_count; i++) {
        struct comparison **items = (struct comparison **)arena_grow(started->arena, (void *)started->items,
                                                                     started->count, sizeof(struct comparison *));
        if (!items)
            return false;
        started->items = items;
        items[started->count++] = job->pairs[i].comparison;
        job->pairs[i].comparison->result.source_count += !job->stand_in->pass->second;
    }
    return true;
}

static bool prepare(void *self, struct err *err)
{
    struct verifying *job = self;
    const struct verify_pass *pass = job->stand_in->pass;
    if (!note_started(job))
        return err_no_memory(err);
    adjustments_set_entry_pair(pass->adjustments, job->pair_count > 0 ? job->pairs : NULL);
    if (job->stand_in->last && !pairing_check_ignored(pass->pairing, err))
        return false;
    if (!(job->targets = target_readers_start(pass, job->channels, job->pair_count, err)))
        return false;
    bool one_target = job->pair_count > 0;
    for (size_t i = 1; i < job->pair_count; i++)
        one_target &= job->pairs[i].comparison == job->pairs->comparison;
    if (one_target)
        target_readers_add(job->targets, job->pairs, job->channels);
    return true;
}

/* A target is read when its source is, and with as many channels. */
static void *open_task(void *self, const struct write_task *task, struct err *err)
{
    struct verifying *job = self;
    target_readers_add(job->targets, &job->pairs[task->table], (int)MIN_OF(task->table_splits, (size_t)job->channels));
    return sink_open(job->stand_in->pass, &job->pairs[task->table], SOURCE, job->host, err);
}

static bool finish(void *self, const char *state, struct err *err)
{
    (void)state, (void)err;
    struct verifying *job = self;
    for (size_t i = 0; i < job->pair_count; i++)
        target_readers_add(job->targets, &job->pairs[i], 1);
    target_readers_end(job->targets);
    job->targets = NULL;
    return true;
}

static void abort_job(void *self)
{
    verify_runs_stop_targets(((struct verifying *)self)->stand_in->pass->runs);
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
    /* These calls may alter the source, such as by moving the files that were read. */
    stand_in->reader.ack = NULL;
    stand_in->reader.prepare = NULL;
    stand_in->reader.finish = NULL;
    stand_in->reader.split = split_unfinished;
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
    const struct started_tables *started = context;
    for (size_t i = 0; i < MIN_OF(report->table_count, started->count); i++)
        comparisons_count_rejects(started->list, started->items[i], SOURCE, report->tables[i].counters.rejected);
}

bool verify_read_sides(const struct verify_pass *pass, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct started_tables started = {.list = pass->comparisons, .arena = &arena};
    struct job job = *pass->job;
    struct job_entry *entries = ARENA_NEW(&arena, struct job_entry, job.entry_count);
    struct stand_in *stand_ins = ARENA_NEW(&arena, struct stand_in, job.entry_count);
    if (!entries || !stand_ins)
        return err_no_memory(err);
    for (size_t i = 0; i < job.entry_count; i++) {
        entries[i] = job.entries[i];
        stand_ins[i] = (struct stand_in){
            .pass = pass, .started = &started, .entry = &job.entries[i], .last = i + 1 == job.entry_count};
        if (!stand_in_for_reader(&stand_ins[i], &entries[i].reader, &arena, err) ||
            !stand_in_for_writer(&stand_ins[i], &entries[i].writer, err))
            return false;
    }
    job.entries = entries;
    if (pass->options->channels > 0)
        job.settings.channels = pass->options->channels;
    return verify_runs_execute(pass->runs, &job, SOURCE, count_rejects, &started, err);
}
