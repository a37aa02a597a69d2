/* sink_lock.h: keeps a second run from doubling or mixing the files of the first. A run that replaces its files, or
 * needs there to be none, locks their name. A copy that appends locks it only against the very same copy. The lock of
 * remote files is on this machine, since a lease would hold up the run that follows a kill. Planning thread only. */
#ifndef PLUGINS_FILE_SINK_LOCK_H
#define PLUGINS_FILE_SINK_LOCK_H

#include "rowferry/plugin.h"

struct file_sink;

/* It starts zeroed. */
struct sink_lock {
    uint64_t name; /* 0 for a run that needs no lock. */
    struct store *store;
    struct claim *claim; /* NULL unless the lock is held. */
};

/* For `describe`, once the files' names are known. */
void sink_lock_name(struct file_sink *job, const struct source *source);
/* Call it once the folder exists. ERR_HELD while another run has the lock. */
MUST_USE bool sink_lock_take(struct file_sink *job, struct err *err);
/* After a success. The first entry of a job keeps its lock until it is closed, for the entries that follow. */
void sink_lock_finish(struct file_sink *job);
void sink_lock_release(struct file_sink *job);

#endif
