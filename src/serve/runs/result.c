#include "serve/runs/result.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "engine/report/report.h"
#include "serve/runs/files.h"
#include "serve/runs/report_summary.h"
#include "serve/system/system.h"

enum { MAX_CURSORS_BYTES = 4096, MS_PER_HOUR = 3600 * 1000 };

static const struct json *read_summary(const struct serve_config *config, const struct active_run *run,
                                       struct arena *arena)
{
    AUTO_BUF path = {0};
    struct err ignored;
    const struct json *summary = report_summary_read(run_file(config, run->id, "report", &path), arena);
    return summary ? summary : json_parse(arena, buf_bytes(&run->progress.latest), JSON_STRICT, &ignored);
}

struct run_result run_result_read(const struct serve_config *config, const struct active_run *run, struct arena *arena)
{
    struct run_result result = {
        "failed", NULL,
        run->process.exited && WIFEXITED(run->process.wait_status) ? WEXITSTATUS(run->process.wait_status) : -1,
        read_summary(config, run, arena)};
    bool is_job = !run->request.interpreter;
    if (result.exit == RUN_DONE && (is_job || !run->stop_status)) {
        result.status = "done";
        result.message = json_get_string(result.summary, "nothingDone");
    } else if (run->stop_status) {
        result.status = run->stop_status;
        result.message = run->stop_reason;
    } else if (is_job && result.exit == RUN_DONE_WITH_REJECTS) {
        result.status = "rejects";
        result.message = arena_printf(arena, "%" PRId64 " rows were rejected, and the job sets no errorLimit",
                                      json_get_int(result.summary, "rejected", 0));
    } else {
        result.status = is_job && result.exit == RUN_HELD ? "held" : "failed";
        result.message = json_get_string(result.summary, "error");
        if (!result.message)
            result.message = result.exit >= 0 ? arena_printf(arena, "it exited with status %" PRId64, result.exit)
                                              : arena_printf(arena, "it was killed by signal %d",
                                                             WTERMSIG(run->process.wait_status));
    }
    return result;
}

void run_result_add_to_hour(struct history *history, bool done, bool failed, int64_t written)
{
    history_write(history,
                  "INSERT INTO hours VALUES (?1, ?2, ?3, ?4) ON CONFLICT (hour) DO UPDATE SET done = done + ?2, "
                  "failed = failed + ?3, written = written + ?4",
                  "iiii", wall_ms() / MS_PER_HOUR, (int64_t)done, (int64_t)failed, written);
}

void run_result_store(struct history *history, const struct active_run *run, const struct run_result *result)
{
    AUTO_BUF samples = {0};
    AUTO_BUF cursors = {0};
    progress_feed_write_samples(&run->progress, &samples);
    /* A job may have thousands of cursors, so the list is halved until it is small. */
    const struct json *list = json_get(result->summary, "cursors");
    for (struct json some = list ? *list : (struct json){0};
         some.count > 0 && (cursors.size == 0 || cursors.size > MAX_CURSORS_BYTES); some.count /= 2) {
        buf_clear(&cursors);
        json_write(&cursors, &some, 0);
    }
    history_write(history,
                  "UPDATE runs SET status = ?, message = ?, exit = nullif(?, -1), finished = ?, read = ?, written = "
                  "?, rejected = ?, bytes = ?, cursors = ?, samples = ? WHERE id = ?",
                  "ttiiiiiitti", result->status, result->message, result->exit, wall_ms(),
                  json_get_int(result->summary, "read", 0), json_get_int(result->summary, "written", 0),
                  json_get_int(result->summary, "rejected", 0), json_get_int(result->summary, "bytes", 0),
                  cursors.size > 0 && !cursors.failed ? buf_text(&cursors) : NULL,
                  samples.failed ? NULL : buf_text(&samples), run->id);
}
