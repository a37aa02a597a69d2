#include "engine/life_cycle.h"

#include "base/clock.h"
#include "base/json/write.h"
#include "base/log.h"
#include "engine/pass.h"
#include "job/identity.h"
#include "job/load/load.h"

/* How often a run starts again before it gives way to the other processes. */
enum { MAX_ROUNDS = 4 };

struct life_cycle {
    const struct run_context *run;
    struct run_effects *effects;
    struct pass_result last;  /* Of the latest pass. */
    bool repeat_doubles_rows; /* As in `last`, but of any pass so far. */
    int rounds;               /* How often the requested run has been tried. */
};

static bool run_pass(struct life_cycle *life, const struct run_context *run, struct err *err)
{
    bool ok = pass_run(run, life->effects, &life->last, err);
    life->repeat_doubles_rows |= life->last.repeat_doubles_rows;
    return ok;
}

static bool run_requested(struct life_cycle *life, struct err *err)
{
    if (life->rounds++ == MAX_ROUNDS)
        return err_set(err, ERR_HELD, "other runs of the job %s keep getting in between", life->run->job->name);
    return run_pass(life, life->run, err);
}

static bool reads_by_date(const struct job *job)
{
    for (size_t i = 0; i < job->entry_count; i++)
        if (identity_rows_are_dated(job, i))
            return true;
    return false;
}

/* Follows a pass over `earlier`, the job with an unfinished run's dates. Makes its outcome PASS_BEHIND if the requested
 * run must follow. A run id has already decided that.
 *
 * Shards without an id take any unfinished run for their own, unless it is older than the broadcast that started them.
 * A plain run cannot tell a later day's rows from the same rows up to a later time, so it stops where a second pass
 * could double rows. */
static bool check_if_behind(struct life_cycle *life, const struct job *earlier, struct err *err)
{
    enum { BROADCAST_SECONDS = 30 };
    const struct run_context *run = life->run;
    const struct job *requested = run->job;
    if (run->options.run_id || run->options.dry_run || life->last.outcome == PASS_BEHIND ||
        json_is_same(requested->root, earlier->root))
        return true;
    bool behind;
    if (run_is_sharded(run)) {
        behind = requested->date_clock - earlier->date_clock >= BROADCAST_SECONDS * MICROS_PER_SECOND;
    } else if (reads_by_date(requested) && life->repeat_doubles_rows) {
        return err_set(err, ERR_FATAL,
                       "this finished an earlier run, with that run's date variables, and has not read today's rows; "
                       "run the same command again for those. With a --run-id for each day, one command does both");
    } else {
        behind = reads_by_date(requested) && life->effects->first_failure.kind == ERR_NONE;
    }
    log_info(behind ? "that run had earlier dates, so the one that was asked for follows"
                    : "this finished an earlier run, with that run's date variables");
    if (behind)
        life->last.outcome = PASS_BEHIND;
    return true;
}

/* An unfinished run keeps the time at which it began, and so its date variables. */
static bool run_unfinished(struct life_cycle *life, struct err *err)
{
    const struct job *requested = life->run->job;
    struct run_context redated = *life->run;
    redated.redated = true;
    if (!requested->dated) {
        struct job same = *requested;
        same.date_clock = life->last.date_clock;
        redated.job = &same;
        return run_pass(life, &redated, err);
    }
    struct job *earlier = job_at_date(requested, life->last.date_clock, err);
    if (!earlier)
        return false;
    redated.job = earlier;
    bool ok = run_pass(life, &redated, err);
    if (ok)
        ok = check_if_behind(life, earlier, err);
    job_free(earlier);
    return ok;
}

/* The one place where a run changes its state after a pass that succeeded. */
static enum life_state next_state(const struct life_cycle *life, enum life_state state, struct err *err)
{
    switch (life->last.outcome) {
    case PASS_COMPLETE:
        return LIFE_DONE;
    case PASS_ALREADY_FINISHED:
        return LIFE_ALREADY_FINISHED;
    case PASS_BEHIND:
        return LIFE_REQUESTED_RUN;
    case PASS_OTHER_DATES:
        break;
    }
    if (state == LIFE_REQUESTED_RUN)
        return LIFE_UNFINISHED_RUN;
    /* Another process ended the unfinished run while the job was loaded for it. A run id tells whether that was this
     * run, and for a shard it was. */
    if (life->run->options.run_id)
        return LIFE_REQUESTED_RUN;
    if (run_is_sharded(life->run))
        return LIFE_DONE;
    err_record(err, ERR_HELD, "another run of the job %s got in between", life->run->job->name);
    return LIFE_FAILED;
}

enum life_state life_cycle_run(const struct run_context *run, struct run_effects *effects, struct err *err)
{
    struct life_cycle life = {.run = run, .effects = effects};
    enum life_state state = LIFE_REQUESTED_RUN;
    while (state == LIFE_REQUESTED_RUN || state == LIFE_UNFINISHED_RUN) {
        bool ok = state == LIFE_REQUESTED_RUN ? run_requested(&life, err) : run_unfinished(&life, err);
        state = ok ? next_state(&life, state, err) : LIFE_FAILED;
    }
    return state;
}
