#include "serve/serve.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/log.h"
#include "base/secret.h"
#include "base/small_file.h"
#include "net/libcurl.h"
#include "serve/console/console.h"
#include "serve/console/token.h"
#include "serve/runs/files.h"
#include "serve/system/system.h"
#include "serve/xxl/executor.h"

enum { TICK_MS = 250, PURGE_EVERY_SECONDS = 60 };

/* Only the main thread uses it. A part is NULL until it is made, or if the settings leave it out. */
struct service {
    struct serve_config config;
    int64_t started_ms;
    int signals, folder_lock;
    const char
        *token; /* The console's token: the one that was given, or else the service's own. NULL with --no-token. */
    const char *own_token_path; /* NULL unless the token is the service's own. */
    struct history *history;
    struct alerts *alerts;
    struct runs *runs;
    struct catalog *catalog;
    struct scheduler *scheduler;
    struct xxl_executor *xxl_executor;
    struct xxl_admin *xxl_admin;
    struct console *console;
};

/* Comes before any thread starts, so that all threads inherit the mask. */
static bool open_signals(struct service *service, struct err *err)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    (void)signal(SIGCHLD, SIG_DFL);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    service->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    return service->signals >= 0 || err_errno(err, errno, "waiting for signals");
}

static bool open_listeners(struct service *service, struct err *err)
{
    const struct serve_config *config = &service->config;
    if (strcmp(config->listen, "off") != 0) {
        service->console = console_listen(config, err);
        if (!service->console)
            return false;
    }
    if (config->xxl_admins.count == 0)
        return true;
    service->xxl_executor = xxl_executor_open(config, err);
    return service->xxl_executor != NULL;
}

static bool lock_data_folder(struct service *service, const char *lock_path, struct err *err)
{
    const char *folder = service->config.data;
    /* The folder holds rejected rows, so it is private. */
    if (!make_folders_above(folder, err) || (mkdir(folder, 0700) != 0 && errno != EEXIST))
        return err_errno(err, errno, "--data: cannot use %s", folder);
    service->folder_lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (service->folder_lock < 0)
        return err_errno(err, errno, "--data: cannot use %s", folder);
    if (flock(service->folder_lock, LOCK_EX | LOCK_NB) != 0)
        return err_set(err, ERR_HELD, "--data: another service is using %s", folder);
    return true;
}

static bool open_data_folder(struct service *service, struct err *err)
{
    AUTO_ARENA arena = {0};
    const char *lock = arena_printf(&arena, "%s/lock", service->config.data);
    const char *history = arena_printf(&arena, "%s/history.sqlite", service->config.data);
    const char *runs = arena_printf(&arena, "%s/runs", service->config.data);
    if (!lock || !history || !runs)
        return err_no_memory(err);
    if (!lock_data_folder(service, lock, err))
        return false;
    /* A folder that was already there may be open to all, so what is in it is made private too. SQLite gives its other
     * files the mode of this one. */
    int file = private_file_open(history, O_APPEND, err);
    if (file < 0)
        return err_wrap(err, "--data");
    (void)close(file);
    if (mkdir(runs, S_IRWXU) != 0)
        (void)chmod(runs, S_IRWXU);
    service->history = history_open(history, err);
    return service->history != NULL;
}

static bool choose_token(struct service *service, struct err *err)
{
    struct serve_config *config = &service->config;
    service->token = config->token;
    if (!service->console || config->token || config->no_token)
        return true;
    service->own_token_path = arena_printf(&config->arena, "%s/token", config->data);
    if (!service->own_token_path)
        return err_no_memory(err);
    service->token = token_keep(service->own_token_path, &config->arena, err);
    return service->token != NULL;
}

static bool run_must_wait(void *context, const struct run_request *request, const char **skip_reason)
{
    const struct service *service = context;
    return scheduler_must_wait(service->scheduler, request, skip_reason);
}

static void on_run_ended(void *context, const struct run_request *request)
{
    const struct service *service = context;
    scheduler_submit_followers(service->scheduler, request->job);
    if (request->xxl)
        xxl_admin_note_result(service->xxl_admin);
}

static bool open_parts(struct service *service, struct err *err)
{
    const struct serve_config *config = &service->config;
    service->catalog = catalog_open(config, err);
    if (!service->catalog)
        return false;
    if (!open_data_folder(service, err) || !choose_token(service, err))
        return false;
    service->alerts = alerts_new(config);
    if (!service->alerts)
        return err_no_memory(err);
    struct runs_hooks hooks = {.context = service, .must_wait = run_must_wait, .ended = on_run_ended};
    service->runs = runs_open(config, service->history, service->alerts, hooks, err);
    if (!service->runs)
        return false;
    service->scheduler = scheduler_new(service->catalog, service->runs, service->history, service->alerts);
    if (!service->scheduler)
        return err_no_memory(err);
    if (!service->xxl_executor)
        return true;
    service->xxl_admin = xxl_admin_new(config, service->history, xxl_executor_url(service->xxl_executor));
    return service->xxl_admin || err_no_memory(err);
}

static bool start_threads(struct service *service, struct err *err)
{
    struct console_sources sources = {.config = &service->config,
                                      .runs = service->runs,
                                      .history = service->history,
                                      .catalog = service->catalog,
                                      .scheduler = service->scheduler,
                                      .alerts = service->alerts,
                                      .xxl_admin = service->xxl_admin,
                                      .started_ms = service->started_ms};
    if (service->console && !console_start(service->console, &sources, service->token, err))
        return false;
    if (service->xxl_executor &&
        !xxl_executor_start(service->xxl_executor, service->runs, service->history, service->catalog, err))
        return false;
    if (!catalog_start(service->catalog, err))
        return false;
    if (service->xxl_admin && !xxl_admin_start(service->xxl_admin, err))
        return false;
    return alerts_start(service->alerts, err);
}

static bool announce(const struct service *service, struct err *err)
{
    const struct serve_config *config = &service->config;
    AUTO_BUF url = {0};
    if (service->console)
        console_add_url(service->console, &url);
    if (service->own_token_path) {
        /* The link that signs in is the one message that holds a secret, so the token is masked only after it. */
        const char *address = config->public_url ? config->public_url : buf_text(&url);
        log_info("sign in with %s%s#token=%s (scripts find the token in %s)", address,
                 *address && address[strlen(address) - 1] == '/' ? "" : "/", service->token, service->own_token_path);
        if (!secret_add(service->token))
            return err_no_memory(err);
    }
    if (service->xxl_executor)
        log_info("the XXL-JOB executor %s is at %s", config->xxl_app, xxl_executor_url(service->xxl_executor));
    log_info("serving the jobs in %s%s%s", config->jobs, service->console ? "; the console is at " : "",
             buf_text(&url));
    return true;
}

static bool start(struct service *service, struct err *err)
{
    if (!open_signals(service, err))
        return false;
    bool makes_calls = service->config.xxl_admins.count > 0 || service->config.alerts.count > 0;
    if (makes_calls && !libcurl_load(err))
        return false;
    if (!open_listeners(service, err) || !open_parts(service, err))
        return false;
    if (!start_threads(service, err))
        return false;
    return announce(service, err);
}

/* Waits until the next tick at most. Ticks are aligned to whole seconds, when jobs fall due. True if a signal asks the
 * service to stop. */
static bool await_event(const struct service *service)
{
    runs_await_work(service->runs, service->signals, (int)(TICK_MS - wall_ms() % TICK_MS));
    bool stop = false;
    for (struct signalfd_siginfo info; read(service->signals, &info, sizeof info) == sizeof info;)
        stop |= info.ssi_signo == SIGTERM || info.ssi_signo == SIGINT;
    return stop;
}

static void run_main_loop(const struct service *service)
{
    struct runs *runs = service->runs;
    int64_t next_purge = 0;
    for (bool stopping = false, finished = false; !finished;) {
        stopping |= await_event(service);
        runs_lock(runs);
        history_lock(service->history);
        if (stopping)
            runs_shut_down(runs);
        else
            scheduler_tick(service->scheduler);
        runs_tick(runs);
        if (clock_nanos() >= next_purge && !run_files_purge(&service->config, service->history))
            next_purge = clock_nanos() + PURGE_EVERY_SECONDS * NANOS_PER_SECOND;
        finished = stopping && !runs_oldest(runs);
        runs_save(runs, finished);
        history_unlock(service->history);
        runs_unlock(runs);
    }
}

static void close_parts(struct service *service)
{
    /* The HTTP servers go first, since their handlers use all other parts. */
    console_close(service->console);
    xxl_executor_close(service->xxl_executor);

    /* The workers are all told before any is joined, so that their last calls overlap. */
    catalog_stop(service->catalog);
    xxl_admin_stop(service->xxl_admin);
    alerts_stop(service->alerts);

    xxl_admin_free(service->xxl_admin);
    scheduler_free(service->scheduler);
    catalog_close(service->catalog);
    runs_close(service->runs);
    alerts_free(service->alerts);
    history_close(service->history);
    if (service->signals >= 0)
        (void)close(service->signals);
    if (service->folder_lock >= 0)
        (void)close(service->folder_lock);
}

bool serve(const struct json *flags, const char *config_file, struct err *err)
{
    /* With a malloc arena for each thread, each would keep the memory that its thread once needed. */
    (void)mallopt(M_ARENA_MAX, 1);
    struct service service = {.started_ms = wall_ms(), .signals = -1, .folder_lock = -1};
    bool ok = serve_config_read(&service.config, flags, config_file, err);
    if (ok)
        ok = start(&service, err);
    else
        err->kind = ERR_CONFIG;
    if (ok)
        run_main_loop(&service);
    close_parts(&service);
    arena_free(&service.config.arena);
    return ok;
}
