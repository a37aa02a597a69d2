#include "engine/own_cursor.h"

#include <inttypes.h>

#include "base/json/write.h"
#include "base/log.h"
#include "codec/hash.h"
#include "engine/run.h"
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

bool own_cursor_do_without_store(struct transfer *transfer, struct err *err)
{
    struct saved *saved = &transfer->saved;
    if (!saved->unasked || saved->run || transfer->run->job->settings.state.url ||
        (err->kind != ERR_CONFIG && err->kind != ERR_FATAL))
        return false;
    log_info("the job's progress cannot be saved, so each table is loaded in one transaction: %s", err->text);
    if (saved->store)
        saved->store->calls->close(saved->store);
    *saved = (struct saved){.one_transaction = true};
    transfer->reader_host.host.channels = 1;
    transfer->target.transactions = false;
    return true;
}

/* Whether the target still gives the answer that `run` was planned with, so that a new run reads all of its rows. */
static bool cursor_is_unmoved(struct transfer *transfer, const struct json *run, bool *unmoved, struct err *err)
{
    const char *answer;
    if (!transfer->writer->ask_for_narrowing(transfer->writer_job, &answer, err))
        return false;
    const struct json *now = json_parse(&transfer->arena, bytes_of(answer ? answer : "null"), JSON_STRICT, err);
    const struct json *before = json_get(run, "narrowing");
    *unmoved = now && before && json_is_same(now, before);
    return now != NULL;
}

bool own_cursor_forget_harmless_run(struct transfer *transfer, struct err *err)
{
    struct saved *saved = &transfer->saved;
    const struct json *run = json_get(saved->document, "run"), *splits = json_get(run, "splits");
    if (!saved->unasked || !run)
        return true;
    size_t begun, finished;
    if (!saved_count_splits(transfer, &begun, &finished, err))
        return false;
    /* Progress that follows the rows, as it does when it is saved elsewhere, cannot show that there are none. */
    bool untouched = begun == 0 && !transfer->run->job->settings.state.url;
    if (json_get_bool(run, "withoutRollback") && !cursor_is_unmoved(transfer, run, &untouched, err))
        return false;
    if (splits && !untouched && finished < splits->count)
        return true;
    if (!saved_end_run(transfer, false, STAGE_NONE, err))
        return false;
    saved->document = NULL;
    return saved_load(transfer, false, err);
}

static bool try_saving(struct transfer *transfer, struct err *err)
{
    struct state_store *store = transfer->saved.store;
    AUTO_BUF empty = {0};
    const char *document;
    buf_printf(&empty, "{\"version\":%d}", SAVED_VERSION);
    if (!buf_ok(&empty, err) || !saved_document(transfer, false, STAGE_NONE, &document, err))
        return false;
    return store->calls->begin_run(store, document ? document : buf_text(&empty), 0, err);
}

/* The records do not tell which rows arrived, and without a key none can be sent twice. */
static bool refuse_gap(const struct transfer *transfer, struct err *err)
{
    const struct json *narrowing = json_get(transfer->saved.run, "narrowing");
    AUTO_BUF answer = {0};
    if (narrowing)
        json_write(&answer, narrowing, 0);
    return err_set(err, ERR_CONFIG,
                   "%s: an earlier run stopped midway in a table that has no transactions, so rows are missing behind "
                   "the target's newest. Delete that run's rows from the target, and run the job again; if it still "
                   "stops, forget that run with `rowferry state reset --unfinished`. With a key and a writeMode other "
                   "than insert, a job fills such a gap itself. That run read the rows of %.400s",
                   transfer->entry->writer.path, buf_text(&answer));
}

bool own_cursor_attach(struct transfer *transfer, struct err *err)
{
    struct saved *saved = &transfer->saved;
    const struct writer_plugin *writer = transfer->writer;
    if (saved->run && !transfer->target.keyed &&
        (transfer->target.without_rollback || json_get_bool(saved->run, "withoutRollback")))
        return refuse_gap(transfer, err);
    bool ok = writer->use_state(transfer->writer_job, saved->store, true, err);
    if (ok && !saved->tried && !saved->run && saved->locked)
        ok = try_saving(transfer, err);
    saved->tried = true;
    if (ok)
        return true;
    struct err ignored;
    (void)writer->use_state(transfer->writer_job, NULL, false, &ignored);
    return own_cursor_do_without_store(transfer, err);
}

bool own_cursor_check_splits(const struct transfer *transfer, struct err *err)
{
    size_t targets = 0;
    for (size_t i = 0; transfer->saved.one_transaction && i < transfer->source.table_count; i++) {
        const struct table *target = transfer->pipelines[i].target, *first = transfer->pipelines[0].target;
        targets += i == 0 || transfer->target.separate || (target && first && strcmp(target->name, first->name) != 0);
    }
    if (!transfer->saved.one_transaction || (transfer->splits.count <= targets && !transfer->target.without_rollback))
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
