/* Reading one split. */
#include <stdlib.h>

#include "base/charset.h"
#include "base/log.h"
#include "base/utf8.h"
#include "sql/reader_job.h"
#include "sql/text.h"

struct reader_task {
    struct sql_reader *reader;
    const struct source_table *table;
    struct arena arena;
    struct sql_scan scan;
    struct sql_conn *conn;
    struct sql_cursor *cursor;
    struct charset *decoder;
    bool finished;
};

/* The snapshot is taken by the first task, so that it shows what the writer's preSql did. */
static bool join_snapshot(struct sql_reader *reader, struct source_database *database, const char **snapshot,
                          struct err *err)
{
    if (!reader->pool.driver->share_snapshot || database->split_count < 2)
        return true;
    bool ok = true;
    pthread_mutex_lock(&reader->lock);
    if (!database->snapshot_tried && reader->config->access.max_connections == 1) {
        log_warn("with maxConnections 1 the splits of %s cannot share a snapshot", database->login->url.shown);
    } else if (!database->snapshot_tried) {
        struct sql_conn *conn = sql_pool_take(&reader->pool, database->login, err);
        database->snapshot = conn ? conn->driver->share_snapshot(conn, &reader->snapshot_names, err) : NULL;
        ok = database->snapshot || (conn && err->kind != ERR_TRANSIENT && err->kind != ERR_CANCELLED);
        if (database->snapshot)
            database->snapshot_holder = conn;
        else
            sql_disconnect(conn);
        if (ok && !database->snapshot)
            log_warn("the splits of %s cannot share a snapshot: %s", database->login->url.shown, err->text);
    }
    database->snapshot_tried = ok;
    *snapshot = database->snapshot;
    pthread_mutex_unlock(&reader->lock);
    return ok;
}

static void leave_snapshot(struct sql_reader *reader, struct source_database *database)
{
    pthread_mutex_lock(&reader->lock);
    if (++database->finished_splits == database->split_count) {
        sql_disconnect(database->snapshot_holder);
        database->snapshot_holder = NULL;
    }
    pthread_mutex_unlock(&reader->lock);
}

static bool write_select(struct reader_task *task, const struct read_task *request, struct err *err)
{
    const struct ordering *ordering = &task->table->ordering;
    struct sql_select *select = &task->scan.select;
    AUTO_BUF condition = {0};
    sql_add_condition(&condition, json_get_string(request->split, "range"));
    sql_add_condition(&condition, json_get_string(request->position, "after"));
    const char *text = buf_text(&condition);
    if (!buf_ok(&condition, err) || !source_table_select(task->table, *text ? text : NULL, select, &task->arena, err))
        return false;
    if (ordering->key) {
        *select =
            (struct sql_select){ordering->columns, arena_printf(&task->arena, "%s %s", select->rest, ordering->clause)};
        task->scan.shape = &ordering->shape;
    }
    return select->rest || err_no_memory(err);
}

/* A snapshot dies with the connection that holds it. A run that could be resumed has no one view of the source anyway.
 */
static void give_up_snapshot(struct reader_task *task, struct err *err)
{
    if (!task->scan.snapshot || !task->reader->resumable || err->kind == ERR_CANCELLED || err->kind == ERR_TRANSIENT)
        return;
    pthread_mutex_lock(&task->reader->lock);
    task->table->database->snapshot = NULL;
    pthread_mutex_unlock(&task->reader->lock);
    err->kind = ERR_TRANSIENT;
}

static bool start(struct reader_task *task, const struct read_task *request, struct err *err)
{
    struct sql_reader *reader = task->reader;
    const struct source_table *table = task->table;
    task->scan = (struct sql_scan){
        .shape = &table->shape,
        .fast = reader->config->access.fast_path,
        .raw_text = !is_blank(reader->config->encoding),
    };
    if (task->scan.raw_text && !(task->decoder = charset_open(reader->config->encoding, CHARSET_DECODE, err)))
        return false;
    if (!write_select(task, request, err) || !join_snapshot(reader, table->database, &task->scan.snapshot, err))
        return false;
    task->conn = sql_pool_take(&reader->pool, table->database->login, err);
    task->cursor = task->conn ? task->conn->driver->scan(task->conn, &task->scan, err) : NULL;
    if (task->conn && !task->cursor)
        give_up_snapshot(task, err);
    return task->cursor != NULL;
}

static bool fail(const struct reader_task *task, struct err *err)
{
    if (task->conn)
        task->conn->broken = true;
    sql_blame_no_row(err);
    return err_wrap(err, "reading %s", task->table->select.name ? task->table->select.name : task->table->path);
}

void *sql_reader_open(void *job, const struct read_task *request, struct err *err)
{
    struct reader_task *task = calloc(1, sizeof *task);
    if (!task) {
        err_no_memory(err);
        return NULL;
    }
    task->reader = job;
    task->table = &task->reader->tables[request->table];
    if (start(task, request, err))
        return task;
    fail(task, err);
    sql_reader_close_task(task);
    return NULL;
}

static bool decode_text(struct reader_task *task, struct batch *batch, size_t index, struct err *err)
{
    struct column *column = &batch->columns[index];
    AUTO_BUF decoded = {0};
    for (size_t row = 0; row < batch->rows; row++) {
        if (column->types[row] != TYPE_TEXT)
            continue;
        decoded.size = 0;
        if (!charset_convert_value(task->decoder, column->cells[row].bytes, &decoded)) {
            column->types[row] = TYPE_BYTES;
            batch_reject(batch, row, (int)index, "the stored bytes are not valid %s", task->reader->config->encoding);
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

/* The key's own columns come after the job's, and the batch then leaves them out of its schema. */
static bool fetch(struct reader_task *task, struct batch *batch, bool *end, struct err *err)
{
    if (!task->table->ordering.key)
        return task->conn->driver->fetch(task->cursor, batch, end, err);
    const struct schema *schema = batch->schema;
    const char *origin = batch->origin;
    bool ok = batch_reset(batch, &task->scan.shape->schema, batch->capacity, batch->byte_budget * 2, err) &&
              task->conn->driver->fetch(task->cursor, batch, end, err) &&
              source_table_mark_position(task->reader, task->table, batch, err);
    batch->schema = schema;
    batch->origin = origin;
    return ok;
}

bool sql_reader_next(void *task_object, struct batch *batch, bool *end, struct err *err)
{
    struct reader_task *task = task_object;
    if (!fetch(task, batch, end, err))
        return fail(task, err);
    task->finished = *end;
    for (size_t i = 0; i < batch->schema->count; i++) {
        const struct field *field = &batch->schema->fields[i];
        if (field->type != TYPE_TEXT && field->type != TYPE_NULL && field->type < TYPE_JSON &&
            !(field->flags & FIELD_LOOSE))
            continue;
        if (task->decoder && !decode_text(task, batch, i, err))
            return false;
        check_text(batch, i);
    }
    return true;
}

void sql_reader_close_task(void *task_object)
{
    struct reader_task *task = task_object;
    if (task->cursor)
        task->conn->driver->close_cursor(task->cursor);
    sql_pool_give(&task->reader->pool, task->conn);
    if (task->finished)
        leave_snapshot(task->reader, task->table->database);
    charset_close(task->decoder);
    arena_free(&task->arena);
    free(task);
}
