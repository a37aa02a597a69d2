#include "plugins/file/file_sink.h"

#include <limits.h>
#include <stdlib.h>

#include "base/buf.h"
#include "base/log.h"
#include "format/columnar/stored.h"
#include "plugins/file/formats.h"
#include "plugins/file/sink_partitions.h"

static bool check_name(const struct destination *to, const struct host *host, struct err *err)
{
    if (strchr(to->prefix, '/') || strchr(to->suffix, '/'))
        return host_refuse(host, strchr(to->prefix, '/') ? "fileName" : "suffix", err,
                           "it holds a '/'; folders belong in path");
    if (strlen(to->prefix) + strlen(to->suffix) > NAME_MAX - STAGING_NAME_EXTRA)
        return host_refuse(host, "fileName", err, "with suffix it may have at most %d bytes",
                           NAME_MAX - STAGING_NAME_EXTRA);
    return true;
}

struct file_sink *file_sink_new(const struct file_sink_config *config, const struct host *host, struct err *err)
{
    struct file_sink made = {
        .host = host,
        .destination = {.folder = config->folder,
                        .prefix = config->prefix,
                        .suffix = config->suffix ? config->suffix : "",
                        .mode = (enum write_mode)config->mode},
    };
    if (!check_name(&made.destination, host, err))
        return NULL;
    if (!compression_parse(config->compress, &made.compression, err)) {
        (void)err_wrap(err, "%s.compress", host->path);
        return NULL;
    }
    if (!compression_can_write(made.compression)) {
        (void)host_refuse(host, "compress", err, "%s can be read, but not written", compression_name(made.compression));
        return NULL;
    }
    struct file_sink *job = malloc(sizeof *job);
    if (job)
        *job = made;
    else
        (void)err_no_memory(err);
    return job;
}

static bool check_root(struct file_sink *job, struct err *err)
{
    const char *root = sink_targets_root(job);
    struct store *store = job->destination.store;
    return (root || err_no_memory(err)) && store->calls->check_writable(store, root, err);
}

static bool check_ahead(struct file_sink *job, struct err *err)
{
    AUTO_LISTING listing = {0};
    if (!check_root(job, err))
        return false;
    return sink_targets_follow_tables(job) || sink_is_partitioned(job) ||
           sink_target_check(job, &(struct sink_target){.to = job->destination}, &listing, err);
}

void file_sink_inspect(void *self)
{
    struct file_sink *job = self;
    struct err why;
    if (job->to_stdout)
        return;
    if (job->destination.store->calls->inspect)
        job->destination.store->calls->inspect(job->destination.store);
    else if (!check_ahead(job, &why))
        log_warn("%s.path: %s", job->host->path, why.text);
}

static bool check_truncation(const struct file_sink *job, struct err *err)
{
    return job->destination.mode != WRITE_TRUNCATE || job->to_stdout ||
           host_allow_emptying(job->host, "writeMode", job->destination.folder, err);
}

struct state_store *file_sink_open_state(void *self, const char *name, struct err *err)
{
    struct file_sink *job = self;
    if (job->to_stdout) {
        (void)host_refuse(job->host, "path", err,
                          "standard output cannot keep progress; name a database in job.setting.state");
        return NULL;
    }
    if (!check_truncation(job, err))
        return NULL;
    /* Jobs of one name may write to different folders below one root. */
    const char *root = sink_targets_root(job);
    const char *below = root ? job->destination.folder + strlen(root) : "";
    if (*below)
        name =
            arena_printf(&job->arena, "%s %.*s", name, (int)strlen(below) - (below[strlen(below) - 1] == '/'), below);
    if (!root || !name) {
        (void)err_no_memory(err);
        return NULL;
    }
    job->manifest = manifest_open(job->destination.store, root, name, err);
    return job->manifest;
}

/* `*stored` stays NULL where values go into the file in their own types. */
static bool choose_schema(struct file_sink *job, const struct schema *source, const struct schema **stored,
                          struct err *err)
{
    const struct write_format *format = job->format;
    bool renamed = format->named && job->names.count > 0;
    *stored = source->count > 0 ? job->declared : NULL;
    if (job->declared || source->count == 0 || !(format->store_as || renamed))
        return true;
    if (renamed && job->names.count != source->count)
        return host_refuse(job->host, "header", err, "it has %zu names, but the source has %zu columns",
                           job->names.count, source->count);
    struct schema *made = ARENA_NEW(&job->arena, struct schema, 1);
    struct field *fields = ARENA_NEW(&job->arena, struct field, source->count);
    if (!made || !fields)
        return err_no_memory(err);
    for (size_t i = 0; i < source->count; i++) {
        fields[i] = stored_from_source(&source->fields[i]);
        fields[i].name = renamed ? job->names.items[i] : fields[i].name;
        if (format->store_as)
            format->store_as(&fields[i]);
        else
            fields[i].type = TYPE_NULL;
    }
    *made = (struct schema){fields, source->count, .named = renamed || source->named};
    *stored = made;
    return true;
}

static bool plan_schema(struct file_sink *job, const struct schema *source, const struct schema **stored,
                        struct err *err)
{
    if (!choose_schema(job, source, stored, err))
        return false;
    /* The job's own columns serve all tables, but a format may need each one's name. */
    if (*stored && source->table_name && (*stored)->table_name != source->table_name) {
        struct schema *named = ARENA_NEW(&job->arena, struct schema, 1);
        if (!named)
            return err_no_memory(err);
        *named = **stored;
        named->table_name = source->table_name;
        *stored = named;
    }
    return job->format->calls->check(job->format, *stored ? *stored : source, err);
}

static bool has_same_names(const struct schema *a, const struct schema *b)
{
    for (size_t i = 0; a->count == b->count && a->named && i < a->count; i++)
        if (strcmp(a->fields[i].name, b->fields[i].name) != 0)
            return false;
    return a->count == b->count;
}

static bool has_same_types(const struct schema *a, const struct schema *b)
{
    for (size_t i = 0; i < a->count; i++)
        if (a->fields[i].type != b->fields[i].type || a->fields[i].scale != b->fields[i].scale ||
            a->fields[i].precision != b->fields[i].precision || a->fields[i].max != b->fields[i].max)
            return false;
    return true;
}

/* Source tables that share a target also share its files, if it has one file or partitions. */
static bool check_shared_files(const struct file_sink *job, const struct source *source, const struct table *tables,
                               struct err *err)
{
    bool one_file = job->to_stdout || job->destination.with_parts, partitioned = sink_is_partitioned(job);
    for (size_t i = 1; job->target_count == 1 && (one_file || partitioned) && i < source->table_count; i++) {
        const struct schema *first = tables[0].schema, *own = tables[i].schema;
        if (!has_same_names(source->tables[0].schema, source->tables[i].schema) ||
            (partitioned && first && own && !has_same_types(first, own)))
            return err_set(err, ERR_CONFIG, "%s and %s have different columns, so they cannot go into one %s",
                           source->tables[0].name, source->tables[i].name,
                           partitioned ? "table with partitions; put @table in path"
                                       : "file; choose one table, or write a folder");
    }
    return true;
}

static const char *show_target(struct file_sink *job, size_t table)
{
    const struct destination *own = &sink_target_of(job, table)->to;
    if (sink_is_partitioned(job) || (!own->with_parts && !sink_targets_follow_tables(job)))
        return own->folder;
    const char *name = arena_printf(&job->arena, "%s%s%s", own->prefix, own->with_parts ? "" : "__*", own->suffix);
    const char *path = name && strcmp(own->folder, ".") != 0 ? path_join(&job->arena, own->folder, name) : name;
    return path ? path : own->folder;
}

/* Whether the job goes on after this table's error. */
static bool give_up(void *self, size_t table, const struct err *why)
{
    const struct file_sink *job = self;
    return sink_targets_follow_tables(job) && !job->host->changes && host_give_up_table(job->host, table, why);
}

static bool is_given_up(const struct file_sink *job, size_t table)
{
    return sink_targets_follow_tables(job) && host_table_is_given_up(job->host, table);
}

static bool plan_schemas(struct file_sink *job, const struct source *source, struct table *tables, struct err *err)
{
    for (size_t i = 0; i < source->table_count; i++) {
        const struct schema *schema = source->tables[i].schema;
        tables[i] = (struct table){show_target(job, i), i > 0 ? tables[i - 1].schema : NULL};
        if (i > 0 && schema == source->tables[i - 1].schema)
            continue;
        if (!plan_schema(job, schema, &tables[i].schema, err) && !give_up(job, i, err))
            return false;
    }
    return check_shared_files(job, source, tables, err);
}

static bool plan_partitions(struct file_sink *job, const struct source *source, const struct table *tables,
                            struct err *err)
{
    if (!sink_partitions_check_names(job, source, tables, err))
        return false;
    for (size_t i = 0; i < job->target_count; i++)
        job->targets[i].to.partitioned = true;
    for (size_t i = 0; i < source->table_count; i++) {
        const struct schema *stored = tables[i].schema ? tables[i].schema : source->tables[i].schema;
        if (is_given_up(job, i) || stored->count != source->tables[i].schema->count)
            continue;
        if (!sink_partitions_plan(job, source, i, stored, err) && !give_up(job, i, err))
            return false;
    }
    return true;
}

/* `facts` may be NULL. */
static bool check_targets(struct file_sink *job, struct target_facts *facts, struct err *err)
{
    AUTO_LISTING listing = {0};
    if (!check_root(job, err))
        return err_wrap(err, "%s.path", job->host->path);
    for (size_t i = 0; i < job->target_count; i++) {
        const struct sink_target *target = &job->targets[i];
        if (is_given_up(job, i))
            continue;
        bool ok = sink_target_check(job, target, &listing, err);
        if (ok && facts)
            ok = sink_target_is_filled(target, &listing, &facts[i].needs_cursor, err);
        if (!ok && !give_up(job, i, err))
            return err_wrap(err, "%s.path", job->host->path);
    }
    for (size_t i = job->target_count; facts && i < job->source->table_count; i++)
        facts[i] = facts[0];
    return true;
}

bool file_sink_describe(void *self, const struct source *source, struct target *target, struct err *err)
{
    struct file_sink *job = self;
    struct table *tables = ARENA_NEW(&job->arena, struct table, source->table_count + 1);
    struct target_facts *facts = ARENA_NEW(&job->arena, struct target_facts, source->table_count + 1);
    if (!tables || !facts || !sink_targets_root(job))
        return err_no_memory(err);
    job->source = source;
    if (!check_truncation(job, err) || !sink_targets_name(job, source, err))
        return false;
    if (!job->host->changes && !plan_schemas(job, source, tables, err))
        return false;
    if (sink_is_partitioned(job) && !plan_partitions(job, source, tables, err))
        return false;
    sink_lock_name(job, source);
    bool separate = sink_targets_follow_tables(job) && !job->host->changes;
    bool coerced = job->declared || job->format->named, looks = !job->host->verifying && !job->to_stdout;
    if (!looks || !job->host->incremental || !job->content || !job->content->require_empty)
        facts = NULL;
    *target = (struct target){.tables = coerced || separate || job->destination.with_parts ? tables : NULL,
                              .fit = job->fit,
                              .takes_ragged = job->format->takes_ragged && !coerced && !sink_is_partitioned(job),
                              .separate = separate,
                              .facts = facts,
                              .holds_lock = job->lock.name != 0};
    return !looks || check_targets(job, facts, err);
}

bool file_sink_find_empty(void *self, size_t table_count, bool *empty, struct err *err)
{
    const struct file_sink *job = self;
    AUTO_LISTING listing = {0};
    for (size_t i = 0; i < table_count; i++) {
        /* `rowferry state reset` asks without describing the target. */
        empty[i] &= !job->to_stdout && job->targets;
        if (empty[i] && !sink_target_is_empty(job, sink_target_of(job, i), &listing, &empty[i], err))
            return err_wrap(err, "%s.path", job->host->path);
    }
    return true;
}

bool file_sink_stage(struct file_sink *job, struct sink_target *target, size_t table, struct err *err)
{
    target->maker =
        (struct file_maker){job->host, job->format, job->compression, job->staging, NULL, target->to.prefix};
    if (job->staging)
        target->maker.set = staging_add(job->staging, &target->to, table, err);
    return !job->staging || target->maker.set;
}

static bool stage_targets(struct file_sink *job, struct err *err)
{
    if (!job->to_stdout) {
        job->staging = staging_begin(job->destination.store, job->root, err);
        if (!job->staging || !sink_lock_take(job, err))
            return false;
    }
    for (size_t i = 0; i < job->target_count; i++)
        if (!file_sink_stage(job, &job->targets[i], i, err))
            return false;
    return true;
}

bool file_sink_prepare(void *self, struct err *err)
{
    if (stage_targets(self, err))
        return true;
    file_sink_abort(self);
    return false;
}

/* A table that was given up keeps its old files, and gets no new ones. */
bool file_sink_publish(struct file_sink *job, const char *state, struct err *err)
{
    if (job->to_stdout)
        return true;
    for (size_t i = 0; i < job->target_count; i++) {
        struct sink_target *target = &job->targets[i];
        if (is_given_up(job, i))
            staging_withdraw(target->maker.set);
        else if (target->partitions && !partition_writer_flush(target->partitions, err))
            return false;
    }
    return staging_publish(job->staging, &(struct publish_request){job->manifest, state, give_up, job}, err);
}

static void end_staging(struct file_sink *job)
{
    for (size_t i = 0; job->targets && i < job->target_count; i++) {
        partition_writer_free(job->targets[i].partitions);
        job->targets[i].partitions = NULL;
    }
    staging_end(job->staging);
    job->staging = NULL;
}

bool file_sink_finish(void *self, const char *state, struct err *err)
{
    struct file_sink *job = self;
    bool published = file_sink_publish(job, state, err);
    end_staging(job);
    if (published)
        sink_lock_finish(job);
    else
        sink_lock_release(job);
    return published;
}

void file_sink_abort(void *self)
{
    end_staging(self);
    sink_lock_release(self);
}

void file_sink_close(void *self)
{
    struct file_sink *job = self;
    file_sink_abort(job);
    folder_listing_forget(&job->listing);
    store_close(job->destination.store);
    arena_free(&job->arena);
    free(job);
}

#define FIELD(member) .offset = offsetof(struct file_sink_config, member)
static const char *const modes[] = {"truncate", "append", "nonConflict", NULL};
/* clang-format off */
const struct opt file_sink_options[] = {
    {.name = "path", .type = OPT_STRING, FIELD(folder), .flags = OPT_REQUIRED | OPT_ADDRESS, .example = "\"/data/out\"",
     .help = "Folder of the files. It is made if it is missing. @table stands for each source table's name. For txtfilewriter, "
             "- is standard output."},
    {.name = "fileName", .type = OPT_STRING, FIELD(prefix), .flags = OPT_REQUIRED, .example = "\"orders\"",
     .help = "Start of each file's name. Two underscores and a unique part follow; sorted names give the order of the rows. "
             "@table stands for each source table's name."},
    {.name = "writeMode", .type = OPT_CHOICE, FIELD(mode), .choices = modes, .flags = OPT_REQUIRED, .example = "\"truncate\"",
     .help = "truncate removes this fileName's earlier files once the new ones are safe, append adds files beside them, "
             "and nonConflict fails if there are any."},
    {.name = "suffix", .type = OPT_STRING, FIELD(suffix), .example = "\".csv\"",
     .help = "End of each file's name, as it is given. No extension is added otherwise."},
    {.name = "compress", .type = OPT_STRING, FIELD(compress), .example = "\"gzip\"",
     .help = "gzip, bzip2, zstd, zip, none, or Hadoop's snappy, lz4 and deflate. Inside Parquet and ORC: snappy, zstd, "
             "gzip or zlib, lz4 or none, and in Parquet also brotli."},
    {0},
};
/* clang-format on */
