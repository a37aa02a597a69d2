/* A run's child process. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "serve/child.h"
#include "serve/members.h"
#include "serve/service.h"

enum { GRACE_SECONDS = 5, MAX_ARGUMENTS = 20, LONGEST_LINE = 64 * 1024 };

/* The signal of the service's death reaches only this shell, which passes it on to all that the script has started. */
#define SCRIPT_KEEPER "trap 'trap \"\" TERM; kill 0; wait; exit 143' TERM; \"$@\" & wait $!"

struct command_line {
    const char *words[MAX_ARGUMENTS + 1];
    size_t count;
    bool failed;
};

static void add(struct command_line *line, const char *word, const char *value)
{
    line->failed |= !word;
    line->words[line->count++] = word;
    if (value)
        line->words[line->count++] = value;
}

static void write_script_line(struct command_line *line, struct active_run *run)
{
    const struct run_request *request = &run->request;
    add(line, "bash", "-c");
    add(line, SCRIPT_KEEPER, "bash");
    add(line, request->interpreter, request->path);
    add(line, request->argument ? request->argument : "", NULL);
    add(line, arena_printf(&run->arena, "%" PRId64, request->shard), NULL);
    add(line, arena_printf(&run->arena, "%" PRId64, MAX_OF(request->shards, 1)), NULL);
}

static void write_job_line(struct command_line *line, const struct service *service, struct active_run *run)
{
    const struct run_request *request = &run->request;
    AUTO_BUF path = {0};
    add(line, "rowferry", "run");
    add(line, request->path, "--progress=" CHILD_PROGRESS_PATH);
    add(line, arena_printf(&run->arena, "--report=%s", run_file(service, run->id, "report", &path)), NULL);
    add(line, arena_printf(&run->arena, "--rejects=%s", run_file(service, run->id, "rejects", &path)), NULL);
    if (service->config->home)
        add(line, "--home", service->config->home);
    if (request->shards > 1)
        add(line, arena_printf(&run->arena, "--shard=%" PRId64 "/%" PRId64, request->shard, request->shards), NULL);
    if (service->config->job_encoding)
        add(line, "--job-encoding", service->config->job_encoding);
    if (request->variables)
        add(line, "--literal-variables", NULL);
    /* A run that waits past midnight, or is tried again then, is still for the day on which it was due. */
    add(line, arena_printf(&run->arena, "--triggered-at=%" PRId64, request->triggered_ms), NULL);
    if (request->run_id)
        add(line, "--run-id", request->run_id);
    if (request->resume)
        add(line, "--resume", NULL);
    if (request->dry_run)
        add(line, "--dry-run", NULL);
}

bool run_start(struct service *service, struct active_run *run, struct err *err)
{
    const struct run_request *request = &run->request;
    struct command_line line = {0};
    if (request->interpreter)
        write_script_line(&line, run);
    else
        write_job_line(&line, service, run);
    /* Variables may be secrets, and anyone can read a command line. */
    const char *variables =
        arena_printf(&run->arena, JOB_VARIABLES_VARIABLE "=%s", request->variables ? request->variables : "{}");
    if (line.failed || !variables)
        return err_no_memory(err);
    run_log(service, run->id, "run %" PRId64 " of %s starts%s", run->id, request->job,
            request->attempt > 1 ? " as a retry" : "");
    AUTO_BUF path = {0};
    int ends[2] = {-1, -1}, log = open(run_file(service, run->id, "log", &path), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (log < 0)
        return err_errno(err, errno, "opening %s", buf_text(&path));
    pid_t child = -1;
    if (!request->interpreter && pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        err_record_errno(err, errno, "making a pipe");
    else
        child = child_start(&(struct child_request){request->interpreter ? "/bin/bash" : OWN_PROGRAM, line.words,
                                                    variables, log, ends[1]},
                            err);
    (void)close(log);
    if (ends[1] >= 0)
        (void)close(ends[1]);
    run->progress_pipe = ends[0];
    run->pid = MAX_OF(child, 0);
    run->started = run->noted_at = clock_nanos();
    return child > 0;
}

static void add_sample(struct active_run *run, int64_t milliseconds, int64_t rows)
{
    struct samples *samples = run->samples ? run->samples : (run->samples = calloc(1, sizeof *samples));
    if (!samples ||
        (samples->count > 0 && milliseconds - samples->items[samples->count - 1].milliseconds < samples->spacing_ms))
        return;
    if (samples->count == MAX_SAMPLES) {
        samples->count /= 2;
        for (size_t i = 0; i < samples->count; i++)
            samples->items[i] = samples->items[2 * i + 1];
        samples->spacing_ms = milliseconds / (int64_t)samples->count;
    }
    samples->items[samples->count].milliseconds = milliseconds;
    samples->items[samples->count++].rows = rows;
}

static void take_line(struct active_run *run)
{
    AUTO_ARENA arena = {0};
    struct err ignored;
    const struct json *progress = json_parse(&arena, buf_bytes(&run->partial), JSON_STRICT, &ignored);
    buf_clear(&run->partial);
    if (!json_get(progress, "milliseconds"))
        return;
    buf_clear(&run->progress);
    json_write(&run->progress, progress, 0);
    add_sample(run, json_get_int(progress, "milliseconds", 0), json_get_int(progress, "read", 0));
}

void run_read_progress(struct active_run *run)
{
    char piece[4096];
    for (ssize_t size; run->progress_pipe >= 0 && (size = read(run->progress_pipe, piece, sizeof piece)) > 0;) {
        for (ssize_t i = 0; i < size; i++) {
            if (piece[i] == '\n')
                take_line(run);
            else if (run->partial.size < LONGEST_LINE)
                buf_add_char(&run->partial, piece[i]);
        }
    }
}

bool run_has_ended(struct active_run *run)
{
    bool was_over = run->exited;
    run->exited = was_over || waitpid(run->pid, &run->wait_status, WNOHANG) == run->pid;
    /* One that ended before the signal could be sent has its own result. */
    if (run->exited && !run->kill_at)
        run->stop_status = NULL;
    if (!run->stop_status)
        return run->exited;
    if (!run->kill_at) {
        run->kill_at = clock_nanos() + GRACE_SECONDS * NANOS_PER_SECOND;
        (void)kill(-run->pid, SIGTERM);
    }
    /* The group outlives its leader while anything that a script started is left. */
    bool overdue = clock_nanos() >= run->kill_at;
    bool anyone_left = kill(-run->pid, overdue ? SIGKILL : 0) == 0;
    return run->exited && (overdue || !anyone_left);
}

void run_put_samples(struct buf *out, const struct active_run *run)
{
    buf_add_char(out, '[');
    for (size_t i = 0; run->samples && i < run->samples->count; i++)
        buf_printf(out, "%s[%" PRId64 ",%" PRId64 "]", i > 0 ? "," : "", run->samples->items[i].milliseconds,
                   run->samples->items[i].rows);
    buf_add_char(out, ']');
}
