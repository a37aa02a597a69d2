#include "plugins/file/file_sink.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/bytes.h"
#include "base/log.h"
#include "format/columnar/stored.h"
#include "plugins/file/formats.h"
#include "plugins/file/sink_lock.h"
#include "plugins/file/sink_names.h"
#include "storage/local/descriptor.h"

struct file_writing {
    struct output counter; /* Passes bytes on to `file`. */
    uint64_t size;
    struct output *file, *compressor;
    struct descriptor standard; /* Standard output, in place of `file`. Its name is set once it is attached. */
    struct encoder *encoder;
};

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

void file_sink_inspect(void *self)
{
    struct file_sink *job = self;
    struct err why;
    if (job->to_stdout)
        return;
    if (job->destination.store->calls->inspect)
        job->destination.store->calls->inspect(job->destination.store);
    else if (!staging_check(&job->destination, &why))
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
    job->manifest = manifest_open(job->destination.store, job->destination.folder, name, err);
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
    return job->format->calls->check(job->format, *stored ? *stored : source, err);
}

static bool has_same_names(const struct schema *a, const struct schema *b)
{
    for (size_t i = 0; a->count == b->count && a->named && i < a->count; i++)
        if (strcmp(a->fields[i].name, b->fields[i].name) != 0)
            return false;
    return a->count == b->count;
}

static bool check_one_file(const struct file_sink *job, const struct source *source, struct err *err)
{
    for (size_t i = 1; (job->to_stdout || job->destination.with_parts) && i < source->table_count; i++)
        if (!has_same_names(source->tables[0].schema, source->tables[i].schema))
            return err_set(err, ERR_CONFIG,
                           "%s and %s have different columns, so they cannot go into one file; choose one table, or "
                           "write a folder",
                           source->tables[0].name, source->tables[i].name);
    return true;
}

static const char *show_target(struct file_sink *job, size_t table)
{
    struct destination own = sink_names_destination(job, table);
    if (!own.with_parts && !job->destination.prefixes)
        return own.folder;
    const char *name = arena_printf(&job->arena, "%s%s%s", own.prefix, own.with_parts ? "" : "__*", own.suffix);
    const char *path = name && strcmp(own.folder, ".") != 0 ? path_join(&job->arena, own.folder, name) : name;
    return path ? path : own.folder;
}

bool file_sink_describe(void *self, const struct source *source, struct target *target, struct err *err)
{
    struct file_sink *job = self;
    struct table *tables = ARENA_NEW(&job->arena, struct table, source->table_count);
    if (!tables)
        return err_no_memory(err);
    if (!check_truncation(job, err))
        return false;
    bool separate = sink_names_follow_tables(job);
    if (!(separate ? sink_names_choose(job, source, err) : check_one_file(job, source, err)))
        return false;
    for (size_t i = 0; i < source->table_count; i++) {
        const struct schema *schema = source->tables[i].schema;
        tables[i] = (struct table){show_target(job, i), i > 0 ? tables[i - 1].schema : NULL};
        if (i > 0 && schema == source->tables[i - 1].schema)
            continue;
        if (plan_schema(job, schema, &tables[i].schema, err))
            continue;
        if (!separate || !host_give_up_table(job->host, i, err))
            return false;
    }
    if (!job->staging)
        sink_lock_name(job, source);
    bool coerced = job->declared || job->format->named;
    *target = (struct target){.tables = coerced || separate || job->destination.with_parts ? tables : NULL,
                              .fit = job->fit,
                              .takes_ragged = job->format->takes_ragged && !coerced,
                              .separate = separate,
                              .holds_lock = job->lock.name != 0};
    if (job->content && job->content->require_empty && job->host->incremental && !job->host->verifying &&
        !job->to_stdout && !sink_names_find_filled(job, source->table_count, target, err))
        return false;
    return job->host->verifying || separate || job->to_stdout || staging_check(&job->destination, err) ||
           err_wrap(err, "%s.path", job->host->path);
}

/* A `fileName` may differ from run to run, so any file counts, unless the tables have names of their own. */
bool file_sink_find_empty(void *self, size_t table_count, bool *empty, struct err *err)
{
    const struct file_sink *job = self;
    AUTO_ARENA scratch = {0};
    struct file_list entries = {0};
    struct destination folder = job->destination;
    folder.mode = WRITE_NON_CONFLICT;
    if (!job->to_stdout && !staging_look(&folder, &scratch, &entries, err))
        return err_wrap(err, "%s.path", job->host->path);
    for (size_t i = 0; i < table_count; i++) {
        const char *prefix = job->destination.prefixes ? job->destination.prefixes[i] : "";
        empty[i] &= !job->to_stdout && prefix;
        for (size_t k = 0; empty[i] && k < entries.count; k++) {
            const char *name = path_name(entries.items[k].path);
            empty[i] = !starts_with(name, prefix) || (!*prefix && *name == '.');
        }
    }
    return true;
}

bool file_sink_prepare(void *self, struct err *err)
{
    struct file_sink *job = self;
    if (job->to_stdout)
        return true;
    job->staging = staging_begin(&job->destination, err);
    if (job->staging && sink_lock_take(job, err))
        return true;
    file_sink_abort(job);
    return false;
}

bool file_sink_finish(void *self, const char *state, struct err *err)
{
    struct file_sink *job = self;
    bool published = job->to_stdout ||
                     (sink_names_keep_failed(job, err) && staging_publish(job->staging, job->manifest, state, err));
    staging_end(job->staging);
    job->staging = NULL;
    if (published)
        sink_lock_finish(job);
    else
        sink_lock_release(job);
    return published;
}

void file_sink_abort(void *self)
{
    struct file_sink *job = self;
    staging_end(job->staging);
    job->staging = NULL;
    sink_lock_release(job);
}

void file_sink_close(void *self)
{
    struct file_sink *job = self;
    file_sink_abort(job);
    store_close(job->destination.store);
    arena_free(&job->arena);
    free(job);
}

void file_sink_close_task(void *task)
{
    struct file_writing *writing = task;
    if (writing->encoder)
        writing->encoder->calls->close(writing->encoder);
    output_close(writing->compressor);
    output_close(writing->file);
    if (writing->standard.name)
        descriptor_detach(&writing->standard);
    free(writing);
}

static bool write_counted(struct output *output, struct bytes data, struct err *err)
{
    struct file_writing *writing = (struct file_writing *)output;
    writing->size += data.size;
    return writing->file ? writing->file->calls->write(writing->file, data, err)
                         : descriptor_write(&writing->standard, data, err);
}

uint64_t file_sink_size(const void *task)
{
    return ((const struct file_writing *)task)->size;
}

static bool start_writing(struct file_sink *job, struct file_writing *writing, const struct write_task *task,
                          struct err *err)
{
    static const struct output_calls counter_calls = {.write = write_counted};
    writing->counter.calls = &counter_calls;
    if (job->to_stdout) {
        if (!descriptor_attach(&writing->standard, STDOUT_FILENO, "standard output", job->host, err))
            return false;
    } else {
        writing->file = staging_create(job->staging, task->index, err);
        if (!writing->file)
            return false;
    }
    struct output *output = &writing->counter;
    if (job->compression > COMPRESSION_NONE) {
        writing->compressor =
            compression_output(job->compression, output, sink_names_destination(job, task->table).prefix, err);
        if (!writing->compressor)
            return false;
        output = writing->compressor;
    }
    const struct schema *schema = job->declared ? job->declared : task->schema; /* An empty source has no columns. */
    writing->encoder = job->format->calls->open(job->format, output, schema, err);
    return writing->encoder != NULL;
}

void *file_sink_open(void *job, const struct write_task *task, struct err *err)
{
    struct file_writing *writing = calloc(1, sizeof *writing);
    if (!writing) {
        (void)err_no_memory(err);
        return NULL;
    }
    if (start_writing(job, writing, task, err))
        return writing;
    file_sink_close_task(writing);
    return NULL;
}

bool file_sink_write(void *task, struct batch *batch, struct err *err)
{
    struct encoder *encoder = ((struct file_writing *)task)->encoder;
    return encoder->calls->write(encoder, batch, err);
}

bool file_sink_commit(void *task, const struct progress *progress, enum durability *durability, struct err *err)
{
    (void)progress;
    struct file_writing *writing = task;
    *durability = COMMIT_DEFERRED;
    if (!writing->encoder->calls->finish(writing->encoder, err))
        return false;
    if (writing->compressor && !writing->compressor->calls->finish(writing->compressor, err))
        return false;
    return !writing->file || writing->file->calls->finish(writing->file, err);
}

#define FIELD(member) .offset = offsetof(struct file_sink_config, member)
static const char *const modes[] = {"truncate", "append", "nonConflict", NULL};
/* clang-format off */
const struct opt file_sink_options[] = {
    {.name = "path", .type = OPT_STRING, FIELD(folder), .flags = OPT_REQUIRED | OPT_ADDRESS, .example = "\"/data/out\"",
     .help = "Folder of the files. It is made if it is missing. For txtfilewriter, - is standard output."},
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
