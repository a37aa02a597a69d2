#include "sql/write/load/second_pass.h"

#include <inttypes.h>

#include "base/time/datetime.h"
#include "data/change_key.h"
#include "sql/text.h"
#include "sql/write/load/session.h"
#include "sql/write/target/columns.h"

enum { MAX_ROUNDS = 8 };

/* The column of a unique key that can best take any value: one that may be NULL, or else text. NO_FIELD for none. */
static size_t choose_placeholder_column(const struct sql_target *target, const struct sql_key *key)
{
    size_t best = NO_FIELD;
    int best_rank = 0;
    for (size_t i = 0; i < key->column_count; i++) {
        if (sql_key_has(target->key, key->columns[i]) || !sql_target_sends(target, key->columns[i]))
            continue;
        size_t index = schema_find_field(&target->schema, key->columns[i]);
        const struct field *field = &target->schema.fields[index];
        bool nullable = !target_find_column(target->table, field->name)->not_null;
        int rank = nullable ? 3 : field->type == TYPE_TEXT && !field->labels ? 2 : 1;
        if (rank >= best_rank) {
            best = index;
            best_rank = rank;
        }
    }
    return best;
}

/* Sets a value that no row is likely to have, and that differs for each `serial`. */
static bool set_unused_value(struct batch *batch, size_t index, size_t row, uint64_t serial)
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

/* Gives the row a placeholder in each unique key but the one that finds it. That is NULL where it can be, unless
 * other tables refer to this one: ON UPDATE CASCADE would pass the NULL on to their rows, and no later value would
 * reach them. */
static bool set_placeholders(const struct sql_target *target, struct batch *batch, size_t row, uint64_t serial,
                             bool referred_to)
{
    const struct sql_keys *keys = &target->table->keys;
    for (size_t i = 0; i < keys->count; i++) {
        const struct sql_key *key = &keys->items[i];
        size_t index = key->unique || key->deferrable ? choose_placeholder_column(target, key) : NO_FIELD;
        if (index == NO_FIELD)
            continue;
        if (!referred_to && !target_find_column(target->table, target->schema.fields[index].name)->not_null)
            batch->columns[index].types[row] = TYPE_NULL;
        else if (!set_unused_value(batch, index, row, serial))
            return false;
    }
    return true;
}

static bool find_referrer(struct load *load, const struct route *route, bool *found, struct err *err)
{
    struct sql_conn *conn = sql_pool_open(&load->plan->pool, route->table->login, SQL_WRITE, err);
    bool ok = conn && target_may_be_referred_to(conn, route->table->name, found, err);
    sql_pool_give(&load->plan->pool, conn);
    return ok;
}

/* If the target refuses a row's placeholders, the row keeps its old values, and so may go on blocking another. */
static bool write_placeholders(struct load_session *session, const struct route *route,
                               const struct postponed_rows *list, bool referred_to, struct err *err)
{
    struct batch spare = {0};
    uint64_t serial = 0;
    bool ok = true;
    for (; ok && list; list = list->next) {
        ok = batch_reset(&spare, &route->target.schema, POSTPONED_BATCH_ROWS, POSTPONED_BATCH_BYTES, err);
        for (size_t row = 0; ok && row < list->batch.rows; row++)
            if (!postponed_copy_row(&spare, &list->batch, row) ||
                !set_placeholders(&route->target, &spare, row, serial++, referred_to))
                ok = err_no_memory(err);
        if (ok && spare.rows > 0)
            ok = load_session_write(session, &spare, err);
    }
    batch_free(&spare);
    return ok;
}

/* Writes the list in one transaction, marks the rows that the target refuses, and gives their number. With
 * placeholders nothing is committed unless every row is written, so that no placeholder stays. */
static bool try_rows(struct load *load, const struct route *route, struct postponed_rows *list, bool with_placeholders,
                     size_t *refused, struct err *err)
{
    bool referred_to = false;
    if (with_placeholders && !find_referrer(load, route, &referred_to, err))
        return false;
    struct load_session session = {.load = load, .route = route};
    bool ok = !with_placeholders || write_placeholders(&session, route, list, referred_to, err);
    *refused = 0;
    for (; ok && list; list = list->next) {
        ok = list->batch.rows == 0 || load_session_write(&session, &list->batch, err);
        *refused += list->batch.marked;
    }
    if (ok && !(with_placeholders && *refused > 0))
        ok = load_session_commit(&session, NULL, err);
    load_session_close(&session);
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

static bool reject_refused(struct load *load, const struct route *route, struct postponed_rows *list, struct err *err)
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
        if (batch->marked > 0 &&
            !host_reject_written(load->plan->pool.host, route_index(load->plan, route), batch, err))
            return false;
    }
    return true;
}

static bool write_postponed(struct load *load, const struct route *route, struct postponed_rows *list, struct err *err)
{
    size_t refused;
    for (struct postponed_rows *rows = list; rows; rows = rows->next) {
        if (!repeats_drop_overtaken(load->repeats, route, rows->split, &rows->batch, err))
            return false;
        batch_compact(&rows->batch);
    }
    if (!try_rows(load, route, list, false, &refused, err))
        return false;
    if (refused == 0 || !route->target.table->transactional)
        return reject_refused(load, route, list, err);
    keep_only_refused(list);
    /* A row that is rejected keeps its old values, which may be those that another needs. */
    for (int round = 0; refused > 0 && round < MAX_ROUNDS; round++)
        if (!try_rows(load, route, list, true, &refused, err) || !reject_refused(load, route, list, err))
            return false;
    if (refused == 0)
        return true;
    if (!try_rows(load, route, list, false, &refused, err))
        return false;
    return reject_refused(load, route, list, err);
}

bool second_pass_write(struct load *load, const struct route *route, struct postponed_rows **list, struct err *err)
{
    bool ok = !*list || write_postponed(load, route, *list, err);
    postponed_discard(load->postponed, list);
    return ok;
}

bool second_pass_write_all(struct load *load, struct err *err)
{
    const struct write_plan *plan = load->plan;
    for (size_t i = 0; i < plan->route_count; i++) {
        const struct route *route = &plan->routes[i];
        struct postponed_rows *list = postponed_take(load->postponed, route);
        if (!list || target_is_given_up(plan, route->table)) {
            postponed_discard(load->postponed, &list);
            continue;
        }
        if (!second_pass_write(load, route, &list, err) && !target_give_up(plan, route->table, err))
            return false;
    }
    return true;
}
