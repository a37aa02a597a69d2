#include "cli/run/outcome.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/assert.h"
#include "base/clock.h"
#include "base/printable.h"
#include "base/small_file.h"

enum { GRACE_MS = 900 };

static struct {
    pthread_mutex_t lock;
    sigset_t signals;
    void (*stop)(void *work);
    void *work; /* NULL when there is none. */
    const char *reject_file;
    bool had_run, signalled;
    int64_t started;
    struct run_progress progress;
    FILE *report; /* NULL once it is written. */
    const char *report_path;
    bool report_decided; /* The report file has been opened, or must not be. */
} state = {.lock = PTHREAD_MUTEX_INITIALIZER};

void outcome_name_report(const char *path)
{
    state.report_path = path;
}

static bool open_report_locked(struct err *err)
{
    ASSERT_HOLDS(&state.lock);
    const char *path = state.report_path;
    state.report_decided = true;
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        state.report = stdout;
    } else if (make_folders_above(path, err)) {
        state.report = fopen(path, "we");
        if (!state.report)
            err_record_errno(err, errno, "cannot write %s", path);
    }
    if (state.report)
        return true;
    err->kind = ERR_CONFIG;
    return err_wrap(err, "--report");
}

bool outcome_open_outputs(const struct command_output *outputs, size_t count, const struct job *job, struct err *err)
{
    struct err clash;
    pthread_mutex_lock(&state.lock);
    bool apart = outputs_check(outputs, count, job, err);
    /* If the report itself clashes, it is never written. If another output does, the report tells of that failure. */
    state.report_decided = !output_check(outputs[0], job, &clash);
    bool ok = apart && (!state.report_path || open_report_locked(err));
    pthread_mutex_unlock(&state.lock);
    return ok;
}

static bool write_text_locked(const struct buf *text, struct err *err)
{
    ASSERT_HOLDS(&state.lock);
    if (state.report_path && !state.report_decided) {
        state.report_decided = true;
        if (!output_may_be_replaced(state.report_path))
            return err_set(err, ERR_CONFIG, "--report: %s is left as it is, since it is no report and may be an input",
                           state.report_path);
        if (!open_report_locked(err))
            return false;
    }
    FILE *file = state.report;
    if (!file)
        return true;
    state.report = NULL;
    AUTO_BUF shown = {0};
    printable_add(&shown, buf_bytes(text), BREAKS_KEPT);
    bool written = !text->failed && !shown.failed && fwrite(buf_bytes(&shown).data, 1, shown.size, file) == shown.size;
    written = (file == stdout ? fflush(file) : fclose(file)) == 0 && written;
    return written || err_errno(err, errno, "cannot write the report to %s", state.report_path);
}

bool outcome_write_text(const struct buf *text, struct err *err)
{
    pthread_mutex_lock(&state.lock);
    bool ok = write_text_locked(text, err);
    pthread_mutex_unlock(&state.lock);
    return ok;
}

bool outcome_write_report(const struct report *report, struct err *err)
{
    AUTO_BUF text = {0};
    report_write_json(&text, report);
    return outcome_write_text(&text, err);
}

/* Bypasses the log: the thread that will not stop may hold its lock, or have filled its pipe. */
static void say_without_blocking(const char *text)
{
    struct pollfd out = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (poll(&out, 1, 0) == 1 && (out.revents & POLLOUT))
        (void)dprintf(STDERR_FILENO, "error: %s\n", text);
}

static _Noreturn void force_exit(void)
{
    pthread_mutex_lock(&state.lock);
    struct report report = {.status = RUN_STOPPED, .totals = state.progress};
    struct counters *counters = &report.totals.counters;
    uint64_t accounted_for = counters->written + counters->rejected + counters->filtered + counters->skipped;
    counters->abandoned += counters->read > accounted_for ? counters->read - accounted_for : 0;
    counters->read = accounted_for;
    report.seconds = (double)(clock_nanos() - state.started) / NANOS_PER_SECOND;
    report.reject_file = counters->rejected > 0 ? state.reject_file : NULL;
    err_record(&report.error, ERR_CANCELLED, "stopped by a signal%s",
               state.had_run ? "; the run did not end in time, so its counts may be behind"
                             : " before the job started");
    struct err ignored;
    struct buf text = {0};
    report_write_json(&text, &report);
    if (!write_text_locked(&text, &ignored))
        say_without_blocking("cannot write the report");
    say_without_blocking(report.error.text);
    _exit(RUN_STOPPED);
}

static void end_process(int signal_number)
{
    (void)signal_number;
    _exit(RUN_STOPPED);
}

static void *await_signal(void *unused)
{
    (void)unused;
    int number;
    while (sigwait(&state.signals, &number) != 0) {
    }
    /* The last resort, should even the report's own write block. */
    (void)signal(SIGALRM, end_process);
    alarm(2);

    pthread_mutex_lock(&state.lock);
    bool had_run = state.had_run;
    state.signalled = true;
    if (state.work)
        state.stop(state.work);
    pthread_mutex_unlock(&state.lock);
    struct timespec grace = {.tv_nsec = had_run ? GRACE_MS * NANOS_PER_MILLI : 0};
    while (nanosleep(&grace, &grace) != 0) {
    }
    force_exit();
}

bool outcome_catch_signals(struct err *err)
{
    state.started = clock_nanos();
    sigemptyset(&state.signals);
    sigaddset(&state.signals, SIGINT);
    sigaddset(&state.signals, SIGTERM);
    sigaddset(&state.signals, SIGQUIT);
    struct sigaction hang_up;
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN) /* As under nohup. */
        sigaddset(&state.signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &state.signals, NULL);
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, await_signal, NULL);
    if (failure)
        return err_errno(err, failure, "cannot start a thread");
    pthread_detach(thread);
    return true;
}

static void watch(void (*stop)(void *work), void *work, const char *reject_file)
{
    pthread_mutex_lock(&state.lock);
    state.stop = stop;
    state.work = work;
    state.reject_file = reject_file;
    state.had_run = true;
    if (work && state.signalled)
        stop(work);
    pthread_mutex_unlock(&state.lock);
}

static void stop_run(void *run)
{
    run_stop(run);
}

void outcome_watch(struct run *run, const char *reject_file)
{
    watch(stop_run, run, reject_file);
}

void outcome_watch_work(void (*stop)(void *work), void *work)
{
    watch(stop, work, NULL);
}

void outcome_note_progress(const struct run_progress *progress)
{
    pthread_mutex_lock(&state.lock);
    state.progress = *progress;
    pthread_mutex_unlock(&state.lock);
}
