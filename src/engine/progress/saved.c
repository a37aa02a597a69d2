#include "engine/progress/saved.h"

#include "base/assert.h"
#include "base/json/write.h"
#include "job/identity.h"

const char *saved_run_id(const struct saved *saved)
{
    return saved->unfinished ? json_get_string(saved->unfinished, "id") : saved->transfer->run->options.run_id;
}

/* Release 0.1 saved no zone, and `copy` then used UTC. */
const char *saved_zone_name(const struct saved *saved)
{
    const struct json *document = saved->document;
    const char *name = json_get_string(document, "zone");
    if (!name)
        return json_get(document, "cursors") || json_get(document, "run") ? "UTC" : NULL;
    return strcmp(name, SESSION_ZONE) == 0 ? NULL : name;
}

void saved_format_start(struct buf *out, const struct json *run)
{
    struct datetime started = datetime_from_seconds(json_get_int(run, "started", 0) / MICROS_PER_SECOND, 0);
    value_format_canonical(out, (struct value){TYPE_INSTANT, {.datetime = started}});
}

bool saved_sum_records(const struct saved *saved, struct record_totals *totals, struct err *err)
{
    const struct saved_state *stored = &saved->store->saved;
    AUTO_ARENA scratch = {0};
    *totals = (struct record_totals){0};
    for (size_t i = 0; i < stored->record_count; i++) {
        struct split_record record;
        if (!split_record_read(stored->records[i], &record, &scratch, err))
            return false;
        totals->begun += record.read > 0;
        totals->finished += record.finished;
        totals->rows += record.read;
    }
    return true;
}

/* Copies a member of the loaded document, if it has it. */
static void carry_over(struct json_writer *json, const struct saved *saved, const char *key)
{
    const struct json *value = json_get(saved->document, key);
    if (value)
        json_put_tree(json, key, value);
}

static void put_identity(struct json_writer *json, const struct transfer *transfer, enum identity_scope scope)
{
    identity_write(transfer->run->job, transfer->index, scope, json_put_key(json, "identity"));
}

/* The ids of the latest finished runs, with this run's first. A run that gave up tables must not pass for finished: it
 * is left out if repeating it is harmless, and is marked otherwise. */
static void put_finished_ids(struct json_writer *json, const struct saved *saved)
{
    const struct transfer *transfer = saved->transfer;
    const struct json *earlier = json_get(saved->document, "finished");
    const char *own = saved_run_id(saved);
    size_t room[] = {SAVED_MAX_IDS, AS_OF_MAX_DAYS};
    bool failed = saved->incomplete || failures_count(transfer->failures) > 0;
    bool repeatable =
        transfer->run->job->settings.incremental || transfer->target.rerunnable || transfer->target.destructive;
    json_begin_array(json, "finished");
    if (!failed || !repeatable)
        json_put_printf(json, NULL, "%s%s", failed ? FAILED_RUN_MARK : "", own);
    room[starts_with(own, BACKFILL_RUN_MARK)]--;
    for (size_t i = 0; earlier && i < earlier->count; i++) {
        const char *id = earlier->items[i].text.data;
        size_t *left = &room[id && starts_with(id, BACKFILL_RUN_MARK)];
        if (*left == 0)
            continue;
        --*left;
        json_put_tree(json, NULL, &earlier->items[i]);
    }
    json_end_array(json);
}

static void put_tables(struct json_writer *json, const struct transfer *transfer)
{
    json_begin_array(json, "tables");
    for (size_t i = 0; i < transfer->source.table_count; i++) {
        json_begin_object(json, NULL);
        json_put_string(json, "name", transfer->source.tables[i].name);
        if (transfer_failure_of(transfer, i))
            json_put_bool(json, "failed", true);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_splits(struct json_writer *json, const struct saved *saved)
{
    const struct splits *splits = &saved->transfer->splits;
    json_begin_array(json, "splits");
    for (size_t i = 0; i < splits->count; i++) {
        const struct split *split = &splits->items[i];
        json_begin_object(json, NULL);
        json_put_uint(json, "table", split->table);
        json_put_uint(json, "size", split->size);
        json_put_uint(json, "rows", split->rows);
        json_put_raw(json, "split", split->json);
        /* The store's records start empty, so that of a leftover must stand here. */
        if (saved->records[i].read > 0)
            split_record_write(json_put_key(json, "record"), &saved->records[i]);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_plan(struct json_writer *json, const struct saved *saved)
{
    const struct transfer *transfer = saved->transfer;
    if (transfer->pushdown)
        json_put_raw(json, "narrowing", transfer->pushdown);
    if (transfer->target.without_rollback)
        json_put_bool(json, "withoutRollback", true);
    if (saved->next_cursors)
        json_put_raw(json, "cursors", saved->next_cursors);
    if (transfer->source.found || failures_count(transfer->failures) > 0)
        put_tables(json, transfer);
    put_splits(json, saved);
}

static void put_run(struct json_writer *json, const struct saved *saved, enum run_stage stage)
{
    json_begin_object(json, "run");
    json_put_int(json, "started", saved->transfer->run->job->date_clock);
    put_identity(json, saved->transfer, IDENTITY_WHOLE);
    if (saved_run_id(saved))
        json_put_string(json, "id", saved_run_id(saved));
    if (stage == STAGE_DONE)
        json_put_bool(json, "done", true);
    if (stage == STAGE_PLANNED)
        put_plan(json, saved);
    json_end_object(json);
}

/* Later runs keep the zone that the first one chose: see zone_choice.h. */
static void put_zone(struct json_writer *json, const struct saved *saved)
{
    const struct zone_choice *choice = saved->transfer->run->job->rules.choice;
    if (!choice && !json_get(saved->document, "zone"))
        return;
    const char *name = choice && choice->origin ? zone_name(choice->zone) : saved_zone_name(saved);
    json_put_string(json, "zone", name ? name : SESSION_ZONE);
}

static bool has_leftovers(const struct saved *saved, bool advanced)
{
    if (advanced && saved->next_cursors)
        return strstr(saved->next_cursors, "\"leftover\":{") != NULL;
    return json_get_int(saved->document, "version", 1) > 1;
}

/* Returns false if the document holds nothing but its version. */
static bool write_document(struct buf *out, const struct saved *saved, bool advanced, enum run_stage stage)
{
    ASSERT_THREAD(saved->transfer->run->planning_thread);
    struct json_writer json = json_compact(out);
    json_begin_object(&json, NULL);
    json_put_int(&json, "version", has_leftovers(saved, advanced) ? SAVED_VERSION : 1);
    size_t empty_size = out->size;
    if (advanced && saved->next_cursors) {
        put_identity(&json, saved->transfer, IDENTITY_ROWS);
        json_put_raw(&json, "cursors", saved->next_cursors);
    } else {
        carry_over(&json, saved, "identity");
        carry_over(&json, saved, "cursors");
    }
    if (advanced && stage == STAGE_NONE && saved_run_id(saved))
        put_finished_ids(&json, saved);
    else
        carry_over(&json, saved, "finished");
    if (stage != STAGE_NONE)
        put_run(&json, saved, stage);
    bool has_content = out->size > empty_size;
    if (has_content)
        put_zone(&json, saved);
    json_end_object(&json);
    return has_content;
}

bool saved_document(const struct saved *saved, bool advanced, enum run_stage stage, const char **text, struct err *err)
{
    AUTO_BUF out = {0};
    *text = NULL;
    if (!write_document(&out, saved, advanced, stage))
        return buf_ok(&out, err);
    *text = buf_keep(&out, &saved->transfer->arena, err);
    return *text != NULL;
}

bool saved_begin_run(const struct saved *saved, bool advanced, enum run_stage stage, size_t splits, struct err *err)
{
    AUTO_BUF out = {0};
    (void)write_document(&out, saved, advanced, stage);
    const char *text = buf_keep(&out, &saved->transfer->arena, err);
    if (!text)
        return false;
    return saved->store->calls->begin_run(saved->store, text, splits, err);
}

bool saved_end_run(const struct saved *saved, bool advanced, enum run_stage stage, struct err *err)
{
    const char *text;
    if (!saved_document(saved, advanced, stage, &text, err))
        return false;
    return saved->store->calls->end_run(saved->store, text, err);
}
