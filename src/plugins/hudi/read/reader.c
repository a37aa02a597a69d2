#include "plugins/hudi/read/reader.h"

#include <stdlib.h>

#include "base/json/write.h"
#include "plugins/hudi/endpoint/endpoint.h"
#include "plugins/hudi/read/key_check.h"
#include "plugins/hudi/table/scan.h"

struct job {
    const struct hudi_read_config *config;
    struct hudi_table hudi;
    struct schema schema;
    size_t *columns; /* The table's column for each field. */
    bool *wanted;
    struct table table;
    struct table_summary summary;
    struct file_group *groups;
    struct split *splits;
    size_t group_count;
};

struct task {
    const struct job *job;
    struct scan *scan;
    struct batch rows;
};

static void close_job(void *self)
{
    hudi_table_close(&((struct job *)self)->hudi);
    free(self);
}

static void *create_job(const void *config, const struct host *host, struct err *err)
{
    struct job *job = calloc(1, sizeof *job);
    if (!job) {
        (void)err_no_memory(err);
        return NULL;
    }
    job->config = config;
    if (hudi_table_open(&job->hudi, &job->config->storage, NULL, host, err))
        return job;
    close_job(job);
    return NULL;
}

static void inspect(void *self)
{
    struct store *store = ((struct job *)self)->hudi.store;
    if (store->calls->inspect)
        store->calls->inspect(store);
}

static bool describe(void *self, struct source *source, struct err *err)
{
    struct job *job = self;
    struct arena *arena = &job->hudi.arena;
    struct strings names = job->config->columns;
    if (!hudi_table_load_existing(&job->hudi, err))
        return false;
    const struct schema *all = &job->hudi.columns.schema;
    if (all->count == 0 && timeline_commit_from_end(&job->hudi.timeline, 0))
        return err_set(err, ERR_FATAL, "no commit of %s has a schema", job->config->storage.uri);
    bool lists = names.count > 1 || (names.count == 1 && strcmp(names.items[0], "*") != 0);
    size_t count = all->count == 0 ? 0 : lists ? names.count : all->count - META_COUNT;
    job->schema = (struct schema){ARENA_NEW(arena, struct field, count + 1), count, .named = true};
    job->columns = ARENA_NEW(arena, size_t, count + 1);
    job->wanted = ARENA_NEW(arena, bool, all->count + 1);
    if (!job->schema.fields || !job->columns || !job->wanted)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        size_t column = job->columns[i] = lists ? table_find(all, names.items[i]) : META_COUNT + i;
        if (column == ABSENT_COLUMN)
            return host_refuse(job->hudi.host, "column", err, "the table has no column %s", names.items[i]);
        job->schema.fields[i] = avro_member_field(&job->hudi.columns.record->members[column]);
        job->wanted[column] = true;
    }
    job->table = (struct table){job->hudi.config.name, &job->schema};
    *source = (struct source){&job->table, 1, .repeatable = true};
    return true;
}

static bool summarize(void *self, const struct table_summary **tables, size_t *count, struct err *err)
{
    struct job *job = self;
    if (!hudi_table_load_existing(&job->hudi, err))
        return false;
    job->summary = (struct table_summary){job->hudi.config.name, .rows = -1, .bytes = -1, .key = job->hudi.config.key};
    *tables = &job->summary;
    *count = 1;
    return true;
}

/* A split names the newest commit, so that a resumed run notices a table that has moved on. */
static bool add_split(struct job *job, const struct file_group *group, struct err *err)
{
    struct arena *arena = &job->hudi.arena;
    const struct instant *newest = timeline_commit_from_end(&job->hudi.timeline, 0);
    AUTO_BUF text = {0};
    struct json_writer json = json_compact(&text);
    json_begin_object(&json, NULL);
    json_put_uint(&json, "index", job->group_count);
    json_put_string(&json, "commit", newest ? newest->time : "");
    json_put_string(&json, "group", group->id);
    json_end_object(&json);
    job->groups = arena_grow(arena, job->groups, job->group_count, sizeof *group);
    job->splits = arena_grow(arena, job->splits, job->group_count, sizeof *job->splits);
    if (!job->groups || !job->splits)
        return err_no_memory(err);
    job->groups[job->group_count] = *group;
    job->splits[job->group_count] = (struct split){.json = buf_keep(&text, arena, err), .size = group_size(group)};
    return job->splits[job->group_count++].json != NULL;
}

/* A group whose files were cleaned away since the timeline was loaded would simply be missing from the listing. */
static bool check_retained(const struct hudi_table *table, struct err *err)
{
    const struct instant *newest = timeline_commit_from_end(&table->timeline, 0);
    const char *last_known = newest ? table->timeline.items[table->timeline.count - 1].time : "";
    struct timeline now = {table->store, .folder = table->timeline.folder};
    bool ok = !newest || timeline_load(&now, err);
    for (size_t i = 0; ok && newest && i < now.count; i++) {
        const struct instant *at = &now.items[i];
        if (at->action != ACTION_CLEAN || !at->reached[REQUESTED] || strcmp(at->time, last_known) <= 0)
            continue;
        AUTO_ARENA arena = {0};
        const struct json *plan = timeline_read(&now, at, REQUESTED, &arena, err);
        const char *earliest = json_get_string(json_get(plan, "earliestInstantToRetain"), "timestamp");
        ok = plan &&
             (!earliest || strcmp(earliest, newest->time) <= 0 ||
              err_set(
                  err, ERR_FATAL,
                  "%s was cleaned beyond the commit %s, which this run reads; run the job again, or keep more commits",
                  table->storage->uri, newest->time));
    }
    arena_free(&now.arena);
    return ok;
}

static bool split(void *self, struct splits *splits, struct err *err)
{
    struct job *job = self;
    struct strings partitions;
    job->groups = NULL;
    job->splits = NULL;
    job->group_count = 0;
    if (!groups_list_partitions(&job->hudi, &job->hudi.arena, &partitions, err))
        return false;
    for (size_t p = 0; p < partitions.count; p++) {
        struct file_groups groups;
        if (!groups_list(&job->hudi, partitions.items[p], &job->hudi.arena, &groups, err))
            return false;
        for (size_t i = 0; i < groups.count; i++)
            if (!group_is_replaced(&groups.items[i]) && !add_split(job, &groups.items[i], err))
                return false;
    }
    *splits = (struct splits){job->splits, job->group_count};
    return check_retained(&job->hudi, err);
}

static bool offer_key(struct job *job, struct table_definition *definition, struct err *err)
{
    struct arena *arena = &job->hudi.arena;
    struct strings names = job->hudi.config.key;
    struct index_definition key = {.primary = true, .unique = true, .constraint = true};
    for (size_t i = 0; i < names.count; i++) {
        const struct column_definition *column = definition_find_column(definition, names.items[i]);
        if (!column)
            return true;
        if (!index_add_part(&key, (struct index_part){.column = column->field.name}, arena, err))
            return false;
    }
    struct splits unused;
    bool unique;
    if (!split(job, &unused, err))
        return false;
    if (!key_check_unique(&job->hudi, (struct file_groups){.items = job->groups, .count = job->group_count}, &unique,
                          err))
        return false;
    if (!unique)
        return definition_add_extra(definition, (struct table_extra){.what = "the record key, which is not unique"},
                                    arena, err);
    for (size_t i = 0; i < names.count; i++)
        definition_find_column(definition, names.items[i])->not_null = true;
    return definition_add_index(definition, key, arena, err);
}

/* A job file gets no key, since it may append the same rows again and again. */
static bool define(void *self, size_t table, unsigned risks, struct table_definition *definition, struct err *err)
{
    (void)table, (void)risks;
    struct job *job = self;
    for (size_t i = 0; i < definition->column_count; i++) {
        const char *doc = json_get_string(job->hudi.columns.record->members[job->columns[i]].json, "doc");
        definition->columns[i].comment = is_blank(doc) ? NULL : doc;
    }
    return !job->hudi.host->exact || job->hudi.config.key.count == 0 || offer_key(job, definition, err);
}

static void close_task(void *self)
{
    struct task *task = self;
    scan_close(task->scan);
    batch_free(&task->rows);
    free(task);
}

static void *open_task(void *self, const struct read_task *request, struct err *err)
{
    const struct job *job = self;
    const struct file_group *group = &job->groups[json_get_int(request->split, "index", 0)];
    struct task *task = calloc(1, sizeof *task);
    if (!task) {
        (void)err_no_memory(err);
        return NULL;
    }
    task->job = job;
    task->scan = scan_open(&job->hudi, &(struct scan_request){group->base, group->logs, .wanted = job->wanted}, err);
    if (task->scan)
        return task;
    close_task(task);
    return NULL;
}

static int field_of(const struct job *job, int column)
{
    for (size_t i = 0; i < job->schema.count; i++)
        if ((int)job->columns[i] == column)
            return (int)i;
    return NO_COLUMN;
}

static bool next(void *self, struct batch *batch, bool *end, struct err *err)
{
    struct task *task = self;
    struct batch *rows = &task->rows;
    if (!scan_next(task->scan, rows, batch->capacity, end, err))
        return false;
    struct arena empty = batch->arena;
    batch->arena = rows->arena;
    rows->arena = empty;
    batch->origin = rows->origin;
    batch->rows = rows->rows;
    memcpy(batch->ordinals, rows->ordinals, rows->rows * sizeof *rows->ordinals);
    for (size_t i = 0; i < batch->schema->count; i++) {
        const struct column *column = &rows->columns[task->job->columns[i]];
        memcpy(batch->columns[i].types, column->types, rows->rows);
        memcpy(batch->columns[i].cells, column->cells, rows->rows * sizeof *column->cells);
    }
    for (size_t row = 0; rows->marked > 0 && row < rows->rows; row++)
        if (rows->fates[row] == ROW_REJECTED)
            batch_reject(batch, row, field_of(task->job, rows->rejections[row].column), "%s",
                         rows->rejections[row].reason);
    return true;
}

/* clang-format off */
static const struct opt options[] = {
    {.type = OPT_INCLUDE, .offset = offsetof(struct hudi_read_config, storage), .nested = hudi_storage_options},
    {.name = "column", .type = OPT_STRINGS, .offset = offsetof(struct hudi_read_config, columns),
     .help = "Names of the columns to read, which may be Hudi's own. By default all the data columns."},
    {0},
};
/* clang-format on */

const struct reader_plugin hudi_reader = {
    .plugin = {.kind = PLUGIN_READER,
               .name = "hudireader",
               .summary = "Reads a snapshot of an Apache Hudi table.",
               .options = options,
               .config_size = sizeof(struct hudi_read_config),
               .endpoint = &hudi_endpoint},
    .create = create_job,
    .inspect = inspect,
    .describe = describe,
    .define = define,
    .summarize = summarize,
    .split = split,
    .close = close_job,
    .open = open_task,
    .next = next,
    .close_task = close_task,
};
