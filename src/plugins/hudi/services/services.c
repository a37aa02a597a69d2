#include "plugins/hudi/services/services.h"

#include "base/assert.h"
#include "plugins/hudi/services/archive.h"
#include "plugins/hudi/services/clean.h"
#include "plugins/hudi/services/compaction.h"

bool table_services_run(const struct table_lock *lock, struct write_settings settings, struct service_schedule schedule,
                        struct err *err)
{
    ASSERT(lock->claim);
    if (!timeline_load(&lock->table->timeline, err))
        return false;
    if (!compact_if_due(lock, settings, schedule.compact_after, err))
        return false;
    if (!clean_if_due(lock, schedule.keep_commits, err))
        return false;
    return archive_if_due(lock, schedule.keep_commits, schedule.compact_after, err);
}
