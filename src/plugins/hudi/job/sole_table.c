#include "plugins/hudi/job/sole_table.h"

#include <stdlib.h>

#include "data/table_mark.h"
#include "plugins/hudi/job/progress_store.h"
#include "plugins/hudi/write/table_writer.h"

struct job {
    const struct hudi_write_options *options;
    struct arena arena;
    struct table_writer *writer;
    struct upstream upstream;
    struct hudi_progress_store progress_store;
};

static void close_job(void *self)
{
    struct job *job = self;
    table_writer_free(job->writer);
    arena_free(&job->arena);
    free(job);
}

static void *create(const void *config, const struct host *host, struct err *err)
{
    static const char advice[] = "put it in tablePath too";
    const struct hudi_write_options *options = config;
    if (!table_mark_refuse(host, "tableName", options->name, advice, err) ||
        !table_mark_refuse(host, "databaseName", options->database, advice, err))
        return NULL;
    struct job *job = malloc(sizeof *job);
    if (!job) {
        (void)err_no_memory(err);
        return NULL;
    }
    *job = (struct job){options, .writer = table_writer_new(options, NULL, host, err)};
    if (job->writer)
        return job;
    close_job(job);
    return NULL;
}

static void inspect(void *self)
{
    struct store *store = table_writer_committer(((struct job *)self)->writer)->binding->table->store;
    if (store->calls->inspect)
        store->calls->inspect(store);
}

static struct state_store *open_state(void *self, const char *name, struct err *err)
{
    struct job *job = self;
    (void)err;
    return hudi_progress_store_open(&job->progress_store, table_writer_committer(job->writer), name);
}

static bool describe(void *self, const struct source *source, struct target *target, struct err *err)
{
    struct job *job = self;
    struct target_facts *facts = ARENA_NEW(&job->arena, struct target_facts, source->table_count + 1);
    job->upstream = (struct upstream){source, 0, source->table_count,
                                      .targets = ARENA_NEW(&job->arena, struct table, source->table_count + 1)};
    if (!facts || !job->upstream.targets)
        return err_no_memory(err);
    if (!table_writer_describe(job->writer, &job->upstream, &job->arena, err))
        return false;
    for (size_t i = 0; i < source->table_count; i++)
        facts[i] = job->upstream.facts;
    bool upserts = job->options->write_option == WRITE_UPSERT;
    *target = (struct target){job->upstream.targets, .fit.exact = job->options->exact, .keyed = upserts,
                              .rerunnable = upserts, .facts = facts};
    return true;
}

static bool find_table(void *self, const struct table_request *request, struct change_table **found, struct err *err)
{
    return table_writer_find_table(((struct job *)self)->writer, request, found, err);
}

static bool prepare(void *self, struct err *err)
{
    struct job *job = self;
    return table_writer_prepare(job->writer, &job->upstream, err);
}

static bool finish(void *self, const char *state, struct err *err)
{
    struct job *job = self;
    if (!commit_job(table_writer_committer(job->writer), state, err))
        return false;
    hudi_progress_store_note_commit(&job->progress_store, state);
    return true;
}

static void *open_task(void *self, const struct write_task *request, struct err *err)
{
    return table_writer_open(((struct job *)self)->writer, request->table, request->index, err);
}

static bool write_batch(void *task, struct batch *batch, struct err *err)
{
    return hudi_task_write(task, batch, err);
}

static void close_task(void *task)
{
    hudi_task_close(task);
}

static bool read_back(void *self, const struct read_back_request *request, struct read_back *back, struct err *err)
{
    return table_writer_read_back(((struct job *)self)->writer, request->table, back, err);
}

const struct writer_plugin sole_table_calls = {
    .create = create,
    .inspect = inspect,
    .open_state = open_state,
    .describe = describe,
    .find_table = find_table,
    .prepare = prepare,
    .finish = finish,
    .close = close_job,
    .open = open_task,
    .write = write_batch,
    .close_task = close_task,
    .read_back = read_back,
};
