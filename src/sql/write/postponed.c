/* Rows of an upsert whose value in a second unique key still belongs to another row of the target.
 *
 * They are tried again once all others are in. Rows that have exchanged values still block each other then, so one
 * transaction first gives each a value that no row has, and then its own. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/time/datetime.h"
#include "data/change_key.h"
#include "sql/text.h"
#include "sql/write/job.h"

enum { ROWS_PER_BATCH = 256, BYTES_PER_BATCH = 1 << 18, MAX_POSTPONED_BYTES = 32 << 20, MAX_ROUNDS = 8 };

static bool copy_value(struct batch *to, struct column *column, size_t row, struct value value)
{
    if (type_holds_bytes(value.type))
        return batch_set_bytes(to, column, row, value.type, value.as.bytes);
    column_set(column, row, value);
    return true;
}

/* With its values as they were read, for the reject file. `to` has room. */
static bool copy_row(struct batch *to, const struct batch *from, size_t row)
{
    for (size_t i = 0; i < to->schema->count; i++)
        if (!batch_edit(to, i) || !copy_value(to, &to->columns[i], to->rows, column_get(&from->columns[i], row)) ||
            !copy_value(to, &to->as_read[i], to->rows, column_get(&from->as_read[i], row)))
            return false;
    if (!to->origins && !(to->origins = ARENA_NEW(&to->storage, const char *, to->capacity)))
        return false;
    to->origins[to->rows] = arena_string(&to->arena, from->origins ? from->origins[row] : from->origin);
    to->ordinal_name = from->ordinal_name;
    if (!to->origins[to->rows])
        return false;
    (void)batch_add_row(to, from->ordinals[row]);
    return true;
}

bool clashes_postpone(struct sql_writer *writer, const struct route *route, size_t split, const struct batch *batch,
                      size_t row, struct postponed_rows **list)
{
    struct clashes *clashes = &writer->clashes;
    struct err ignored;
    pthread_mutex_lock(&clashes->lock);
    bool ok = clashes->postponed_bytes < MAX_POSTPONED_BYTES;
    if (ok && (!*list || batch_full(&(*list)->batch))) {
        struct postponed_rows *rows = calloc(1, sizeof *rows);
        ok = rows && batch_reset(&rows->batch, &route->target.schema, ROWS_PER_BATCH, BYTES_PER_BATCH, &ignored);
        if (ok) {
            rows->split = split;
            rows->next = *list;
            *list = rows;
        } else if (rows) {
            batch_free(&rows->batch);
            free(rows);
        }
    }
    if (ok) {
        ok = copy_row(&(*list)->batch, batch, row);
        clashes->postponed_bytes += batch_memory(&(*list)->batch) - (*list)->memory;
        (*list)->memory = batch_memory(&(*list)->batch);
    }
    pthread_mutex_unlock(&clashes->lock);
    return ok;
}

void clashes_keep(struct sql_writer *writer, struct route *route, struct postponed_rows **list)
{
    pthread_mutex_lock(&writer->clashes.lock);
    for (struct postponed_rows *rows; (rows = *list);) {
        *list = rows->next;
        rows->next = route->postponed;
        route->postponed = rows;
    }
    pthread_mutex_unlock(&writer->clashes.lock);
}

void clashes_forget(struct sql_writer *writer, struct postponed_rows **list)
{
    for (struct postponed_rows *rows; (rows = *list);) {
        *list = rows->next;
        pthread_mutex_lock(&writer->clashes.lock);
        writer->clashes.postponed_bytes -= rows->memory;
        pthread_mutex_unlock(&writer->clashes.lock);
        batch_free(&rows->batch);
        free(rows);
    }
}

/* The column of a unique key that can best take any value: one that may be NULL, or else text. NO_FIELD for none. */
static size_t choose_free_column(const struct sql_target *target, const struct sql_key *key)
{
    size_t best = NO_FIELD;
    int best_rank = 0;
    for (size_t i = 0; i < key->column_count; i++) {
        if (sql_key_has(target->key, key->columns[i]) || !sql_target_sends(target, key->columns[i]))
            continue;
        size_t index = schema_find_field(&target->schema, key->columns[i]);
        const struct field *field = &target->schema.fields[index];
        bool nullable = !sql_writer_find_column(target->table, field->name)->not_null;
        int rank = nullable ? 3 : field->type == TYPE_TEXT && !field->labels ? 2 : 1;
        if (rank >= best_rank) {
            best = index;
            best_rank = rank;
        }
    }
    return best;
}

/* A value of the field that no row is likely to have, and that differs for each `serial`. */
static bool set_free_value(struct batch *batch, size_t index, size_t row, uint64_t serial)
{
    enum { LATE_SECOND = 2145830400, DAY = 86400 }; /* The last day of 2037, which every kind of timestamp holds. */
    const struct field *field = &batch->schema->fields[index];
    struct column *column = &batch->columns[index];
    struct value value = column_get(column, row);
    AUTO_BUF text = {0};
    if (value.type == TYPE_INT || value.type == TYPE_UINT) {
        value.as.natural = (field->flags & FIELD_RANGED ? MIN_OF(field->max, (uint64_t)INT64_MAX) : INT64_MAX) - serial;
    } else if (value.type == TYPE_FLOAT || value.type == TYPE_DOUBLE) {
        value.as.real = -1e6 - (double)serial;
    } else if (type_holds_datetime(value.type)) {
        value.as.datetime =
            datetime_from_seconds(LATE_SECOND - (int64_t)serial * (value.type == TYPE_DATE ? DAY : 1), 0);
    } else if (value.type == TYPE_DECIMAL) {
        buf_printf(&text, "-%" PRIu64, serial + 1);
    } else if (value.type == TYPE_UUID) {
        buf_printf(&text, "ffffffff-ffff-ffff-ffff-%012" PRIx64, serial);
    } else if (value.type == TYPE_TEXT || value.type == TYPE_BYTES || value.type == TYPE_NAMED) {
        buf_printf(&text, "%" PRIx64 "~rowferry", serial);
        text.size = field->length > 0 ? MIN_OF(text.size, field->length) : text.size;
    }
    if (text.size > 0 || text.failed)
        return !text.failed && batch_set_bytes(batch, column, row, value.type, buf_bytes(&text));
    column_set(column, row, value);
    return true;
}

/* ON UPDATE CASCADE would pass a NULL on to the rows that refer to this one, and no later value would reach them. */
static bool free_values(const struct sql_target *target, struct batch *batch, size_t row, uint64_t serial,
                        bool referred_to)
{
    const struct sql_keys *keys = &target->table->keys;
    for (size_t i = 0; i < keys->count; i++) {
        const struct sql_key *key = &keys->items[i];
        size_t index = key->unique || key->deferrable ? choose_free_column(target, key) : NO_FIELD;
        if (index == NO_FIELD)
            continue;
        if (!referred_to && !sql_writer_find_column(target->table, target->schema.fields[index].name)->not_null)
            batch->columns[index].types[row] = TYPE_NULL;
        else if (!set_free_value(batch, index, row, serial))
            return false;
    }
    return true;
}

static bool find_referrer(struct sql_writer *writer, const struct route *route, bool *found, struct err *err)
{
    const struct sql_driver *driver = writer->pool.driver;
    const char *referrer = NULL;
    *found = true;
    if (!driver->find_referrer)
        return true;
    struct sql_conn *conn = sql_pool_open(&writer->pool, route->table->login, SQL_WRITE, err);
    pthread_mutex_lock(&writer->clashes.lock); /* The name goes into the login's arena. */
    bool ok = conn && driver->find_referrer(conn, route->table->name, &referrer, err);
    pthread_mutex_unlock(&writer->clashes.lock);
    sql_pool_give(&writer->pool, conn);
    *found = referrer != NULL;
    return ok;
}

/* A row that the target refuses with such values keeps its old ones, and so may go on blocking another. */
static bool step_aside(void *task, const struct route *route, const struct postponed_rows *list, bool referred_to,
                       struct err *err)
{
    struct batch spare = {0};
    uint64_t serial = 0;
    bool ok = true;
    for (; ok && list; list = list->next) {
        ok = batch_reset(&spare, &route->target.schema, ROWS_PER_BATCH, BYTES_PER_BATCH, err);
        for (size_t row = 0; ok && row < list->batch.rows; row++)
            ok = (copy_row(&spare, &list->batch, row) &&
                  free_values(&route->target, &spare, row, serial++, referred_to)) ||
                 err_no_memory(err);
        ok = ok && (spare.rows == 0 || sql_writer_write(task, &spare, err));
    }
    batch_free(&spare);
    return ok;
}

/* Marks the rows that the target refuses, and gives their number. Rows that have stepped aside must all be written, or
 * else nothing is committed. */
static bool try_rows(struct sql_writer *writer, struct route *route, struct postponed_rows *list, bool aside,
                     size_t *refused, struct err *err)
{
    bool referred_to = false;
    if (aside && !find_referrer(writer, route, &referred_to, err))
        return false;
    void *task = sql_writer_open_plain(writer, route, err);
    if (!task)
        return false;
    bool ok = !aside || step_aside(task, route, list, referred_to, err);
    *refused = 0;
    for (; ok && list; list = list->next) {
        ok = list->batch.rows == 0 || sql_writer_write(task, &list->batch, err);
        *refused += list->batch.marked;
    }
    ok = ok && ((aside && *refused > 0) || sql_writer_commit_plain(task, err));
    sql_writer_close_task(task);
    return ok;
}

static void keep_only_refused(struct postponed_rows *list)
{
    for (; list; list = list->next) {
        struct batch *batch = &list->batch;
        for (size_t row = 0; row < batch->rows; row++)
            batch->fates[row] = batch->fates[row] == ROW_KEPT ? ROW_FILTERED : ROW_KEPT;
        batch->marked = batch->rows - batch->marked;
        batch_compact(batch);
    }
}

static bool reject_refused(struct sql_writer *writer, const struct route *route, struct postponed_rows *list,
                           struct err *err)
{
    for (; list; list = list->next) {
        struct batch *batch = &list->batch;
        for (size_t row = 0; row < batch->rows; row++) {
            if (batch->fates[row] != ROW_REJECTED)
                continue;
            const char *reason = arena_printf(&batch->storage,
                                              "%s; if the source no longer has the row that holds this value, delete "
                                              "it from the target",
                                              batch->rejections[row].reason);
            batch->rejections[row].reason = reason ? reason : batch->rejections[row].reason;
        }
        if (batch->marked > 0 && !host_reject_written(writer->pool.host, (size_t)(route - writer->routes), batch, err))
            return false;
    }
    return true;
}

static bool write_postponed(struct sql_writer *writer, struct route *route, struct postponed_rows *list,
                            struct err *err)
{
    size_t refused;
    for (struct postponed_rows *rows = list; rows; rows = rows->next) {
        if (!clashes_drop_overtaken(writer, route, rows->split, &rows->batch, err))
            return false;
        batch_compact(&rows->batch);
    }
    if (!try_rows(writer, route, list, false, &refused, err))
        return false;
    if (refused == 0 || !route->target.table->transactional)
        return reject_refused(writer, route, list, err);
    keep_only_refused(list);
    /* A row that is rejected keeps its old values, which may be those that another needs. */
    for (int round = 0; refused > 0 && round < MAX_ROUNDS; round++)
        if (!try_rows(writer, route, list, true, &refused, err) || !reject_refused(writer, route, list, err))
            return false;
    return refused == 0 ||
           (try_rows(writer, route, list, false, &refused, err) && reject_refused(writer, route, list, err));
}

bool clashes_settle_rows(struct sql_writer *writer, struct route *route, struct postponed_rows **list, struct err *err)
{
    bool ok = !*list || write_postponed(writer, route, *list, err);
    clashes_forget(writer, list);
    return ok;
}

bool clashes_settle(struct sql_writer *writer, struct err *err)
{
    for (size_t i = 0; i < writer->route_count; i++) {
        struct route *route = &writer->routes[i];
        if (route->postponed && !sql_writer_has_dropped(writer, route->table) &&
            !clashes_settle_rows(writer, route, &route->postponed, err) &&
            !sql_writer_give_up(writer, route->table, err))
            return false;
    }
    return true;
}
