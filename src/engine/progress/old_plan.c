#include "engine/progress/old_plan.h"

#include "base/json/write.h"
#include "base/log.h"
#include "engine/progress/store.h"
#include "job/identity.h"
#include "job/load/load.h"

/* A writer without `use_state` publishes whole files, so its plan covers no rows. Such a plan matters only for its
 * dates, or for the entries that it marks as done. */
static bool may_have_plan(const struct saved *saved)
{
    const struct transfer *transfer = saved->transfer;
    const struct job *job = transfer->run->job;
    return job->name && !saved->store && !saved->one_transaction && !transfer->reader->start_at &&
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

static bool check_replaceable(struct saved *saved, const struct json *run, struct err *err)
{
    const struct transfer *transfer = saved->transfer;
    const struct job *job = transfer->run->job;
    const struct target *target = &transfer->target;
    struct record_totals records;
    if (!saved_sum_records(saved, &records, err))
        return false;
    bool has_rows = json_get_bool(run, "done") || records.begun > 0 || job->settings.state.url;
    const char *cause = NULL;
    if (job->entry_count > 1)
        cause = "the job's entries may depend on each other's rows";
    else if (!identity_has_same_rows(job, transfer->index, json_get(run, "identity")) || !has_same_dates(job, run))
        cause = "that run read other tables, rows or dates";
    else if (has_rows && !target->rerunnable && !target->replaces_rows)
        cause = "this one would write its rows a second time";
    return !cause ||
           err_set(err, ERR_CONFIG,
                   "the job %s has an unfinished run, and %s; finish it with --resume, or forget it with `rowferry "
                   "state reset --unfinished`, which leaves the rows that it wrote",
                   saved->name, cause);
}

/* Follows a failure to load. A target that keeps no progress, or hides it from this user, has none for the job to
 * resume from. A database that the job names for it must answer, and a document that was found must be understood. */
static bool has_no_store(const struct saved *saved, const struct err *err)
{
    const struct state_store *store = saved->store;
    return !saved->transfer->run->job->settings.state.url && !(store && store->saved.document) &&
           (err->kind == ERR_CONFIG || err->kind == ERR_FATAL);
}

static bool find_and_forget(struct saved *saved, void *writer_job, bool forgets, struct err *err)
{
    if (!progress_open_store(saved, writer_job, saved->transfer->run->job->name, err) ||
        !progress_load(saved, false, err))
        return has_no_store(saved, err);
    if (!json_get(saved->document, "run"))
        return true;
    saved->document = NULL;
    if (!progress_load(saved, forgets, err))
        return false;
    const struct json *run = json_get(saved->document, "run");
    if (run && !check_replaceable(saved, run, err))
        return false;
    if (!run || !forgets)
        return true;
    log_info("this run takes the place of an unfinished one of %s, which can no longer be resumed", saved->name);
    return saved_end_run(saved, false, STAGE_NONE, err);
}

bool old_plan_clear(const struct saved *saved, bool forgets, struct err *err)
{
    struct transfer *transfer = saved->transfer;
    const struct writer_plugin *writer = transfer->writer;
    if (!may_have_plan(saved))
        return true;
    /* A writer without `use_state` saves to any store that it has opened, so a second writer object opens this one. */
    bool separate = !writer->use_state && !transfer->run->job->settings.state.url;
    void *writer_job = separate ? writer->create(transfer->entry->writer.config, &transfer->writer_host.host, err)
                                : transfer->writer_job;
    if (!writer_job)
        return false;
    struct saved old = *saved;
    bool ok = find_and_forget(&old, writer_job, forgets, err);
    progress_close_store(&old);
    if (separate)
        writer->close(writer_job);
    return ok;
}
