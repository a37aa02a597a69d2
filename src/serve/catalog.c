/* The job folder, looked at every second. A job's name is its path there, without the extension. */
#include <dirent.h>
#include <limits.h>
#include <stdlib.h>

#include "base/log.h"
#include "serve/service.h"

enum { SCAN_EVERY_MS = 1000, DEEPEST = 8, MAX_JOBS = 10000 };

static const char *const extensions[] = {".json", ".yaml", ".yml"};

struct scan {
    struct service *service;
    size_t count;
    bool changed, failed;
};

/* No link may lead out of the folder. */
static bool stat_inside(const struct service *service, const char *path, struct stat *status)
{
    char real[PATH_MAX];
    size_t size = strlen(service->jobs_folder);
    return realpath(path, real) && strncmp(real, service->jobs_folder, size) == 0 && real[size] == '/' &&
           stat(real, status) == 0;
}

/* Without a job file's extension, if it has one. */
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

struct listed_job *catalog_find(const struct service *service, const char *name)
{
    struct listed_job *job = service->jobs;
    while (job && strcmp(job->name, name) != 0)
        job = job->next;
    return job;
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

static struct listed_job *add_job(struct service *service, const char *name)
{
    struct listed_job **link = &service->jobs, *job = calloc(1, sizeof *job);
    if (!job || !(job->name = strdup(name))) {
        free(job);
        return NULL;
    }
    while (*link && strcmp((*link)->name, name) < 0)
        link = &(*link)->next;
    job->next = *link;
    job->next_due = CRON_NEVER;
    return *link = job;
}

/* A file that breaks keeps its last schedule, so its runs fail aloud and do not just cease. */
static void adopt(struct service *service, struct listed_job *job, struct job_file *file)
{
    if (job->file != job->scheduled)
        job_file_free(job->file);
    job->file = file;
    if (file->has_schedule) {
        job_file_free(job->scheduled);
        job->scheduled = file;
        scheduler_adopt(service, job);
    }
    if (file->problem)
        log_warn("%s cannot run as it stands: %s", job->name, file->problem);
}

/* Only this thread changes the list, so it reads it without the lock. */
static void visit_file(struct scan *scan, const char *name, const char *path, const struct stat *status)
{
    struct service *service = scan->service;
    struct listed_job *job = catalog_find(service, name);
    if ((job && job->seen) || scan->count++ >= MAX_JOBS)
        return;
    if (job && strcmp(job->path, path) == 0 && is_same_version(&job->file->status, status)) {
        job->seen = true;
        return;
    }
    struct job_file *file = job_file_read(service->config, path, status);
    char *copy = strdup(path);
    pthread_mutex_lock(&service->lock);
    scan->failed |= service->stopping;
    if (file && copy && (job || (job = add_job(service, name)))) {
        free(job->path);
        job->path = copy;
        job->seen = scan->changed = true;
        adopt(service, job, file);
    } else {
        scan->failed = true;
        job_file_free(file);
        free(copy);
    }
    pthread_mutex_unlock(&service->lock);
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
        if (scan->failed || path.failed || !stat_inside(scan->service, buf_text(&path), &status))
            continue;
        const char *relative = buf_text(&path) + strlen(scan->service->jobs_folder) + 1;
        buf_add_bytes(&name, stem_of(relative));
        if (S_ISDIR(status.st_mode) && depth < DEEPEST)
            visit_folder(scan, buf_text(&path), depth + 1);
        else if (S_ISREG(status.st_mode) && name.size < strlen(relative))
            visit_file(scan, buf_text(&name), buf_text(&path), &status);
    }
    if (count >= 0)
        free((void *)entries);
}

static void conclude(struct scan *scan)
{
    struct service *service = scan->service;
    for (struct listed_job **link = &service->jobs, *job; (job = *link);) {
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
        scheduler_check_order(service);
    if (scan->count > MAX_JOBS && scan->changed)
        log_error("the folder has more than %d jobs; the rest are left out", MAX_JOBS);
    service->scanned = true;
}

void *catalog_watch(void *argument)
{
    struct service *service = argument;
    for (bool going = true; going;) {
        struct scan scan = {.service = service};
        visit_folder(&scan, service->jobs_folder, 0);
        int64_t next = clock_nanos() + SCAN_EVERY_MS * NANOS_PER_MILLI;
        pthread_mutex_lock(&service->lock);
        conclude(&scan);
        while (!service->stopped && clock_nanos() < next)
            service_wait(service, next);
        going = !service->stopped;
        pthread_mutex_unlock(&service->lock);
    }
    return NULL;
}

void catalog_free(struct service *service)
{
    for (struct listed_job *job; (job = service->jobs);) {
        service->jobs = job->next;
        free_job(job);
    }
}

bool catalog_resolve(const struct service *service, const char *name, struct run_request *request, struct arena *arena,
                     struct err *err)
{
    struct bytes stem = stem_of(name);
    bool plain = name[0] != '.' && name[0] != '/' && !strstr(name, "/.") && !strstr(name, "//");
    request->job = arena_copy(arena, stem.data, stem.size);
    for (size_t i = 0; plain && request->job && i < COUNT_OF(extensions); i++) {
        struct stat status;
        request->path = arena_printf(arena, "%s/%s%s", service->jobs_folder, request->job,
                                     name[stem.size] ? name + stem.size : extensions[i]);
        if (request->path && stat_inside(service, request->path, &status) && S_ISREG(status.st_mode))
            return true;
    }
    size_t matches = 0;
    for (const struct listed_job *job = service->jobs; job; job = job->next) {
        if (job->file->own_name && strcmp(job->file->own_name, name) == 0) {
            request->job = job->name;
            request->path = job->path;
            matches++;
        }
    }
    return matches == 1 || err_set(err, ERR_CONFIG, "there is %s job \"%.200s\" in the jobs folder",
                                   matches ? "more than one" : "no", name);
}
