/* store.h: opens the store that keeps an entry's progress, and loads it. The store is the writer's own, unless
 * job.setting.state names a database. Planning thread only. */
#ifndef ENGINE_PROGRESS_STORE_H
#define ENGINE_PROGRESS_STORE_H

#include "engine/progress/saved.h"

/* Sets `saved->store` and `saved->name`. `writer_job` is asked for the writer's own store. A NULL `name` is refused. */
MUST_USE bool progress_open_store(struct saved *saved, void *writer_job, const char *name, struct err *err);
/* Loads the document, after taking the job's lock if `lock` is set. It refuses a document that is damaged or from a
 * later release. */
MUST_USE bool progress_load(struct saved *saved, bool lock, struct err *err);
/* Closes the store, if there is one, and so releases the lock. */
void progress_close_store(struct saved *saved);

#endif
