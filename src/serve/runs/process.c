#include "serve/runs/process.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "serve/runs/files.h"
#include "serve/system/child.h"

enum { GRACE_SECONDS = 5, MAX_ARGUMENTS = 24 };

/* The signal of the service's death reaches only this shell, which passes it on to all that the script has started. */
#define SCRIPT_WRAPPER "trap 'trap \"\" TERM; kill 0; wait; exit 143' TERM; \"$@\" & wait $!"

struct arguments {
    struct arena *arena;
    const char *words[MAX_ARGUMENTS + 1];
    size_t count;
    bool failed;
};

static void add(struct arguments *line, const char *word, const char *value)
{
    line->failed |= !word;
    line->words[line->count++] = word;
    if (value)
        line->words[line->count++] = value;
}

static void write_script_line(struct arguments *line, const struct run_request *request)
{
    add(line, "bash", "-c");
    add(line, SCRIPT_WRAPPER, "bash");
    add(line, request->interpreter, request->path);
    add(line, request->argument ? request->argument : "", NULL);
    add(line, arena_printf(line->arena, "%" PRId64, request->shard), NULL);
    add(line, arena_printf(line->arena, "%" PRId64, MAX_OF(request->shards, 1)), NULL);
}

static void write_job_line(struct arguments *line, const struct serve_config *config, int64_t id,
                           const struct run_request *request)
{
    AUTO_BUF path = {0};
    add(line, "rowferry", "run");
    add(line, request->path, "--progress=" CHILD_PROGRESS_PATH);
    add(line, arena_printf(line->arena, "--report=%s", run_file(config, id, "report", &path)), NULL);
    add(line, arena_printf(line->arena, "--rejects=%s", run_file(config, id, "rejects", &path)), NULL);
    if (config->home)
        add(line, "--home", config->home);
    if (request->shards > 1)
        add(line, arena_printf(line->arena, "--shard=%" PRId64 "/%" PRId64, request->shard, request->shards), NULL);
    if (config->job_encoding)
        add(line, "--job-encoding", config->job_encoding);
    if (request->variables)
        add(line, "--literal-variables", NULL);
    /* A run that waits past midnight, or is tried again then, is still for the day on which it was due. */
    add(line, arena_printf(line->arena, "--triggered-at=%" PRId64, request->triggered_ms), NULL);
    if (request->run_id)
        add(line, "--run-id", request->run_id);
    if (request->as_of)
        add(line, arena_printf(line->arena, "--as-of=%s", request->as_of), NULL);
    if (request->resume)
        add(line, "--resume", NULL);
    if (request->dry_run)
        add(line, "--dry-run", NULL);
}

static bool spawn(struct run_process *process, struct child_request child, bool with_progress, int *progress_pipe,
                  struct err *err)
{
    int ends[2] = {-1, -1};
    if (with_progress && pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return err_errno(err, errno, "making a pipe");
    *progress_pipe = ends[0];
    child.progress = ends[1];
    pid_t pid = child_start(&child, err);
    if (with_progress)
        (void)close(ends[1]);
    *process = (struct run_process){.pid = MAX_OF(pid, 0), .started = clock_nanos()};
    return pid > 0;
}

bool run_process_start(struct run_process *process, const struct serve_config *config, int64_t id,
                       const struct run_request *request, int *progress_pipe, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct arguments line = {.arena = &arena};
    if (request->interpreter)
        write_script_line(&line, request);
    else
        write_job_line(&line, config, id, request);
    /* Variables may be secrets, and anyone can read a command line, so they go in the environment. */
    const char *variables =
        arena_printf(&arena, JOB_VARIABLES_VARIABLE "=%s", request->variables ? request->variables : "{}");
    if (line.failed || !variables)
        return err_no_memory(err);
    run_log(config, id, "run %" PRId64 " of %s starts%s", id, request->job, request->attempt > 1 ? " as a retry" : "");
    AUTO_BUF path = {0};
    int log = open(run_file(config, id, "log", &path), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (log < 0)
        return err_errno(err, errno, "opening %s", buf_text(&path));
    struct child_request child = {request->interpreter ? "/bin/bash" : OWN_PROGRAM, line.words, variables, log, -1};
    bool started = spawn(process, child, !request->interpreter, progress_pipe, err);
    (void)close(log);
    return started;
}

void run_process_reap(struct run_process *process)
{
    if (!process->exited)
        process->exited = waitpid(process->pid, &process->wait_status, WNOHANG) == process->pid;
}

bool run_process_terminate(struct run_process *process)
{
    if (!process->kill_at) {
        process->kill_at = clock_nanos() + GRACE_SECONDS * NANOS_PER_SECOND;
        (void)kill(-process->pid, SIGTERM);
    }
    /* The group outlives its leader while anything that a script started is left. */
    bool overdue = clock_nanos() >= process->kill_at;
    bool anyone_left = kill(-process->pid, overdue ? SIGKILL : 0) == 0;
    return process->exited && (overdue || !anyone_left);
}
