/* Saved progress in the commits' extraMetadata, as {"version": 1, "jobs": {NAME: DOCUMENT}}. Each commit of ours
 * carries that of all jobs, so only the newest matters. Nothing of a run shows before its commit, so nothing is saved
 * before. */
#include <inttypes.h>

#include "base/json/write.h"
#include "plugins/hudi/write/job.h"

enum { PROGRESS_VERSION = 1 };

struct progress_store {
    struct state_store base;
    struct hudi_job *job;
};

/* Hudi's own writers do not carry it on, and may have archived our last commit. */
static bool find_text(struct hudi_job *job, const char **text, struct err *err)
{
    const struct instant *commit;
    *text = NULL;
    for (size_t back = 0; (commit = timeline_commit_from_end(&job->table.timeline, back)); back++) {
        AUTO_ARENA arena = {0};
        const struct json *content = timeline_read(&job->table.timeline, commit, COMPLETED, &arena, err);
        const char *found = json_get_string(json_get(content, "extraMetadata"), PROGRESS_KEY);
        if (!content || found)
            return content && ((*text = arena_string(&job->arena, found)) || err_no_memory(err));
    }
    return !job->table.exists || archive_find_metadata(&job->table, PROGRESS_KEY, &job->arena, text, err);
}

static bool find_jobs(struct hudi_job *job, const struct json **jobs, struct err *err)
{
    const char *text;
    *jobs = NULL;
    if (!find_text(job, &text, err))
        return false;
    const struct json *all = text ? json_parse(&job->arena, bytes_of(text), JSON_STRICT, err) : NULL;
    int64_t version = json_get_int(all, "version", 0);
    *jobs = json_get(all, "jobs");
    return !text || version == PROGRESS_VERSION ||
           err_set(err, ERR_CONFIG, "the progress in %s has format version %" PRId64 ", and this release reads only %d",
                   job->config->place.uri, version, PROGRESS_VERSION);
}

static const char *document_of(struct hudi_job *job, const struct json *jobs, struct err *err, bool *ok)
{
    const struct json *own = job->progress_name ? json_get(jobs, job->progress_name) : NULL;
    const char *text = own ? json_keep(own, &job->arena, err) : NULL;
    *ok = !own || text;
    return text;
}

static bool is_same(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool progress_for_commit(struct hudi_job *job, const char *document, const char **text, bool *changed, struct err *err)
{
    const char *name = job->progress_name;
    const struct json *jobs;
    AUTO_BUF out = {0};
    bool ok = find_jobs(job, &jobs, err);
    const char *before = ok ? document_of(job, jobs, err, &ok) : NULL;
    if (ok && job->builds_on_progress && !is_same(before, job->loaded_progress))
        return err_set(err, ERR_HELD,
                       "another writer has changed the job's progress, or undone its last commit, during this run; run "
                       "the job again");
    job->builds_on_progress = false;
    *changed = name && !is_same(before, document);
    buf_printf(&out, "{\"version\":%d,\"jobs\":{", PROGRESS_VERSION);
    for (size_t i = 0; jobs && i < jobs->count; i++) {
        if (name && bytes_is(jobs->items[i].key, name))
            continue;
        add_json_comma(&out);
        json_write_string(&out, jobs->items[i].key);
        buf_add_char(&out, ':');
        json_write(&out, &jobs->items[i], 0);
    }
    if (name && document) {
        add_json_comma(&out);
        json_write_string(&out, bytes_of(name));
        buf_printf(&out, ":%s", document);
    }
    buf_add_text(&out, "}}");
    return ok && (*text = buf_keep(&out, &job->arena, err));
}

static bool lock(struct state_store *self, struct err *err)
{
    return editor_claim(&((struct progress_store *)self)->job->editor, err);
}

static bool load(struct state_store *self, struct err *err)
{
    struct hudi_job *job = ((struct progress_store *)self)->job;
    const struct json *jobs;
    bool ok = hudi_table_load(&job->table, err) && find_jobs(job, &jobs, err);
    self->saved = (struct saved_state){.document = ok ? document_of(job, jobs, err, &ok) : NULL};
    job->loaded_progress = self->saved.document;
    return job->builds_on_progress = ok;
}

static bool begin_run(struct state_store *self, const char *document, size_t splits, struct err *err)
{
    (void)self, (void)document, (void)splits, (void)err;
    return true;
}

static bool record(struct state_store *self, int64_t item, const char *text, struct err *err)
{
    (void)item, (void)text;
    return err_set(err, ERR_FATAL, "%s keeps no records of splits", self->place);
}

/* After a run the document is mostly that of its commit. Any other takes an empty commit. */
static bool end_run(struct state_store *self, const char *document, struct err *err)
{
    struct hudi_job *job = ((struct progress_store *)self)->job;
    if (job->finished && is_same(job->committed_progress, document))
        return true;
    job->source = NULL;
    if (!commit_await_turn(job, err) || !binding_load(job, err) || !commit_make_ready(job, err))
        return false;
    if (!job->finished && !job->table.exists && document)
        return err_set(err, ERR_CONFIG, "%s can keep no progress before the job's first run", self->place);
    return commit_job(job, document, err);
}

static void close_store(struct state_store *self)
{
    (void)self;
}

struct state_store *progress_open(void *self, const char *name, struct err *err)
{
    static const struct state_calls calls = {
        .lock = lock, .load = load, .begin_run = begin_run, .record = record, .end_run = end_run, .close = close_store};
    struct hudi_job *job = self;
    struct progress_store *store = ARENA_NEW(&job->arena, struct progress_store, 1);
    if (!store) {
        (void)err_no_memory(err);
        return NULL;
    }
    *store = (struct progress_store){{&calls, .place = job->config->place.uri}, job};
    job->progress_name = name;
    return &store->base;
}
