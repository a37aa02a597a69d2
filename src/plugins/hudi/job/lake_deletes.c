#include "plugins/hudi/job/lake_deletes.h"

#include <stdlib.h>

#include "plugins/hudi/write/table_writer.h"

struct open_table {
    struct hudi_write_options options;
    struct upstream upstream;
    struct table_writer *writer;
    const struct change_table *found;
    struct open_table *_Atomic next;
};

/* The reader's thread adds tables at the end, while the one task goes through them. */
struct job {
    const struct hudi_write_options *options;
    const struct host *host;
    struct arena arena;
    struct store *store;
    const struct source *source;
    struct open_table head, *last;
};

struct task {
    struct open_table *table;
};

static void close_job(void *self)
{
    struct job *job = self;
    for (struct open_table *table = job->head.next; table; table = table->next)
        table_writer_free(table->writer);
    store_close(job->store);
    arena_free(&job->arena);
    free(job);
}

static void *create(const void *config, const struct host *host, struct err *err)
{
    const struct hudi_storage *storage = &((const struct hudi_write_options *)config)->storage;
    const char *path;
    struct job *job = malloc(sizeof *job);
    if (!job) {
        (void)err_no_memory(err);
        return NULL;
    }
    *job = (struct job){config, host, .last = &job->head};
    job->store = store_open_uri(storage->uri, "tablePath", &storage->hadoop, host, &path, err);
    if (job->store)
        return job;
    close_job(job);
    return NULL;
}

static bool describe(void *self, const struct source *source, struct target *target, struct err *err)
{
    (void)err;
    ((struct job *)self)->source = source;
    *target = (struct target){.keyed = true, .rerunnable = true};
    return true;
}

/* The request names the table by its URI. */
static bool find_table(void *self, const struct table_request *request, struct change_table **found, struct err *err)
{
    struct job *job = self;
    struct open_table *table = ARENA_NEW(&job->arena, struct open_table, 1);
    const char *uri = arena_string(&job->arena, request->name);
    if (!table || !uri)
        return err_no_memory(err);
    *table = (struct open_table){*job->options, .upstream.source = job->source};
    table->options.storage.uri = uri;
    table->options.name = NULL;
    table->options.key = table->options.partitions = (struct strings){0};
    table->writer = table_writer_new(&table->options, job->store, job->host, err);
    bool ok = table->writer && table_writer_prepare(table->writer, &table->upstream, err);
    if (ok)
        ok = table_writer_find_table(table->writer, request, found, err);
    table->found = ok ? *found : NULL;
    job->last->next = table;
    job->last = table;
    return ok;
}

static void *open_task(void *self, const struct write_task *given, struct err *err)
{
    (void)given;
    struct task *task = malloc(sizeof *task);
    if (task)
        task->table = &((struct job *)self)->head;
    else
        (void)err_no_memory(err);
    return task;
}

static bool write_batch(void *self, struct batch *batch, struct err *err)
{
    struct task *task = self;
    while (task->table->found != batch->changes.table)
        task->table = task->table->next;
    struct hudi_task *own = table_writer_open(task->table->writer, 0, 0, err);
    if (!own)
        return false;
    bool written = hudi_task_write(own, batch, err);
    hudi_task_close(own);
    return written;
}

static bool finish(void *self, const char *state, struct err *err)
{
    (void)state;
    for (struct open_table *table = ((struct job *)self)->head.next; table; table = table->next) {
        if (!commit_job(table_writer_committer(table->writer), NULL, err))
            return false;
        table_writer_free(table->writer);
        table->writer = NULL;
    }
    return true;
}

const struct writer_plugin lake_delete_calls = {
    .create = create,
    .describe = describe,
    .find_table = find_table,
    .finish = finish,
    .close = close_job,
    .open = open_task,
    .write = write_batch,
    .close_task = free,
};
