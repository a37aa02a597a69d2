#include "sql/apply/triggers.h"

#include "base/log.h"

static void assume_triggers(const struct sql_change_table *table)
{
    table->evidence->fired = true;
    log_info("%s gets its changes one by one, since it seems to have a trigger; if it has none, GRANT TRIGGER on it "
             "for speed",
             table->base.name);
}

/* If the server refuses to trace, the table is assumed to have triggers, which only costs speed. */
static bool survive_refusal(const struct change_session *session, const struct sql_change_table *table,
                            const struct err *err)
{
    if (session->conn->broken || err->kind == ERR_TRANSIENT || err->kind == ERR_CANCELLED)
        return false;
    assume_triggers(table);
    return true;
}

bool sql_trace_triggers(struct change_session *session, const struct sql_change_table *table, struct err *err)
{
    const struct sql_trigger_probe *probe = session->conn->driver->changes->trigger_probe;
    bool on = sql_unchecked_events(table) != 0;
    if (!table->evidence || on == session->tracing)
        return true;
    if (!sql_execute(session->conn, on ? probe->start_trace : probe->stop_trace, NULL, err))
        return on && survive_refusal(session, table, err);
    session->tracing = on;
    return true;
}

bool sql_check_event(struct change_session *session, const struct sql_change_table *table, enum sql_event event,
                     struct err *err)
{
    if (!session->tracing || !(sql_unchecked_events(table) & event))
        return true;
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    if (!sql_execute(session->conn, session->conn->driver->changes->trigger_probe->fired_none, &rows, err))
        return survive_refusal(session, table, err);
    if (rows.rows > 0)
        table->evidence->unchecked &= ~(unsigned)event;
    else
        assume_triggers(table);
    return true;
}
