/* Triggers that this user cannot list. A trigger fires for every row of its event, so one real insert, update or delete
 * that fires none clears that event for the run. Until then, a change that would cause the event goes alone. */
#include "base/log.h"
#include "sql/apply/changes.h"

static void assume_triggers(const struct sql_change_table *table)
{
    table->watch->fired = true;
    log_info("%s gets its changes one by one, since it seems to have a trigger; if it has none, GRANT TRIGGER on it "
             "for speed",
             table->base.name);
}

/* A server that cannot trace only costs speed. */
static bool survive_refusal(const struct sql_applier *applier, const struct sql_change_table *table,
                            const struct err *err)
{
    if (applier->conn->broken || err->kind == ERR_TRANSIENT || err->kind == ERR_CANCELLED)
        return false;
    assume_triggers(table);
    return true;
}

bool sql_trace_triggers(struct sql_applier *applier, const struct sql_change_table *table, struct err *err)
{
    const struct sql_trigger_probe *probe = applier->conn->driver->changes->trigger_probe;
    bool on = sql_unchecked_events(table) != 0;
    if (!table->watch || on == applier->tracing)
        return true;
    if (!sql_execute(applier->conn, on ? probe->start_trace : probe->stop_trace, NULL, err))
        return on && survive_refusal(applier, table, err);
    applier->tracing = on;
    return true;
}

bool sql_check_event(struct sql_applier *applier, const struct sql_change_table *table, enum sql_event event,
                     struct err *err)
{
    if (!applier->tracing || !(sql_unchecked_events(table) & event))
        return true;
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    if (!sql_execute(applier->conn, applier->conn->driver->changes->trigger_probe->fired_none, &rows, err))
        return survive_refusal(applier, table, err);
    if (rows.rows > 0)
        table->watch->unchecked &= ~(unsigned)event;
    else
        assume_triggers(table);
    return true;
}

/* What sql_apply_row does with the change; 0 if it touches no row. */
static unsigned event_of(const struct batch *batch, size_t row, bool exists)
{
    enum row_operation operation = (enum row_operation)batch->changes.operations[row];
    if (!exists)
        return operation == ROW_INSERT ? EVENT_INSERT : 0;
    if (operation == ROW_INSERT && !sql_sets_something(batch, row))
        return 0;
    return operation == ROW_DELETE ? EVENT_DELETE : EVENT_UPDATE;
}

void sql_predict_events(const struct batch *batch, size_t row, struct set_entry *entry)
{
    unsigned unchecked = sql_unchecked_events(sql_table_of(batch));
    for (size_t existed = 0; unchecked && existed < 2; existed++) {
        unsigned event = event_of(batch, row, entry->exists_after[existed]);
        if (event & unchecked)
            entry->first_unchecked[existed] = MIN_OF(entry->first_unchecked[existed], (uint32_t)row);
        if (event)
            entry->exists_after[existed] = event != EVENT_DELETE;
    }
}
