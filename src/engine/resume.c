/* What saved progress means for a run: where it goes on, and what it may leave out. */
#include <inttypes.h>

#include "base/json/write.h"
#include "base/log.h"
#include "engine/own_cursor.h"
#include "engine/run.h"
#include "job/identity.h"

static bool refuse_changed_run(const struct saved *saved, struct err *err)
{
    if (saved->unasked)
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

/* The first entry's run is the job's. Once it is gone, what the others still say of it is stale. */
static bool find_run(struct transfer *transfer, struct err *err)
{
    struct run *run = transfer->run;
    struct saved *saved = &transfer->saved;
    const struct json *found = json_get(saved->document, "run");
    int64_t started = json_get_int(found, "started", 0);
    const struct json *finished = json_get(saved->document, "finished");
    for (size_t i = 0; transfer->index == 0 && run->options.run_id && finished && i < finished->count; i++)
        run->repeated |= bytes_is(finished->items[i].text, run->options.run_id);
    if (run->repeated) {
        log_info("the run %s of %s has already finished, so there is nothing to do", run->options.run_id, saved->name);
        return true;
    }
    saved->done = json_get_bool(found, "done");
    if (transfer->index == 0 && (found ? started != run->job->date_clock : run->resuming)) {
        run->wanted_date_clock = found ? started : run->job->date_clock;
        return true;
    }
    if (!found || (saved->done && started != run->job->date_clock)) {
        saved->done = false;
        return true;
    }
    saved->run = found;
    return identity_check(run->job, transfer->index, IDENTITY_WHOLE, json_get(found, "identity"), err) ||
           refuse_changed_run(saved, err);
}

bool resume_open(struct transfer *transfer, bool lock, struct err *err)
{
    const struct job *job = transfer->run->job;
    const struct saved *saved = &transfer->saved;
    if (!saved->store)
        return true;
    if (!saved_load(transfer, lock, err))
        return own_cursor_do_without_store(transfer, err);
    if (lock && !own_cursor_forget_harmless_run(transfer, err))
        return false;
    bool has_cursors = saved->offsets ? saved->offsets->count > 0
                                      : job->settings.increment.column && json_get(saved->document, "cursors");
    if (has_cursors && !identity_check(job, transfer->index, IDENTITY_ROWS, json_get(saved->document, "identity"), err))
        return err_set(err, ERR_CONFIG,
                       "the job %s differs from the one that saved its cursor: %s; give it another job.name, start "
                       "again with `rowferry state reset`, or keep the cursor with `rowferry state reset --accept`",
                       saved->name, err->text);
    if (!saved->offsets)
        return find_run(transfer, err);
    transfer->reader->start_at(transfer->reader_job, saved->offsets);
    return true;
}

/* A target with a key simply gets all the rows of the saved plan again, and so also those that have changed since. */
static bool starts_over(const struct transfer *transfer)
{
    return transfer->saved.unasked && transfer->target.keyed;
}

bool resume_goes_by_position(const struct transfer *transfer)
{
    return transfer->saved.resumable && !transfer->source.repeatable && !starts_over(transfer) &&
           !transfer->target.without_rollback;
}

bool resume_attach(struct transfer *transfer, struct err *err)
{
    struct saved *saved = &transfer->saved;
    const struct target *target = &transfer->target;
    const struct run_options *options = &transfer->run->options;
    if (!saved->store)
        return true;
    if (!shards_check(transfer, err))
        return false;
    if (target->without_rollback && !saved->unasked)
        return err_set(err, ERR_CONFIG, "%s: %s has no transactions, so progress cannot be saved with its rows",
                       transfer->entry->writer.path, target->without_rollback);
    /* Without a key, only a record of each slice keeps the run after a failed one from doubling its rows. */
    saved->resumable = !saved->offsets &&
                       (options->resume || saved->run || saved->unasked || (target->transactions && !target->keyed));
    if (saved->unasked ? !own_cursor_attach(transfer, err)
                       : transfer->writer->use_state &&
                             !transfer->writer->use_state(transfer->writer_job, saved->store, saved->resumable, err))
        return false;
    if (!resume_goes_by_position(transfer) || !target->transactions)
        return true;
    /* For shards and among found tables, a split with no key to go on from is one transaction, and can be done again.
     */
    bool asked = options->resume && options->shards < 2;
    if (transfer->reader->track_positions)
        return transfer->reader->track_positions(transfer->reader_job, asked && !transfer->source.found, err);
    return !asked ||
           err_set(err, ERR_CONFIG, "%s: %s cannot resume here, since its rows need not come the same way twice",
                   transfer->entry->reader.path, transfer->reader->plugin.name);
}

bool resume_has_plan(const struct transfer *transfer)
{
    return json_get(transfer->saved.run, "splits") != NULL;
}

/* A count of rows means something only in the very same split. */
static bool check_repeatable(struct transfer *transfer, struct err *err)
{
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
            return refuse_changed_run(&transfer->saved, err);
        }
    }
    return true;
}

static bool restore_splits(struct transfer *transfer, const struct json *list, struct err *err)
{
    struct split *items = ARENA_NEW(&transfer->arena, struct split, list->count);
    if (!items)
        return err_no_memory(err);
    for (size_t i = 0; i < list->count; i++) {
        const struct json *item = &list->items[i];
        if (!json_get(item, "split"))
            return err_set(err, ERR_CONFIG,
                           "the saved plan of %s is damaged; `rowferry state reset --unfinished` forgets it",
                           transfer->saved.name);
        items[i] = (struct split){(size_t)json_get_int(item, "table", -1),
                                  json_keep(json_get(item, "split"), &transfer->arena, err),
                                  (uint64_t)json_get_int(item, "size", 0), (uint64_t)json_get_int(item, "rows", 0)};
        if (!items[i].json)
            return false;
        if (items[i].table >= transfer->source.table_count) {
            err_record(err, ERR_CONFIG, "its source has fewer tables or files than it had");
            return refuse_changed_run(&transfer->saved, err);
        }
    }
    transfer->splits = (struct splits){items, list->count};
    return !transfer->source.repeatable || check_repeatable(transfer, err);
}

/* Splits name their tables by position. */
static bool check_tables(struct transfer *transfer, const struct json *planned, struct err *err)
{
    for (size_t i = 0; planned && i < MAX_OF(planned->count, transfer->source.table_count); i++) {
        const char *before = i < planned->count ? json_get_string(&planned->items[i], "name") : NULL;
        const char *now = i < transfer->source.table_count ? transfer->source.tables[i].name : NULL;
        if (!before || !now || strcmp(before, now) != 0) {
            err_record(err, ERR_CONFIG, "its source had %s where it now has %s", before ? before : "no table",
                       now ? now : "none");
            return refuse_changed_run(&transfer->saved, err);
        }
        if (!json_get_bool(&planned->items[i], "failed"))
            continue;
        err_record(err, ERR_FATAL, "it had failed when the unfinished run was planned, so it is no part of that run");
        if (!transfer_give_up(transfer, i, err))
            return err_wrap(err, "%s", now);
    }
    return true;
}

bool resume_restore_plan(struct transfer *transfer, struct err *err)
{
    struct saved *saved = &transfer->saved;
    const struct saved_state *stored = &saved->store->saved;
    const struct json *cursors = json_get(saved->run, "cursors");
    if (!check_tables(transfer, json_get(saved->run, "tables"), err) ||
        !restore_splits(transfer, json_get(saved->run, "splits"), err) ||
        (cursors && !(saved->next_cursors = json_keep(cursors, &transfer->arena, err))))
        return false;
    saved->records = ARENA_NEW(&transfer->arena, struct split_record, transfer->splits.count);
    if (!saved->records)
        return err_no_memory(err);
    for (size_t i = 0; !starts_over(transfer) && i < MIN_OF(stored->record_count, transfer->splits.count); i++)
        if (stored->records[i] && !saved_read_record(stored->records[i], &saved->records[i], &transfer->arena, err))
            return false;
    return true;
}

static void announce_resumption(struct transfer *transfer)
{
    struct counters *earlier = &transfer->run->rejects.earlier;
    uint64_t rows = 0;
    for (size_t i = 0; i < transfer->splits.count; i++) {
        const struct split_record *record = &transfer->saved.records[i];
        rows += record->read;
        earlier->filtered += record->filtered;
        earlier->rejected += record->rejected;
    }
    earlier->read += rows;
    AUTO_BUF started = {0};
    value_format_canonical(
        &started, (struct value){TYPE_INSTANT,
                                 {.datetime = datetime_from_seconds(
                                      json_get_int(transfer->saved.run, "started", 0) / MICROS_PER_SECOND, 0)}});
    log_info("%s the run of %s that began at %s: %" PRIu64 " rows and %zu of %zu splits are done",
             transfer->run->options.shards > 1 ? "joining" : "resuming", transfer->saved.name, buf_text(&started), rows,
             transfer->splits.count - transfer->queued, transfer->splits.count);
}

bool resume_begin(struct transfer *transfer, enum run_stage stage, struct err *err)
{
    struct saved *saved = &transfer->saved;
    if (resume_has_plan(transfer))
        announce_resumption(transfer);
    /* A run that cannot be resumed still needs its records: they are how it learns that it has lost the lock. */
    size_t splits = stage == STAGE_PLANNED ? transfer->splits.count : 0;
    if (!saved->store || resume_has_plan(transfer) || (!saved->resumable && splits == 0))
        return true;
    const char *text;
    AUTO_BUF empty = {0};
    buf_printf(&empty, "{\"version\":%d}", SAVED_VERSION);
    return offsets_begin(transfer, err) &&
           saved_document(transfer, saved->offsets != NULL, saved->resumable ? stage : STAGE_NONE, &text, err) &&
           saved->store->calls->begin_run(saved->store, text ? text : buf_text(&empty), splits, err);
}
