#include "plugins/file/sink_lock.h"

#include <sys/stat.h>

#include "base/bytes.h"
#include "base/log.h"
#include "codec/hash.h"
#include "data/table_mark.h"
#include "plugins/file/file_sink.h"
#include "sql/read/source_identity.h"

/* The first entry that finished with a lock. It holds that lock for the entries that follow. */
static const struct file_sink *first_holder;

void sink_lock_name(struct file_sink *job, const struct source *source)
{
    const struct destination *to = &job->destination;
    const struct host *host = job->host;
    job->lock.name = 0;
    if (job->to_stdout || host->sharded)
        return;
    uint64_t files = job->target_count == 0 ? hash_bytes(bytes_of(to->prefix)) : 0;
    for (size_t i = 0; i < job->target_count; i++) {
        const struct destination *own = &job->targets[i].to;
        uint64_t name = hash_bytes(bytes_of(own->prefix));
        files += table_mark_is_in(to->folder) ? hash_more(name, bytes_of(own->folder + strlen(job->root))) : name;
    }
    files = hash_more(files, bytes_of(to->suffix));
    if (!store_is_local(to->store)) {
        struct bytes folder = bytes_of(to->folder);
        while (folder.size > 0 && folder.data[folder.size - 1] == '/')
            folder.size--;
        files = hash_more(files ^ to->store->identity, folder);
    }
    /* An increment has the lock of its saved progress. */
    uint64_t rows = to->mode == WRITE_APPEND && host->exact && !host->incremental ? source_identify(host, source) : 0;
    if (to->mode != WRITE_APPEND || rows != 0)
        job->lock.name = (files ^ rows) | 1;
}

static bool is_kept(const struct file_sink *job)
{
    struct stat own, kept;
    if (!first_holder || first_holder->lock.name != job->lock.name)
        return false;
    return !store_is_local(job->destination.store) ||
           (stat(*job->root ? job->root : ".", &own) == 0 &&
            stat(*first_holder->root ? first_holder->root : ".", &kept) == 0 && own.st_dev == kept.st_dev &&
            own.st_ino == kept.st_ino);
}

bool sink_lock_take(struct file_sink *job, struct err *err)
{
    if (job->lock.name == 0 || job->lock.claim || is_kept(job))
        return true;
    bool local = store_is_local(job->destination.store);
    const char *path = local ? staging_lock_path(job->root, job->lock.name, &job->arena)
                             : path_machine_lock(&job->arena, job->lock.name);
    if (!path)
        return err_no_memory(err);
    if (!job->lock.store)
        job->lock.store = local_store_open(job->host, err);
    if (!job->lock.store)
        return false;
    /* Another run's cleanup may hold the lock for an instant. But waiting for a run that appends would double its rows.
     */
    int64_t wait_ms = job->destination.mode == WRITE_APPEND ? 1 : STATE_LOCK_WAIT_MS;
    job->lock.claim = store_claim_patiently(job->lock.store, path, wait_ms, err);
    if (!job->lock.claim && err->kind == ERR_HELD)
        return err_wrap(err, "another run is writing the same files in %s", job->destination.folder);
    if (job->lock.claim || local || err->kind == ERR_CANCELLED)
        return job->lock.claim != NULL;
    /* A machine without a temporary folder is left with the check that follows publishing. */
    log_warn("nothing keeps a second run from writing %s at the same time: %s", job->destination.folder, err->text);
    return true;
}

void sink_lock_finish(struct file_sink *job)
{
    if (!first_holder && job->lock.claim)
        first_holder = job;
    else
        sink_lock_release(job);
}

void sink_lock_release(struct file_sink *job)
{
    if (first_holder == job)
        first_holder = NULL;
    if (job->lock.claim)
        job->lock.store->calls->release(job->lock.store, job->lock.claim);
    store_close(job->lock.store);
    job->lock.store = NULL;
    job->lock.claim = NULL;
}
