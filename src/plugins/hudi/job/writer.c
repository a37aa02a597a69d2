#include "plugins/hudi/job/writer.h"

#include <stdlib.h>

#include "data/table_mark.h"
#include "plugins/hudi/endpoint/endpoint.h"
#include "plugins/hudi/job/lake.h"
#include "plugins/hudi/job/lake_deletes.h"
#include "plugins/hudi/job/sole_table.h"

/* A job and its tasks pass each call on to the kind of job that the options ask for. */
struct object {
    const struct writer_plugin *calls;
    void *self;
};

struct job {
    struct object object; /* First, since the calls take the job for that. */
    struct hudi_write_options options;
};

/* A repair writes single rows, whatever the job does otherwise. */
static void set_up_repair(struct hudi_write_options *options)
{
    options->write_option = WRITE_UPSERT;
    options->require_empty = options->unique_keys = false;
    options->replace_where = NULL;
}

static void *create_job(const void *config, const struct host *host, struct err *err)
{
    struct job *job = malloc(sizeof *job);
    if (!job) {
        (void)err_no_memory(err);
        return NULL;
    }
    job->options = *(const struct hudi_write_options *)config;
    job->object.calls = !table_mark_is_in(job->options.storage.uri) ? &sole_table_calls
                        : host->repairing && host->changes          ? &lake_delete_calls
                                                                    : &lake_calls;
    if (host->repairing)
        set_up_repair(&job->options);
    job->object.self = job->object.calls->create(&job->options, host, err);
    if (job->object.self)
        return job;
    free(job);
    return NULL;
}

static void close_job(void *self)
{
    struct object *job = self;
    job->calls->close(job->self);
    free(job);
}

static void inspect(void *self)
{
    const struct object *job = self;
    job->calls->inspect(job->self);
}

static struct state_store *open_state(void *self, const char *name, struct err *err)
{
    const struct object *job = self;
    return job->calls->open_state(job->self, name, err);
}

static bool describe(void *self, const struct source *source, struct target *target, struct err *err)
{
    const struct object *job = self;
    return job->calls->describe(job->self, source, target, err);
}

static bool find_table(void *self, const struct table_request *request, struct change_table **found, struct err *err)
{
    const struct object *job = self;
    return job->calls->find_table(job->self, request, found, err);
}

static bool prepare(void *self, struct err *err)
{
    const struct object *job = self;
    return !job->calls->prepare || job->calls->prepare(job->self, err);
}

static bool finish(void *self, const char *state, struct err *err)
{
    const struct object *job = self;
    return job->calls->finish(job->self, state, err);
}

static bool read_back(void *self, const struct read_back_request *request, struct read_back *back, struct err *err)
{
    const struct object *job = self;
    return job->calls->read_back(job->self, request, back, err);
}

static void *open_task(void *self, const struct write_task *request, struct err *err)
{
    const struct object *job = self;
    struct object *task = malloc(sizeof *task);
    if (!task) {
        (void)err_no_memory(err);
        return NULL;
    }
    *task = (struct object){job->calls, job->calls->open(job->self, request, err)};
    if (task->self)
        return task;
    free(task);
    return NULL;
}

static bool write_batch(void *self, struct batch *batch, struct err *err)
{
    const struct object *task = self;
    return task->calls->write(task->self, batch, err);
}

/* No row is durable before its table's one commit. */
static bool commit_task(void *task, const struct progress *progress, enum durability *durability, struct err *err)
{
    (void)task, (void)progress, (void)err;
    *durability = COMMIT_DEFERRED;
    return true;
}

static void close_task(void *self)
{
    struct object *task = self;
    task->calls->close_task(task->self);
    free(task);
}

#define FIELD(member) .offset = offsetof(struct hudi_write_options, member)
#define CHOICES(...)                                     \
    .type = OPT_CHOICE, .choices = (const char *const[]) \
    {                                                    \
        __VA_ARGS__, NULL                                \
    }
/* clang-format off */
static const struct opt options[] = {
    {.name = "tableName", .type = OPT_STRING, FIELD(name), .flags = OPT_TEMPLATE, .example = "\"orders\"",
     .help = "The table's name; by default the one that it has, or its folder's. With @table in tablePath, each source table "
             "has a Hudi table of its own, and @table stands for its name here and in databaseName too."},
    {.name = "tableType", CHOICES("cow", "mor"), FIELD(type), .flags = OPT_TEMPLATE, .example = "\"cow\"",
     .help = "Copy-on-write rewrites the files that change. Merge-on-read logs the changes, and compacts them later. "
             "By default the table's own type, or cow."},
    {.name = "writeOption", CHOICES("insert", "bulk_insert", "upsert", "replace"), FIELD(write_option), .flags = OPT_REQUIRED, .example = "\"upsert\"",
     .help = "upsert replaces the row that has the key. insert does not look, and bulk_insert does not fill small files up either. "
             "replace swaps the partitions that the reader's where covers, or all, for the new rows."},
    {.name = "primaryKey", .type = OPT_STRINGS, FIELD(key), .flags = OPT_TEMPLATE, .example = "\"id\"",
     .help = "The key's columns, as a list or with commas; by default the table's own, or the source's. With @table it is "
             "only for the source tables that have no key."},
    {.name = "uniqueKeys", .type = OPT_BOOL, FIELD(unique_keys), .fallback = "false",
     .help = "Without upsert: a key that comes twice, or that the table keeps, fails the table."},
    {.name = "requireEmpty", .type = OPT_BOOL, FIELD(require_empty), .fallback = "false", .help = "Refuses a table that has rows."},
    {.name = "replaceWhere", .type = OPT_STRING, FIELD(replace_where), .example = "\"dt = '2024-01-31'\"",
     .help = "For replace: the partitions that the run replaces, in place of the reader's where. A row outside them fails its table."},
    {.name = "partitionFields", .alias = "partitionBy", .type = OPT_STRINGS, FIELD(partitions), .help = "The columns whose values name a row's folder."},
    {.name = "column", .type = OPT_JSON, FIELD(columns), .example = "[{\"name\": \"id\", \"type\": \"long\"}]",
     .help = "A name and a type for each column, by position: boolean, int, long, float, double, decimal(p,s), string, binary, "
             "localDate, timestamp, and date and datetime, which are stored as strings. By default the source's."},
    {.name = "widenColumns", .type = OPT_BOOL, FIELD(widen),
     .help = "Without column: true promotes the table's columns to hold the source's values, and false never does. By default "
             "they follow a database, if Rowferry made the table or saves progress for it."},
    {.name = "addColumns", .type = OPT_BOOL, FIELD(add_columns), .fallback = "false",
     .help = "Lets an incremental insert add a column, although the old rows then have NULL in it."},
    {.name = "renamedColumns", .type = OPT_JSON, FIELD(renamed), .example = "{\"mail\": \"email\"}",
     .help = "The columns that the source has renamed, as {\"OLD\": \"NEW\"}. OLD may be TABLE.OLD."},
    {.name = "droppedColumns", .type = OPT_STRINGS, FIELD(dropped),
     .help = "The columns, or TABLE.COLUMN, that the source has dropped. They stay in the table, and new rows have NULL."},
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
               .config_size = sizeof(struct hudi_write_options),
               .endpoint = &hudi_endpoint},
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
