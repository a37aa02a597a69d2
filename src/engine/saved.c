/* The texts of saved progress, and the store that keeps them. */
#include <inttypes.h>

#include "base/json/write.h"
#include "engine/own_cursor.h"
#include "engine/run.h"
#include "engine/zone_choice.h"
#include "job/identity.h"

bool saved_open_named(struct transfer *transfer, void *writer_job, const char *name, struct err *err)
{
    const struct job *job = transfer->run->job;
    const struct job_database *elsewhere = &job->settings.state;
    struct saved *saved = &transfer->saved;
    if (!name)
        return err_set(err, ERR_CONFIG, "job.name: a job that saves its progress needs a name to save it under");
    saved->name = transfer->index == 0 ? name : arena_printf(&transfer->arena, "%s#%zu", name, transfer->index);
    if (!saved->name)
        return err_no_memory(err);
    if (elsewhere->url) {
        plugin_host_init(&transfer->state_host, transfer->run, "state store", "job.setting.state", NULL);
        saved->store = job->databases->open_state(elsewhere, &transfer->state_host.host, saved->name, err);
        return saved->store || err_wrap(err, "job.setting.state");
    }
    if (!transfer->writer->open_state)
        return err_set(err, ERR_CONFIG,
                       "job.setting.state: %s cannot keep the job's progress, so name a database for it, such as "
                       "{\"jdbcUrl\": \"jdbc:sqlite:state.db\"}",
                       transfer->writer->plugin.name);
    if (job->settings.increment.column && identity_target_is_dated(job, transfer->index))
        return err_set(err, ERR_CONFIG,
                       "job.setting.state: the target's place depends on the date, so a cursor saved there would be "
                       "lost each day; name a database for it");
    saved->store = transfer->writer->open_state(writer_job, saved->name, err);
    return saved->store != NULL;
}

bool saved_open_store(struct transfer *transfer, struct err *err)
{
    const struct run *run = transfer->run;
    const char *own_name = own_cursor_name(transfer), *name = offsets_job_name(transfer);
    bool asked = run->job->settings.increment.column || run->options.resume || offsets_are_wanted(transfer);
    if (!asked && !own_name)
        return true;
    transfer->saved.unasked = !asked;
    return saved_open_named(transfer, transfer->writer_job, name ? name : own_name, err) ||
           own_cursor_do_without_store(transfer, err);
}

bool saved_load(struct transfer *transfer, bool lock, struct err *err)
{
    struct saved *saved = &transfer->saved;
    struct state_store *store = saved->store;
    if (lock && !shards_lock(transfer, err))
        return err->kind == ERR_HELD ? err_wrap(err, "another run holds the job %s", saved->name) : false;
    saved->locked |= lock;
    if (!store->calls->load(store, err))
        return false;
    if (!store->saved.document)
        return offsets_load(transfer, err);
    saved->document = json_parse(&transfer->arena, bytes_of(store->saved.document), JSON_STRICT, err);
    int64_t version = json_get_int(saved->document, "version", 0);
    if (version > SAVED_VERSION)
        return err_set(err, ERR_CONFIG,
                       "the progress of %s in %s has format version %" PRId64 ", and this release reads only up to %d",
                       saved->name, store->place, version, SAVED_VERSION);
    return version > 0
               ? offsets_load(transfer, err)
               : err_set(err, ERR_CONFIG, "the progress of %s in %s is damaged; `rowferry state reset` forgets it",
                         saved->name, store->place);
}

static void write_member(struct buf *out, const char *key, const struct json *value)
{
    if (!value)
        return;
    buf_printf(out, ",\"%s\":", key);
    json_write(out, value, 0);
}

const char *saved_run_id(const struct transfer *transfer)
{
    return transfer->saved.run ? json_get_string(transfer->saved.run, "id") : transfer->run->options.run_id;
}

/* The newest first. */
static void write_finished_ids(struct buf *out, const struct json *earlier, const char *id)
{
    enum { MAX_IDS = 100 };
    buf_add_text(out, ",\"finished\":[");
    json_write_string(out, bytes_of(id));
    for (size_t i = 0; earlier && i < MIN_OF(earlier->count, MAX_IDS - 1); i++) {
        buf_add_char(out, ',');
        json_write(out, &earlier->items[i], 0);
    }
    buf_add_char(out, ']');
}

static void write_tables(struct buf *out, struct transfer *transfer)
{
    buf_add_text(out, ",\"tables\":[");
    for (size_t i = 0; i < transfer->source.table_count; i++) {
        buf_add_text(out, i > 0 ? ",{\"name\":" : "{\"name\":");
        json_write_string(out, bytes_of(transfer->source.tables[i].name));
        buf_add_text(out, transfer_failure_of(transfer, i) ? ",\"failed\":true}" : "}");
    }
    buf_add_char(out, ']');
}

static void write_run(struct buf *out, struct transfer *transfer, enum run_stage stage)
{
    buf_printf(out, ",\"run\":{\"started\":%" PRId64 ",\"identity\":", transfer->run->job->date_clock);
    identity_write(transfer->run->job, transfer->index, IDENTITY_WHOLE, out);
    if (saved_run_id(transfer)) {
        buf_add_text(out, ",\"id\":");
        json_write_string(out, bytes_of(saved_run_id(transfer)));
    }
    if (stage == STAGE_DONE)
        buf_add_text(out, ",\"done\":true");
    if (stage == STAGE_PLANNED) {
        if (transfer->narrowing)
            buf_printf(out, ",\"narrowing\":%s", transfer->narrowing);
        if (transfer->target.without_rollback)
            buf_add_text(out, ",\"withoutRollback\":true");
        if (transfer->saved.next_cursors)
            buf_printf(out, ",\"cursors\":%s", transfer->saved.next_cursors);
        if (transfer->source.found || transfer->failures.count > 0)
            write_tables(out, transfer);
        buf_add_text(out, ",\"splits\":[");
        for (size_t i = 0; i < transfer->splits.count; i++) {
            const struct split *split = &transfer->splits.items[i];
            buf_printf(out, "%s{\"table\":%zu,\"size\":%" PRIu64 ",\"rows\":%" PRIu64 ",\"split\":%s}",
                       i > 0 ? "," : "", split->table, split->size, split->rows, split->json);
        }
        buf_add_char(out, ']');
    }
    buf_add_char(out, '}');
}

bool saved_document(struct transfer *transfer, bool advanced, enum run_stage stage, const char **text, struct err *err)
{
    const struct saved *saved = &transfer->saved;
    AUTO_BUF out = {0};
    buf_printf(&out, "{\"version\":%d", SAVED_VERSION);
    size_t empty = out.size;
    if (advanced && saved->next_cursors) {
        buf_add_text(&out, ",\"identity\":");
        identity_write(transfer->run->job, transfer->index, IDENTITY_ROWS, &out);
        buf_printf(&out, ",\"cursors\":%s", saved->next_cursors);
    } else {
        write_member(&out, "identity", json_get(saved->document, "identity"));
        write_member(&out, "cursors", json_get(saved->document, "cursors"));
    }
    if (advanced && stage == STAGE_NONE && saved_run_id(transfer))
        write_finished_ids(&out, json_get(saved->document, "finished"), saved_run_id(transfer));
    else
        write_member(&out, "finished", json_get(saved->document, "finished"));
    if (stage != STAGE_NONE)
        write_run(&out, transfer, stage);
    *text = NULL;
    if (out.size == empty)
        return buf_ok(&out, err);
    zone_choice_write(transfer, &out);
    buf_add_char(&out, '}');
    *text = buf_keep(&out, &transfer->arena, err);
    return *text != NULL;
}

bool saved_end_run(struct transfer *transfer, bool advanced, enum run_stage stage, struct err *err)
{
    struct state_store *store = transfer->saved.store;
    const char *text;
    return saved_document(transfer, advanced, stage, &text, err) && store->calls->end_run(store, text, err);
}

bool saved_read_record(const char *text, struct split_record *record, struct arena *arena, struct err *err)
{
    const struct json *parsed = json_parse(arena, bytes_of(text), JSON_STRICT, err);
    if (!parsed || json_get_int(parsed, "read", -1) < 0)
        return err_set(err, ERR_CONFIG,
                       "the record of a split is damaged; `rowferry state reset --unfinished` forgets the run");
    *record = (struct split_record){
        .read = (uint64_t)json_get_int(parsed, "read", 0),
        .filtered = (uint64_t)json_get_int(parsed, "filtered", 0),
        .rejected = (uint64_t)json_get_int(parsed, "rejected", 0),
        .finished = json_get_bool(parsed, "finished"),
    };
    const struct json *position = json_get(parsed, "position");
    return !position || (record->position = json_keep(position, arena, err));
}

bool saved_count_splits(struct transfer *transfer, size_t *begun, size_t *finished, struct err *err)
{
    const struct saved_state *stored = &transfer->saved.store->saved;
    *begun = *finished = 0;
    for (size_t i = 0; i < stored->record_count; i++) {
        struct split_record record = {0};
        if (stored->records[i] && !saved_read_record(stored->records[i], &record, &transfer->arena, err))
            return false;
        *begun += record.read > 0;
        *finished += record.finished;
    }
    return true;
}

void saved_write_record(struct buf *out, const struct split_record *record)
{
    buf_printf(
        out, "{\"read\":%" PRIu64 ",\"filtered\":%" PRIu64 ",\"rejected\":%" PRIu64 ",\"finished\":%s,\"position\":%s}",
        record->read, record->filtered, record->rejected, record->finished ? "true" : "false",
        record->position ? record->position : "null");
}
