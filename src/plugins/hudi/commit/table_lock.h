/* table_lock.h: the two locks of a table, both of which are files in it.
 *
 * The table lock keeps other runs of Rowferry out for as long as a job writes. The timeline lock is the one that Hudi's
 * own writers take where they are set up to share a table. It is held only for a moment, and only under the table lock.
 *
 * The job owns the struct, and only the thread that drives the job calls these functions. */
#ifndef PLUGINS_HUDI_COMMIT_TABLE_LOCK_H
#define PLUGINS_HUDI_COMMIT_TABLE_LOCK_H

#include "plugins/hudi/table/table.h"

/* Marks a heartbeat, the timeline lock or a compaction plan as Rowferry's. */
#define OUR_MARK "rowferry"

/* By Hudi's rule, a writer whose heartbeat is this old is dead. */
enum { HEARTBEAT_TIMEOUT_MS = 120000 };

struct table_lock {
    struct hudi_table *table;
    int64_t wait_ms; /* How long to wait for another writer. */
    bool shared;     /* Hudi's own writers may write the table at the same time. */

    struct claim *claim; /* NULL unless the table lock is held. */
    const char *location;
    struct table_lock *next_held;
};

/* Holds the lock until table_lock_release, or the end of the process. ERR_HELD after `wait_ms`. Does nothing if the
 * lock is already held. */
MUST_USE bool table_lock_acquire(struct table_lock *lock, struct err *err);
/* Fails if the lock has been lost, as a lease can be. */
MUST_USE bool table_lock_check(const struct table_lock *lock, struct err *err);
void table_lock_release(struct table_lock *lock);

MUST_USE bool timeline_lock_acquire(const struct table_lock *lock, struct err *err);
/* Fails if either lock has been lost. */
MUST_USE bool timeline_lock_check(const struct table_lock *lock, struct err *err);
void timeline_lock_release(const struct table_lock *lock);

/* Chooses the time of a new instant, in a way that is safe beside Hudi's own writers if the table is shared. */
MUST_USE bool table_lock_new_instant(const struct table_lock *lock, const struct timeline *timeline, enum action action,
                                     struct instant *instant, struct err *err);

#endif
