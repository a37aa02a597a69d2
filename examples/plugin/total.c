/* A whole plugin: a writer that adds up one column of whole numbers, and prints the total once the job has succeeded.
 * docs/plugins.md explains it. */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include <rowferry/plugin.h>

struct config {
    const char *label;
};

static const struct opt options[] = {
    {.name = "label",
     .type = OPT_STRING,
     .offset = offsetof(struct config, label),
     .fallback = "total",
     .help = "Text before the number."},
    {0},
};

struct job {
    const struct config *config;
    struct arena arena;
    _Atomic int64_t total; /* The tasks of all channels add to it. */
};

struct task {
    struct job *job;
    int64_t uncommitted;
};

static void *create(const void *config, const struct host *host, struct err *err)
{
    (void)host;
    struct job *job = calloc(1, sizeof *job);
    if (!job) {
        (void)err_no_memory(err);
        return NULL;
    }
    job->config = config;
    return job;
}

/* The engine converts each value to this field's type, and rejects the rows that do not fit it. */
static bool describe(void *self, const struct source *source, struct target *target, struct err *err)
{
    static struct field amount = {
        .name = "amount", .type = TYPE_INT, .flags = FIELD_NOT_NULL | FIELD_RANGED, .min = INT32_MIN, .max = INT32_MAX};
    static const struct schema schema = {.fields = &amount, .count = 1};
    struct job *job = self;
    struct table *tables = ARENA_NEW(&job->arena, struct table, source->table_count);
    if (!tables)
        return err_no_memory(err);
    for (size_t i = 0; i < source->table_count; i++) {
        if (source->tables[i].schema->count > 1)
            return err_set(err, ERR_CONFIG, "totalwriter takes one column, and %s has more", source->tables[i].name);
        tables[i] = (struct table){job->config->label, &schema};
    }
    target->tables = tables;
    return true;
}

static void *open_task(void *self, const struct write_task *given, struct err *err)
{
    (void)given;
    struct task *task = calloc(1, sizeof *task);
    if (!task) {
        (void)err_no_memory(err);
        return NULL;
    }
    task->job = self;
    return task;
}

static bool write_batch(void *self, struct batch *batch, struct err *err)
{
    (void)err;
    struct task *task = self;
    for (size_t row = 0; row < batch->rows; row++) {
        int64_t amount = column_get(&batch->columns[0], row).as.integer;
        if (amount < 0)
            batch_reject(batch, row, 0, "%" PRId64 " is negative", amount);
        else
            task->uncommitted += amount;
    }
    return true;
}

/* Nothing is stored before `finish`, so the rows must not count as written yet. */
static bool commit(void *self, const struct progress *progress, enum durability *durability, struct err *err)
{
    (void)progress, (void)err;
    struct task *task = self;
    task->job->total += task->uncommitted;
    task->uncommitted = 0;
    *durability = COMMIT_DEFERRED;
    return true;
}

static bool finish(void *self, const char *state, struct err *err)
{
    (void)state;
    struct job *job = self;
    if (printf("%s: %" PRId64 "\n", job->config->label, (int64_t)job->total) < 0 || fflush(stdout) != 0)
        return err_set(err, ERR_FATAL, "cannot write to standard output");
    return true;
}

static void close_job(void *self)
{
    struct job *job = self;
    arena_free(&job->arena);
    free(job);
}

/* So that `rowferry copy numbers.csv total:LABEL` works. */
static bool parse_address(const struct endpoint_address *address, struct endpoint *endpoint, struct draft *draft,
                          struct err *err)
{
    endpoint->kind = ENDPOINT_PIPE;
    endpoint->single = true;
    draft_text(draft, &endpoint->access, "label", address->path);
    return *address->path || err_set(err, ERR_CONFIG, "write it as total:LABEL");
}

/* The entry's writer starts with the endpoint's `access`, and needs no more. */
static bool write_entry(struct copy *copy, struct copy_entry *entry, struct err *err)
{
    (void)copy, (void)entry, (void)err;
    return true;
}

static const struct endpoint_type total_endpoint = {
    .schemes = "total", .form = ADDRESS_FILE, .parse = parse_address, .write = write_entry};

static const struct writer_plugin total_writer = {
    .plugin = {.kind = PLUGIN_WRITER,
               .name = "totalwriter",
               .summary = "Adds up one column.",
               .options = options,
               .config_size = sizeof(struct config),
               .endpoint = &total_endpoint},
    .create = create,
    .describe = describe,
    .open = open_task,
    .write = write_batch,
    .commit = commit,
    .close_task = free,
    .finish = finish,
    .close = close_job,
};

ROWFERRY_PLUGINS(&total_writer.plugin);
