#include "engine/old_plan.h"

#include "base/json/write.h"
#include "base/log.h"
#include "engine/run.h"
#include "job/identity.h"
#include "job/load/load.h"

/* Files appear whole, so their plan covers no rows. It matters only for its dates, or for the entries that are done. */
static bool may_have_plan(const struct transfer *transfer)
{
    const struct job *job = transfer->run->job;
    return job->name && !transfer->saved.store && !transfer->saved.one_transaction && !transfer->reader->start_at &&
           (job->settings.state.url ||
            (transfer->writer->open_state && (transfer->writer->use_state || job->dated || job->entry_count > 1)));
}

static bool has_same_dates(const struct job *job, const struct json *run)
{
    struct err ignored;
    struct job *then = job->dated ? job_at_date(job, json_get_int(run, "started", 0), &ignored) : NULL;
    bool same = !job->dated || (then && json_is_same(job->root, then->root));
    job_free(then);
    return same;
}

static bool check_replaceable(struct transfer *transfer, const struct json *run, struct err *err)
{
    const struct job *job = transfer->run->job;
    const struct target *target = &transfer->target;
    size_t begun, finished;
    if (!saved_count_splits(transfer, &begun, &finished, err))
        return false;
    bool has_rows = json_get_bool(run, "done") || begun > 0 || job->settings.state.url;
    /* A writer locks the tables whose rows it removes, though not in a dry run. */
    bool removes_rows = target->destructive && (target->holds_lock || transfer->run->options.dry_run);
    const char *cause = NULL;
    if (job->entry_count > 1)
        cause = "the job's entries may depend on each other's rows";
    else if (!identity_has_same_rows(job, transfer->index, json_get(run, "identity")) || !has_same_dates(job, run))
        cause = "that run read other tables, rows or dates";
    else if (has_rows && !target->rerunnable && !removes_rows)
        cause = "this one would write its rows a second time";
    return !cause ||
           err_set(err, ERR_CONFIG,
                   "the job %s has an unfinished run, and %s; finish it with --resume, or forget it with `rowferry "
                   "state reset --unfinished`, which leaves the rows that it wrote",
                   transfer->saved.name, cause);
}

/* Follows a failure to load. A target that keeps no progress, or hides it from this user, has none for the job to
 * resume from. A database that the job names for it must answer, and a document that was found must be understood. */
static bool has_no_store(const struct transfer *transfer, const struct err *err)
{
    const struct state_store *store = transfer->saved.store;
    return !transfer->run->job->settings.state.url && !(store && store->saved.document) &&
           (err->kind == ERR_CONFIG || err->kind == ERR_FATAL);
}

static bool look(struct transfer *transfer, void *writer_job, bool forgets, struct err *err)
{
    struct saved *saved = &transfer->saved;
    if (!saved_open_named(transfer, writer_job, transfer->run->job->name, err) || !saved_load(transfer, false, err))
        return has_no_store(transfer, err);
    if (!json_get(saved->document, "run"))
        return true;
    saved->document = NULL;
    if (!saved_load(transfer, forgets, err))
        return false;
    const struct json *run = json_get(saved->document, "run");
    if (run && !check_replaceable(transfer, run, err))
        return false;
    if (!run || !forgets)
        return true;
    log_info("this run takes the place of an unfinished one of %s, which can no longer be resumed", saved->name);
    return saved_end_run(transfer, false, STAGE_NONE, err);
}

bool old_plan_clear(struct transfer *transfer, bool forgets, struct err *err)
{
    const struct writer_plugin *writer = transfer->writer;
    if (!may_have_plan(transfer))
        return true;
    /* A writer without `use_state` saves to any store that it has opened, so a second one opens this. */
    bool separate = !writer->use_state && !transfer->run->job->settings.state.url;
    void *writer_job = separate ? writer->create(transfer->entry->writer.config, &transfer->writer_host.host, err)
                                : transfer->writer_job;
    if (!writer_job)
        return false;
    struct saved before = transfer->saved;
    bool ok = look(transfer, writer_job, forgets, err);
    if (transfer->saved.store)
        transfer->saved.store->calls->close(transfer->saved.store);
    transfer->saved = before;
    if (separate)
        writer->close(writer_job);
    return ok;
}
