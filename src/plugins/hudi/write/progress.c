#include "plugins/hudi/write/progress.h"

#include <inttypes.h>

#include "base/json/write.h"
#include "plugins/hudi/commit/transaction.h"
#include "plugins/hudi/services/archive.h"

enum { PROGRESS_VERSION = 1 };

/* Hudi's own writers do not copy the progress into their commits, and may have archived our last one. */
static bool find_text(struct hudi_progress *progress, const char **text, struct err *err)
{
    const struct hudi_table *table = progress->table;
    const struct instant *commit;
    *text = NULL;
    for (size_t back = 0; (commit = timeline_commit_from_end(&table->timeline, back)); back++) {
        AUTO_ARENA arena = {0};
        const struct json *content = timeline_read(&table->timeline, commit, COMPLETED, &arena, err);
        if (!content)
            return false;
        const char *found = json_get_string(json_get(content, "extraMetadata"), PROGRESS_KEY);
        if (found) {
            *text = arena_string(&progress->arena, found);
            return *text || err_no_memory(err);
        }
    }
    return !table->exists || archive_find_metadata(table, PROGRESS_KEY, &progress->arena, text, err);
}

/* Gives the documents of all jobs, and this job's as text. Either is NULL if there is none. */
static bool find_documents(struct hudi_progress *progress, const struct json **jobs, const char **document,
                           struct err *err)
{
    const char *text;
    *jobs = NULL;
    *document = NULL;
    if (!find_text(progress, &text, err))
        return false;
    if (!text)
        return true;
    const struct json *all = json_parse(&progress->arena, bytes_of(text), JSON_STRICT, err);
    int64_t version = json_get_int(all, "version", 0);
    if (version != PROGRESS_VERSION)
        return err_set(err, ERR_CONFIG,
                       "the progress in %s has format version %" PRId64 ", and this release reads only %d",
                       progress->table->storage->uri, version, PROGRESS_VERSION);
    *jobs = json_get(all, "jobs");
    const struct json *own = progress->name ? json_get(*jobs, progress->name) : NULL;
    if (!own)
        return true;
    *document = json_keep(own, &progress->arena, err);
    return *document != NULL;
}

bool hudi_progress_is_same(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool hudi_progress_load(struct hudi_progress *progress, struct err *err)
{
    const struct json *jobs;
    progress->is_loaded = find_documents(progress, &jobs, &progress->loaded, err);
    return progress->is_loaded;
}

bool hudi_progress_for_commit(struct hudi_progress *progress, const char *document, const char **text, bool *changed,
                              struct err *err)
{
    const char *name = progress->name, *before;
    const struct json *jobs;
    if (!find_documents(progress, &jobs, &before, err))
        return false;
    if (progress->is_loaded && !hudi_progress_is_same(before, progress->loaded))
        return err_set(err, ERR_HELD,
                       "another writer has changed the job's progress, or undone its last commit, during this run; run "
                       "the job again");
    progress->is_loaded = false;
    *changed = name && !hudi_progress_is_same(before, document);

    AUTO_BUF out = {0};
    struct json_writer json = json_compact(&out);
    json_begin_object(&json, NULL);
    json_put_int(&json, "version", PROGRESS_VERSION);
    json_begin_object(&json, "jobs");
    for (size_t i = 0; jobs && i < jobs->count; i++)
        if (!name || !bytes_is(jobs->items[i].key, name))
            json_put_tree(&json, jobs->items[i].key.data, &jobs->items[i]);
    if (name && document)
        json_put_raw(&json, name, document);
    json_end_object(&json);
    json_end_object(&json);
    *text = buf_keep(&out, &progress->arena, err);
    return *text != NULL;
}

void hudi_progress_free(struct hudi_progress *progress)
{
    arena_free(&progress->arena);
}
