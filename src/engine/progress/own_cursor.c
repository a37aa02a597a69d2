#include "engine/progress/own_cursor.h"

#include <inttypes.h>

#include "base/json/write.h"
#include "base/log.h"
#include "codec/hash.h"
#include "engine/core/pipeline.h"
#include "engine/progress/store.h"
#include "job/identity.h"

const char *own_cursor_name(struct transfer *transfer)
{
    const struct job *job = transfer->run->job;
    const char *query = transfer->writer->own_cursor ? transfer->writer->own_cursor(transfer->writer_job) : NULL;
    if (!query || job->name)
        return query ? job->name : NULL;
    AUTO_BUF identity = {0};
    identity_write(job, transfer->index, IDENTITY_ANY_DAY, &identity);
    return arena_printf(&transfer->arena, "job-%016" PRIx64,
                        hash_more(hash_bytes(buf_bytes(&identity)), bytes_of(query)));
}

bool own_cursor_do_without_store(struct saved *saved, struct err *err)
{
    struct transfer *transfer = saved->transfer;
    if (!saved->implicit || saved->unfinished || transfer->run->job->settings.state.url ||
        (err->kind != ERR_CONFIG && err->kind != ERR_FATAL))
        return false;
    log_info("the job's progress cannot be saved, so each table is loaded in one transaction: %s", err->text);
    progress_close_store(saved);
    *saved = (struct saved){.transfer = transfer, .one_transaction = true};
    transfer->reader_host.host.channels = 1;
    transfer->target.transactions = false;
    return true;
}

/* Whether the target still gives the answer that `run` was planned with, so that a new run reads all of its rows. */
static bool cursor_is_unmoved(struct saved *saved, const struct json *run, bool *unmoved, struct err *err)
{
    struct transfer *transfer = saved->transfer;
    const char *answer;
    if (!transfer->writer->ask_for_narrowing(transfer->writer_job, &answer, err))
        return false;
    const struct json *now = json_parse(&transfer->arena, bytes_of(answer ? answer : "null"), JSON_STRICT, err);
    const struct json *before = json_get(run, "narrowing");
    *unmoved = now && before && json_is_same(now, before);
    return now != NULL;
}

bool own_cursor_forget_harmless_run(struct saved *saved, struct err *err)
{
    const struct json *run = json_get(saved->document, "run"), *splits = json_get(run, "splits");
    if (!saved->implicit || !run)
        return true;
    struct record_totals records;
    if (!saved_sum_records(saved, &records, err))
        return false;
    /* Progress in another database is saved only after the rows, so it cannot prove that none were written. */
    bool untouched = records.begun == 0 && !saved->transfer->run->job->settings.state.url;
    if (json_get_bool(run, "withoutRollback") && !cursor_is_unmoved(saved, run, &untouched, err))
        return false;
    if (splits && !untouched && records.finished < splits->count)
        return true;
    if (!saved_end_run(saved, false, STAGE_NONE, err))
        return false;
    saved->document = NULL;
    return progress_load(saved, false, err);
}

/* The records do not tell which rows arrived, and without a key none can be sent twice. */
static bool refuse_gap(const struct saved *saved, struct err *err)
{
    const struct json *pushdown = json_get(saved->unfinished, "narrowing");
    AUTO_BUF answer = {0};
    if (pushdown)
        json_write(&answer, pushdown, 0);
    return err_set(err, ERR_CONFIG,
                   "%s: an earlier run stopped midway in a table that has no transactions, so rows are missing behind "
                   "the target's newest. Delete that run's rows from the target, and run the job again; if it still "
                   "stops, forget that run with `rowferry state reset --unfinished`. With a key and a writeMode other "
                   "than insert, a job fills such a gap itself. That run read the rows of %.400s",
                   saved->transfer->entry->writer.path, buf_text(&answer));
}

bool own_cursor_attach(struct saved *saved, struct err *err)
{
    const struct transfer *transfer = saved->transfer;
    const struct writer_plugin *writer = transfer->writer;
    if (saved->unfinished && !transfer->target.keyed &&
        (transfer->target.without_rollback || json_get_bool(saved->unfinished, "withoutRollback")))
        return refuse_gap(saved, err);
    bool ok = writer->use_state(transfer->writer_job, saved->store, true, err);
    if (ok && !saved->store_tested && !saved->unfinished && saved->locked)
        ok = saved_begin_run(saved, false, STAGE_NONE, 0, err);
    saved->store_tested = true;
    if (ok)
        return true;
    struct err ignored;
    (void)writer->use_state(transfer->writer_job, NULL, false, &ignored);
    return own_cursor_do_without_store(saved, err);
}

bool own_cursor_check_splits(const struct saved *saved, struct err *err)
{
    const struct transfer *transfer = saved->transfer;
    size_t targets = 0;
    for (size_t i = 0; saved->one_transaction && i < transfer->source.table_count; i++) {
        const struct table *target = transfer->pipelines[i].target, *first = transfer->pipelines[0].target;
        targets += i == 0 || transfer->target.separate || (target && first && strcmp(target->name, first->name) != 0);
    }
    if (!saved->one_transaction || (transfer->splits.count <= targets && !transfer->target.without_rollback))
        return true;
    AUTO_BUF when = {0};
    if (transfer->target.without_rollback)
        buf_printf(&when, "in %s, which has no transactions,", transfer->target.without_rollback);
    else
        buf_printf(&when, "between two of the %zu splits", transfer->splits.count);
    return err_set(err, ERR_CONFIG,
                   "%s: its cursor is worked out from the target's rows, so a failure %s "
                   "would leave a gap for good, and the job's progress cannot be saved; let the user create the table "
                   "rowferry_state, or name another database for it in job.setting.state",
                   transfer->entry->writer.path, buf_text(&when));
}
