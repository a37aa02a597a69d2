/* services.h: Hudi's table services, which keep a table small and quick to read.
 *
 * After a commit, compaction.h folds logs into base files, clean.h removes old file slices, and archive.h shortens the
 * timeline. Before a write, recovery.h deals with the instants that dead writers have left, by way of rollback.h.
 *
 * Everything in this folder runs on the thread that drives the job, with the table lock held. Each function starts from
 * a loaded timeline, and leaves it loaded. */
#ifndef PLUGINS_HUDI_SERVICES_SERVICES_H
#define PLUGINS_HUDI_SERVICES_SERVICES_H

#include "plugins/hudi/commit/transaction.h"

struct service_schedule {
    size_t compact_after; /* Delta commits between two compactions; 0 for none. */
    size_t keep_commits;  /* Commits as of which queries stay possible; 0 for no cleaning. */
};

/* Loads the timeline, and runs the services that are due. */
MUST_USE bool table_services_run(const struct table_lock *lock, struct write_settings settings,
                                 struct service_schedule schedule, struct err *err);

#endif
