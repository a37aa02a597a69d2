/* A claim as a file that its holder keeps rewriting. Its age is judged by the server's clock alone. A holder on this
 * machine is known to be dead as soon as its process is gone. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json/write.h"
#include "base/log.h"
#include "base/small_file.h"
#include "base/unique_id.h"
#include "storage/remote/remote.h"

enum { LEASE_VERSION = 1, RENEWALS_PER_TERM = 6, READ_BACK_PAUSE_MS = 50, CLOCK_STEP_MS = 1000 };

struct lease {
    struct remote *remote;
    struct arena arena;
    const char *path, *machine, *content;
    char id[UNIQUE_ID_SIZE];
    pthread_t renewer;
    pthread_mutex_t lock; /* Held while the file is used, so that this process never reads its own half-written file. */
    pthread_cond_t wake;
    int64_t renewed_at; /* When the last write of the file began. */
    bool ending;
};

struct holder {
    struct file_info file;
    const struct json *json; /* NULL if the file is being rewritten, or its holder died in doing so. */
    const char *id;
};

/* Where a process ID means the same process: one boot of one kernel, and one PID namespace. Empty if unknown. */
static const char *name_machine(struct arena *arena)
{
    AUTO_BUF boot = {0};
    struct err ignored;
    struct stat space;
    if (!small_file_read("/proc/sys/kernel/random/boot_id", 100, &boot, &ignored) || stat("/proc/self/ns/pid", &space))
        return "";
    struct bytes id = bytes_trim(buf_bytes(&boot));
    return arena_printf(arena, "%.*s/%" PRIu64, BYTES_ARGS(id), (uint64_t)space.st_ino);
}

static bool describe_self(struct lease *self, struct err *err)
{
    char host_name[256] = "";
    (void)gethostname(host_name, sizeof host_name - 1);
    unique_id(self->id);
    if (!(self->machine = name_machine(&self->arena)))
        return err_no_memory(err);
    AUTO_BUF text = {0};
    struct json_writer json = json_compact(&text);
    json_begin_object(&json, NULL);
    json_put_int(&json, "version", LEASE_VERSION);
    json_put_string(&json, "id", self->id);
    json_put_int(&json, "termMs", self->remote->network.lease_ms);
    json_put_int(&json, "pid", getpid());
    json_put_string(&json, "machine", self->machine);
    json_put_string(&json, "host", host_name);
    json_end_object(&json);
    buf_add_char(&text, '\n');
    return (self->content = buf_keep(&text, &self->arena, err)) != NULL;
}

static bool read_holder(struct link *link, const char *path, struct arena *arena, struct holder *holder,
                        struct err *err)
{
    AUTO_BUF text = {0};
    struct err ignored;
    *holder = (struct holder){.id = ""};
    if (!link->remote->protocol->stat(link, path, &holder->file, err))
        return false;
    if (holder->file.kind == FILE_MISSING || holder->file.size == 0)
        return true;
    if (!link_get(link, &holder->file, &text, err)) {
        /* It was just rewritten or removed, as the next attempt will see. */
        err->kind = err->kind == ERR_FATAL ? ERR_TRANSIENT : err->kind;
        return false;
    }
    holder->json = json_parse(arena, buf_bytes(&text), JSON_STRICT, &ignored);
    const char *id = json_get_string(holder->json, "id");
    if (id && strlen(id) == UNIQUE_ID_SIZE - 1 && strspn(id, "0123456789abcdef") == strlen(id))
        holder->id = id;
    return true;
}

static bool find_holder(struct lease *self, struct arena *arena, struct holder *holder, struct err *err)
{
    struct attempt attempt = ATTEMPT(self->remote, "read", self->path, err);
    while (attempt_next(&attempt))
        attempt.ok = read_holder(attempt.link, self->path, arena, holder, err);
    return attempt.ok;
}

static bool refuse(const struct lease *self, const struct holder *holder, struct err *err)
{
    const char *host_name = json_get_string(holder->json, "host");
    if (!host_name)
        return err_set(err, ERR_HELD, "another process holds %s%s%s", PATH_ARGS(self->remote, self->path));
    return err_set(err, ERR_HELD, "process %" PRId64 " on %.100s holds %s%s%s", json_get_int(holder->json, "pid", 0),
                   host_name, PATH_ARGS(self->remote, self->path));
}

static bool write_file(struct lease *self, const char *path, struct err *err)
{
    struct attempt attempt = ATTEMPT(self->remote, "write", path, err);
    while (attempt_next(&attempt))
        attempt.ok = link_put(attempt.link, path, bytes_of(self->content), err);
    return attempt.ok;
}

/* The server's clock is read by writing a file, whose time is then compared with the lease's. */
static bool has_run_out(struct lease *self, const struct file_info *file, int64_t term_ms, bool *run_out,
                        struct err *err)
{
    struct store *store = &self->remote->store;
    struct file_info now;
    const char *probe = path_temporary(&self->arena, self->path);
    if (!probe)
        return err_no_memory(err);
    bool known = write_file(self, probe, err) && store->calls->stat(store, probe, &now, err);
    struct err ignored;
    (void)store->calls->remove(store, probe, &ignored);
    *run_out =
        known && file->modified > 0 && (now.modified - file->modified) / NANOS_PER_MILLI - CLOCK_STEP_MS > term_ms;
    return known;
}

static bool is_dead(struct lease *self, const struct holder *holder, bool *dead, struct err *err)
{
    const char *machine = json_get_string(holder->json, "machine");
    int64_t pid = json_get_int(holder->json, "pid", 0);
    *dead = machine && *machine && strcmp(machine, self->machine) == 0 && pid > 0 && pid <= INT32_MAX &&
            kill((pid_t)pid, 0) != 0 && errno == ESRCH;
    return *dead || has_run_out(self, &holder->file,
                                json_get_int(holder->json, "termMs", self->remote->network.lease_ms), dead, err);
}

/* Several runs may find the holder dead. Only the one that creates the ticket file may replace it. */
static bool take_ticket(struct lease *self, const char *ticket, struct err *err)
{
    struct store *store = &self->remote->store;
    if (store->calls->put_new(store, ticket, bytes_of(self->content), err))
        return true;
    struct file_info file;
    bool stale;
    struct err why;
    return err->kind == ERR_HELD && store->calls->stat(store, ticket, &file, &why) &&
           has_run_out(self, &file, self->remote->network.lease_ms, &stale, &why) && stale &&
           store->calls->remove(store, ticket, err) &&
           store->calls->put_new(store, ticket, bytes_of(self->content), err);
}

static bool take_over(struct lease *self, const struct holder *dead, struct err *err)
{
    struct store *store = &self->remote->store;
    const char *ticket = arena_printf(&self->arena, "%s.%s.tmp", self->path, dead->id);
    if (!(ticket || err_no_memory(err)) || !take_ticket(self, ticket, err))
        return false;
    struct holder now = {.id = ""};
    bool taken = find_holder(self, &self->arena, &now, err);
    if (taken && (now.file.modified != dead->file.modified || strcmp(now.id, dead->id) != 0))
        taken = refuse(self, &now, err);
    if (taken)
        taken = write_file(self, self->path, err);
    struct err ignored;
    (void)store->calls->remove(store, ticket, &ignored);
    return taken;
}

static bool check_own(struct lease *self, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct holder holder = {.id = ""};
    return find_holder(self, &arena, &holder, err) && (strcmp(holder.id, self->id) == 0 || refuse(self, &holder, err));
}

static bool acquire(struct lease *self, struct err *err)
{
    struct store *store = &self->remote->store;
    struct holder holder = {.id = ""};
    bool dead;
    if (!find_holder(self, &self->arena, &holder, err))
        return false;
    bool taken = false;
    if (holder.file.kind == FILE_MISSING)
        taken = store->calls->put_new(store, self->path, bytes_of(self->content), err);
    else if (is_dead(self, &holder, &dead, err))
        taken = dead ? take_over(self, &holder, err) : refuse(self, &holder, err);
    if (!taken)
        return false;
    /* On a store where two runs can both create the file, the later one's stays. So wait a moment, and read it back. */
    return !self->remote->protocol->looks_first ||
           (host_pause(store->host, READ_BACK_PAUSE_MS, err) && check_own(self, err));
}

static bool renew_now(struct lease *self, struct err *err)
{
    int64_t start = clock_nanos();
    if (!check_own(self, err) || !write_file(self, self->path, err))
        return false;
    self->renewed_at = start;
    return true;
}

static void *renew(void *argument)
{
    struct lease *self = argument;
    int64_t interval = self->remote->network.lease_ms * NANOS_PER_MILLI / RENEWALS_PER_TERM;
    struct err err = {0};
    pthread_mutex_lock(&self->lock);
    while (!self->ending && err.kind != ERR_HELD && err.kind != ERR_CANCELLED) {
        if (clock_wait(&self->wake, &self->lock, clock_nanos() + interval) || self->ending)
            continue;
        if (!renew_now(self, &err) && err.kind != ERR_CANCELLED)
            log_warn("this run's lease was not renewed: %s", err.text);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static bool remove_own(struct lease *self, struct link *link, struct err *err)
{
    struct holder holder = {.id = ""};
    if (!read_holder(link, self->path, &self->arena, &holder, err))
        return false;
    return strcmp(holder.id, self->id) != 0 || self->remote->protocol->remove(link, self->path, err);
}

static void give_up(struct lease *self)
{
    struct err err;
    struct attempt attempt = ATTEMPT(self->remote, "remove", self->path, &err);
    attempt.cleans_up = true;
    while (attempt_next(&attempt))
        attempt.ok = remove_own(self, attempt.link, &err);
    if (!attempt.ok)
        log_warn("%s", err.text);
}

static void free_lease(struct lease *self)
{
    pthread_cond_destroy(&self->wake);
    pthread_mutex_destroy(&self->lock);
    arena_free(&self->arena);
    free(self);
}

struct claim *lease_claim(struct store *store, const char *path, struct err *err)
{
    struct lease *self = malloc(sizeof *self);
    if (!self) {
        (void)err_no_memory(err);
        return NULL;
    }
    *self = (struct lease){(struct remote *)store, .lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    self->path = arena_string(&self->arena, path);
    self->renewed_at = clock_nanos();
    if ((self->path || err_no_memory(err)) && describe_self(self, err) && acquire(self, err)) {
        int failure = pthread_create(&self->renewer, NULL, renew, self);
        if (failure == 0)
            return (struct claim *)self;
        (void)err_errno(err, failure, "starting a thread");
        give_up(self);
    } else if (err->kind == ERR_CANCELLED) {
        give_up(self);
    }
    free_lease(self);
    return NULL;
}

bool lease_check(struct store *store, struct claim *claim, struct err *err)
{
    (void)store;
    struct lease *self = (struct lease *)claim;
    pthread_mutex_lock(&self->lock);
    /* The caller gets at least half a term for what it does next. */
    bool fresh = clock_nanos() - self->renewed_at < self->remote->network.lease_ms * NANOS_PER_MILLI / 2;
    bool own = fresh ? check_own(self, err) : renew_now(self, err);
    pthread_mutex_unlock(&self->lock);
    return own;
}

void lease_release(struct store *store, struct claim *claim)
{
    (void)store;
    struct lease *self = (struct lease *)claim;
    pthread_mutex_lock(&self->lock);
    self->ending = true;
    pthread_cond_signal(&self->wake);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->renewer, NULL);
    give_up(self);
    free_lease(self);
}
