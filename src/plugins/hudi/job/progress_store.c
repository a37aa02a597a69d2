#include "plugins/hudi/job/progress_store.h"

static const struct committer *committer_of(const struct state_store *self)
{
    return ((const struct hudi_progress_store *)self)->committer;
}

static bool lock(struct state_store *self, struct err *err)
{
    return table_lock_acquire(committer_of(self)->lock, err);
}

static bool load(struct state_store *self, struct err *err)
{
    const struct committer *committer = committer_of(self);
    self->saved = (struct saved_state){0};
    if (!hudi_table_load(committer->binding->table, err) || !hudi_progress_load(committer->progress, err))
        return false;
    self->saved.document = committer->progress->loaded;
    return true;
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

/* Usually the job's commit has saved this very document. Any other is saved by an empty commit. */
static bool end_run(struct state_store *self, const char *document, struct err *err)
{
    const struct hudi_progress_store *store = (const struct hudi_progress_store *)self;
    const struct committer *committer = store->committer;
    if (store->has_committed && hudi_progress_is_same(store->committed, document))
        return true;
    if (!commit_lock_table(committer, err) || !binding_load(committer->binding, err))
        return false;
    if (!commit_prepare_table(committer, err))
        return false;
    if (!store->has_committed && !committer->binding->table->exists && document)
        return err_set(err, ERR_CONFIG, "%s can keep no progress before the job's first run", self->place);
    return commit_job(committer, document, err);
}

static void close_store(struct state_store *self)
{
    (void)self;
}

struct state_store *hudi_progress_store_open(struct hudi_progress_store *store, const struct committer *committer,
                                             const char *name)
{
    static const struct state_calls calls = {
        .lock = lock, .load = load, .begin_run = begin_run, .record = record, .end_run = end_run, .close = close_store};
    store->base = (struct state_store){&calls, .place = committer->binding->options->storage.uri};
    store->committer = committer;
    committer->progress->name = name;
    return &store->base;
}

void hudi_progress_store_note_commit(struct hudi_progress_store *store, const char *document)
{
    store->has_committed = true;
    store->committed = document;
}
