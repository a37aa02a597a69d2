#include "sql/read/scan/task.h"

#include <stdlib.h>

#include "base/text/charset.h"
#include "base/utf8.h"
#include "sql/stored_text.h"
#include "sql/text.h"

struct split_task {
    struct scan_plan planned;
    struct table_scan own;      /* The scan of the split's rows, unless `shared` is set. */
    struct shared_scan *shared; /* The scan of the whole table that this task takes batches from, or NULL. */
    struct charset *decoder;
    enum sql_split_end end;
    bool gave_rows;
};

static bool start(struct split_task *task, struct shared_scan *shared, const struct read_task *request, struct err *err)
{
    const struct scan_plan *planned = &task->planned;
    const char *encoding = task->planned.plan->config->encoding;
    if (!is_blank(encoding)) {
        task->decoder = charset_open(encoding, CHARSET_DECODE, err);
        if (!task->decoder)
            return false;
    }
    bool one_scan = false;
    if (planned->snapshot && !sql_snapshot_enter(planned->snapshot, planned->snapshot_index, &one_scan, err))
        return false;
    if (shared && shared_scan_decide(shared, planned, one_scan)) {
        task->shared = shared;
        return true;
    }
    AUTO_BUF condition = {0};
    sql_add_condition(&condition, json_get_string(request->split, "range"));
    sql_add_condition(&condition, json_get_string(request->position, "after"));
    const char *text = buf_text(&condition);
    return buf_ok(&condition, err) && table_scan_open(&task->own, planned, *text ? text : NULL, err);
}

static bool fail(struct split_task *task, struct err *err)
{
    if (err->kind == ERR_TRANSIENT && (!task->gave_rows || task->planned.resumable))
        task->end = SQL_SPLIT_RETRIED;
    sql_blame_no_row(err);
    return err_wrap(err, "reading %s",
                    task->planned.table->select.name ? task->planned.table->select.name : task->planned.table->path);
}

struct split_task *split_task_open(const struct scan_plan *planned, struct shared_scan *shared,
                                   const struct read_task *request, struct err *err)
{
    struct split_task *task = calloc(1, sizeof *task);
    if (!task) {
        err_no_memory(err);
        return NULL;
    }
    task->planned = *planned;
    task->end = SQL_SPLIT_FAILED;
    if (start(task, shared, request, err))
        return task;
    fail(task, err);
    split_task_close(task);
    return NULL;
}

static bool decode_text(struct split_task *task, struct batch *batch, size_t index, struct err *err)
{
    struct column *column = &batch->columns[index];
    AUTO_BUF decoded = {0};
    for (size_t row = 0; row < batch->rows; row++) {
        if (column->types[row] != TYPE_TEXT)
            continue;
        decoded.size = 0;
        if (!charset_convert_value(task->decoder, column->cells[row].bytes, &decoded)) {
            column->types[row] = TYPE_BYTES;
            batch_reject(batch, row, (int)index, "the stored bytes are not valid %s",
                         task->planned.plan->config->encoding);
        } else if (!batch_set_bytes(batch, column, row, TYPE_TEXT, buf_bytes(&decoded))) {
            return err_no_memory(err);
        }
    }
    return buf_ok(&decoded, err);
}

/* SQLite stores any bytes as text, and MySQL lets surrogates through. */
static void check_text(struct batch *batch, size_t index)
{
    struct column *column = &batch->columns[index];
    for (size_t row = 0; row < batch->rows; row++) {
        if ((column->types[row] == TYPE_TEXT || column->types[row] >= TYPE_JSON) &&
            !utf8_valid(column->cells[row].bytes)) {
            column->types[row] = TYPE_BYTES;
            batch_reject(batch, row, (int)index,
                         "the text is not valid UTF-8; mandatoryEncoding can name its character set");
        }
    }
}

static void reject_stored_codes(const struct field *field, struct batch *batch, size_t index)
{
    const struct column *column = &batch->columns[index];
    for (size_t row = 0; row < batch->rows; row++)
        if (column->types[row] == TYPE_TEXT && sql_is_stored_codes(field, column->cells[row].bytes))
            batch_reject(batch, row, (int)index,
                         "the text has a %1$s code that Unicode lacks, so only a %1$s column can hold it",
                         field->stored_text->charset);
}

bool split_task_next(struct split_task *task, struct batch *batch, bool *end, struct err *err)
{
    if (task->shared ? !shared_scan_fetch(task->shared, batch, end, err)
                     : !table_scan_fetch(&task->own, batch, end, err))
        return fail(task, err);
    task->gave_rows |= batch->rows > 0;
    if (*end) {
        task->end = SQL_SPLIT_FINISHED;
        /* The last batch may wait long for its writer, and the table need not stay locked for that. */
        table_scan_close(&task->own);
    }
    for (size_t i = 0; i < batch->schema->count; i++) {
        const struct field *field = &task->planned.table->shape.schema.fields[i];
        if (field->type != TYPE_TEXT && field->type != TYPE_NULL && field->type < TYPE_JSON &&
            !(field->flags & FIELD_LOOSE))
            continue;
        if (task->decoder && !decode_text(task, batch, i, err))
            return false;
        check_text(batch, i);
        /* `verify` compares the codes themselves. */
        if (field->stored_text && !field->stored_text->kept && !task->decoder &&
            !task->planned.plan->pool.host->verifying)
            reject_stored_codes(field, batch, i);
    }
    return true;
}

void split_task_close(struct split_task *task)
{
    if (task->shared && task->end == SQL_SPLIT_FAILED)
        shared_scan_abandon(task->shared);
    table_scan_close(&task->own);
    if (task->planned.snapshot)
        sql_snapshot_end_split(task->planned.snapshot, task->end);
    charset_close(task->decoder);
    free(task);
}
