#include "sql/apply/apply.h"

#include <inttypes.h>

#include "base/assert.h"
#include "base/log.h"
#include "data/value_text.h"
#include "sql/text.h"

/* A set costs about as many round trips as this many changes. */
enum { MIN_SET_SIZE = 12, MAX_SINGLES = 1024, MAX_LOGGED_MISSES = 10 };

void sql_applier_begin(struct sql_applier *applier, struct sql_conn *conn, struct miss_counters *counters)
{
    ASSERT(!applier->session.conn || applier->session.conn == conn);
    applier->session.conn = conn;
    applier->session.savepoint = conn->driver->first_savepoint;
    applier->statements.session = &applier->session;
    applier->stages.session = &applier->session;
    applier->stages.statements = &applier->statements;
    applier->stages.plans_fixed = false;
    applier->counters = counters;
    counters->in_transaction = 0;
    conn->used_temporary = false;
}

void sql_applier_close(struct sql_applier *applier)
{
    statement_cache_close(&applier->statements);
    stage_cache_close(&applier->stages);
    arena_free(&applier->session.scratch);
    *applier = (struct sql_applier){0};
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
    applier->counters->in_transaction += misses->count;
    if (misses->count == 0 || applier->counters->logged >= MAX_LOGGED_MISSES)
        return;
    AUTO_BUF key = {0};
    for (size_t k = 0; k < schema->key_count && k < 8; k++) {
        bool rekeyed = batch->changes.operations[row] == ROW_REKEY;
        buf_printf(&key, "%s%s = ", k > 0 ? ", " : "", schema->fields[schema->key[k]].name);
        value_describe(&key, column_get(rekeyed ? &batch->changes.old_key[k] : &batch->columns[schema->key[k]], row));
    }
    log_warn("%s %s %" PRIu64 ": the %s found no row of %s with %s%s",
             batch->origins ? batch->origins[row] : batch->origin, batch->ordinal_name, batch->ordinals[row],
             batch->changes.operations[row] == ROW_DELETE ? "delete" : "update", batch->changes.table->name,
             buf_text(&key),
             ++applier->counters->logged == MAX_LOGGED_MISSES ? "; further such changes are only counted" : "");
}

static bool apply_singly(struct sql_applier *applier, const struct batch *batch, size_t first, size_t end,
                         struct misses *misses, struct err *err)
{
    if (!change_session_set_savepoint(&applier->session, err))
        return false;
    for (size_t row = first; row < end; row++)
        if (batch->fates[row] == ROW_KEPT && !sql_apply_row(&applier->statements, batch, row, misses, err))
            return false;
    return true;
}

static bool apply_planned(struct sql_applier *applier, const struct batch *batch, const struct change_set *set,
                          size_t first, struct misses *misses, struct err *err)
{
    bool applied = false;
    if (!sql_apply_set(&applier->stages, batch, set, misses, &applied, err))
        return false;
    return applied || apply_singly(applier, batch, first, set->end, misses, err);
}

/* Applies the set that starts at `first`, or else one by one all the changes before the next set. `*end` is the
 * limit, and becomes the end of what was tried. */
static bool apply_some(struct sql_applier *applier, const struct batch *batch, size_t first, size_t *end,
                       struct misses *misses, struct err *err)
{
    size_t limit = *end;
    bool grouped = sql_table_of(batch)->grouping != GROUP_NEVER;
    *end = grouped ? first : MIN_OF(limit, first + MAX_SINGLES);
    while (grouped && *end < limit) {
        struct change_set set = {.end = limit};
        arena_reset(&applier->session.scratch);
        if (limit - *end >= MIN_SET_SIZE && !sql_plan_set(batch, *end, limit, &applier->session.scratch, &set))
            return err_no_memory(err);
        bool is_set = set.end - *end - set.rekey_count >= MIN_SET_SIZE;
        if (is_set && *end > first)
            break;
        *end = set.end;
        if (is_set)
            return apply_planned(applier, batch, &set, first, misses, err);
        grouped = *end - first < MAX_SINGLES;
    }
    return apply_singly(applier, batch, first, *end, misses, err);
}

/* For a change that has failed alone, and has been undone. */
static bool retry_or_reject(struct sql_applier *applier, struct batch *batch, size_t row, const struct err *cause,
                            struct err *err)
{
    const struct sql_change_table *table = sql_table_of(batch);
    bool may_be_repeated = batch->changes.operations[row] == ROW_REKEY && table->keys_never_collide &&
                           !table->base.keyless && strcmp(cause->sqlstate, SQL_UNIQUE_VIOLATION) == 0;
    bool applied = false;
    if (may_be_repeated && !sql_apply_rekey_over(&applier->statements, batch, row, &applied, err))
        return false;
    if (applied)
        applier->session.savepoint = applier->session.conn->driver->next_savepoint;
    else
        batch_reject(batch, row, sql_blamed_column(batch->schema, cause->text), "%s", cause->text);
    return true;
}

/* A failure halves the number of rows tried at once, and a success doubles it. Without savepoints only one statement
 * can be undone, so each row is an attempt of its own. */
bool sql_applier_apply(struct sql_applier *applier, struct batch *batch, struct err *err)
{
    const struct sql_driver *driver = applier->session.conn->driver;
    size_t max_window = driver->first_savepoint ? batch->rows : 1, window = max_window;
    reject_incomplete_inserts(batch);
    for (size_t first = 0; first < batch->rows && batch->marked <= batch->reject_room;) {
        size_t end = MIN_OF(first + window, batch->rows);
        struct misses misses = {0};
        if (apply_some(applier, batch, first, &end, &misses, err)) {
            applier->session.savepoint = driver->next_savepoint;
            report_misses(applier, batch, &misses);
            first = end;
            window = MIN_OF(window * 2, max_window);
            continue;
        }
        struct err cause = *err;
        if (cause.kind != ERR_DIRTY_ROW ||
            (driver->first_savepoint && !sql_execute(applier->session.conn, SQL_UNDO, NULL, err)))
            return err_wrap(err, "table %s", batch->changes.table->name);
        window = MAX_OF((end - first) / 2, 1);
        if (end - first == 1 && !retry_or_reject(applier, batch, first++, &cause, err))
            return err_wrap(err, "table %s", batch->changes.table->name);
    }
    return true;
}
