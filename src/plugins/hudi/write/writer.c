#include "plugins/hudi/write/writer.h"

#include <unistd.h>

#include "plugins/hudi/buffer/task.h"
#include "plugins/hudi/write/progress_store.h"
#include "plugins/hudi/write/read_back.h"

enum { MAX_THREADS = 8 };

/* Owns the parts of a job. No other file sees it: each gets only the parts that it needs. */
struct job {
    struct hudi_table table;
    struct table_lock lock;
    struct binding binding;
    struct column_mapper *mapper;
    struct write_buffer buffer;
    struct hudi_progress progress;
    struct hudi_progress_store progress_store;
    struct committer committer;

    struct arena arena;
    const struct source *source;
    const struct column_mapping *mappings; /* One for each of the source's tables. */
};

static void close_job(void *self)
{
    struct job *job = self;
    table_lock_release(&job->lock);
    write_buffer_free(&job->buffer);
    hudi_table_close(&job->table);
    hudi_progress_free(&job->progress);
    column_mapper_free(job->mapper);
    binding_free(&job->binding);
    arena_free(&job->arena);
    free(job);
}

static struct write_settings choose_settings(const struct hudi_write_options *given, const struct host *host)
{
    static const enum block_codec codecs[] = {BLOCK_SNAPPY, BLOCK_GZIP, BLOCK_ZSTD, BLOCK_NONE};
    long threads = MIN_OF(MIN_OF(host->channels, sysconf(_SC_NPROCESSORS_ONLN)), MAX_THREADS);
    /* Even with one channel, a second thread writes while the first waits for the store. */
    return (struct write_settings){codecs[given->codec], (size_t)MAX_OF(threads, 2)};
}

static bool init_job(struct job *job, const struct hudi_write_options *given, const struct host *host, struct err *err)
{
    write_buffer_init(&job->buffer);
    job->lock = (struct table_lock){&job->table, given->wait_ms, .shared = given->shared};
    job->progress.table = &job->table;
    job->committer = (struct committer){
        .binding = &job->binding,
        .lock = &job->lock,
        .buffer = &job->buffer,
        .progress = &job->progress,
        .settings = choose_settings(given, host),
        .schedule = {.compact_after = (size_t)given->compact_after, .keep_commits = (size_t)given->keep_commits},
    };
    if (!hudi_table_open(&job->table, &given->storage, host, err) ||
        !binding_init(&job->binding, given, &job->table, err))
        return false;
    job->mapper = column_mapper_new(&job->binding, err);
    if (!job->mapper)
        return false;
    return block_codec_available(job->committer.settings.codec, err) || err_wrap(err, "%s.compress", host->path);
}

static void *create_job(const void *config, const struct host *host, struct err *err)
{
    struct job *job = calloc(1, sizeof *job);
    if (!job) {
        (void)err_no_memory(err);
        return NULL;
    }
    if (init_job(job, config, host, err))
        return job;
    close_job(job);
    return NULL;
}

static void inspect(void *self)
{
    struct store *store = ((struct job *)self)->table.store;
    if (store->calls->inspect)
        store->calls->inspect(store);
}

static struct state_store *open_state(void *self, const char *name, struct err *err)
{
    struct job *job = self;
    (void)err;
    return hudi_progress_store_open(&job->progress_store, &job->committer, name);
}

/* What the plan would add to the table is logged only under the table lock, when it is about to happen. */
static bool plan(struct job *job, struct err *err)
{
    if (!binding_load(&job->binding, err))
        return false;
    job->mappings = column_mapper_plan(job->mapper, job->source, job->lock.claim != NULL, err);
    return job->mappings != NULL;
}

static bool describe(void *self, const struct source *source, struct target *target, struct err *err)
{
    struct job *job = self;
    const struct hudi_write_options *given = job->binding.options;
    struct store *store = job->table.store;
    struct table *tables = ARENA_NEW(&job->arena, struct table, source->table_count + 1);
    if (!tables)
        return err_no_memory(err);
    job->source = source;
    if (!plan(job, err))
        return false;
    if (!job->binding.host->verifying && !store->calls->check_writable(store, job->table.base, err))
        return false;
    for (size_t i = 0; i < source->table_count; i++)
        tables[i] = (struct table){given->name, job->mappings[i].sources ? &job->mappings[i].table.schema : NULL};
    bool upserts = given->write_option == WRITE_UPSERT;
    *target = (struct target){tables, .fit.exact = given->exact, .keyed = upserts, .rerunnable = upserts};
    return true;
}

/* Rows that came before a new column leave it out, so they must be completed from the stored rows. */
static bool find_table(void *self, const struct table_request *request, struct change_table **found, struct err *err)
{
    struct job *job = self;
    bool widened = false;
    bool ok = column_mapper_find_table(job->mapper, request, found, &widened, err);
    if (widened)
        job->buffer.needs_whole_rows = true;
    return ok;
}

static bool casts_alike(const struct schema *a, const struct schema *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++) {
        const struct field *x = &a->fields[i], *y = &b->fields[i];
        if (x->type != y->type || x->flags != y->flags || x->precision != y->precision || x->scale != y->scale ||
            x->max != y->max || x->length != y->length)
            return false;
    }
    return a->count == b->count;
}

/* The job is planned again under the table lock, since another run may have made or widened the table meanwhile. */
static bool prepare(void *self, struct err *err)
{
    struct job *job = self;
    const struct column_mapping *described = job->mappings;
    if (!commit_lock_table(&job->committer, err) || !plan(job, err))
        return false;
    for (size_t i = 0; i < job->source->table_count; i++)
        if (!casts_alike(&described[i].table.schema, &job->mappings[i].table.schema))
            return err_set(err, ERR_HELD, "another writer has just changed the table's columns; run the job again");
    if (!commit_prepare_table(&job->committer, err))
        return false;
    size_t threads = MAX_OF((size_t)job->binding.host->channels, job->committer.settings.threads);
    return write_buffer_open(&job->buffer, job->binding.options->write_option == WRITE_UPSERT, threads, err);
}

static bool finish(void *self, const char *state, struct err *err)
{
    struct job *job = self;
    if (!commit_job(&job->committer, state, err))
        return false;
    hudi_progress_store_note_commit(&job->progress_store, state);
    return true;
}

static void *open_task(void *self, const struct write_task *request, struct err *err)
{
    struct job *job = self;
    return hudi_task_open(&job->binding, &job->buffer, &job->mappings[request->table], request->index, err);
}

static bool write_batch(void *task, struct batch *batch, struct err *err)
{
    return hudi_task_write(task, batch, err);
}

/* No row is durable before the job's one commit. */
static bool commit_task(void *task, const struct progress *progress, enum durability *durability, struct err *err)
{
    (void)task, (void)progress, (void)err;
    *durability = COMMIT_DEFERRED;
    return true;
}

static void close_task(void *task)
{
    hudi_task_close(task);
}

static bool read_back(void *self, const struct read_back_request *request, struct read_back *back, struct err *err)
{
    struct job *job = self;
    return hudi_read_back(&job->binding, &job->mappings[request->table], &job->arena, back, err);
}

#define FIELD(member) .offset = offsetof(struct hudi_write_options, member)
#define CHOICES(...)                                     \
    .type = OPT_CHOICE, .choices = (const char *const[]) \
    {                                                    \
        __VA_ARGS__, NULL                                \
    }
/* clang-format off */
static const struct opt options[] = {
    {.name = "tableName", .type = OPT_STRING, FIELD(name), .flags = OPT_REQUIRED, .example = "\"orders\"", .help = "The table's name."},
    {.name = "tableType", CHOICES("cow", "mor"), FIELD(type), .flags = OPT_REQUIRED, .example = "\"cow\"",
     .help = "Copy-on-write rewrites the files that change. Merge-on-read logs the changes, and compacts them later."},
    {.name = "writeOption", CHOICES("insert", "bulk_insert", "upsert"), FIELD(write_option), .flags = OPT_REQUIRED, .example = "\"upsert\"",
     .help = "upsert replaces the row that has the key. insert does not look, and bulk_insert does not fill small files up either."},
    {.name = "primaryKey", .type = OPT_STRINGS, FIELD(key), .flags = OPT_REQUIRED, .example = "\"id\"",
     .help = "The key's columns, as a list or with commas."},
    {.name = "partitionFields", .type = OPT_STRINGS, FIELD(partitions), .help = "The columns whose values name a row's folder."},
    {.name = "column", .type = OPT_JSON, FIELD(columns), .example = "[{\"name\": \"id\", \"type\": \"long\"}]",
     .help = "A name and a type for each column, by position: boolean, int, long, float, double, decimal(p,s), string, binary, "
             "localDate, timestamp, and date and datetime, which are stored as strings. By default the source's."},
    {.name = "orderingField", .alias = "preCombineField", .type = OPT_STRING, FIELD(ordering),
     .help = "Of two rows with one key, the one with the greater value here wins. Without it, the later one does."},
    {.name = "globalKey", .type = OPT_BOOL, FIELD(global_key), .fallback = "false",
     .help = "A key is unique in the whole table, not in its partition, so a row that changes partition moves."},
    {.name = "hiveStylePartitioning", .type = OPT_BOOL, FIELD(hive_paths), .fallback = "false",
     .help = "For a new table: folders are called field=value."},
    {.name = "databaseName", .type = OPT_STRING, FIELD(database), .help = "For a new table: its database in Hive."},
    {.name = "bareKey", .type = OPT_BOOL, FIELD(bare_key), .fallback = "false",
     .help = "For an empty table with one key field and several partition fields: spells keys as Hudi 0.14.1 to 1.0.2 do."},
    {.name = "compress", CHOICES("snappy", "gzip", "zstd", "none"), FIELD(codec), .fallback = "snappy", .help = "The codec of base files."},
    {.name = "maxFileSizeMB", .type = OPT_INT, FIELD(file_mib), .fallback = "120", .min = 1, .max = 4096,
     .help = "A base file takes no new rows beyond about this size."},
    {.name = "smallFileSizeMB", .type = OPT_INT, FIELD(small_file_mib), .fallback = "100", .min = 0, .max = 4096,
     .help = "A base file below this size, and below five sixths of maxFileSizeMB, is rewritten to take new rows."},
    {.name = "compactAfter", .type = OPT_INT, FIELD(compact_after), .fallback = "5", .min = 0, .max = 1000,
     .help = "Commits between two compactions of a merge-on-read table. 0 leaves that to another program."},
    {.name = "keepCommits", .type = OPT_INT, FIELD(keep_commits), .fallback = "10", .min = 0, .max = 10000,
     .help = "Queries as of this many last commits stay possible, and older files are removed. 0 removes none."},
    {.name = "lockTimeout", .type = OPT_DURATION, FIELD(wait_ms), .fallback = "0",
     .help = "How long to wait for another writer of the table, before exit status 4."},
    {.name = "shared", .type = OPT_BOOL, FIELD(shared), .fallback = "false",
     .help = "Needed if Hudi's own writers may write the table at the same time. Commits are then dated up to two minutes early."},
    {.name = "dropMetadataTable", .type = OPT_BOOL, FIELD(drop_metadata_table), .fallback = "false",
     .help = "Removes the table's metadata table, as Hudi's writer does with hoodie.metadata.enable=false."},
    {.name = "exact", .type = OPT_BOOL, FIELD(exact), .fallback = "false", .help = "Rejects a row rather than round one of its values."},
    {.type = OPT_INCLUDE, FIELD(storage), .nested = hudi_storage_options},
    {.name = "batchSize", .type = OPT_IGNORED, .help = "A job is one commit, and buffers are sized in bytes."},
    {0},
};
/* clang-format on */

const struct writer_plugin hudi_writer = {
    .plugin = {.kind = PLUGIN_WRITER,
               .name = "hudiwriter",
               .summary = "Inserts or upserts rows, or applies changes, in one commit to an Apache Hudi table.",
               .options = options,
               .config_size = sizeof(struct hudi_write_options)},
    .create = create_job,
    .inspect = inspect,
    .open_state = open_state,
    .describe = describe,
    .find_table = find_table,
    .prepare = prepare,
    .finish = finish,
    .close = close_job,
    .open = open_task,
    .write = write_batch,
    .commit = commit_task,
    .close_task = close_task,
    .read_back = read_back,
};
