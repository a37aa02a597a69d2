/* commit.h: the steps that change the table: taking it over before the rows are read, and the job's one commit after
 * that. They run on the thread that drives the job. */
#ifndef PLUGINS_HUDI_WRITE_COMMIT_H
#define PLUGINS_HUDI_WRITE_COMMIT_H

#include "plugins/hudi/buffer/write_buffer.h"
#include "plugins/hudi/plan/binding.h"
#include "plugins/hudi/services/services.h"
#include "plugins/hudi/write/progress.h"

/* The parts that a commit works with. The job owns them, and this struct never changes. */
struct committer {
    struct binding *binding;
    struct table_lock *lock;
    struct write_buffer *buffer;
    struct hudi_progress *progress;
    struct write_settings settings;
    struct service_schedule schedule;
};

/* Takes the table lock, and waits for other programs' writes. The caller then loads the table again. */
MUST_USE bool commit_lock_table(const struct committer *committer, struct err *err);
/* Drops the metadata table, and recovers from dead writers. */
MUST_USE bool commit_prepare_table(const struct committer *committer, struct err *err);
/* Commits the buffer's rows together with the job's progress, and runs the table services. A NULL `document` forgets
 * the progress. If nothing would change, there is no commit. */
MUST_USE bool commit_job(const struct committer *committer, const char *document, struct err *err);

#endif
