#include "cli/run/days.h"

#include "cli/run/run_id.h"

bool days_check_job(const struct launch *launch, const struct job *job, struct err *err)
{
    if (launch->as_of.days == 0 || job->unfilled)
        return true;
    if (job->settings.incremental)
        return err_set(err, ERR_CONFIG,
                       "--as-of: this job copies what is new since its cursor, which no date sets back; `rowferry "
                       "state reset --to` does, and --triggered-at sets only the date variables");
    return job->dated || launch->rebuild ||
           err_set(err, ERR_CONFIG, "--as-of: the job has no ${date:...}, so it would copy the same rows on any day");
}

/* The text of --run-id on that day. */
static bool fill_own_id(struct days *days, size_t day, struct buf *id, struct err *err)
{
    struct job dated = *days->job;
    dated.date_clock = as_of_clock(&days->backfill.as_of, day, days->job->rules.zone);
    buf_clear(id);
    return run_id_fill(days->launch, &dated, id, err);
}

/* Each day has an id of its own wherever progress is saved, so the same command goes on with the day that failed. */
static bool choose_id(struct days *days, size_t day, const char **id, struct err *err)
{
    const struct launch *launch = days->launch;
    const struct as_of *as_of = &days->backfill.as_of;
    AUTO_BUF own = {0};
    *id = NULL;
    if (!launch->run_id && launch->shards < 2 && (as_of->days == 1 || !(launch->resume || days->job->settings.resume)))
        return true;
    if (launch->run_id && !fill_own_id(days, day, &own, err))
        return false;
    if (!launch->run_id)
        buf_printf(&own, "..%s", as_of_label(as_of, as_of->days - 1).text);
    buf_clear(&days->run_id);
    if (days->own_ids)
        buf_add_text(&days->run_id, buf_text(&own));
    else
        buf_printf(&days->run_id, BACKFILL_RUN_MARK "%s%s%s", as_of_label(as_of, day).text, launch->run_id ? " " : "",
                   buf_text(&own));
    *id = buf_text(&days->run_id);
    return buf_ok(&own, err) && buf_ok(&days->run_id, err);
}

static bool open_day(void *context, size_t day, struct backfill_day *opened, struct err *err)
{
    struct days *days = context;
    if (!choose_id(days, day, &opened->run_id, err))
        return false;
    int64_t clock = as_of_clock(&days->backfill.as_of, day, days->job->rules.zone);
    const struct launch *launch = days->launch;
    opened->job = launch->rebuild ? launch->rebuild(launch, clock, err) : job_at_date(days->job, clock, err);
    return opened->job != NULL;
}

bool days_init(struct days *days, const struct launch *launch, const struct job *job, struct err *err)
{
    *days = (struct days){{launch->as_of, open_day, days}, .launch = launch, .job = job};
    if (!days_check_job(launch, job, err))
        return false;
    if (!launch->run_id || launch->as_of.days == 0)
        return true;
    AUTO_BUF before = {0};
    days->own_ids = true;
    for (size_t day = 0; days->own_ids && day < MAX_OF(launch->as_of.days, 2); day++) {
        buf_set(&before, buf_bytes(&days->run_id));
        if (!fill_own_id(days, day, &days->run_id, err))
            return false;
        days->own_ids = !bytes_equal(buf_bytes(&before), buf_bytes(&days->run_id));
    }
    return !days->own_ids || launch->as_of.days <= SAVED_MAX_IDS ||
           err_set(
               err, ERR_CONFIG,
               "--as-of: a job remembers %d run ids, so a --run-id with a date takes no more days; give one without",
               SAVED_MAX_IDS);
}

void days_free(struct days *days)
{
    buf_free(&days->run_id);
}
