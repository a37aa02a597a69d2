#include "serve/scheduler/catalog.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>

#include "base/log.h"
#include "serve/system/system.h"
#include "serve/system/worker.h"

enum { SCAN_EVERY_MS = 1000, MAX_DEPTH = 8, MAX_JOBS = 10000, MAX_CHAIN = 64, MAX_VISITS = 10000 };

struct catalog {
    const struct serve_config *config;
    char *folder;         /* The job folder's real path. */
    struct worker worker; /* Its lock guards the members below. */
    struct listed_job *jobs;
    bool scanned;
};

static const char *const extensions[] = {".json", ".yaml", ".yml"};

struct scan {
    struct catalog *catalog;
    size_t count;
    bool changed, failed;
};

/* Fails for a path whose links lead out of the job folder. */
static bool stat_inside(const struct catalog *catalog, const char *path, struct stat *status)
{
    char real[PATH_MAX];
    size_t size = strlen(catalog->folder);
    return realpath(path, real) && strncmp(real, catalog->folder, size) == 0 && real[size] == '/' &&
           stat(real, status) == 0;
}

/* The name without its extension, if that is a job file's. */
static struct bytes stem_of(const char *name)
{
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot && i < COUNT_OF(extensions); i++)
        if (strcmp(dot, extensions[i]) == 0)
            return bytes_between(name, dot);
    return bytes_of(name);
}

static bool is_same_version(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size && a->st_ctim.tv_sec == b->st_ctim.tv_sec &&
           a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static struct listed_job *find(const struct catalog *catalog, const char *name)
{
    struct listed_job *job = catalog->jobs;
    while (job && strcmp(job->name, name) != 0)
        job = job->next;
    return job;
}

void catalog_lock(struct catalog *catalog)
{
    lock_take(&catalog->worker.lock);
}

void catalog_unlock(struct catalog *catalog)
{
    lock_release(&catalog->worker.lock);
}

struct listed_job *catalog_first(const struct catalog *catalog)
{
    ASSERT(lock_is_held(&catalog->worker.lock));
    return catalog->jobs;
}

struct listed_job *catalog_find(const struct catalog *catalog, const char *name)
{
    ASSERT(lock_is_held(&catalog->worker.lock));
    return find(catalog, name);
}

bool catalog_is_scanned(const struct catalog *catalog)
{
    ASSERT(lock_is_held(&catalog->worker.lock));
    return catalog->scanned;
}

const struct schedule *listed_job_schedule(const struct listed_job *job)
{
    static const struct schedule none;
    return job && job->scheduled ? &job->scheduled->schedule : &none;
}

const char *listed_job_problem(const struct listed_job *job)
{
    return job->file->problem ? job->file->problem : job->order_problem;
}

void catalog_reschedule(const struct catalog *catalog, struct listed_job *job, int64_t after)
{
    ASSERT(lock_is_held(&catalog->worker.lock));
    const struct schedule *schedule = listed_job_schedule(job);
    const struct zone *zone = schedule->zone ? schedule->zone : catalog->config->zone;
    job->next_due = schedule->cron_text ? cron_next(&schedule->cron, zone, after) : CRON_NEVER;
}

static void free_job(struct listed_job *job)
{
    if (job->scheduled != job->file)
        job_file_free(job->scheduled);
    job_file_free(job->file);
    free(job->name);
    free(job->path);
    free(job);
}

static struct listed_job *add_job(struct catalog *catalog, const char *name)
{
    struct listed_job **link = &catalog->jobs, *job = calloc(1, sizeof *job);
    if (job)
        job->name = strdup(name);
    if (!job || !job->name) {
        free(job);
        return NULL;
    }
    while (*link && strcmp((*link)->name, name) < 0)
        link = &(*link)->next;
    job->next = *link;
    job->next_due = CRON_NEVER;
    return *link = job;
}

static void apply_new_schedule(const struct catalog *catalog, struct listed_job *job)
{
    int64_t now = wall_ms() / 1000;
    /* A time that has come but was not yet acted on must not be lost to an edit. */
    int64_t after = MIN_OF(now, job->next_due - 1);
    if (listed_job_schedule(job)->cron.at_start && !catalog->scanned)
        job->next_due = now;
    else
        catalog_reschedule(catalog, job, after);
}

/* A file that breaks keeps its last schedule, so that its runs fail with an alert and do not just cease. */
static void replace_file(struct catalog *catalog, struct listed_job *job, struct job_file *file)
{
    if (job->file != job->scheduled)
        job_file_free(job->file);
    job->file = file;
    if (file->has_schedule) {
        job_file_free(job->scheduled);
        job->scheduled = file;
        apply_new_schedule(catalog, job);
    }
    if (file->problem)
        log_warn("%s cannot run as it stands: %s", job->name, file->problem);
}

/* Only the catalog's thread adds, removes or replaces jobs, so it may look them up without the lock. */
static void visit_file(struct scan *scan, const char *name, const char *path, const struct stat *status)
{
    struct catalog *catalog = scan->catalog;
    struct listed_job *job = find(catalog, name);
    if ((job && job->seen) || scan->count++ >= MAX_JOBS)
        return;
    if (job && strcmp(job->path, path) == 0 && is_same_version(&job->file->status, status)) {
        job->seen = true;
        return;
    }
    struct job_file *file = job_file_read(catalog->config, path, status);
    char *copy = strdup(path);
    catalog_lock(catalog);
    scan->failed |= catalog->worker.stopped;
    if (file && copy && !job)
        job = add_job(catalog, name);
    if (file && copy && job) {
        free(job->path);
        job->path = copy;
        job->seen = scan->changed = true;
        replace_file(catalog, job, file);
    } else {
        scan->failed = true;
        job_file_free(file);
        free(copy);
    }
    catalog_unlock(catalog);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static void visit_folder(struct scan *scan, const char *folder, int depth)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, alphasort);
    scan->failed |= count < 0 && depth == 0;
    for (int i = 0; i < count; i++) {
        AUTO_BUF path = {0};
        AUTO_BUF name = {0};
        struct stat status;
        buf_printf(&path, "%s/%s", folder, entries[i]->d_name);
        free(entries[i]);
        if (scan->failed || path.failed || !stat_inside(scan->catalog, buf_text(&path), &status))
            continue;
        const char *relative = buf_text(&path) + strlen(scan->catalog->folder) + 1;
        buf_add_bytes(&name, stem_of(relative));
        if (S_ISDIR(status.st_mode) && depth < MAX_DEPTH)
            visit_folder(scan, buf_text(&path), depth + 1);
        else if (S_ISREG(status.st_mode) && name.size < strlen(relative))
            visit_file(scan, buf_text(&name), buf_text(&path), &status);
    }
    if (count >= 0)
        free((void *)entries);
}

static bool leads_to(const struct catalog *catalog, const struct listed_job *from, const struct listed_job *to,
                     int depth, int *visits)
{
    struct strings after = listed_job_schedule(from)->after;
    for (size_t i = 0; depth < MAX_CHAIN && i < after.count && ++*visits < MAX_VISITS; i++) {
        const struct listed_job *earlier = catalog_find(catalog, after.items[i]);
        if (earlier == to || leads_to(catalog, earlier, to, depth + 1, visits))
            return true;
    }
    return false;
}

/* Finds the jobs whose `after` names a missing job, or leads in a circle. */
static void check_order(struct catalog *catalog)
{
    for (struct listed_job *job = catalog->jobs; job; job = job->next) {
        struct strings after = listed_job_schedule(job)->after;
        int visits = 0;
        const char *problem =
            leads_to(catalog, job, job, 0, &visits) ? "job.schedule.after: the job comes after itself" : NULL;
        for (size_t i = 0; i < after.count; i++)
            problem = catalog_find(catalog, after.items[i])
                          ? problem
                          : "job.schedule.after: it names a job that is not in the folder";
        if (problem && problem != job->order_problem)
            log_warn("%s: %s", job->name, problem);
        job->order_problem = problem;
    }
}

/* Removes the jobs that the scan did not find, unless the scan failed. */
static void finish_scan(struct scan *scan)
{
    struct catalog *catalog = scan->catalog;
    for (struct listed_job **link = &catalog->jobs, *job; (job = *link);) {
        if (job->seen || scan->failed) {
            job->seen = false;
            link = &job->next;
        } else {
            log_info("%s is gone from the folder", job->name);
            *link = job->next;
            free_job(job);
            scan->changed = true;
        }
    }
    if (scan->changed)
        check_order(catalog);
    if (scan->count > MAX_JOBS && scan->changed)
        log_error("the folder has more than %d jobs; the rest are left out", MAX_JOBS);
    catalog->scanned = true;
}

static void *watch_folder(void *argument)
{
    struct catalog *catalog = argument;
    for (bool going = true; going;) {
        struct scan scan = {.catalog = catalog};
        visit_folder(&scan, catalog->folder, 0);
        int64_t next = clock_nanos() + SCAN_EVERY_MS * NANOS_PER_MILLI;
        catalog_lock(catalog);
        finish_scan(&scan);
        worker_sleep(&catalog->worker, next);
        going = !catalog->worker.stopped;
        catalog_unlock(catalog);
    }
    return NULL;
}

struct catalog *catalog_open(const struct serve_config *config, struct err *err)
{
    char *folder = realpath(config->jobs, NULL);
    struct stat status;
    if (!folder || stat(folder, &status) != 0 || !S_ISDIR(status.st_mode)) {
        free(folder);
        err_record(err, ERR_CONFIG, "--jobs: %s is not a folder", config->jobs);
        return NULL;
    }
    struct catalog *catalog = malloc(sizeof *catalog);
    if (!catalog) {
        free(folder);
        (void)err_no_memory(err);
        return NULL;
    }
    *catalog = (struct catalog){.config = config, .folder = folder, .worker = WORKER(LOCK_CATALOG)};
    return catalog;
}

bool catalog_start(struct catalog *catalog, struct err *err)
{
    return worker_start(&catalog->worker, watch_folder, catalog, err);
}

void catalog_stop(struct catalog *catalog)
{
    if (catalog)
        worker_stop(&catalog->worker);
}

void catalog_close(struct catalog *catalog)
{
    if (!catalog)
        return;
    worker_join(&catalog->worker);
    for (struct listed_job *job; (job = catalog->jobs);) {
        catalog->jobs = job->next;
        free_job(job);
    }
    free(catalog->folder);
    free(catalog);
}

bool catalog_resolve(struct catalog *catalog, const char *name, struct run_request *request, struct arena *arena,
                     struct err *err)
{
    struct bytes stem = stem_of(name);
    bool plain = name[0] != '.' && name[0] != '/' && !strstr(name, "/.") && !strstr(name, "//");
    request->job = arena_copy(arena, stem.data, stem.size);
    for (size_t i = 0; plain && request->job && i < COUNT_OF(extensions); i++) {
        struct stat status;
        request->path = arena_printf(arena, "%s/%s%s", catalog->folder, request->job,
                                     name[stem.size] ? name + stem.size : extensions[i]);
        if (request->path && stat_inside(catalog, request->path, &status) && S_ISREG(status.st_mode))
            return true;
    }
    size_t matches = 0;
    catalog_lock(catalog);
    for (const struct listed_job *job = catalog->jobs; job; job = job->next) {
        if (job->file->own_name && strcmp(job->file->own_name, name) == 0) {
            /* Copies, since the job may be gone once the lock is released. */
            request->job = arena_string(arena, job->name);
            request->path = arena_string(arena, job->path);
            matches++;
        }
    }
    catalog_unlock(catalog);
    if (matches == 1)
        return (request->job && request->path) || err_no_memory(err);
    return err_set(err, ERR_CONFIG, "there is %s job \"%.200s\" in the jobs folder", matches ? "more than one" : "no",
                   name);
}
