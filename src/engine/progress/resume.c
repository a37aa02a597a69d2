#include "engine/progress/resume.h"

#include <inttypes.h>

#include "base/json/write.h"
#include "base/log.h"
#include "engine/core/pipeline.h"
#include "engine/progress/leftovers.h"
#include "engine/progress/offsets.h"
#include "engine/progress/own_cursor.h"
#include "engine/progress/shards.h"
#include "engine/progress/store.h"
#include "job/identity.h"

bool resume_open_store(struct saved *saved, struct err *err)
{
    struct transfer *transfer = saved->transfer;
    const struct run_context *run = transfer->run;
    const char *own_name = own_cursor_name(transfer), *name = offsets_job_name(transfer);
    bool asked = run->job->settings.incremental || run->options.resume || offsets_are_wanted(transfer);
    if (run->options.backfill && offsets_are_wanted(transfer))
        return err_set(err, ERR_CONFIG, "--as-of: this job goes on from saved offsets, which no date sets back");
    if (!asked && !own_name)
        return true;
    saved->implicit = !asked;
    if (progress_open_store(saved, transfer->writer_job, name ? name : own_name, err))
        return true;
    return own_cursor_do_without_store(saved, err);
}

static bool refuse_changed_run(const struct saved *saved, struct err *err)
{
    if (saved->implicit)
        return err_set(err, ERR_CONFIG,
                       "an unfinished run of this job has left rows out behind the target's newest, and the job now "
                       "differs from it: %s; run it once as it was, with the same variables. Or delete that run's rows "
                       "from the target, and forget it with `rowferry state reset --unfinished`",
                       err->text);
    return err_set(err, ERR_CONFIG,
                   "the job %s differs from its unfinished run: %s; put it back, or forget that run with `rowferry "
                   "state reset --unfinished`",
                   saved->name, err->text);
}

/* The first entry's run is the job's. Once that is gone, whatever the other entries have saved of it is stale. */
static bool find_run(struct saved *saved, struct resume_obstacle *obstacle, struct err *err)
{
    const struct transfer *transfer = saved->transfer;
    const struct run_context *run = transfer->run;
    const struct json *found = json_get(saved->document, "run");
    int64_t started = json_get_int(found, "started", 0);
    const struct json *finished = json_get(saved->document, "finished");
    for (size_t i = 0; transfer->index == 0 && run->options.run_id && finished && i < finished->count; i++) {
        const char *id = finished->items[i].text.data;
        obstacle->already_finished |= id && strcmp(id, run->options.run_id) == 0;
        if (id && starts_with(id, FAILED_RUN_MARK) && strcmp(id + strlen(FAILED_RUN_MARK), run->options.run_id) == 0)
            return err_set(err, ERR_FATAL,
                           "the run %s has ended without the tables that failed, and running it again would double the "
                           "others' rows; copy those tables on their own",
                           run->options.run_id);
    }
    if (obstacle->already_finished) {
        log_info("the run %s of %s has already finished, so there is nothing to do", run->options.run_id, saved->name);
        return true;
    }
    saved->done = json_get_bool(found, "done");
    if (transfer->index == 0 && (found ? started != run->job->date_clock : run->redated)) {
        obstacle->other_date_clock = found ? started : run->job->date_clock;
        return true;
    }
    if (!found || (saved->done && started != run->job->date_clock)) {
        saved->done = false;
        return true;
    }
    saved->unfinished = found;
    return identity_check(run->job, transfer->index, IDENTITY_WHOLE, json_get(found, "identity"), err) ||
           refuse_changed_run(saved, err);
}

bool resume_load(struct saved *saved, bool lock, struct resume_obstacle *obstacle, struct err *err)
{
    const struct transfer *transfer = saved->transfer;
    const struct job *job = transfer->run->job;
    if (!saved->store)
        return true;
    if (!progress_load(saved, lock, err))
        return own_cursor_do_without_store(saved, err);
    if (lock && !own_cursor_forget_harmless_run(saved, err))
        return false;
    bool has_cursors =
        saved->offsets ? saved->offsets->count > 0 : job->settings.incremental && json_get(saved->document, "cursors");
    if (has_cursors && !identity_check(job, transfer->index, IDENTITY_ROWS, json_get(saved->document, "identity"), err))
        return err_set(err, ERR_CONFIG,
                       "the job %s differs from the one that saved its cursor: %s; give it another job.name, start "
                       "again with `rowferry state reset`, or keep the cursor with `rowferry state reset --accept`",
                       saved->name, err->text);
    if (!saved->offsets)
        return find_run(saved, obstacle, err);
    transfer->reader->start_at(transfer->reader_job, saved->offsets);
    return true;
}

/* A target with a key simply gets all the rows of the saved plan again, and so also those that have changed since. */
static bool starts_over(const struct saved *saved)
{
    return saved->implicit && saved->transfer->target.keyed;
}

bool resume_goes_by_position(const struct saved *saved)
{
    return saved->resumable && !saved->transfer->source.repeatable && !starts_over(saved) &&
           !saved->transfer->target.without_rollback;
}

static bool attach_writer(struct saved *saved, struct err *err)
{
    const struct transfer *transfer = saved->transfer;
    if (saved->implicit)
        return own_cursor_attach(saved, err);
    if (!transfer->writer->use_state)
        return true;
    return transfer->writer->use_state(transfer->writer_job, saved->store, saved->resumable, err);
}

bool resume_attach(struct saved *saved, struct err *err)
{
    const struct transfer *transfer = saved->transfer;
    const struct target *target = &transfer->target;
    const struct run_options *options = &transfer->run->options;
    if (!saved->store)
        return true;
    if (!shards_check(saved, err))
        return false;
    if (target->without_rollback && !saved->implicit)
        return err_set(err, ERR_CONFIG, "%s: %s has no transactions, so progress cannot be saved with its rows",
                       transfer->entry->writer.path, target->without_rollback);
    /* Without a key, only a record of each split keeps the run after a failed one from doubling its rows. */
    saved->resumable = !saved->offsets && (options->resume || saved->unfinished || saved->implicit ||
                                           (target->transactions && !target->keyed));
    if (!attach_writer(saved, err))
        return false;
    if (!resume_goes_by_position(saved) || !target->transactions)
        return true;
    /* Positions are required only where the user asked to resume tables that the job names. Elsewhere, a split that has
     * no key to go on from is one transaction, and can be done again as a whole. */
    bool asked = options->resume && options->shards < 2;
    if (transfer->reader->track_positions)
        return transfer->reader->track_positions(transfer->reader_job, asked && !transfer->source.found, err);
    return !asked ||
           err_set(err, ERR_CONFIG, "%s: %s cannot resume here, since its rows need not come the same way twice",
                   transfer->entry->reader.path, transfer->reader->plugin.name);
}

bool resume_has_plan(const struct saved *saved)
{
    return json_get(saved->unfinished, "splits") != NULL;
}

/* A repeatable source resumes by skipping a count of rows, which is right only if its splits are still the same. */
static bool check_repeatable(struct saved *saved, struct err *err)
{
    struct transfer *transfer = saved->transfer;
    struct splits now;
    if (!transfer->reader->split(transfer->reader_job, &now, err))
        return false;
    for (size_t i = 0; i < MAX_OF(now.count, transfer->splits.count); i++) {
        const struct json *parsed =
            i < now.count ? json_parse(&transfer->arena, bytes_of(now.items[i].json), JSON_STRICT, err) : NULL;
        const char *text = parsed ? json_keep(parsed, &transfer->arena, err) : "nothing";
        const char *before = i < transfer->splits.count ? transfer->splits.items[i].json : "nothing";
        if (!text)
            return false;
        if (strcmp(text, before) != 0) {
            err_record(err, ERR_CONFIG, "its source had %.300s where it now has %.300s", before, text);
            return refuse_changed_run(saved, err);
        }
    }
    return true;
}

static bool restore_splits(struct saved *saved, const struct json *list, struct err *err)
{
    struct transfer *transfer = saved->transfer;
    struct split *items = ARENA_NEW(&transfer->arena, struct split, list->count);
    if (!items)
        return err_no_memory(err);
    for (size_t i = 0; i < list->count; i++) {
        const struct json *item = &list->items[i];
        if (!json_get(item, "split"))
            return err_set(err, ERR_CONFIG,
                           "the saved plan of %s is damaged; `rowferry state reset --unfinished` forgets it",
                           saved->name);
        items[i] = (struct split){(size_t)json_get_int(item, "table", -1),
                                  json_keep(json_get(item, "split"), &transfer->arena, err),
                                  (uint64_t)json_get_int(item, "size", 0), (uint64_t)json_get_int(item, "rows", 0)};
        if (!items[i].json)
            return false;
        if (items[i].table >= transfer->source.table_count) {
            err_record(err, ERR_CONFIG, "its source has fewer tables or files than it had");
            return refuse_changed_run(saved, err);
        }
    }
    transfer->splits = (struct splits){items, list->count};
    return !transfer->source.repeatable || check_repeatable(saved, err);
}

/* Splits name their tables by position, so the list of tables must be the one that was planned. */
static bool check_tables(struct saved *saved, const struct json *planned, struct err *err)
{
    const struct transfer *transfer = saved->transfer;
    for (size_t i = 0; planned && i < MAX_OF(planned->count, transfer->source.table_count); i++) {
        const char *before = i < planned->count ? json_get_string(&planned->items[i], "name") : NULL;
        const char *now = i < transfer->source.table_count ? transfer->source.tables[i].name : NULL;
        if (!before || !now || strcmp(before, now) != 0) {
            err_record(err, ERR_CONFIG, "its source had %s where it now has %s", before ? before : "no table",
                       now ? now : "none");
            return refuse_changed_run(saved, err);
        }
        if (!json_get_bool(&planned->items[i], "failed"))
            continue;
        err_record(err, ERR_FATAL, "it had failed when the unfinished run was planned, so it is no part of that run");
        if (!transfer_give_up(transfer, i, err))
            return err_wrap(err, "%s", now);
    }
    return true;
}

bool resume_restore_plan(struct saved *saved, struct err *err)
{
    struct transfer *transfer = saved->transfer;
    const struct saved_state *stored = &saved->store->saved;
    const struct json *cursors = json_get(saved->unfinished, "cursors");
    if (!check_tables(saved, json_get(saved->unfinished, "tables"), err))
        return false;
    if (!restore_splits(saved, json_get(saved->unfinished, "splits"), err))
        return false;
    if (cursors) {
        saved->next_cursors = json_keep(cursors, &transfer->arena, err);
        if (!saved->next_cursors)
            return false;
    }
    saved->records = ARENA_NEW(&transfer->arena, struct split_record, transfer->splits.count);
    if (!saved->records)
        return err_no_memory(err);
    for (size_t i = 0; !starts_over(saved) && i < transfer->splits.count; i++) {
        const struct json *planned = json_get(&json_get(saved->unfinished, "splits")->items[i], "record");
        const char *text = i < stored->record_count ? stored->records[i] : NULL;
        if (!text && planned && !(text = json_keep(planned, &transfer->arena, err)))
            return false;
        if (!split_record_read(text, &saved->records[i], &transfer->arena, err))
            return false;
    }
    return true;
}

static void announce_resumption(const struct saved *saved)
{
    const struct transfer *transfer = saved->transfer;
    struct counters earlier = {0};
    for (size_t i = 0; i < transfer->splits.count; i++) {
        earlier.read += saved->records[i].read;
        earlier.filtered += saved->records[i].filtered;
        earlier.rejected += saved->records[i].rejected;
    }
    rejects_add_earlier(transfer->run->rejects, &earlier);
    AUTO_BUF started = {0};
    saved_format_start(&started, saved->unfinished);
    log_info("%s the run of %s that began at %s: %" PRIu64 " rows and %zu of %zu splits are done",
             run_is_sharded(transfer->run) ? "joining" : "resuming", saved->name, buf_text(&started), earlier.read,
             transfer->splits.count - transfer->pending_count, transfer->splits.count);
}

bool resume_begin(struct saved *saved, enum run_stage stage, struct err *err)
{
    if (resume_has_plan(saved)) {
        announce_resumption(saved);
        return true;
    }
    /* A run that cannot be resumed still needs its records: they are how it learns that it has lost the lock. */
    size_t splits = stage == STAGE_PLANNED ? saved->transfer->splits.count : 0;
    if (!saved->store || (!saved->resumable && splits == 0))
        return true;
    if (!offsets_begin(saved, err))
        return false;
    return saved_begin_run(saved, saved->offsets != NULL, saved->resumable ? stage : STAGE_NONE, splits, err);
}

bool resume_may_end(const struct saved *saved, struct err *err)
{
    const struct transfer *transfer = saved->transfer;
    if (!saved->resumable || !transfer->target.transactions || leftovers_are_possible(saved))
        return true;
    for (size_t i = 0; i < transfer->source.table_count; i++) {
        if (transfer->pipelines[i].splits > 0 && transfer_failure_of(transfer, i)) {
            log_warn("the run stays unfinished, and the same command goes on with the tables that failed");
            *err = *failures_first(transfer->failures);
            return false;
        }
    }
    return true;
}
