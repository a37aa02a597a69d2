#include "plugins/hudi/job/lake.h"

#include <stdlib.h>

#include "base/log.h"
#include "codec/hash.h"
#include "data/row_spool.h"
#include "data/table_mark.h"
#include "net/uri.h"
#include "plugins/hudi/job/lake_progress.h"
#include "plugins/hudi/write/table_writer.h"
#include "storage/staging.h"

struct lake_table {
    struct hudi_write_options options;
    struct upstream upstream;
    atomic_bool has_rows;
    bool done;                 /* The run that is being resumed has committed it. */
    struct table_writer *open; /* Only for `verify`, which reads all the tables at once. */
};

struct lake {
    const struct hudi_write_options *options;
    const struct host *host;
    struct arena arena;
    struct store *store;
    const char *root, *below;       /* The path up to its name with the mark, and the rest. */
    struct lake_progress *progress; /* NULL unless the job's progress is kept here. The engine owns it. */
    struct claim *claim;
    const struct source *source;
    struct lake_table *tables;
    struct sorter *rows; /* A bucket for each table. */
};

struct lake_task {
    struct lake_table *table;
    struct spool_writer spool;
};

static void release(struct lake *lake)
{
    sorter_free(lake->rows);
    lake->rows = NULL;
    if (lake->claim)
        lake->store->calls->release(lake->store, lake->claim);
    lake->claim = NULL;
}

static void close_lake(void *self)
{
    struct lake *lake = self;
    release(lake);
    for (size_t i = 0; lake->tables && i < lake->source->table_count; i++)
        table_writer_free(lake->tables[i].open);
    store_close(lake->store);
    arena_free(&lake->arena);
    free(lake);
}

static bool start(struct lake *lake, struct err *err)
{
    const struct hudi_storage *storage = &lake->options->storage;
    struct bytes scheme, authority;
    const char *path;
    uri_split(storage->uri, &scheme, &authority, &path);
    if (memmem(authority.data ? authority.data : "", authority.size, TABLE_MARK, strlen(TABLE_MARK)))
        return host_refuse(lake->host, "tablePath", err, TABLE_MARK " cannot name the server or the bucket");
    if (lake->host->changes)
        return host_refuse(lake->host, "tablePath", err,
                           "a stream's position must be committed with all its rows, so " TABLE_MARK
                           " cannot spread it over several tables; give each table a job of its own");
    lake->store = store_open_uri(storage->uri, "tablePath", &storage->hadoop, lake->host, &path, err);
    if (!lake->store)
        return false;
    lake->root = table_mark_root(path, &lake->arena);
    if (!lake->root)
        return err_no_memory(err);
    lake->below = path + strlen(lake->root);
    struct table_writer *trial = table_writer_new(lake->options, lake->store, lake->host, err);
    table_writer_free(trial);
    return trial != NULL;
}

static void *create(const void *config, const struct host *host, struct err *err)
{
    struct lake *lake = malloc(sizeof *lake);
    if (!lake) {
        (void)err_no_memory(err);
        return NULL;
    }
    *lake = (struct lake){config, .host = host};
    if (start(lake, err))
        return lake;
    close_lake(lake);
    return NULL;
}

static void inspect(void *self)
{
    struct store *store = ((struct lake *)self)->store;
    if (store->calls->inspect)
        store->calls->inspect(store);
}

static struct state_store *open_state(void *self, const char *name, struct err *err)
{
    struct lake *lake = self;
    struct lake_place place = {lake->store, &lake->options->storage, lake->root, lake->below};
    lake->progress = lake_progress_open(place, name, lake->host, err);
    return (struct state_store *)lake->progress;
}

/* The error of one table names it, and another run that holds one table does not hold the others. */
static bool give_up(const struct lake *lake, size_t table, struct err *err)
{
    enum err_kind kind = err->kind;
    if (!strstr(err->text, lake->tables[table].options.storage.uri))
        (void)err_wrap(err, "%s", lake->tables[table].options.storage.uri);
    err->kind = kind == ERR_HELD ? ERR_FATAL : kind;
    bool given_up = host_give_up_table(lake->host, table, err);
    err->kind = kind;
    return given_up;
}

static bool fill(struct lake *lake, const char **text, const char *table)
{
    return !*text || (*text = table_mark_fill(*text, table, &lake->arena));
}

static bool name_tables(struct lake *lake, const struct source *source, struct table *targets, struct err *err)
{
    const char **uris =
        table_mark_fill_all(lake->options->storage.uri, source, lake->host, "tablePath", &lake->arena, err);
    if (!uris)
        return false;
    lake->source = source;
    lake->tables = ARENA_NEW(&lake->arena, struct lake_table, source->table_count + 1);
    if (!lake->tables)
        return err_no_memory(err);
    for (size_t i = 0; i < source->table_count; i++) {
        struct lake_table *table = &lake->tables[i];
        const char *name = source->tables[i].schema->table_name;
        *table =
            (struct lake_table){*lake->options, .upstream = {source, i, 1, .own_table = true, .targets = &targets[i]}};
        table->options.storage.uri = uris[i];
        targets[i].name = uris[i];
        if (!fill(lake, &table->options.name, name) || !fill(lake, &table->options.database, name))
            return err_no_memory(err);
    }
    return true;
}

static bool describe_table(struct lake *lake, size_t index, struct err *err)
{
    struct lake_table *table = &lake->tables[index];
    table->done = lake->progress && lake->source->resumed &&
                  lake_progress_is_done(lake->progress, lake->source->tables[index].name);
    table->options.require_empty &= !table->done;
    struct table_writer *writer = table_writer_new(&table->options, lake->store, lake->host, err);
    bool ok = writer && table_writer_describe(writer, &table->upstream, &lake->arena, err);
    /* A table that has been dropped took its own cursor with it. */
    if (ok && lake->progress && !lake->host->staging)
        table->upstream.facts.fresh |= !table_writer_committer(writer)->binding->table->exists;
    if (ok && lake->host->verifying)
        table->open = writer;
    else
        table_writer_free(writer);
    return ok;
}

static bool describe(void *self, const struct source *source, struct target *target, struct err *err)
{
    struct lake *lake = self;
    struct table *targets = ARENA_NEW(&lake->arena, struct table, source->table_count + 1);
    struct target_facts *facts = ARENA_NEW(&lake->arena, struct target_facts, source->table_count + 1);
    if (!targets || !facts)
        return err_no_memory(err);
    if (!name_tables(lake, source, targets, err) ||
        !binding_check_partition_names(lake->options, source, lake->host, err))
        return false;
    for (size_t i = 0; i < source->table_count; i++) {
        if (!host_table_is_given_up(lake->host, i) && !describe_table(lake, i, err) && !give_up(lake, i, err))
            return false;
        facts[i] = lake->tables[i].upstream.facts;
    }
    if (lake->progress)
        lake_progress_set_source(lake->progress, source);
    bool upserts = lake->options->write_option == WRITE_UPSERT;
    *target = (struct target){targets,          .fit.exact = lake->options->exact,
                              .keyed = upserts, .rerunnable = upserts,
                              .separate = true, .facts = facts};
    return true;
}

/* A table is locked only for its commit. This keeps a second run of the same tables out while the rows are read, so
 * that older rows cannot overwrite newer ones. A job with progress has the lock of that. */
static bool lock_tables(struct lake *lake, struct err *err)
{
    uint64_t name = 0;
    for (size_t i = 0; i < lake->source->table_count; i++)
        name += hash_more(hash_bytes(bytes_of(lake->below)), bytes_of(lake->source->tables[i].schema->table_name));
    const char *path = staging_lock_path(lake->root, name | 1, &lake->arena);
    if (!(path || err_no_memory(err)) || !lake->store->calls->make_folders(lake->store, lake->root, err))
        return false;
    lake->claim = store_claim_patiently(lake->store, path, MAX_OF(lake->options->wait_ms, STATE_LOCK_WAIT_MS), err);
    return lake->claim || (err->kind == ERR_HELD &&
                           err_wrap(err, "another run is writing the tables; lockTimeout lets this one wait"));
}

static bool prepare(void *self, struct err *err)
{
    struct lake *lake = self;
    if (!lake->progress && !lock_tables(lake, err))
        return false;
    lake->rows = row_spool_new((size_t)lake->host->channels, err);
    return lake->rows != NULL;
}

static void close_task(void *self)
{
    spool_writer_close(&((struct lake_task *)self)->spool);
    free(self);
}

static void *open_task(void *self, const struct write_task *given, struct err *err)
{
    struct lake *lake = self;
    struct lake_task *task = malloc(sizeof *task);
    if (!task) {
        (void)err_no_memory(err);
        return NULL;
    }
    task->table = &lake->tables[given->table];
    if (spool_writer_open(&task->spool, lake->rows, given, err))
        return task;
    close_task(task);
    return NULL;
}

static bool write_batch(void *self, struct batch *batch, struct err *err)
{
    struct lake_task *task = self;
    task->table->has_rows = true;
    batch->skipped = task->table->done ? batch->rows : 0;
    return task->table->done ||
           spool_writer_add(&task->spool, task->spool.table, bytes_of(""), batch, NULL, batch->rows, err);
}

static bool pass_rows_on(const struct lake *lake, size_t index, struct spool_reader *rows, struct hudi_task *task,
                         struct err *err)
{
    for (;;) {
        if (host_stopping(lake->host))
            return err_set(err, ERR_CANCELLED, "the job was stopped");
        if (!spool_reader_next(rows, lake->tables[index].upstream.targets->schema, err))
            return false;
        if (rows->batch.rows == 0)
            return true;
        rows->batch.origin = lake->source->tables[index].name;
        if (!hudi_task_write(task, &rows->batch, err))
            return false;
        if (rows->batch.marked > 0 && !host_reject_written(lake->host, index, &rows->batch, err))
            return false;
    }
}

static bool fill_buffer(const struct lake *lake, size_t index, struct table_writer *writer, struct err *err)
{
    struct spool_reader rows = {0};
    struct hudi_task *task = table_writer_open(writer, 0, 0, err);
    if (!task)
        return false;
    bool ok = spool_reader_open(&rows, lake->rows, index, err);
    if (ok)
        ok = pass_rows_on(lake, index, &rows, task, err);
    spool_reader_close(&rows);
    hudi_task_close(task);
    return ok;
}

static bool commit_table(const struct lake *lake, size_t index, struct table_writer *writer, struct err *err)
{
    const struct committer *committer = table_writer_committer(writer);
    AUTO_ARENA arena = {0};
    const char *document = NULL;
    if (!table_writer_prepare(writer, &lake->tables[index].upstream, err) || !fill_buffer(lake, index, writer, err))
        return false;
    if (lake->progress && !lake_progress_for_table(lake->progress, index, committer->progress, &document, &arena, err))
        return false;
    return commit_job(committer, document, err);
}

/* A table that got no rows keeps the cursor of its last commit, which is still right. So an idle table takes no empty
 * commit in each run. */
static bool needs_commit(const struct lake *lake, size_t index)
{
    const struct lake_table *table = &lake->tables[index];
    if (table->done || host_table_is_given_up(lake->host, index))
        return false;
    return table->has_rows ||
           (!lake->host->repairing && (table->upstream.alters || table->options.write_option == WRITE_REPLACE));
}

static bool finish(void *self, const char *state, struct err *err)
{
    struct lake *lake = self;
    if (lake->progress && !lake_progress_begin_commits(lake->progress, state, err))
        return false;
    sorter_seal(lake->rows);
    for (size_t i = 0; i < lake->source->table_count; i++) {
        if (!needs_commit(lake, i))
            continue;
        struct table_writer *writer = table_writer_new(&lake->tables[i].options, lake->store, lake->host, err);
        bool ok = writer && commit_table(lake, i, writer, err);
        table_writer_free(writer);
        if (!ok && !give_up(lake, i, err))
            return false;
    }
    release(lake);
    return true;
}

static bool read_back(void *self, const struct read_back_request *request, struct read_back *back, struct err *err)
{
    const struct lake *lake = self;
    return table_writer_read_back(lake->tables[request->table].open, 0, back, err);
}

const struct writer_plugin lake_calls = {
    .create = create,
    .inspect = inspect,
    .open_state = open_state,
    .describe = describe,
    .prepare = prepare,
    .finish = finish,
    .close = close_lake,
    .open = open_task,
    .write = write_batch,
    .close_task = close_task,
    .read_back = read_back,
};
