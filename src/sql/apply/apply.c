/* Applies a batch of changes, and searches for those that the server refuses. */
#include <inttypes.h>

#include "base/log.h"
#include "data/value_text.h"
#include "sql/apply/changes.h"
#include "sql/text.h"

/* A set costs about as many round trips as this many changes. */
enum { FEWEST_IN_SET = 12, MAX_SINGLES = 1024, MAX_LOGGED_MISSES = 10 };
/* Where triggers may be hidden, the first changes go alone. They show most kinds of event, and save staging a set in
 * vain. */
enum { FIRST_SINGLES = 32 };

bool sql_feeder_open(struct sql_feeder *feeder, struct sql_conn *conn, struct err *err)
{
    struct sql_target *target = &feeder->target;
    size_t *sent = ARENA_NEW(&feeder->arena, size_t, target->schema.count);
    if (!sent)
        return err_no_memory(err);
    for (target->sent = sent; target->sent_count < target->schema.count; target->sent_count++)
        sent[target->sent_count] = target->sent_count;
    feeder->loader = conn->driver->open_loader(conn, target, err);
    return feeder->loader != NULL;
}

void sql_feeder_close(struct sql_feeder *feeder, struct sql_conn *conn)
{
    if (feeder->loader)
        conn->driver->close_loader(feeder->loader);
    batch_free(&feeder->batch);
    arena_free(&feeder->arena);
}

void sql_applier_begin(struct sql_applier *applier, struct sql_writer *writer, struct sql_conn *conn)
{
    writer->missed_updates = 0;
    applier->writer = writer;
    applier->conn = conn;
    conn->used_temporary = false;
    applier->savepoint = conn->driver->first_savepoint;
    applier->plans_fixed = false;
}

void sql_applier_close(struct sql_applier *applier)
{
    sql_forget_statements(applier);
    sql_forget_stages(applier);
    arena_free(&applier->scratch);
    buf_free(&applier->shape);
}

bool sql_applier_mark(struct sql_applier *applier, struct err *err)
{
    const char *savepoint = applier->savepoint;
    applier->savepoint = NULL;
    return !savepoint || sql_execute(applier->conn, savepoint, NULL, err);
}

/* MySQL would refuse such an insert even if the row exists, and a later update could hide the fault. */
static void reject_incomplete_inserts(struct batch *batch)
{
    for (size_t i = 0; i < batch->schema->count; i++)
        for (size_t row = 0; sql_table_of(batch)->required[i] && row < batch->rows; row++)
            if (!batch->changes.present[i][row] && batch->changes.operations[row] == ROW_INSERT)
                batch_reject(batch, row, (int)i, "the insert lacks this column, which is NOT NULL and has no default");
}

static void report_misses(struct sql_applier *applier, struct batch *batch, const struct misses *misses)
{
    const struct schema *schema = batch->schema;
    size_t row = misses->first_row;
    batch->skipped += misses->count;
    applier->writer->missed_updates += misses->count;
    if (misses->count == 0 || applier->writer->logged_misses >= MAX_LOGGED_MISSES)
        return;
    AUTO_BUF key = {0};
    for (size_t k = 0; k < schema->key_count && k < 8; k++) {
        bool moved = batch->changes.operations[row] == ROW_REKEY;
        buf_printf(&key, "%s%s = ", k > 0 ? ", " : "", schema->fields[schema->key[k]].name);
        value_describe(&key, column_get(moved ? &batch->changes.old_key[k] : &batch->columns[schema->key[k]], row));
    }
    log_warn("%s %s %" PRIu64 ": the %s found no row of %s with %s%s",
             batch->origins ? batch->origins[row] : batch->origin, batch->ordinal_name, batch->ordinals[row],
             batch->changes.operations[row] == ROW_DELETE ? "delete" : "update", batch->changes.table->name,
             buf_text(&key),
             ++applier->writer->logged_misses == MAX_LOGGED_MISSES ? "; further such changes are only counted" : "");
}

static bool apply_singly(struct sql_applier *applier, const struct batch *batch, size_t first, size_t end,
                         struct misses *misses, struct err *err)
{
    const struct sql_change_table *table = sql_table_of(batch);
    if (!sql_applier_mark(applier, err) || !sql_trace_triggers(applier, table, err))
        return false;
    for (size_t row = first; row < end; row++)
        if (batch->fates[row] == ROW_KEPT && !sql_apply_row(applier, batch, row, misses, err))
            return false;
    if (table->watch)
        table->watch->rows_alone += end - first;
    return true;
}

/* If a change in the set might fire a hidden trigger, this applies only those before it, and moves `*end` back. Where
 * those are too few for a set, they go one by one, and that change with them. */
static bool apply_planned(struct sql_applier *applier, const struct batch *batch, struct change_set *set, size_t first,
                          size_t *end, struct misses *misses, struct err *err)
{
    for (;;) {
        bool applied = false;
        uint32_t unchecked = NO_ROW;
        *end = set->end;
        if (!sql_apply_set(applier, batch, set, misses, &applied, &unchecked, err))
            return false;
        if (applied)
            return true;
        if (unchecked == NO_ROW)
            break;
        *end = unchecked + 1;
        if (unchecked - first < FEWEST_IN_SET)
            break;
        arena_reset(&applier->scratch);
        if (!sql_plan_set(batch, first, unchecked, &applier->scratch, set))
            return err_no_memory(err);
    }
    return apply_singly(applier, batch, first, *end, misses, err);
}

/* Takes the next set if there is one at `first`, and otherwise all the rows before the next. Sets `*end` to their end.
 */
static bool apply_some(struct sql_applier *applier, const struct batch *batch, size_t first, size_t *end,
                       struct misses *misses, struct err *err)
{
    const struct sql_change_table *table = sql_table_of(batch);
    const struct trigger_watch *watch = table->watch;
    size_t limit = *end;
    bool starting = watch && watch->rows_alone < FIRST_SINGLES;
    bool grouped = table->grouping != GROUP_NEVER && !starting && !(watch && watch->fired);
    *end = grouped ? first : MIN_OF(limit, first + (starting ? FIRST_SINGLES : MAX_SINGLES));
    while (grouped && *end < limit) {
        struct change_set set = {.end = limit};
        arena_reset(&applier->scratch);
        if (limit - *end >= FEWEST_IN_SET && !sql_plan_set(batch, *end, limit, &applier->scratch, &set))
            return err_no_memory(err);
        bool is_set = set.end - *end - set.move_count >= FEWEST_IN_SET;
        if (is_set && *end > first)
            break;
        if (is_set)
            return apply_planned(applier, batch, &set, first, end, misses, err);
        *end = set.end;
        grouped = *end - first < MAX_SINGLES;
    }
    return apply_singly(applier, batch, first, *end, misses, err);
}

/* A failure halves the number of rows tried at once, and a success doubles it. Without savepoints only one statement
 * can be undone, so each row is an attempt of its own. */
bool sql_applier_apply(struct sql_applier *applier, struct batch *batch, struct err *err)
{
    const struct sql_driver *driver = applier->conn->driver;
    size_t most = driver->first_savepoint ? batch->rows : 1, window = most;
    reject_incomplete_inserts(batch);
    for (size_t first = 0; first < batch->rows && batch->marked <= batch->reject_room;) {
        size_t end = MIN_OF(first + window, batch->rows);
        struct misses misses = {0};
        if (apply_some(applier, batch, first, &end, &misses, err)) {
            applier->savepoint = driver->next_savepoint;
            report_misses(applier, batch, &misses);
            first = end;
            window = MIN_OF(window * 2, most);
            continue;
        }
        struct err cause = *err;
        if (cause.kind != ERR_DIRTY_ROW ||
            (driver->first_savepoint && !sql_execute(applier->conn, SQL_UNDO, NULL, err)))
            return err_wrap(err, "table %s", batch->changes.table->name);
        window = MAX_OF((end - first) / 2, 1);
        if (end - first == 1)
            batch_reject(batch, first++, sql_blamed_column(batch->schema, cause.text), "%s", cause.text);
    }
    return true;
}
