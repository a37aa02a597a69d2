#include "sql/write/load/task.h"

#include <stdlib.h>

#include "sql/state/state.h"
#include "sql/write/load/second_pass.h"
#include "sql/write/load/session.h"

struct load_task {
    struct load_session session;
    struct postponed_rows *held; /* Among shards: the rows that its committed transactions have postponed. */
    bool behind;                 /* Its split has postponed rows, so no progress may be recorded. */
};

struct load_task *load_task_open(struct load *load, const struct write_task *request, struct err *err)
{
    struct load_task *task = calloc(1, sizeof *task);
    if (!task) {
        err_no_memory(err);
        return NULL;
    }
    task->session = (struct load_session){
        .load = load, .route = &load->plan->routes[request->table], .split = request->index, .may_postpone = true};
    return task;
}

bool load_task_write(struct load_task *task, struct batch *batch, struct err *err)
{
    struct load_session *session = &task->session;
    if (!repeats_screen(session->load->repeats, session->route, session->split, batch, err))
        return load_session_fail(session, err);
    return load_session_write(session, batch, err);
}

/* Postponed rows usually wait for the end of the run. A shard writes them at the end of their split instead, since
 * the other shards wait for each split to be recorded as finished. */
static bool hand_over_postponed(struct load_task *task, const struct progress *progress, struct err *err)
{
    struct load_session *session = &task->session;
    if (!session->load->plan->pool.host->sharded) {
        postponed_commit(session->load->postponed, session->route, &session->postponed);
        return true;
    }
    postponed_move(&task->held, &session->postponed);
    if (!progress->finished || !task->held)
        return true;
    task->behind = false;
    if (second_pass_write(session->load, session->route, &task->held, err))
        return true;
    err->kind = err->kind == ERR_TRANSIENT ? ERR_FATAL : err->kind;
    return false;
}

bool load_task_commit(struct load_task *task, const struct progress *progress, enum durability *durability,
                      struct err *err)
{
    struct load_session *session = &task->session;
    const struct target_table *table = session->route->table;
    struct state_store *store = session->load->plan->store;
    task->behind |= session->postponed && session->load->plan->resumable;
    bool with_record = session->in_transaction && !task->behind && sql_state_is_on(store, table->login);
    bool staged = swap_staging_of(session->load->swap, table) || session->has_waiting_rows;
    *durability = staged ? COMMIT_DEFERRED : COMMIT_DURABLE;
    if (!load_session_commit(session, with_record ? progress : NULL, err))
        return false;
    if (!hand_over_postponed(task, progress, err))
        return false;
    if (!store || with_record || task->behind)
        return true;
    return store->calls->record(store, (int64_t)progress->split, progress->record, err);
}

void load_task_close(struct load_task *task)
{
    load_session_close(&task->session);
    postponed_discard(task->session.load->postponed, &task->held);
    free(task);
}
