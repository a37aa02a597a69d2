#include "engine/pass.h"

#include <stdlib.h>

#include "base/log.h"
#include "engine/ruling.h"

struct pass {
    const struct run_context *run;
    struct run_effects *effects;
    struct resume_obstacle obstacle;
    bool behind, repeat_doubles_rows;
};

/* Whether the entry was part of an earlier run than the one that was asked for: that run has another id, or it is a
 * resumed increment, which ends where it was planned to. */
static bool is_behind(const struct entry_plan *plan)
{
    const struct run_context *run = plan->transfer.run;
    const char *id = saved_run_id(&plan->saved);
    if (run->options.run_id)
        return !id || strcmp(id, run->options.run_id) != 0;
    if (plan->saved.took_leftovers && failures_count(plan->transfer.failures) == 0)
        return true;
    return plan->saved.unfinished && run->job->settings.incremental && !plan->transfer.target.destructive &&
           !run_is_sharded(run);
}

static bool check_entries(struct pass *pass, size_t first, struct err *err)
{
    for (size_t i = first; i < pass->run->job->entry_count && !resume_is_obstructed(&pass->obstacle); i++)
        if (!entry_check(pass->run, i, &pass->obstacle, pass->effects, err))
            return false;
    return true;
}

static bool open_entry(struct pass *pass, struct entry_plan *plan, size_t index, struct err *err)
{
    if (!plan_open(plan, pass->run, index, err))
        return false;
    return resume_load(&plan->saved, true, &pass->obstacle, err);
}

/* The first plan is already open. */
static bool copy_entries(struct pass *pass, struct entry_plan *plans, struct err *err)
{
    bool met_destructive = false, met_locking = false;
    for (size_t i = 0; i < pass->run->job->entry_count; i++) {
        struct entry_plan *plan = &plans[i];
        if (i > 0 && !open_entry(pass, plan, i, err))
            return false;
        if (plan->saved.done)
            log_info("%s was finished by an earlier run", plan->saved.name);
        else if (!entry_copy(plan, pass->effects, err))
            return false;

        const struct target *target = &plan->transfer.target;
        pass->behind |= is_behind(plan);
        pass->repeat_doubles_rows |= !plan->saved.implicit && !target->rerunnable && !target->destructive;
        /* The first writers that may hold a lock stay open, so that a second run of the job stops at that lock before
         * it destroys anything. */
        bool stays_open =
            plan->saved.store || (target->destructive && !met_destructive) || (target->holds_lock && !met_locking);
        met_destructive |= target->destructive;
        met_locking |= target->holds_lock;
        if (!stays_open)
            plan_close(plan);
    }
    return true;
}

/* An entry that was marked as done has waited for the others. Now that all are, the run is over. */
static bool end_saved_runs(const struct run_context *run, const struct entry_plan *plans, struct err *err)
{
    size_t count = run->job->entry_count;
    for (size_t i = 0; i < count; i++) {
        bool waits = plans[i].saved.done || (run->options.resume && count > 1);
        if (waits && (plans[i].saved.done || plans[i].saved.concluded) &&
            !saved_end_run(&plans[i].saved, true, STAGE_NONE, err))
            return false;
    }
    return true;
}

static bool run_entries(struct pass *pass, struct entry_plan *plans, struct err *err)
{
    if (!open_entry(pass, &plans[0], 0, err))
        return false;
    if (resume_is_obstructed(&pass->obstacle))
        return true;
    /* A mistake in a later entry should show before the first changes anything, unless the job keeps going anyway. */
    if (!transfer_keeps_going(&plans[0].transfer) && !check_entries(pass, 1, err))
        return false;
    if (!copy_entries(pass, plans, err))
        return false;
    /* After a failed entry the saved run stays unfinished, and no other may follow it. */
    if (pass->effects->first_failure.kind != ERR_NONE) {
        pass->behind = false;
        /* But the other entries of an increment have their own cursors, and must not wait for it. */
        if (!pass->run->job->settings.incremental)
            return true;
        for (size_t i = 0; i < pass->run->job->entry_count; i++)
            plans[i].saved.incomplete = true;
    }
    return end_saved_runs(pass->run, plans, err);
}

/* The first entry's store holds the job's lock, so it is opened first and closed last. */
static bool run_and_close_entries(struct pass *pass, struct err *err)
{
    size_t count = pass->run->job->entry_count;
    if (count == 0)
        return true;
    struct entry_plan *plans = calloc(count, sizeof *plans);
    if (!plans)
        return err_no_memory(err);
    bool ok = run_entries(pass, plans, err);
    for (size_t i = count; i > 0; i--)
        plan_close(&plans[i - 1]);
    free(plans);
    return ok;
}

static enum pass_outcome outcome_of(const struct pass *pass)
{
    if (pass->obstacle.already_finished)
        return PASS_ALREADY_FINISHED;
    if (pass->obstacle.other_date_clock != 0)
        return PASS_OTHER_DATES;
    return pass->behind ? PASS_BEHIND : PASS_COMPLETE;
}

bool pass_run(const struct run_context *run, struct run_effects *effects, struct pass_result *result, struct err *err)
{
    struct pass pass = {.run = run, .effects = effects};
    bool ok = ruling_check_job(run, err);
    if (ok)
        ok = run->options.dry_run ? check_entries(&pass, 0, err) : run_and_close_entries(&pass, err);
    *result = (struct pass_result){outcome_of(&pass), pass.obstacle.other_date_clock, pass.repeat_doubles_rows};
    return ok;
}
