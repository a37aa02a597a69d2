#include "serve/console/metrics.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "serve/console/machine.h"

enum { SUCCESS, END, SECONDS, WRITTEN, REJECTED, LAG, BROKEN, JOB_METRICS };

static void introduce(struct buf *out, const char *name, const char *help)
{
    buf_printf(out, "# HELP rowferry_%s %s\n# TYPE rowferry_%s %s\n", name, help, name,
               strstr(name, "_total") ? "counter" : "gauge");
}

static void add_sample(struct buf *out, const char *name, const char *job, double value)
{
    buf_printf(out, "rowferry_%s{name=\"", name);
    for (bool valid = utf8_valid(bytes_of(job)); *job; job++) {
        buf_add(out, "\\", *job == '"' || *job == '\\' || *job == '\n');
        buf_add_char(out, (char)(*job == '\n' ? 'n' : !valid && (*job & 0x80) ? '?' : *job));
    }
    buf_printf(out, "\"} %.15g\n", value);
}

static int64_t lag_of(const struct runs *runs, const char *name)
{
    for (const struct active_run *run = runs_oldest(runs); run; run = run->next) {
        AUTO_ARENA arena = {0};
        struct err ignored;
        if (run->progress.latest.size > 0 && strcmp(run->request.job, name) == 0)
            return json_get_int(json_parse(&arena, buf_bytes(&run->progress.latest), JSON_STRICT, &ignored), "lag", -1);
    }
    return -1;
}

static void write_jobs(const struct console_sources *sources, struct buf *out)
{
    static const char *const metrics[JOB_METRICS][2] = {
        {"job_last_run_success", "1 if the job's last finished run succeeded."},
        {"job_last_run_end_timestamp_seconds", "When it ended."},
        {"job_last_run_duration_seconds", "How long it took."},
        {"job_last_run_rows_written", "The rows that it wrote."},
        {"job_last_run_rows_rejected", "The rows that it rejected."},
        {"job_lag_messages", "How far a running job is behind its topic."},
        {"job_broken", "1 if the job's file cannot run as it stands."},
    };
    struct buf lines[JOB_METRICS] = {0};
    for (const struct listed_job *job = catalog_first(sources->catalog); job; job = job->next) {
        AUTO_QUERY last =
            history_query(sources->history,
                          "SELECT status = 'done', finished / 1e3, (finished - coalesce(started, finished)) / 1e3, "
                          "written, rejected FROM runs WHERE job = ? AND finished ORDER BY id DESC LIMIT 1",
                          "t", job->name);
        bool has_run = history_next(last);
        for (int i = SUCCESS; has_run && i <= REJECTED; i++)
            add_sample(&lines[i], metrics[i][0], job->name, sqlite3_column_double(last, i));
        int64_t lag = lag_of(sources->runs, job->name);
        if (lag >= 0)
            add_sample(&lines[LAG], metrics[LAG][0], job->name, (double)lag);
        add_sample(&lines[BROKEN], metrics[BROKEN][0], job->name, listed_job_problem(job) != NULL);
    }
    for (int i = 0; i < JOB_METRICS; i++) {
        introduce(out, metrics[i][0], metrics[i][1]);
        buf_add_bytes(out, buf_bytes(&lines[i]));
        buf_free(&lines[i]);
    }
}

void metrics_write(const struct console_sources *sources, struct buf *out)
{
    bool registered = sources->xxl_admin && xxl_admin_is_registered(sources->xxl_admin);
    runs_lock(sources->runs);
    struct runs_counters counters = runs_count(sources->runs);
    const struct {
        const char *name, *help;
        int64_t value;
    } metrics[] = {
        {"runs_running", "Runs that are running.", counters.running},
        {"runs_queued", "Runs that wait to start.", counters.queued},
        {"runs_done_total", "Runs that succeeded.", counters.done},
        {"runs_failed_total", "Runs that failed, timed out, were skipped or rejected rows.", counters.failed},
        {"runs_refused_total", "Runs that found the queue full.", counters.refused},
        {"overlaps_total", "Times at which a job was due while its last run went on.",
         scheduler_overlap_count(sources->scheduler)},
        {"alerts_failed_total", "Alerts that could not be sent.", alerts_failure_count(sources->alerts)},
        {"xxl_registered", "1 while XXL-JOB's admin takes the registration.", registered},
        {"resident_memory_bytes", "The service's own memory.", machine_read().own_memory},
        {"start_timestamp_seconds", "When the service started.", sources->started_ms / 1000},
    };
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        introduce(out, metrics[i].name, metrics[i].help);
        buf_printf(out, "rowferry_%s %" PRId64 "\n", metrics[i].name, metrics[i].value);
    }
    history_lock(sources->history);
    catalog_lock(sources->catalog);
    write_jobs(sources, out);
    catalog_unlock(sources->catalog);
    history_unlock(sources->history);
    runs_unlock(sources->runs);
}
