/* Starting and stopping the service, and its main loop. */
#include "serve/service.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/log.h"
#include "base/secret.h"
#include "base/small_file.h"
#include "net/libcurl.h"
#include "serve/console.h"
#include "serve/serve.h"
#include "serve/token.h"
#include "serve/xxl.h"

enum { TICK_MS = 250, PURGE_EVERY_SECONDS = 60 };

struct parts {
    int signals, folder_lock;
    struct http_server *console, *executor;
    pthread_t threads[3];
    size_t thread_count;
};

void service_wake(const struct service *service)
{
    (void)eventfd_write(service->wake, 1);
}

void service_wait(struct service *service, int64_t deadline)
{
    (void)clock_wait(&service->changed, &service->lock, deadline);
}

static bool open_data(struct service *service, struct parts *parts, struct arena *arena, struct err *err)
{
    const struct serve_config *config = service->config;
    const char *lock = arena_printf(arena, "%s/lock", config->data),
               *history = arena_printf(arena, "%s/history.sqlite", config->data);
    char *folder = realpath(config->jobs, NULL);
    struct stat status;
    bool is_folder = folder && stat(folder, &status) == 0 && S_ISDIR(status.st_mode);
    service->jobs_folder = is_folder ? arena_string(arena, folder) : NULL;
    free(folder);
    if (!is_folder)
        return err_set(err, ERR_CONFIG, "--jobs: %s is not a folder", config->jobs);
    if (!lock || !history || !service->jobs_folder)
        return err_no_memory(err);
    /* Rejected rows are there, so it is private. */
    if (!make_folders_above(config->data, err) || (mkdir(config->data, 0700) != 0 && errno != EEXIST) ||
        (parts->folder_lock = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return err_errno(err, errno, "--data: cannot use %s", config->data);
    if (flock(parts->folder_lock, LOCK_EX | LOCK_NB) != 0)
        return err_set(err, ERR_HELD, "--data: another service is using %s", config->data);
    /* The folder may have been there, and open to all. SQLite gives its other files the mode of this one. */
    const char *runs = arena_printf(arena, "%s/runs", config->data);
    int file = runs ? private_file_open(history, O_APPEND, err) : -1;
    if (file < 0)
        return runs ? err_wrap(err, "--data") : err_no_memory(err);
    (void)close(file);
    if (mkdir(runs, S_IRWXU) != 0)
        (void)chmod(runs, S_IRWXU);
    return history_open(&service->history, history, err);
}

static bool open_signals(struct service *service, struct parts *parts, struct err *err)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    (void)signal(SIGCHLD, SIG_DFL);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return ((parts->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)) >= 0 &&
            (service->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) >= 0) ||
           err_errno(err, errno, "waiting for signals");
}

static bool start_thread(struct parts *parts, void *(*work)(void *), struct service *service, struct err *err)
{
    int failure = pthread_create(&parts->threads[parts->thread_count], NULL, work, service);
    parts->thread_count += failure == 0;
    return failure == 0 || err_errno(err, failure, "starting a thread");
}

/* A link that signs in is the one message that holds a secret, so the token is masked only once it is out. */
static bool announce_token(const struct service *service, const char *url, const char *path, struct err *err)
{
    const char *address = service->config->public_url ? service->config->public_url : url;
    log_info("sign in with %s%s#token=%s (scripts find the token in %s)", address,
             *address && address[strlen(address) - 1] == '/' ? "" : "/", service->token, path);
    return secret_add(service->token) || err_no_memory(err);
}

static bool start(struct service *service, struct parts *parts, struct arena *arena, struct err *err)
{
    const struct serve_config *config = service->config;
    bool with_xxl = config->xxl_admins.count > 0, with_console = strcmp(config->listen, "off") != 0;
    if (!open_signals(service, parts, err) || ((with_xxl || config->alerts.count > 0) && !libcurl_load(err)) ||
        (with_console && !(parts->console = console_listen(service, err))) ||
        (with_xxl && !(parts->executor = xxl_open(service, arena, err))) || !open_data(service, parts, arena, err))
        return false;
    bool makes_token = with_console && !config->token && !config->no_token;
    const char *token_path = arena_printf(arena, "%s/token", config->data);
    if (!token_path)
        return err_no_memory(err);
    service->token = makes_token ? token_keep(token_path, arena, err) : config->token;
    if (makes_token && !service->token)
        return false;
    results_recover(service);
    if ((parts->console && !http_server_start(parts->console, err)) ||
        (parts->executor && !http_server_start(parts->executor, err)) ||
        !start_thread(parts, catalog_watch, service, err) ||
        (with_xxl && !start_thread(parts, xxl_call_admin, service, err)) ||
        (config->alerts.count > 0 && !start_thread(parts, alerts_send, service, err)))
        return false;
    AUTO_BUF url = {0};
    if (parts->console)
        http_add_url(parts->console, &url);
    if (makes_token && !announce_token(service, buf_text(&url), token_path, err))
        return false;
    if (with_xxl)
        log_info("the XXL-JOB executor %s is at %s", config->xxl_app, service->xxl_url);
    log_info("serving the jobs in %s%s%s", config->jobs, parts->console ? "; the console is at " : "", buf_text(&url));
    return true;
}

/* Waits until the next whole second at most, since that is when jobs fall due. True if the service is to stop. */
static bool await_event(const struct service *service, int signals)
{
    struct pollfd sources[] = {{.fd = signals, .events = POLLIN}, {.fd = service->wake, .events = POLLIN}};
    (void)poll(sources, COUNT_OF(sources), (int)(TICK_MS - wall_ms() % TICK_MS));
    eventfd_t unused;
    (void)eventfd_read(service->wake, &unused);
    bool stop = false;
    for (struct signalfd_siginfo info; read(signals, &info, sizeof info) == sizeof info;)
        stop |= info.ssi_signo == SIGTERM || info.ssi_signo == SIGINT;
    return stop;
}

static void loop(struct service *service, int signals)
{
    int64_t next_purge = 0;
    for (bool going = true; going;) {
        bool stop = await_event(service, signals);
        pthread_mutex_lock(&service->lock);
        service->stopping |= stop;
        for (struct active_run *run = service->runs; service->stopping && run; run = run->next)
            runs_stop(run, "stopped", "the service was stopped");
        if (!service->stopping)
            scheduler_tick(service);
        runs_tick(service);
        if (clock_nanos() >= next_purge && !runs_purge(service))
            next_purge = clock_nanos() + PURGE_EVERY_SECONDS * NANOS_PER_SECOND;
        going = !service->stopping || service->runs;
        runs_save(service, !going);
        pthread_mutex_unlock(&service->lock);
    }
}

static void finish(struct service *service, const struct parts *parts)
{
    http_server_close(parts->console);
    http_server_close(parts->executor);
    pthread_mutex_lock(&service->lock);
    service->stopping = service->stopped = true;
    pthread_cond_broadcast(&service->changed);
    pthread_mutex_unlock(&service->lock);
    for (size_t i = 0; i < parts->thread_count; i++)
        pthread_join(parts->threads[i], NULL);
    catalog_free(service);
    history_close(&service->history);
    const int descriptors[] = {parts->signals, parts->folder_lock, service->wake};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        if (descriptors[i] >= 0)
            (void)close(descriptors[i]);
}

bool serve(const struct json *flags, const char *config_file, struct err *err)
{
    /* An arena for each thread would keep what that thread once needed. */
    (void)mallopt(M_ARENA_MAX, 1);
    struct serve_config config;
    struct service service = {.config = &config,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER,
                              .wake = -1,
                              .started_ms = wall_ms()};
    struct parts parts = {.signals = -1, .folder_lock = -1};
    bool ok = serve_config_read(&config, flags, config_file, err);
    if (!ok)
        err->kind = ERR_CONFIG;
    ok = ok && start(&service, &parts, &config.arena, err);
    if (ok)
        loop(&service, parts.signals);
    finish(&service, &parts);
    arena_free(&config.arena);
    return ok;
}
