#include "engine/entry.h"

#include <errno.h>

#include "base/log.h"
#include "engine/channel/channels.h"
#include "engine/core/accounting.h"
#include "engine/progress/cursors.h"
#include "engine/progress/offsets.h"
#include "engine/progress/old_plan.h"
#include "engine/progress/shards.h"
#include "engine/table_lines.h"

/* Whether the run goes on after the entry has failed. If so, the report gets the error. */
static bool outlive_failure(const struct transfer *transfer, struct table_lines *lines, struct run_effects *effects,
                            const struct err *why)
{
    if (!transfer->failures || !transfer_can_outlive(transfer, why))
        return false;
    if (transfer->run->job->entry_count == 1 && failures_count(transfer->failures) == 0)
        return false;
    table_lines_fail(lines, transfer, why);
    if (effects->first_failure.kind == ERR_NONE)
        effects->first_failure = *why;
    return true;
}

static bool plan_target(struct entry_plan *plan, struct err *err)
{
    const struct transfer *transfer = &plan->transfer;
    if (!plan_describe_target(plan, err) || !resume_attach(&plan->saved, err))
        return false;
    bool rehearse = (transfer->target.destructive && !plan->saved.unfinished) || transfer->run->options.dry_run;
    if (!rehearse || !transfer->reader->rehearse)
        return true;
    return transfer->reader->rehearse(transfer->reader_job, err);
}

static bool check_plan(struct entry_plan *plan, struct resume_obstacle *obstacle, struct err *err)
{
    if (!resume_load(&plan->saved, false, obstacle, err))
        return false;
    if (plan->saved.done || resume_is_obstructed(obstacle))
        return true;
    if (!plan_describe_source(plan, err)) {
        bool file_is_missing = err->native == ENOENT && !err->sqlstate[0];
        if (plan->transfer.index == 0 || !file_is_missing)
            return false;
        log_warn("%s; an earlier entry may write it, so this one is checked in its turn", err->text);
        return true;
    }
    if (!plan_target(plan, err) || !old_plan_clear(&plan->saved, false, err))
        return false;
    if (!plan->transfer.run->options.dry_run)
        return true;
    return plan_split(plan, err);
}

bool entry_check(const struct run_context *run, size_t index, struct resume_obstacle *obstacle,
                 struct run_effects *effects, struct err *err)
{
    struct entry_plan plan;
    struct table_lines lines = {0};
    bool ok = plan_open(&plan, run, index, err);
    if (ok)
        ok = check_plan(&plan, obstacle, err);
    if (run->options.dry_run && !ok)
        ok = outlive_failure(&plan.transfer, &lines, effects, err);
    else if (run->options.dry_run && failures_count(plan.transfer.failures) > 0)
        table_lines_add(&lines, &plan.transfer, true);
    plan_close(&plan);
    return ok;
}

/* The last steps before the target is touched. */
static bool complete_plan(struct entry_plan *plan, struct err *err)
{
    if (!plan_describe_source(plan, err) || !plan_target(plan, err))
        return false;
    if (!plan_split(plan, err) || !supervisor_running(plan->transfer.run->supervisor, err))
        return false;
    return old_plan_clear(&plan->saved, true, err);
}

/* A destructive `prepare` may have changed the target's filter or its key, and the splits depend on both. */
static bool plan_again(struct entry_plan *plan, bool was_keyed, struct err *err)
{
    const struct transfer *transfer = &plan->transfer;
    if (transfer->pushdown) {
        if (!plan_describe_source(plan, err) || !plan_describe_target(plan, err))
            return false;
        if (!resume_attach(&plan->saved, err))
            return false;
    }
    if ((transfer->pushdown || transfer->target.keyed != was_keyed) && !plan_split(plan, err))
        return false;
    return resume_begin(&plan->saved, STAGE_PLANNED, err);
}

static bool prepare(struct entry_plan *plan, struct err *err)
{
    const struct transfer *transfer = &plan->transfer;
    struct saved *saved = &plan->saved;
    /* A rejected row would fall behind saved progress for good, so by default such a job allows none. */
    bool strict = (saved->store && !saved->implicit) || transfer->target.refuses_rejects;
    bool keep_file = saved->implicit ? saved->unfinished != NULL : saved->store != NULL;
    rejects_begin_entry(transfer->run->rejects, strict, keep_file);

    bool was_keyed = transfer->target.keyed;
    bool provisional = transfer->target.destructive && !resume_has_plan(saved) && !saved->offsets &&
                       (transfer->pushdown || saved->next_cursors);
    if (!resume_begin(saved, provisional ? STAGE_UNPLANNED : STAGE_PLANNED, err))
        return false;
    if (transfer->reader->prepare && !transfer->reader->prepare(transfer->reader_job, err))
        return false;
    if (transfer->writer->prepare && !transfer->writer->prepare(transfer->writer_job, err))
        return false;
    if (transfer->target.destructive && !plan_describe_target(plan, err))
        return false;
    if (!provisional)
        return true;
    return plan_again(plan, was_keyed, err);
}

/* All that must hold before the writer may publish its rows and the progress may move. */
static bool check_rows(const struct entry_plan *plan, struct err *err)
{
    const struct transfer *transfer = &plan->transfer;
    if (!transfer_has_survivors(transfer, err) || !resume_may_end(&plan->saved, err))
        return false;
    if (!accounting_check(transfer, err))
        return false;
    /* Rejects reach the disk first: once progress is saved, no later run reads those rows again. */
    if (!accounting_close_rejects(transfer, err))
        return false;
    return supervisor_running(transfer->run->supervisor, err);
}

static bool finish_writer(struct entry_plan *plan, const struct commit_positions *positions, struct err *err)
{
    const struct transfer *transfer = &plan->transfer;
    struct saved *saved = &plan->saved;
    if (!offsets_advance(saved, positions_last(positions), err) || !cursors_close(saved, err))
        return false;
    const char *state = NULL;
    enum run_stage stage = transfer->run->options.resume ? STAGE_DONE : STAGE_NONE;
    if (saved->store && !saved_document(saved, true, stage, &state, err))
        return false;
    if (transfer->writer->finish && !transfer->writer->finish(transfer->writer_job, state, err))
        return false;
    /* The writer may have given up more tables. */
    return cursors_close(saved, err);
}

/* What write_target leaves for the steps after it. */
struct written {
    struct commit_positions *positions;
    bool finishes; /* False if another shard has finished the run. */
};

/* From the writer's `prepare` to its `finish`. If any of this fails, the writer must abort. */
static bool write_target(struct entry_plan *plan, struct written *written, struct err *err)
{
    if (!prepare(plan, err))
        return false;
    written->positions = positions_new(&plan->transfer);
    if (!written->positions)
        return err_no_memory(err);
    if (!channels_run(&plan->saved, written->positions, err))
        return false;
    if (!check_rows(plan, err))
        return false;
    if (!shards_rejoin(&plan->saved, &written->finishes, err))
        return false;
    if (!written->finishes)
        return true;
    return finish_writer(plan, written->positions, err);
}

/* Every row is durable: saves the progress, and only then lets the reader act on that. */
static bool conclude(struct entry_plan *plan, const struct written *written, struct err *err)
{
    const struct transfer *transfer = &plan->transfer;
    const struct run_context *run = transfer->run;
    if (plan->saved.next_cursors)
        report_set_cursors(run->report, plan->saved.next_cursors);
    enum run_stage stage = run->options.resume && run->job->entry_count > 1 ? STAGE_DONE : STAGE_NONE;
    if (plan->saved.store && written->finishes && !saved_end_run(&plan->saved, true, stage, err))
        return false;
    if (!positions_ack_deferred(written->positions, err))
        return false;
    if (!written->finishes || failures_count(transfer->failures) > 0 || !transfer->reader->finish)
        return true;
    return transfer->reader->finish(transfer->reader_job, err);
}

bool entry_copy(struct entry_plan *plan, struct run_effects *effects, struct err *err)
{
    const struct transfer *transfer = &plan->transfer;
    struct table_lines lines = {0};
    if (!complete_plan(plan, err))
        return outlive_failure(transfer, &lines, effects, err);

    effects->touched = true;
    struct written written = {0};
    bool ok = write_target(plan, &written, err);
    if (!ok && transfer->writer->abort)
        transfer->writer->abort(transfer->writer_job);
    table_lines_add(&lines, transfer, ok);
    if (ok)
        ok = conclude(plan, &written, err);
    positions_free(written.positions);
    plan->saved.concluded = ok;
    if (ok)
        return true;
    return outlive_failure(transfer, &lines, effects, err);
}
