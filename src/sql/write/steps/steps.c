#include "sql/write/steps/steps.h"

#include "base/number/number.h"
#include "sql/state/state.h"

struct steps steps_start(struct write_plan *plan, enum state_item item)
{
    struct steps steps = {.plan = plan, .item = item};
    if (plan->resumable)
        steps.done = item == STATE_STEPS_BEFORE ? plan->store->saved.steps_before : plan->store->saved.steps_after;
    return steps;
}

bool steps_skip(struct steps *steps)
{
    return ++steps->current <= steps->done;
}

bool steps_are_atomic_on(const struct steps *steps, const struct sql_conn *conn)
{
    return steps->plan->resumable && sql_state_is_on(steps->plan->store, conn->login);
}

static const char *count_text(const struct steps *steps, char text[NUMBER_TEXT_MAX])
{
    *int_format(text, steps->current) = '\0';
    return text;
}

bool steps_record(const struct steps *steps, struct err *err)
{
    char text[NUMBER_TEXT_MAX];
    struct state_store *store = steps->plan->store;
    return !steps->plan->resumable || store->calls->record(store, steps->item, count_text(steps, text), err);
}

bool steps_commit(const struct steps *steps, struct sql_conn *conn, struct err *err)
{
    char text[NUMBER_TEXT_MAX];
    int64_t stamp;
    bool atomic = steps_are_atomic_on(steps, conn);
    if (atomic && !sql_state_record_in(steps->plan->store, conn, steps->item, count_text(steps, text), &stamp, err))
        return false;
    conn->watch->patient = true;
    bool committed = sql_execute(conn, "COMMIT", NULL, err);
    conn->watch->patient = false;
    if (!committed && conn->broken)
        return err_wrap(err, "outcome unknown: COMMIT got no reply");
    if (!committed)
        return false;
    return atomic || steps_record(steps, err);
}
