/* The end of a job: its one commit, and then the table's upkeep. */
#include <inttypes.h>

#include "base/log.h"
#include "plugins/hudi/write/job.h"

bool commit_await_turn(struct hudi_job *job, struct err *err)
{
    return editor_claim(&job->editor, err) && timeline_load(&job->table.timeline, err) &&
           await_other_writers(&job->editor, err);
}

bool commit_make_ready(struct hudi_job *job, struct err *err)
{
    struct hudi_table *table = &job->table;
    if (!table->exists)
        return true;
    if (hudi_table_has_metadata_table(table)) {
        if (!editor_lock(&job->editor, err))
            return false;
        bool dropped = hudi_table_drop_metadata_table(table, err);
        editor_unlock(&job->editor);
        if (!dropped)
            return false;
    }
    return recover_table(&job->editor, err);
}

/* Other programs may have committed while the rows were read. That does no harm if the columns are the same. */
static bool look_again(struct hudi_job *job, struct err *err)
{
    struct hudi_table *table = &job->table;
    struct hudi_columns columns = table->columns;
    struct table_design design = table->design;
    bool existed = table->exists;
    if (!commit_await_turn(job, err) || !hudi_table_load(table, err))
        return false;
    const char *now = table->columns.avro, *before = job->stored_schema;
    if (table->exists != existed || (now && (!before || strcmp(now, before) != 0)) ||
        hudi_table_has_metadata_table(table))
        return err_set(err, ERR_HELD, "another writer has changed the table's columns or settings during this run");
    table->design = design;
    bool ok = commit_make_ready(job, err);
    table->columns = columns;
    return ok;
}

/* The rows are safe, and a failed job would be run again, so a fault here only warns. A plan that it leaves pending
 * is the next run's first step, where the same fault does fail the job. */
static void keep_up(struct hudi_job *job)
{
    struct editor *editor = &job->editor;
    struct err err;
    if (!timeline_load(&job->table.timeline, &err) || !compact_if_due(editor, &err) || !clean_if_due(editor, &err) ||
        !archive_if_due(editor, &err))
        log_warn("the rows are committed, but the table's upkeep is left to the next run: %s", err.text);
}

static void report_skipped(const struct hudi_job *job)
{
    if (job->stale > 0)
        log_info("%" PRIu64 " rows were skipped, since their key has a row with a greater %s", (uint64_t)job->stale,
                 job->table.design.precombine);
    if (job->missing > 0)
        log_warn("%" PRIu64 " updates found no row, and were skipped", (uint64_t)job->missing);
    host_count_change(job->host, job->table.design.key.items[0],
                      "keys that came again, so the later row replaced the earlier", job->superseded);
    host_count_skipped(job->host, job->stale + job->missing);
}

bool commit_job(struct hudi_job *job, const char *document, struct err *err)
{
    struct hudi_table *table = &job->table;
    const char *progress;
    bool progressed;
    if (!table->columns.record)
        return true;
    if (!look_again(job, err) || !progress_for_commit(job, document, &progress, &progressed, err) ||
        (job->has_rows && job->events && !(lookup_stored_rows(job, err) && resolve_events(job, err))))
        return false;
    bool widened = table->exists && (!job->stored_schema || strcmp(job->stored_schema, table->columns.avro) != 0);
    bool commits = job->has_rows || progressed || widened;
    if ((!table->exists && !hudi_table_create(table, err)) || (commits && !apply_actions(job, progress, err)))
        return false;
    if (job->has_rows)
        report_skipped(job);
    job->has_rows = false;
    job->stored_schema = table->columns.avro;
    sorter_free(job->actions);
    job->actions = NULL;
    if (commits)
        keep_up(job);
    return true;
}
