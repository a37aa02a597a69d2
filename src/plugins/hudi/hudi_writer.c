#include <unistd.h>

#include "plugins/hudi/hudi.h"
#include "plugins/hudi/write/job.h"

enum { SORT_BYTES = 48 << 20, MIN_LANE_BYTES = 4 << 20, FILTER_BYTES = 8 << 20, MAX_THREADS = 8 };

static void close_job(void *self)
{
    struct hudi_job *job = self;
    editor_release(&job->editor);
    sorter_free(job->events);
    sorter_free(job->actions);
    partitions_free(&job->partitions);
    key_range_free(&job->range);
    hudi_table_close(&job->table);
    arena_free(&job->kept);
    arena_free(&job->arena);
    free(job->touched.words);
    free(job);
}

static void *create_job(const void *options, const struct host *host, struct err *err)
{
    static const enum block_codec codecs[] = {BLOCK_SNAPPY, BLOCK_GZIP, BLOCK_ZSTD, BLOCK_NONE};
    const struct hudi_config *config = options;
    struct hudi_job *job = malloc(sizeof *job);
    if (!job) {
        (void)err_no_memory(err);
        return NULL;
    }
    /* Even with one channel, a second thread writes while the first waits for the store. */
    long threads = MIN_OF(MIN_OF(host->channels, sysconf(_SC_NPROCESSORS_ONLN)), MAX_THREADS);
    *job = (struct hudi_job){config, host, .lock = PTHREAD_MUTEX_INITIALIZER,
                             .partitions.lock = PTHREAD_MUTEX_INITIALIZER};
    job->editor = (struct editor){&job->table,
                                  codecs[config->codec],
                                  (size_t)MAX_OF(threads, 2),
                                  config->wait_ms,
                                  (size_t)config->keep_commits,
                                  (size_t)config->compact_after,
                                  .shared = config->shared};
    if (hudi_table_open(&job->table, &config->place, host, err) && binding_check_options(job, err) &&
        (block_codec_available(job->editor.codec, err) || err_wrap(err, "%s.compress", host->path)))
        return job;
    close_job(job);
    return NULL;
}

static void inspect(void *self)
{
    struct store *store = ((struct hudi_job *)self)->table.store;
    if (store->calls->inspect)
        store->calls->inspect(store);
}

static bool describe(void *self, const struct source *source, struct target *target, struct err *err)
{
    struct hudi_job *job = self;
    struct table *tables = ARENA_NEW(&job->arena, struct table, source->table_count + 1);
    job->source = source;
    if (!(tables || err_no_memory(err)) || !binding_load(job, err) ||
        !(job->host->verifying || job->table.store->calls->check_writable(job->table.store, job->table.base, err)))
        return false;
    for (size_t i = 0; i < source->table_count; i++)
        tables[i] = (struct table){job->config->name, job->intakes[i].sources ? &job->intakes[i].table.schema : NULL};
    bool upserts = job->config->write_option == WRITE_UPSERT;
    *target = (struct target){tables, .fit.exact = job->config->exact, .keyed = upserts, .rerunnable = upserts};
    return true;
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

/* The table is read again under the claim, since another run may have made or widened it meanwhile. */
static bool prepare(void *self, struct err *err)
{
    struct hudi_job *job = self;
    const struct intake *described = job->intakes;
    if (!commit_await_turn(job, err) || !binding_load(job, err))
        return false;
    for (size_t i = 0; i < job->source->table_count; i++)
        if (!casts_alike(&described[i].table.schema, &job->intakes[i].table.schema))
            return err_set(err, ERR_HELD, "another writer has just changed the table's columns; run the job again");
    if (!commit_make_ready(job, err))
        return false;
    size_t lane_bytes = MAX_OF(SORT_BYTES / MAX_OF((size_t)job->host->channels, job->editor.threads), MIN_LANE_BYTES);
    if (job->config->write_option == WRITE_UPSERT) {
        job->touched = key_filter_new(FILTER_BYTES);
        if (!(job->touched.words || err_no_memory(err)) || !(job->events = sorter_new(lane_bytes, err)))
            return false;
    }
    return (job->actions = sorter_new(lane_bytes, err)) != NULL;
}

static bool finish(void *self, const char *state, struct err *err)
{
    struct hudi_job *job = self;
    job->committed_progress = state;
    return job->finished = commit_job(job, state, err);
}

#define FIELD(member) .offset = offsetof(struct hudi_config, member)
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
    {.type = OPT_INCLUDE, FIELD(place), .nested = hudi_place_options},
    {.name = "batchSize", .type = OPT_IGNORED, .help = "A job is one commit, and buffers are sized in bytes."},
    {0},
};
/* clang-format on */

const struct writer_plugin hudi_writer = {
    .plugin = {.kind = PLUGIN_WRITER,
               .name = "hudiwriter",
               .summary = "Inserts or upserts rows, or applies changes, in one commit to an Apache Hudi table.",
               .options = options,
               .config_size = sizeof(struct hudi_config)},
    .create = create_job,
    .inspect = inspect,
    .open_state = progress_open,
    .describe = describe,
    .find_table = intake_find_table,
    .prepare = prepare,
    .finish = finish,
    .close = close_job,
    .open = hudi_task_open,
    .write = hudi_task_write,
    .commit = hudi_task_commit,
    .close_task = hudi_task_close,
    .read_back = hudi_read_back,
};
