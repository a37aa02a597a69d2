/* transaction.h: one instant that writes data, from its first file on the timeline to its commit.
 *
 * This folder changes a table safely. table_lock.h keeps other writers out, and heartbeat.h shows them that an instant
 * is alive. A transaction names the data files, which base_file.h and log_writer.h write. avro_schemas.h has the
 * schemas of the timeline's Avro files.
 *
 * The thread that makes a transaction owns it, and holds the table lock. Only the functions marked "any thread" are for
 * the workers of transaction_run. */
#ifndef PLUGINS_HUDI_COMMIT_TRANSACTION_H
#define PLUGINS_HUDI_COMMIT_TRANSACTION_H

#include <pthread.h>

#include "codec/compress/block.h"
#include "plugins/hudi/commit/table_lock.h"
#include "plugins/hudi/table/groups.h"

/* The key of the saved progress in a commit's extraMetadata. */
#define PROGRESS_KEY "rowferry.progress"

/* How a transaction writes its files. */
struct write_settings {
    enum block_codec codec;
    size_t threads;
};

/* A data file of a transaction. The worker that writes it fills the counters in, and the commit records them. */
struct written_file {
    const char *partition, *id, *name, *path;
    const struct file_group *group; /* NULL if the file starts a new group. */
    size_t task;                    /* Its number in the transaction, which Hudi's write token carries. */
    int64_t log_version;            /* 0 for a base file. */
    uint64_t size, rows, inserts, updates, deletes;
};

struct transaction {
    const struct table_lock *lock;
    struct write_settings settings;
    pthread_t owner;
    struct instant instant;
    bool publishing; /* The commit file may exist, so nothing may be undone. */

    pthread_mutex_t files_mutex; /* Guards the members below while workers run. No lock is taken under it. */
    struct arena arena;
    struct written_file **files;
    size_t file_count;
    const struct file_group **replaced; /* For a replacecommit. Those of one partition are together. */
    size_t replaced_count;
};

/* transaction_end must follow, whatever happens. */
struct transaction transaction_new(const struct table_lock *lock, struct write_settings settings);

/* Requests a new instant, with the plan if it is a compaction or a replacecommit. It fails with ERR_HELD, as the commit
 * does, if another writer has changed the table's data since the timeline was loaded. */
MUST_USE bool transaction_request(struct transaction *transaction, enum action action, const struct buf *plan,
                                  struct err *err);
/* Takes `instant` from requested to inflight. */
MUST_USE bool transaction_start(struct transaction *transaction, struct err *err);

/* For a replacecommit: the group, which is borrowed, ends with the commit. */
MUST_USE bool transaction_replace_group(struct transaction *transaction, const struct file_group *group,
                                        struct err *err);

/* Does pieces of work on worker threads, and meanwhile keeps the heartbeat fresh. */
MUST_USE bool transaction_run(struct transaction *transaction, size_t count,
                              bool (*piece)(void *context, size_t index, struct err *err), void *context,
                              struct err *err);

/* Any thread. Names the next file of a group, or the first of a new one, and leaves a marker for it. */
struct written_file *transaction_add_file(struct transaction *transaction, const char *partition,
                                          const struct file_group *group, bool log, struct err *err);
/* Any thread. Gives a folder the file that makes it a partition. */
MUST_USE bool transaction_add_partition(const struct transaction *transaction, const char *partition, struct err *err);

/* `progress` is stored under PROGRESS_KEY, and may be NULL. */
MUST_USE bool transaction_commit(struct transaction *transaction, const char *operation, const char *progress,
                                 struct err *err);

/* Removes what the transaction wrote, unless it has committed or may have. The next run rolls back what is left. */
void transaction_end(struct transaction *transaction);

#endif
