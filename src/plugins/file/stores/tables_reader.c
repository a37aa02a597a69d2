/* tablesreader: several tables of files in one entry, so that one writer sees them all, as foreign keys need. Each has
 * a reader of its own, whose files become that table's splits. Readers on one store share its connections. */
#include <stdlib.h>

#include "base/bytes.h"
#include "job/config/options.h"
#include "plugins/file/file.h"
#include "plugins/file/stores/readers.h"

static const struct reader_kind {
    const struct reader_plugin *plugin;
    const struct store_reader *store;
} kinds[] = {
    {&txtfile_reader, &txtfile_store_reader}, {&hdfs_reader, &hdfs_store_reader}, {&ftp_reader, &ftp_store_reader},
    {&s3_reader, &s3_store_reader},           {&oss_reader, &oss_store_reader},
};

struct source_config {
    const char *table, *reader;
    const struct json *parameters;
    bool unnamed;
};

struct config {
    struct objects sources;
    const struct json *shared;
    bool split_files;
};

/* One table. */
struct part {
    struct host host; /* First, so that its reader's calls lead back here. It has that reader's parameters. */
    const struct host *outer;
    const struct source_config *config;
    const struct reader_kind *reader;
    struct file_source *files;
    bool borrows_store;
    struct source source;
    struct schema schema;
};

struct job {
    const struct host *host;
    struct arena arena;
    struct part *parts;
    size_t count;
};

static const struct host *outer_of(const struct host *host)
{
    return ((const struct part *)host)->outer;
}

static bool stopping(const struct host *host)
{
    return host_stopping(outer_of(host));
}

static bool pause_for(const struct host *host, int64_t milliseconds, struct err *err)
{
    return host_pause(outer_of(host), milliseconds, err);
}

static void count_change(const struct host *host, const char *column, const char *change, uint64_t count)
{
    host_count_change(outer_of(host), column, change, count);
}

static struct watch *new_watch(const struct host *host, int64_t limit_ms, watch_interrupt_fn *interrupt, void *context)
{
    return watch_new(outer_of(host), limit_ms, interrupt, context);
}

static void leave_out(const struct host *host, const char *table, const char *what)
{
    host_leave_out(outer_of(host), table, what);
}

/* All that a reader of files calls. */
static const struct host_calls part_calls = {.stopping = stopping,
                                             .pause = pause_for,
                                             .count_change = count_change,
                                             .watch_new = new_watch,
                                             .leave_out = leave_out};

static void close_job(void *self)
{
    struct job *job = self;
    for (size_t i = job->count; i > 0; i--) {
        struct part *part = &job->parts[i - 1];
        if (part->borrows_store)
            part->files->store = NULL;
        if (part->files)
            file_source_close(part->files);
    }
    arena_free(&job->arena);
    free(job);
}

/* Only `shared` may say how to reach a store that several tables use. */
static bool names_own_store(const struct part *part)
{
    const struct json *own = part->config->parameters;
    for (size_t i = 0; i < own->count; i++)
        if (word_is_in(own->items[i].key.data, "defaultFS hadoopConfig hdfsUsername protocol host port username "
                                               "endpoint bucket region accessId"))
            return true;
    return false;
}

static void share_store(struct part *part, struct part **owner)
{
    if (names_own_store(part))
        return;
    if (!*owner) {
        *owner = part;
        return;
    }
    store_close(part->files->store);
    part->files->store = (*owner)->files->store;
    part->borrows_store = true;
}

static bool create_part(struct job *job, const struct config *config, struct part *part, struct err *err)
{
    const struct plugin *plugin = &part->reader->plugin->plugin;
    struct draft draft = {.arena = &job->arena};
    struct json *parameters = ARENA_NEW(&job->arena, struct json, 1);
    void *filled = arena_array(&job->arena, 1, plugin->config_size);
    if (!parameters || !filled)
        return err_no_memory(err);
    if (plugin->unavailable)
        return err_set(err, ERR_CONFIG, "%s cannot run: %s", plugin->name, plugin->unavailable);
    parameters->kind = JSON_OBJECT;
    if (config->shared)
        draft_merge(&draft, parameters, config->shared);
    if (config->split_files)
        draft_true(&draft, parameters, "splitFile");
    draft_merge(&draft, parameters, part->config->parameters);
    part->host.calls = &part_calls;
    part->host.parameters = parameters;
    part->host.path = draft_printf(&draft, "%s.sources[%zu].parameter", job->host->path, (size_t)(part - job->parts));
    if (draft.failed)
        return err_no_memory(err);
    if (!options_fill(plugin->options, parameters, filled, part->host.path, &job->arena, err))
        return false;
    part->files = part->reader->store->create(filled, &part->host, err);
    return part->files != NULL;
}

static bool create_parts(struct job *job, const struct config *config, struct err *err)
{
    const struct source_config *sources = config->sources.items;
    struct part *owners[COUNT_OF(kinds)] = {0};
    job->parts = ARENA_NEW(&job->arena, struct part, config->sources.count);
    if (!job->parts)
        return err_no_memory(err);
    if (config->shared && config->shared->kind != JSON_OBJECT)
        return host_refuse(job->host, "shared", err, "expected an object");
    while (job->count < config->sources.count) {
        const struct source_config *source = &sources[job->count];
        size_t kind = 0;
        while (kind < COUNT_OF(kinds) && strcmp(kinds[kind].plugin->plugin.name, source->reader) != 0)
            kind++;
        if (kind == COUNT_OF(kinds) || source->parameters->kind != JSON_OBJECT)
            return host_refuse(job->host, "sources", err, "%s needs a reader of files, and an object as its parameter",
                               source->table);
        struct part *part = &job->parts[job->count++];
        *part = (struct part){*job->host, job->host, source, .reader = &kinds[kind]};
        if (!create_part(job, config, part, err))
            return false;
        share_store(part, &owners[kind]);
    }
    return true;
}

static void *create_job(const void *config, const struct host *host, struct err *err)
{
    struct job *job = calloc(1, sizeof *job);
    if (!job) {
        (void)err_no_memory(err);
        return NULL;
    }
    job->host = host;
    if (create_parts(job, config, err))
        return job;
    close_job(job);
    return NULL;
}

static void inspect(void *self)
{
    const struct job *job = self;
    for (size_t i = 0; i < job->count; i++)
        file_source_inspect(job->parts[i].files);
}

/* A store that stays away would otherwise be waited for once for each table. */
static bool give_up(const struct job *job, size_t table, const struct err *why)
{
    return why->kind != ERR_TRANSIENT && host_give_up_table(job->host, table, why);
}

static bool describe(void *self, struct source *source, struct err *err)
{
    struct job *job = self;
    struct table *tables = ARENA_NEW(&job->arena, struct table, job->count);
    if (!tables)
        return err_no_memory(err);
    *source = (struct source){.tables = tables, .table_count = job->count, .repeatable = true};
    for (size_t i = 0; i < job->count; i++) {
        struct part *part = &job->parts[i];
        bool described = file_source_describe(part->files, &part->source, err);
        if (!described && !give_up(job, i, err))
            return false;
        if (!described)
            part->source = (struct source){.repeatable = true};
        part->schema = part->source.table_count > 0 ? *part->source.tables[0].schema : (struct schema){0};
        part->schema.table_name = part->config->table;
        part->schema.named &= !part->config->unnamed;
        source->repeatable &= part->source.repeatable;
        bool one_file = part->source.table_count == 1;
        tables[i] = (struct table){one_file ? part->source.tables[0].name : part->config->table, &part->schema};
    }
    return true;
}

static bool rehearse(void *self, struct err *err)
{
    const struct job *job = self;
    for (size_t i = 0; i < job->count; i++)
        if (!host_table_is_given_up(job->host, i) && !file_source_rehearse(job->parts[i].files, err) &&
            !give_up(job, i, err))
            return false;
    return true;
}

static bool split(void *self, struct splits *splits, struct err *err)
{
    struct job *job = self;
    struct split *items = NULL;
    size_t count = 0;
    for (size_t i = 0; i < job->count; i++) {
        struct splits own = {0};
        if (!host_table_is_given_up(job->host, i) && !file_source_split(job->parts[i].files, &own, err) &&
            !give_up(job, i, err))
            return false;
        for (const struct split *inner = own.items; own.count > 0 && inner < own.items + own.count; inner++) {
            const char *json = arena_printf(&job->arena, "{\"index\":%zu,\"split\":%s}", inner->table, inner->json);
            items = arena_grow(&job->arena, items, count, sizeof *items);
            if (!json || !items)
                return err_no_memory(err);
            items[count++] = (struct split){i, json, inner->size, inner->rows};
        }
    }
    *splits = (struct splits){items, count};
    return true;
}

static void *open_task(void *self, const struct read_task *given, struct err *err)
{
    const struct part *part = &((const struct job *)self)->parts[given->table];
    const struct read_task task = {(size_t)json_get_int(given->split, "index", -1), json_get(given->split, "split"),
                                   given->position};
    if (task.table < part->source.table_count && task.split)
        return file_source_open(part->files, &task, err);
    err_record(err, ERR_FATAL, "%s has fewer files than the run was planned with", part->config->table);
    return NULL;
}

/* clang-format off */
static const struct opt source_options[] = {
    {.name = "table", .type = OPT_STRING, .offset = offsetof(struct source_config, table), .flags = OPT_REQUIRED,
     .example = "\"orders\"", .help = "The table's name, which @table stands for."},
    {.name = "reader", .type = OPT_STRING, .offset = offsetof(struct source_config, reader), .fallback = "txtfilereader",
     .help = "txtfilereader, hdfsreader, ftpreader, s3reader or ossreader."},
    {.name = "parameter", .type = OPT_JSON, .offset = offsetof(struct source_config, parameters), .flags = OPT_REQUIRED,
     .example = "{\"path\": [\"/data/in/orders.csv\"]}", .help = "That reader's parameters."},
    {.name = "unnamed", .type = OPT_BOOL, .offset = offsetof(struct source_config, unnamed),
     .help = "The names of its columns are made up, so a writer pairs them by position."},
    {0},
};

static const struct opt options[] = {
    {.name = "sources", .type = OPT_OBJECTS, .offset = offsetof(struct config, sources), .nested = source_options,
     .item_size = sizeof(struct source_config), .flags = OPT_REQUIRED | OPT_IDENTITY, .help = "One for each table."},
    {.name = "shared", .type = OPT_JSON, .offset = offsetof(struct config, shared), .flags = OPT_IDENTITY,
     .help = "Parameters of all those readers, such as the login."},
    {.name = "splitFile", .type = OPT_BOOL, .offset = offsetof(struct config, split_files),
     .help = "The default of each reader's splitFile."},
    {0},
};
/* clang-format on */

const struct reader_plugin tables_reader = {
    .plugin = {.kind = PLUGIN_READER,
               .name = "tablesreader",
               .summary = "Reads several tables of files, each with its own format, for a writer with @table.",
               .options = options,
               .config_size = sizeof(struct config)},
    .create = create_job,
    .inspect = inspect,
    .describe = describe,
    .rehearse = rehearse,
    .split = split,
    .close = close_job,
    .open = open_task,
    .next = file_source_next,
    .close_task = file_source_close_task,
};
