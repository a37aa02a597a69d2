#include "plugins/hudi/buffer/task.h"

#include <endian.h>

#include "data/packed_row.h"

/* An event's order has the split's number above so many bits, and counts the split's events in them. */
enum { ROW_BITS = 40 };

struct hudi_task {
    const struct binding *binding;
    struct write_buffer *buffer;
    const struct column_mapping *mapping;
    struct sort_buffer *sort_buffer; /* Into the buffer's events for an upsert, and otherwise into its writes. */
    uint64_t order;
    struct partition_index partitions;
    struct task_keys keys;
    struct buf key, old_key, path, scratch, values;
};

/* One row of a batch. `values` are in the order of the table's columns. */
struct row {
    struct batch *batch;
    size_t index;
    struct value *values;
    enum row_operation operation;
};

struct hudi_task *hudi_task_open(const struct binding *binding, struct write_buffer *buffer,
                                 const struct column_mapping *mapping, size_t split, struct err *err)
{
    struct hudi_task *task = malloc(sizeof *task);
    if (!task) {
        (void)err_no_memory(err);
        return NULL;
    }
    *task = (struct hudi_task){binding, buffer, mapping, .order = (uint64_t)(split + 1) << ROW_BITS};
    task->sort_buffer = sorter_take_buffer(buffer->events ? buffer->events : buffer->writes, err);
    if (task->sort_buffer)
        return task;
    free(task);
    return NULL;
}

void hudi_task_close(struct hudi_task *task)
{
    struct buf *bufs[] = {&task->key, &task->old_key, &task->path, &task->scratch, &task->values};
    for (size_t i = 0; i < COUNT_OF(bufs); i++)
        buf_free(bufs[i]);
    sorter_return_buffer(task->sort_buffer);
    partition_index_free(&task->partitions);
    task_keys_free(&task->keys);
    free(task);
}

static inline bool is_given(const struct hudi_task *task, const struct row *row, size_t column)
{
    size_t source = task->mapping->sources[column];
    return source != ABSENT_COLUMN && (!row->batch->changes.present || row->batch->changes.present[source][row->index]);
}

/* Fills the row's values in. False if the row leaves columns out. */
static inline bool gather_values(const struct hudi_task *task, const struct row *row)
{
    bool whole = true;
    for (size_t column = META_COUNT; column < task->mapping->width; column++) {
        bool given = is_given(task, row, column);
        struct value *value = &row->values[column];
        size_t source = task->mapping->sources[column];
        value->type = given ? (enum type)row->batch->columns[source].types[row->index] : TYPE_NULL;
        if (given)
            value->as = *batch_cell_in_turn(row->batch, source, row->index);
        whole &= given;
    }
    return whole;
}

static inline void pack(const struct hudi_task *task, const struct row *row, struct bytes key, struct buf *out)
{
    static const char nulls[META_COUNT] = {TYPE_NULL};
    buf_add(out, nulls, META_KEY);
    packed_add(out, TYPE_TEXT, &(union cell){.bytes = key});
    buf_add(out, nulls, META_COUNT - META_KEY - 1);
    for (size_t column = META_COUNT; column < task->mapping->width; column++) {
        if (row->values[column].type != TYPE_NULL || is_given(task, row, column))
            packed_add(out, row->values[column].type, &row->values[column].as);
        else
            packed_add_absent(out);
    }
}

static bool add_event(struct hudi_task *task, const struct row *row, struct bytes key, struct event event,
                      struct err *err)
{
    if (event.kind == EVENT_REKEY_FROM || event.kind == EVENT_REKEY_TO) {
        (void)event_begin(task->sort_buffer, &task->scratch, NULL, key, ORDER_OF_REKEY,
                          (struct event){NULL, EVENT_REKEY});
        if (!sorter_end_record(task->sort_buffer, err))
            return false;
    }
    incoming_keys_add(task->buffer->keys, &task->keys, key);
    const struct target_partition *scope = task->binding->global ? NULL : event.target;
    pack(task, row, key, event_begin(task->sort_buffer, &task->scratch, scope, key, task->order++, event));
    return sorter_end_record(task->sort_buffer, err);
}

static bool add_insert(struct hudi_task *task, const struct row *row, struct target_partition *partition,
                       struct err *err)
{
    uint64_t order = htobe64(task->order++);
    if (!partition->has_inserts)
        partition->has_inserts = true;
    pack(task, row, buf_bytes(&task->key),
         sorter_begin_record(task->sort_buffer, (uintptr_t)partition,
                             (struct bytes){(const char *)&order, sizeof order}, 0));
    return sorter_end_record(task->sort_buffer, err);
}

static bool add_truncate(struct hudi_task *task, const struct row *row, struct err *err)
{
    for (size_t column = META_COUNT; column < task->mapping->width; column++)
        if (is_given(task, row, column))
            task->buffer->needs_whole_rows = true;
    buf_clear(&task->scratch);
    pack(task, row, bytes_of(""), &task->scratch);
    return truncates_add(&task->buffer->truncates, task->order++, &task->scratch, err);
}

static bool format_old_key(struct hudi_task *task, const struct row *row, size_t *column, struct err *err)
{
    const struct key_rules *keys = &task->binding->keys;
    for (size_t k = 0; k < keys->config->key.count; k++)
        row->values[keys->key[k]] = column_get(&row->batch->changes.old_key[k], row->index);
    bool ok = key_of_row(keys, row->values, &task->old_key, column, err);
    (void)gather_values(task, row);
    return ok;
}

static bool check_values(const struct hudi_task *task, const struct row *row, size_t *column, struct err *err)
{
    const struct binding *binding = task->binding;
    bool inserts = row->operation == ROW_INSERT, in_key = false;
    for (*column = META_COUNT; inserts && row->batch->changes.present && *column < task->mapping->width; ++*column)
        if (!is_given(task, row, *column) &&
            (task->mapping->table.schema.fields[task->mapping->sources[*column]].flags & FIELD_NOT_NULL))
            return err_set(err, ERR_DIRTY_ROW, "the insert lacks this column, which cannot be NULL");
    *column = binding->precombine;
    if (*column == ABSENT_COLUMN || row->values[*column].type != TYPE_NULL || row->operation == ROW_DELETE)
        return true;
    for (size_t k = 0; k < binding->table->config.key.count; k++)
        in_key |= binding->keys.key[k] == *column;
    return in_key || !(is_given(task, row, *column) || (inserts && binding->ordered)) ||
           err_set(err, ERR_DIRTY_ROW, "the table orders a key's rows by this column, so it cannot be NULL");
}

static bool is_marked_deleted(const struct hudi_task *task, const struct row *row)
{
    size_t column = task->mapping->deleted_column;
    return column < task->mapping->width && row->values[column].type == TYPE_BOOL && row->values[column].as.integer;
}

/* Makes the row's key, partition path and old key. ERR_DIRTY_ROW if the value in `*column` does not allow that. */
static inline bool identify_row(struct hudi_task *task, const struct row *row, size_t *column, struct err *err)
{
    const struct key_rules *keys = &task->binding->keys;
    if (!key_of_row(keys, row->values, &task->key, column, err))
        return false;
    if (!partition_of_row(keys, row->values, &task->path, column, err))
        return false;
    if (!check_values(task, row, column, err))
        return false;
    return row->operation != ROW_REKEY || format_old_key(task, row, column, err);
}

static inline bool add_upsert(struct hudi_task *task, const struct row *row, struct event event, bool whole,
                              struct err *err)
{
    struct bytes key = buf_bytes(&task->key), old_key = buf_bytes(&task->old_key);
    if (event.kind == EVENT_REKEY && bytes_equal(key, old_key))
        event.kind = EVENT_UPDATE;
    if (!whole && event.kind != EVENT_DELETE && !task->buffer->needs_whole_rows)
        task->buffer->needs_whole_rows = true;
    if (event.kind == EVENT_DELETE && row->operation == ROW_REKEY && !add_event(task, row, old_key, event, err))
        return false;
    if (event.kind != EVENT_REKEY)
        return add_event(task, row, key, event, err);
    if (!add_event(task, row, old_key, (struct event){NULL, EVENT_REKEY_FROM}, err))
        return false;
    return add_event(task, row, key, (struct event){NULL, EVENT_REKEY_TO}, err);
}

static bool take_row(struct hudi_task *task, const struct row *row, struct err *err)
{
    struct write_buffer *buffer = task->buffer;
    bool whole = gather_values(task, row);
    if (row->operation == ROW_TRUNCATE)
        return add_truncate(task, row, err);
    size_t column;
    if (!identify_row(task, row, &column, err)) {
        if (err->kind == ERR_DIRTY_ROW)
            batch_reject(row->batch, row->index, (int)task->mapping->sources[column], "%s", err->text);
        return err->kind == ERR_DIRTY_ROW;
    }
    struct event event = {NULL, is_marked_deleted(task, row) ? EVENT_DELETE : (enum event_kind)row->operation};
    /* A change may leave the partition's columns out, so its partition is found when its key is resolved. */
    if (!task->binding->host->changes || !task->binding->global) {
        event.target = partitions_find(&buffer->partitions, &task->partitions, buf_bytes(&task->path), err);
        if (!event.target)
            return false;
    }
    if (event.kind != EVENT_DELETE || task->binding->options->write_option == WRITE_UPSERT)
        return buffer->events || !event.target ? add_upsert(task, row, event, whole, err)
                                               : add_insert(task, row, event.target, err);
    batch_reject(row->batch, row->index, (int)task->mapping->sources[task->mapping->deleted_column],
                 "only an upsert can delete");
    return true;
}

bool hudi_task_write(struct hudi_task *task, struct batch *batch, struct err *err)
{
    if (batch->changes.table)
        task->mapping = (const struct column_mapping *)batch->changes.table;
    struct row row = {batch,
                      .values = (struct value *)buf_reserve(&task->values, task->mapping->width * sizeof *row.values)};
    if (!row.values)
        return err_no_memory(err);
    if (!column_mapping_format_dates(task->mapping, batch, task->binding->host, err))
        return false;
    for (; row.index < batch->rows; row.index++) {
        row.operation = batch->changes.operations ? batch->changes.operations[row.index] : ROW_INSERT;
        if (!take_row(task, &row, err))
            return false;
    }
    if (batch->marked < batch->rows)
        task->buffer->has_rows = true;
    return !task->buffer->keys || incoming_keys_merge(task->buffer->keys, &task->keys, err);
}
