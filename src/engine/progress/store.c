#include "engine/progress/store.h"

#include <inttypes.h>

#include "base/assert.h"
#include "engine/progress/offsets.h"
#include "engine/progress/shards.h"
#include "job/identity.h"

bool progress_open_store(struct saved *saved, void *writer_job, const char *name, struct err *err)
{
    struct transfer *transfer = saved->transfer;
    const struct job *job = transfer->run->job;
    const struct job_database *elsewhere = &job->settings.state;
    if (!name)
        return err_set(err, ERR_CONFIG, "job.name: a job that saves its progress needs a name to save it under");
    saved->name = transfer->index == 0 ? name : arena_printf(&transfer->arena, "%s#%zu", name, transfer->index);
    if (!saved->name)
        return err_no_memory(err);
    if (elsewhere->url) {
        saved->store = job->databases->open_state(elsewhere, &transfer->state_host.host, saved->name, err);
        return saved->store || err_wrap(err, "job.setting.state");
    }
    if (!transfer->writer->open_state)
        return err_set(err, ERR_CONFIG,
                       "job.setting.state: %s cannot keep the job's progress, so name a database for it, such as "
                       "{\"jdbcUrl\": \"jdbc:sqlite:state.db\"}",
                       transfer->writer->plugin.name);
    if (job->settings.incremental && identity_target_is_dated(job, transfer->index))
        return err_set(err, ERR_CONFIG,
                       "job.setting.state: the target's place depends on the date, so a cursor saved there would be "
                       "lost each day; name a database for it");
    saved->store = transfer->writer->open_state(writer_job, saved->name, err);
    return saved->store != NULL;
}

bool progress_load(struct saved *saved, bool lock, struct err *err)
{
    struct state_store *store = saved->store;
    ASSERT_THREAD(saved->transfer->run->planning_thread);
    if (lock && !shards_lock(saved, err))
        return err->kind == ERR_HELD ? err_wrap(err, "another run holds the job %s", saved->name) : false;
    saved->locked |= lock;
    if (!store->calls->load(store, err))
        return false;
    if (!store->saved.document)
        return offsets_load(saved, err);
    saved->document = json_parse(&saved->transfer->arena, bytes_of(store->saved.document), JSON_STRICT, err);
    int64_t version = json_get_int(saved->document, "version", 0);
    if (version > SAVED_VERSION)
        return err_set(err, ERR_CONFIG,
                       "the progress of %s in %s has format version %" PRId64 ", and this release reads only up to %d",
                       saved->name, store->place, version, SAVED_VERSION);
    if (version <= 0)
        return err_set(err, ERR_CONFIG, "the progress of %s in %s is damaged; `rowferry state reset` forgets it",
                       saved->name, store->place);
    return offsets_load(saved, err);
}

void progress_close_store(struct saved *saved)
{
    if (saved->store)
        saved->store->calls->close(saved->store);
    saved->store = NULL;
}
