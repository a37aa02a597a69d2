/* Takes a split's rows or changes into the job's sorters. */
#include <endian.h>

#include "base/time/datetime.h"
#include "data/packed_row.h"
#include "plugins/hudi/write/job.h"

enum { ROW_BITS = 40 };

struct task {
    struct hudi_job *job;
    const struct intake *intake;
    struct sort_lane *lane;
    uint64_t order;
    struct partition_index partitions;
    struct key_range range;
    struct buf key, old_key, path, scratch;
    struct buf keys; /* For the job's few keys: each with its size in front. */
    struct buf values;
};

/* One row of a batch, by the table's columns. */
struct row {
    struct batch *batch;
    size_t index;
    struct value *values;
    enum row_operation operation;
};

void *hudi_task_open(void *self, const struct write_task *request, struct err *err)
{
    struct hudi_job *job = self;
    struct task *task = malloc(sizeof *task);
    if (!task) {
        (void)err_no_memory(err);
        return NULL;
    }
    *task = (struct task){job, &job->intakes[request->table],
                          sorter_take_lane(job->events ? job->events : job->actions, err),
                          .order = (uint64_t)(request->index + 1) << ROW_BITS};
    if (task->lane)
        return task;
    free(task);
    return NULL;
}

void hudi_task_close(void *self)
{
    struct task *task = self;
    struct buf *bufs[] = {&task->key, &task->old_key, &task->path, &task->scratch, &task->keys, &task->values};
    for (size_t i = 0; i < COUNT_OF(bufs); i++)
        buf_free(bufs[i]);
    sorter_return_lane(task->lane);
    partition_index_free(&task->partitions);
    key_range_free(&task->range);
    free(task);
}

static bool dates_to_text(struct batch *batch, struct column *column, enum text_form form, uint64_t *cut)
{
    for (size_t row = 0; column && row < batch->rows; row++) {
        const struct datetime *when = &column->cells[row].datetime;
        char text[DATETIME_TEXT_MAX];
        if (!type_holds_datetime((enum type)column->types[row]))
            continue;
        *cut += form == DATE_TEXT && datetime_nanos_of_day(when) != 0;
        char *end = (form == DATE_TEXT ? date_format : datetime_format)(text, when);
        if (!batch_set_bytes(batch, column, row, TYPE_TEXT, bytes_between(text, end)))
            return false;
    }
    return column != NULL;
}

bool intake_spell_dates(const struct intake *intake, struct batch *batch, const struct host *host, struct err *err)
{
    const struct schema *schema = &intake->table.schema;
    for (size_t i = 0; i < schema->count; i++) {
        enum text_form form = intake->forms[i];
        uint64_t cut = 0, ignored = 0;
        bool ok = form == NOT_TEXT || dates_to_text(batch, batch_edit(batch, i), form, &cut);
        for (size_t k = 0; ok && form != NOT_TEXT && batch->changes.old_key && k < schema->key_count; k++)
            ok = schema->key[k] != i || dates_to_text(batch, &batch->changes.old_key[k], form, &ignored);
        if (!ok)
            return err_no_memory(err);
        host_count_change(host, schema->fields[i].name, "cut to their date, as the column's type asks", cut);
    }
    return true;
}

static inline bool is_given(const struct task *task, const struct row *row, size_t column)
{
    size_t source = task->intake->sources[column];
    return source != ABSENT_COLUMN && (!row->batch->changes.present || row->batch->changes.present[source][row->index]);
}

/* False if the row leaves columns out. */
static inline bool gather_values(const struct task *task, const struct row *row)
{
    bool whole = true;
    for (size_t column = META_COUNT; column < task->intake->width; column++) {
        bool given = is_given(task, row, column);
        struct value *value = &row->values[column];
        size_t source = task->intake->sources[column];
        value->type = given ? (enum type)row->batch->columns[source].types[row->index] : TYPE_NULL;
        if (given)
            value->as = *batch_cell_in_turn(row->batch, source, row->index);
        whole &= given;
    }
    return whole;
}

static inline void pack(const struct task *task, const struct row *row, struct bytes key, struct buf *out)
{
    static const char nulls[META_COUNT] = {TYPE_NULL};
    buf_add(out, nulls, META_KEY);
    packed_add(out, TYPE_TEXT, &(union cell){.bytes = key});
    buf_add(out, nulls, META_COUNT - META_KEY - 1);
    for (size_t column = META_COUNT; column < task->intake->width; column++) {
        if (row->values[column].type != TYPE_NULL || is_given(task, row, column))
            packed_add(out, row->values[column].type, &row->values[column].as);
        else
            packed_add_absent(out);
    }
}

struct buf *event_begin(const struct hudi_job *job, struct sort_lane *lane, struct buf *scratch,
                        const struct partition *partition, struct bytes key, uint64_t order, struct event event)
{
    uint64_t lead[] = {key_hash(key), job->global ? 0 : (uintptr_t)partition};
    scratch->size = 0;
    buf_add(scratch, lead, sizeof lead);
    buf_add_bytes(scratch, key);
    struct buf *record = sorter_begin_record(lane, lead[0] >> (64 - EVENT_BUCKET_BITS), buf_bytes(scratch), order);
    record->failed |= scratch->failed;
    buf_add(record, &event, sizeof event);
    return record;
}

static bool add_event(struct task *task, const struct row *row, struct bytes key, struct event event, struct err *err)
{
    struct hudi_job *job = task->job;
    if (event.kind == EVENT_MOVE_OUT || event.kind == EVENT_MOVE_IN) {
        (void)event_begin(job, task->lane, &task->scratch, NULL, key, ORDER_OF_MOVES,
                          (struct event){NULL, EVENT_MOVES});
        if (!sorter_end_record(task->lane, err))
            return false;
    }
    key_filter_add(&job->touched, key_hash(key));
    key_range_add(&task->range, key);
    buf_add_sized(&task->keys, key);
    pack(task, row, key, event_begin(job, task->lane, &task->scratch, event.place, key, task->order++, event));
    return sorter_end_record(task->lane, err);
}

static bool add_insert(struct task *task, const struct row *row, struct partition *partition, struct err *err)
{
    uint64_t order = htobe64(task->order++);
    if (!partition->has_inserts)
        partition->has_inserts = true;
    pack(task, row, buf_bytes(&task->key),
         sorter_begin_record(task->lane, (uintptr_t)partition, (struct bytes){(const char *)&order, sizeof order}, 0));
    return sorter_end_record(task->lane, err);
}

static bool add_truncate(struct task *task, const struct row *row, struct err *err)
{
    struct hudi_job *job = task->job;
    for (size_t column = META_COUNT; column < task->intake->width; column++)
        if (is_given(task, row, column))
            job->needs_whole_rows = true;
    buf_clear(&task->scratch);
    pack(task, row, bytes_of(""), &task->scratch);
    pthread_mutex_lock(&job->lock);
    const char *kept = buf_keep(&task->scratch, &job->kept, err);
    job->truncates = arena_grow(&job->kept, job->truncates, job->truncate_count, sizeof *job->truncates);
    if (job->truncates)
        job->truncates[job->truncate_count++] = (struct truncate){task->order++, {kept, task->scratch.size}};
    pthread_mutex_unlock(&job->lock);
    return kept && (job->truncates || err_no_memory(err));
}

static bool spell_old_key(struct task *task, const struct row *row, size_t *column, struct err *err)
{
    const struct key_rules *keys = &task->job->keys;
    for (size_t k = 0; k < keys->design->key.count; k++)
        row->values[keys->key[k]] = column_get(&row->batch->changes.old_key[k], row->index);
    bool ok = key_of_row(keys, row->values, &task->old_key, column, err);
    (void)gather_values(task, row);
    return ok;
}

static bool check_values(const struct task *task, const struct row *row, size_t *column, struct err *err)
{
    const struct hudi_job *job = task->job;
    bool inserts = row->operation == ROW_INSERT, in_key = false;
    for (*column = META_COUNT; inserts && row->batch->changes.present && *column < task->intake->width; ++*column)
        if (!is_given(task, row, *column) &&
            (task->intake->table.schema.fields[task->intake->sources[*column]].flags & FIELD_NOT_NULL))
            return err_set(err, ERR_DIRTY_ROW, "the insert lacks this column, which cannot be NULL");
    *column = job->precombine;
    if (*column == ABSENT_COLUMN || row->values[*column].type != TYPE_NULL || row->operation == ROW_DELETE)
        return true;
    for (size_t k = 0; k < job->table.design.key.count; k++)
        in_key |= job->keys.key[k] == *column;
    return in_key || !(is_given(task, row, *column) || (inserts && job->ordered)) ||
           err_set(err, ERR_DIRTY_ROW, "the table orders a key's rows by this column, so it cannot be NULL");
}

static bool is_marked_deleted(const struct task *task, const struct row *row)
{
    size_t column = task->intake->deleted_column;
    return column < task->intake->width && row->values[column].type == TYPE_BOOL && row->values[column].as.integer;
}

static bool take_row(struct task *task, const struct row *row, struct err *err)
{
    struct hudi_job *job = task->job;
    bool whole = gather_values(task, row);
    if (row->operation == ROW_TRUNCATE)
        return add_truncate(task, row, err);
    size_t column;
    if (!key_of_row(&job->keys, row->values, &task->key, &column, err) ||
        !partition_of_row(&job->keys, row->values, &task->path, &column, err) ||
        !check_values(task, row, &column, err) ||
        (row->operation == ROW_REKEY && !spell_old_key(task, row, &column, err))) {
        if (err->kind == ERR_DIRTY_ROW)
            batch_reject(row->batch, row->index, (int)task->intake->sources[column], "%s", err->text);
        return err->kind == ERR_DIRTY_ROW;
    }
    struct bytes key = buf_bytes(&task->key), old_key = buf_bytes(&task->old_key);
    struct event event = {NULL, is_marked_deleted(task, row) ? EVENT_DELETE : (enum event_kind)row->operation};
    if ((!job->host->changes || !job->events) &&
        !(event.place = partitions_find(&job->partitions, &task->partitions, buf_bytes(&task->path), err)))
        return false;
    if (!job->events && event.kind == EVENT_DELETE) {
        batch_reject(row->batch, row->index, (int)task->intake->sources[task->intake->deleted_column],
                     "only an upsert can delete");
        return true;
    }
    if (!job->events)
        return add_insert(task, row, event.place, err);
    if (event.kind == EVENT_MOVES && bytes_equal(key, old_key))
        event.kind = EVENT_UPDATE;
    if (!whole && event.kind != EVENT_DELETE && !job->needs_whole_rows)
        job->needs_whole_rows = true;
    if (event.kind == EVENT_DELETE && row->operation == ROW_REKEY && !add_event(task, row, old_key, event, err))
        return false;
    if (event.kind != EVENT_MOVES)
        return add_event(task, row, key, event, err);
    return add_event(task, row, old_key, (struct event){NULL, EVENT_MOVE_OUT}, err) &&
           add_event(task, row, key, (struct event){NULL, EVENT_MOVE_IN}, err);
}

static bool share_keys(struct task *task, struct err *err)
{
    struct hudi_job *job = task->job;
    bool ok = !task->keys.failed && !task->range.least.failed && !task->range.most.failed;
    pthread_mutex_lock(&job->lock);
    for (struct bytes rest = buf_bytes(&task->keys); ok && rest.size > 0 && job->key_count <= FEW_KEYS;) {
        struct bytes key = bytes_take_sized(&rest);
        key.data = arena_copy(&job->kept, key.data, key.size);
        job->few_keys = arena_grow(&job->kept, job->few_keys, job->key_count, sizeof *job->few_keys);
        if ((ok = key.data && job->few_keys))
            job->few_keys[job->key_count++] = key;
    }
    if (task->range.known) {
        key_range_add(&job->range, buf_bytes(&task->range.least));
        key_range_add(&job->range, buf_bytes(&task->range.most));
    }
    ok &= !job->range.least.failed && !job->range.most.failed;
    pthread_mutex_unlock(&job->lock);
    task->keys.size = 0;
    return ok || err_no_memory(err);
}

bool hudi_task_write(void *self, struct batch *batch, struct err *err)
{
    struct task *task = self;
    if (batch->changes.table)
        task->intake = (const struct intake *)batch->changes.table;
    struct row row = {batch,
                      .values = (struct value *)buf_reserve(&task->values, task->intake->width * sizeof *row.values)};
    if (!(row.values || err_no_memory(err)) || !intake_spell_dates(task->intake, batch, task->job->host, err))
        return false;
    for (; row.index < batch->rows; row.index++) {
        row.operation = batch->changes.operations ? batch->changes.operations[row.index] : ROW_INSERT;
        if (!take_row(task, &row, err))
            return false;
    }
    if (batch->marked < batch->rows)
        task->job->has_rows = true;
    return share_keys(task, err);
}

bool hudi_task_commit(void *self, const struct progress *progress, enum durability *durability, struct err *err)
{
    (void)self, (void)progress, (void)err;
    *durability = COMMIT_DEFERRED;
    return true;
}
