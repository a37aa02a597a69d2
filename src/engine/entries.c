/* The order of a job's steps: every check, then each entry in turn, then the end of its saved run. */
#include <errno.h>

#include "base/json/write.h"
#include "base/log.h"
#include "engine/old_plan.h"
#include "engine/run.h"
#include "job/identity.h"
#include "job/load/load.h"

static bool plan_target(struct transfer *transfer, struct err *err)
{
    if (!transfer_describe_target(transfer, err) || !resume_attach(transfer, err))
        return false;
    bool rehearse = (transfer->target.destructive && !transfer->saved.run) || transfer->run->options.dry_run;
    return !rehearse || !transfer->reader->rehearse || transfer->reader->rehearse(transfer->reader_job, err);
}

/* Until the job has been loaded as of another time, or for good. */
static bool is_called_off(const struct run *run)
{
    return run->wanted_date_clock || run->repeated;
}

static bool has_work(const struct transfer *transfer)
{
    return !transfer->saved.done && !is_called_off(transfer->run);
}

/* Checks an entry, and leaves nothing open: by its turn, the entries before it may have changed what it reads. */
static bool check_entry(struct run *run, size_t index, struct err *err)
{
    struct transfer transfer;
    bool ok = transfer_open(&transfer, run, index, err) && resume_open(&transfer, false, err);
    if (ok && has_work(&transfer) && !transfer_describe_source(&transfer, err)) {
        ok = index > 0 && err->native == ENOENT && !err->sqlstate[0];
        if (ok)
            log_warn("%s; an earlier entry may write it, so this one is checked in its turn", err->text);
    } else if (ok && has_work(&transfer)) {
        ok = plan_target(&transfer, err) && old_plan_clear(&transfer, false, err) &&
             (!run->options.dry_run || transfer_split(&transfer, err));
    }
    if (ok && run->options.dry_run && transfer.failures.count > 0)
        ledger_close(&transfer, true);
    ok = ok || (run->options.dry_run && transfer_outlives_failure(&transfer, err));
    transfer_close(&transfer);
    return ok;
}

/* What the target said before `prepare` may no longer hold, and what is to be read depends on it. */
static bool plan_again(struct transfer *transfer, bool was_keyed, struct err *err)
{
    if (transfer->narrowing && (!transfer_describe_source(transfer, err) || !transfer_describe_target(transfer, err) ||
                                !resume_attach(transfer, err)))
        return false;
    if ((transfer->narrowing || transfer->target.keyed != was_keyed) && !transfer_split(transfer, err))
        return false;
    return resume_begin(transfer, STAGE_PLANNED, err);
}

static bool prepare(struct transfer *transfer, struct err *err)
{
    bool keyed = transfer->target.keyed;
    bool provisional = transfer->target.destructive && !resume_has_plan(transfer) && !transfer->saved.offsets &&
                       (transfer->narrowing || transfer->saved.next_cursors);
    return resume_begin(transfer, provisional ? STAGE_UNPLANNED : STAGE_PLANNED, err) &&
           (!transfer->reader->prepare || transfer->reader->prepare(transfer->reader_job, err)) &&
           (!transfer->writer->prepare || transfer->writer->prepare(transfer->writer_job, err)) &&
           (!transfer->target.destructive || transfer_describe_target(transfer, err)) &&
           (!provisional || plan_again(transfer, keyed, err));
}

static bool finish(struct transfer *transfer, struct err *err)
{
    const char *state = NULL;
    if (!offsets_advance(transfer, err) || !resume_close_cursors(transfer, err))
        return false;
    if (transfer->saved.store &&
        !saved_document(transfer, true, transfer->run->options.resume ? STAGE_DONE : STAGE_NONE, &state, err))
        return false;
    if (transfer->writer->finish && !transfer->writer->finish(transfer->writer_job, state, err))
        return false;
    /* The writer may have given up more tables. */
    return resume_close_cursors(transfer, err);
}

static bool load(struct transfer *transfer, bool *finishes, struct err *err)
{
    struct run *run = transfer->run;
    /* A rejected row would fall behind saved progress for good. */
    run->rejects.strict = (transfer->saved.store && !transfer->saved.unasked) || transfer->target.refuses_rejects;
    run->rejects.keep_file |= transfer->saved.unasked ? transfer->saved.run != NULL : transfer->saved.store != NULL;
    return prepare(transfer, err) && transfer_copy(transfer, err) && transfer_has_survivors(transfer, err) &&
           transfer_may_end_run(transfer, err) && ledger_check(transfer, err) &&
           rejects_check_fraction(&run->rejects, &run->progress.counters, err) && rejects_sync(&run->rejects, err) &&
           supervisor_running(&run->supervisor, err) && shards_rejoin(transfer, finishes, err) &&
           (!*finishes || finish(transfer, err));
}

static bool run_entry(struct transfer *transfer, struct err *err)
{
    struct run *run = transfer->run;
    if (!transfer_describe_source(transfer, err) || !plan_target(transfer, err) || !transfer_split(transfer, err) ||
        !supervisor_running(&run->supervisor, err) || !old_plan_clear(transfer, true, err))
        return false;
    run->touched = true;
    bool finishes = false, ok = load(transfer, &finishes, err);
    if (!ok && transfer->writer->abort)
        transfer->writer->abort(transfer->writer_job);
    ledger_close(transfer, ok);
    if (ok && transfer->saved.next_cursors)
        run->report.cursors = arena_string(&run->arena, transfer->saved.next_cursors);
    bool waits = run->options.resume && run->job->entry_count > 1;
    return ok &&
           (!transfer->saved.store || !finishes ||
            saved_end_run(transfer, true, waits ? STAGE_DONE : STAGE_NONE, err)) &&
           transfer_ack_deferred(transfer, err) &&
           (!finishes || transfer->failures.count > 0 || !transfer->reader->finish ||
            transfer->reader->finish(transfer->reader_job, err));
}

/* An increment that was resumed ends where it was planned to, and a run with another id is not the one asked for. */
static bool is_behind(const struct transfer *transfer)
{
    const struct run_options *options = &transfer->run->options;
    const char *id = saved_run_id(transfer);
    if (options->run_id)
        return !id || strcmp(id, options->run_id) != 0;
    return transfer->saved.run && transfer->run->job->settings.increment.column && !transfer->target.destructive &&
           options->shards < 2;
}

/* The first entry's store holds the job's lock, so it is opened before all else and closed last. */
static bool run_transfers(struct run *run, struct transfer *transfers, struct err *err)
{
    size_t count = run->job->entry_count;
    const struct transfer *first_destructive = NULL, *first_locking = NULL;
    if (!transfer_open(&transfers[0], run, 0, err) || !resume_open(&transfers[0], true, err))
        return false;
    for (size_t i = 1; i < count && !is_called_off(run) && !run_keeps_going(run); i++)
        if (!check_entry(run, i, err))
            return false;
    for (size_t i = 0; i < count && !is_called_off(run); i++) {
        struct transfer *transfer = &transfers[i];
        if (i > 0 && (!transfer_open(transfer, run, i, err) || !resume_open(transfer, true, err)))
            return false;
        if (transfer->saved.done)
            log_info("%s was finished by an earlier run", transfer->saved.name);
        else if (!run_entry(transfer, err) && !transfer_outlives_failure(transfer, err))
            return false;
        run->behind |= is_behind(transfer);
        run->doubles_rows |= !transfer->saved.unasked && !transfer->target.rerunnable && !transfer->target.destructive;
        /* Its writer may hold a lock, at which a second run of the job stops before it destroys anything. */
        if (!first_destructive && transfer->target.destructive)
            first_destructive = transfer;
        if (!first_locking && transfer->target.holds_lock)
            first_locking = transfer;
        if (!transfer->saved.store && transfer != first_destructive && transfer != first_locking)
            transfer_close(transfer);
    }
    if (run->first_failure.kind != ERR_NONE) {
        run->behind = false;
        return true;
    }
    for (size_t i = 0; i < count && !is_called_off(run); i++)
        if ((transfers[i].saved.done || (run->options.resume && count > 1)) &&
            !saved_end_run(&transfers[i], true, STAGE_NONE, err))
            return false;
    return true;
}

static bool run_once(struct run *run, struct err *err)
{
    size_t count = run->job->entry_count;
    bool ok = true;
    for (size_t i = 0; ok && run->options.dry_run && i < count && !is_called_off(run); i++)
        ok = check_entry(run, i, err);
    if (run->options.dry_run || count == 0)
        return ok;
    struct transfer *transfers = ARENA_NEW(&run->arena, struct transfer, count);
    if (!transfers)
        return err_no_memory(err);
    ok = run_transfers(run, transfers, err);
    for (size_t i = count; i > 0; i--)
        transfer_close(&transfers[i - 1]);
    return ok;
}

static bool reads_by_date(const struct job *job)
{
    for (size_t i = 0; i < job->entry_count; i++)
        if (identity_rows_are_dated(job, i))
            return true;
    return false;
}

/* The run that was finished had other dates than the one that was asked for. With no id, shards take any unfinished run
 * for their own, but not one that is older than their broadcast. A plain run cannot tell a later day's rows from the
 * same rows up to a later time, which a second run would double. */
static bool mind_other_dates(struct run *run, const struct job *asked, const struct job *found, struct err *err)
{
    enum { BROADCAST_SECONDS = 30 };
    if (run->options.run_id || run->options.dry_run || run->behind || json_is_same(asked->root, found->root))
        return true;
    if (run->options.shards > 1) {
        run->behind = asked->date_clock - found->date_clock >= BROADCAST_SECONDS * MICROS_PER_SECOND;
    } else if (reads_by_date(asked) && run->doubles_rows) {
        return err_set(err, ERR_FATAL,
                       "this finished an earlier run, with that run's date variables, and has not read today's rows; "
                       "run the same command again for those. With a --run-id for each day, one command does both");
    } else {
        run->behind = reads_by_date(asked) && run->first_failure.kind == ERR_NONE;
    }
    log_info(run->behind ? "that run had earlier dates, so the one that was asked for follows"
                         : "this finished an earlier run, with that run's date variables");
    return true;
}

static bool run_at_date(struct run *run, int64_t date_clock, struct err *err)
{
    const struct job *given = run->job;
    struct job copy = *given;
    copy.date_clock = date_clock;
    struct job *redated = given->dated ? job_at_date(given, date_clock, err) : NULL;
    if (given->dated && !redated)
        return false;
    run->job = redated ? redated : &copy;
    run->wanted_date_clock = 0;
    run->resuming = true;
    bool ok = run_once(run, err);
    ok = ok && (!redated || mind_other_dates(run, given, redated, err));
    run->resuming = false;
    run->job = given;
    job_free(redated);
    return ok;
}

bool run_entries(struct run *run, struct err *err)
{
    enum { MAX_ROUNDS = 4 };
    for (int round = 0; round < MAX_ROUNDS; round++) {
        run->behind = false;
        run->wanted_date_clock = 0;
        /* An unfinished run keeps the time at which it began, and so its date variables. */
        if (!run_once(run, err) || (run->wanted_date_clock && !run_at_date(run, run->wanted_date_clock, err)))
            return false;
        /* The run that was found ended while the job was loaded again. For a shard, that was its own. */
        if (run->wanted_date_clock && !run->options.run_id && !run->behind)
            return run->options.shards > 1 ||
                   err_set(err, ERR_HELD, "another run of the job %s got in between", run->job->name);
        if (!run->behind && !run->wanted_date_clock)
            return true;
    }
    return err_set(err, ERR_HELD, "other runs of the job %s keep getting in between", run->job->name);
}
