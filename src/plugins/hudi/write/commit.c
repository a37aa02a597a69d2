#include "plugins/hudi/write/commit.h"

#include <inttypes.h>

#include "base/log.h"
#include "plugins/hudi/services/recovery.h"
#include "plugins/hudi/write/apply.h"
#include "plugins/hudi/write/lookup.h"
#include "plugins/hudi/write/replace.h"
#include "plugins/hudi/write/resolve.h"

bool commit_lock_table(const struct committer *committer, struct err *err)
{
    struct table_lock *lock = committer->lock;
    if (!table_lock_acquire(lock, err) || !timeline_load(&lock->table->timeline, err))
        return false;
    return await_other_writers(lock, err);
}

bool commit_prepare_table(const struct committer *committer, struct err *err)
{
    const struct table_lock *lock = committer->lock;
    if (!lock->table->exists)
        return true;
    if (hudi_table_has_metadata_table(lock->table)) {
        if (!timeline_lock_acquire(lock, err))
            return false;
        bool dropped = hudi_table_drop_metadata_table(lock->table, err);
        timeline_lock_release(lock);
        if (!dropped)
            return false;
    }
    return recover_table(lock, committer->settings, err);
}

/* Other programs may have committed while the rows were read. That does no harm if the columns are the same. Recovery
 * works with the stored columns, and the job's own are put back after it. */
static bool reload_table(const struct committer *committer, struct err *err)
{
    struct hudi_table *table = committer->binding->table;
    struct hudi_columns columns = table->columns;
    struct table_config config = table->config;
    bool existed = table->exists;
    if (!commit_lock_table(committer, err) || !hudi_table_load(table, err))
        return false;
    const char *now = table->columns.avro, *before = committer->binding->stored_schema;
    if (table->exists != existed || (now && (!before || strcmp(now, before) != 0)) ||
        hudi_table_has_metadata_table(table))
        return err_set(err, ERR_HELD, "another writer has changed the table's columns or settings during this run");
    table->config = config;
    bool ok = commit_prepare_table(committer, err);
    table->columns = columns;
    return ok;
}

/* The rows are committed, and a failed job would be run again, so a fault here only warns. A plan that stays pending
 * is the next run's first step, where the same fault does fail the job. */
static void run_table_services(const struct committer *committer)
{
    struct err err;
    if (!table_services_run(committer->lock, committer->settings, committer->schedule, &err))
        log_warn("the rows are committed, but the table services are left to the next run: %s", err.text);
}

static void report_counters(const struct binding *binding, const struct resolve_counters *counters)
{
    const struct table_config *config = &binding->table->config;
    if (counters->stale > 0)
        log_info("%" PRIu64 " rows were skipped, since their key has a row with a greater %s", counters->stale,
                 config->precombine);
    if (counters->missing > 0)
        log_warn("%" PRIu64 " updates found no row, and were skipped", counters->missing);
    host_count_change(binding->host, config->key.items[0],
                      "keys that came again, so the later row replaced the earlier", counters->superseded);
    host_count_skipped(binding->host, counters->stale + counters->missing);
}

bool commit_job(const struct committer *committer, const char *document, struct err *err)
{
    struct binding *binding = committer->binding;
    struct write_buffer *buffer = committer->buffer;
    struct hudi_table *table = binding->table;
    if (!table->columns.record)
        return true;
    if (!reload_table(committer, err))
        return false;
    const char *progress;
    bool progressed;
    if (!hudi_progress_for_commit(committer->progress, document, &progress, &progressed, err))
        return false;

    struct resolve_counters counters = {0};
    if (buffer->has_rows && buffer->events) {
        bool keeps_rows = !buffer->replaces || replace_moves_keys(binding, buffer);
        if (keeps_rows && !lookup_stored_rows(binding, buffer, committer->settings.threads, err))
            return false;
        if (!resolve_events(binding, buffer, committer->settings.threads, &counters, err))
            return false;
    }

    bool widened =
        table->exists && (!binding->stored_schema || strcmp(binding->stored_schema, table->columns.avro) != 0);
    bool commits = buffer->has_rows || progressed || widened || (buffer->replaces && table->exists);
    if (buffer->replaces && !replace_choose_partitions(binding, buffer, committer->settings.threads, err))
        return false;
    if (!table->exists && !hudi_table_create(table, err))
        return false;
    if (commits && !apply_writes(binding, buffer, committer->lock, committer->settings, progress, err))
        return false;

    if (buffer->has_rows)
        report_counters(binding, &counters);
    binding->stored_schema = table->columns.avro;
    binding->rewrites = false;
    write_buffer_drop_rows(buffer);
    if (commits)
        run_table_services(committer);
    return true;
}
