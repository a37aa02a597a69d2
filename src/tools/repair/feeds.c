#include "tools/repair/feeds.h"

#include <stdlib.h>

#include "change/window.h"
#include "data/change_key.h"
#include "data/packed_row.h"

enum { DELETES_AT_ONCE = 2048 };

struct feed_job {
    const struct repair_feed *feed;
    const struct host *host;
    struct arena arena;
};

struct feed_task {
    const struct feed_job *job;
    size_t part;
    struct sort_cursor *cursor;
    uint64_t rows;

    /* For deletes. */
    const struct change_table *table;
    struct change_window window;
    struct window_slot slot;
};

static void *create(const void *config, const struct host *host, struct err *err)
{
    struct feed_job *job = malloc(sizeof *job);
    if (job)
        *job = (struct feed_job){config, .host = host};
    else
        err_no_memory(err);
    return job;
}

static void close_job(void *self)
{
    arena_free(&((struct feed_job *)self)->arena);
    free(self);
}

static void *open_task(void *self, const struct read_task *given, struct err *err)
{
    struct feed_task *task = malloc(sizeof *task);
    if (task)
        *task = (struct feed_task){self, .part = (size_t)json_get_int(given->split, "part", 0)};
    else
        err_no_memory(err);
    return task;
}

static void close_task(void *self)
{
    struct feed_task *task = self;
    sorter_close(task->cursor);
    window_release(&task->window);
    free(task);
}

/* `*row` is NULL after the last row of the task's part. */
static bool next_row(struct feed_task *task, const struct sort_record **row, struct err *err)
{
    const struct repair_feed *feed = task->job->feed;
    if (!task->cursor)
        task->cursor = sorter_open(feed->sorter, feed->parts[task->part].bucket, err);
    return task->cursor && sorter_next(task->cursor, row, err);
}

static bool describe_rows(void *self, struct source *source, struct err *err)
{
    (void)err;
    *source = *((struct feed_job *)self)->feed->source;
    return true;
}

static bool split_rows(void *self, struct splits *splits, struct err *err)
{
    struct feed_job *job = self;
    struct split *items = ARENA_NEW(&job->arena, struct split, job->feed->part_count);
    *splits = (struct splits){items, job->feed->part_count};
    for (size_t i = 0; items && i < splits->count; i++) {
        const struct repair_part *part = &job->feed->parts[i];
        items[i] = (struct split){part->table, arena_printf(&job->arena, "{\"part\":%zu}", i), part->rows, part->rows};
        if (!items[i].json)
            return err_no_memory(err);
    }
    return items || err_no_memory(err);
}

static bool next_rows(void *self, struct batch *batch, bool *end, struct err *err)
{
    struct feed_task *task = self;
    batch->ordinal_name = "repair";
    while (!*end && !batch_full(batch)) {
        const struct sort_record *row;
        if (!next_row(task, &row, err))
            return false;
        *end = !row;
        if (row && !packed_to_batch(row->payload, batch, ++task->rows))
            return err_no_memory(err);
    }
    return true;
}

const struct reader_plugin repair_row_reader = {
    .plugin = {.kind = PLUGIN_READER, .name = "repair"},
    .create = create,
    .describe = describe_rows,
    .split = split_rows,
    .close = close_job,
    .open = open_task,
    .next = next_rows,
    .close_task = close_task,
};

static bool describe_deletes(void *self, struct source *source, struct err *err)
{
    (void)self, (void)err;
    static struct field field = {"row", .type = TYPE_TEXT};
    static const struct schema schema = {.fields = &field, .count = 1};
    static const struct table table = {"deletes", &schema};
    *source = (struct source){.tables = &table, .table_count = 1};
    return true;
}

static int children_first(const void *left, const void *right, void *context)
{
    const struct repair_table *tables = context;
    size_t a = tables[((const struct repair_part *)left)->table].stage;
    size_t b = tables[((const struct repair_part *)right)->table].stage;
    return (a < b) - (a > b);
}

static bool split_deletes(void *self, struct splits *splits, struct err *err)
{
    (void)err;
    static const struct split all = {.json = "{}"};
    const struct repair_feed *feed = ((struct feed_job *)self)->feed;
    qsort_r(feed->parts, feed->part_count, sizeof *feed->parts, children_first, feed->tables->items);
    *splits = (struct splits){&all, 1};
    return true;
}

static const struct repair_table *table_of(const struct feed_task *task)
{
    const struct repair_feed *feed = task->job->feed;
    return &feed->tables->items[feed->parts[task->part].table];
}

/* A row is found by the target's key where the comparison used that, and otherwise by all that was compared. */
static size_t count_finding_columns(const struct repair_table *table)
{
    return table->upserts ? table->verified->key_count : table->verified->column_count;
}

static bool find_table(struct feed_task *task, struct err *err)
{
    const struct repair_table *table = table_of(task);
    size_t count = count_finding_columns(table);
    AUTO_ARENA scratch = {0};
    struct field *fields = ARENA_NEW(&scratch, struct field, count);
    if (!fields)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++)
        fields[i] = table->target.fields[table->compared[i]];
    struct table_request request = {table->sql_name, .named_by_job = true,
                                    .key = {table->verified->columns, table->upserts ? count : 0}, .fields = fields,
                                    .field_count = count};
    if (!host_find_table(task->job->host, &request, &task->table, err))
        return false;
    return task->table || err_set(err, ERR_FATAL, "%s is gone", table->verified->names[TARGET]);
}

static bool add_delete(struct feed_task *task, struct bytes values, struct err *err)
{
    const struct repair_table *table = table_of(task);
    struct batch *batch = window_batch(&task->window, &task->slot, task->table, &task->table->schema, err);
    if (!batch)
        return false;
    size_t row = batch_add_row(batch, ++task->rows);
    batch->ordinal_name = "repair";
    batch->origins[row] = table->verified->names[TARGET];
    batch->changes.operations[row] = ROW_DELETE;
    for (size_t i = 0; i < count_finding_columns(table); i++) {
        size_t field = schema_find_field(batch->schema, table->verified->columns[i]);
        struct value value = packed_get(values, table->compared[i]);
        if (field == NO_FIELD)
            return err_set(err, ERR_FATAL, "%s has lost its column %s", task->table->name, table->verified->columns[i]);
        batch->changes.present[field][row] = 1;
        column_set(&batch->columns[field], row, value);
        if (type_holds_bytes(value.type) &&
            !batch_set_bytes(batch, &batch->columns[field], row, value.type, value.as.bytes))
            return err_no_memory(err);
    }
    return true;
}

/* A window holds one table's deletes, so that the tables keep their order. */
static bool fill_window(struct feed_task *task, struct err *err)
{
    if (!task->table && !find_table(task, err))
        return false;
    while (!window_is_full(&task->window, DELETES_AT_ONCE)) {
        const struct sort_record *row;
        if (!next_row(task, &row, err))
            return false;
        if (!row) {
            sorter_close(task->cursor);
            task->cursor = NULL;
            task->table = NULL;
            task->part++;
            return true;
        }
        if (!add_delete(task, row->payload, err))
            return false;
    }
    return true;
}

static bool next_deletes(void *self, struct batch *batch, bool *end, struct err *err)
{
    struct feed_task *task = self;
    while (task->window.count == 0 && task->part < task->job->feed->part_count)
        if (!fill_window(task, err))
            return false;
    *end = task->window.count == 0;
    if (!*end)
        window_give(&task->window, batch);
    return true;
}

const struct reader_plugin repair_delete_reader = {
    .plugin = {.kind = PLUGIN_READER, .name = "repair"},
    .gives_changes = true,
    .create = create,
    .describe = describe_deletes,
    .split = split_deletes,
    .close = close_job,
    .open = open_task,
    .next = next_deletes,
    .close_task = close_task,
};
