/* sink_lock.h: keeps a second run from doubling or mixing the files of the first. A run that replaces its files, or
 * needs there to be none, locks their name. A copy that appends locks it only against the very same copy. The lock of
 * remote files is on this machine, since a lease would hold up the run that follows a kill. Planning thread only. */
#ifndef PLUGINS_FILE_SINK_LOCK_H
#define PLUGINS_FILE_SINK_LOCK_H

#include "plugins/file/file_sink.h"

/* For `describe`, once the files' names are known. */
void sink_lock_name(struct file_sink *job, const struct source *source);
/* The folder exists. ERR_HELD while another run has the lock. */
MUST_USE bool sink_lock_take(struct file_sink *job, struct err *err);
/* After a success. The first entry of a job keeps its lock until it is closed, for the entries that follow. */
void sink_lock_finish(struct file_sink *job);
void sink_lock_release(struct file_sink *job);

#endif
