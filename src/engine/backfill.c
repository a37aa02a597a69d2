#include "engine/backfill.h"

#include "base/json/write.h"
#include "base/log.h"

/* Marks the report's lines from `first_line` on as the day's, and says whether one of them failed. */
static bool close_lines(const struct run_context *run, size_t first_line, const char *label)
{
    struct report report;
    report_date_tables(run->report, first_line, label);
    report_fill(run->report, &report);
    for (size_t i = first_line; i < report.table_count; i++)
        if (report.tables[i].error)
            return true;
    return false;
}

static enum life_state run_day(const struct run_context *run, const struct backfill_day *day, const char *label,
                               struct run_effects *effects, bool *tables_failed, struct err *err)
{
    struct run_context dated = *run;
    dated.job = day->job;
    dated.options.run_id = day->run_id;
    size_t first_line = report_count_tables(run->report);
    struct counters so_far = run_counters_snapshot(run->totals).counters;
    rejects_restart_limits(run->rejects, &so_far);
    log_info("as of %s", label);
    enum life_state end = life_cycle_run(&dated, effects, err);
    *tables_failed = close_lines(run, first_line, label) || effects->first_failure.kind != ERR_NONE;
    return end;
}

enum life_state backfill_run(const struct run_context *run, struct run_effects *effects, size_t *days_done,
                             struct err *err)
{
    const struct backfill *backfill = run->options.backfill;
    enum life_state outcome = LIFE_ALREADY_FINISHED;
    struct job *previous = NULL;
    bool tables_failed = false;
    for (*days_done = 0; *days_done < backfill->as_of.days; ++*days_done) {
        struct backfill_day day = {0};
        enum life_state end = LIFE_ALREADY_FINISHED;
        if (!supervisor_running(run->supervisor, err) || !backfill->open_day(backfill->context, *days_done, &day, err))
            end = LIFE_FAILED;
        /* A job whose dates name only the month would otherwise copy the same rows for each of its days. */
        else if (!previous || !json_is_same(previous->root, day.job->root))
            end = run_day(run, &day, as_of_label(&backfill->as_of, *days_done).text, effects, &tables_failed, err);
        job_free(previous);
        previous = day.job;
        if (end != LIFE_ALREADY_FINISHED)
            outcome = end;
        if (end == LIFE_FAILED || tables_failed)
            break;
    }
    job_free(previous);
    return outcome;
}
