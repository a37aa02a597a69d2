/* Showing and changing saved progress from outside a run. */
#include <inttypes.h>

#include "base/json/write.h"
#include "engine/run.h"

static bool write_run(struct transfer *transfer, const struct json *run, struct buf *out, struct err *err)
{
    const struct saved_state *stored = &transfer->saved.store->saved;
    const struct json *splits = json_get(run, "splits");
    size_t finished = 0;
    uint64_t rows = 0;
    for (size_t i = 0; splits && i < stored->record_count; i++) {
        struct split_record record = {0};
        if (stored->records[i] && !saved_read_record(stored->records[i], &record, &transfer->arena, err))
            return false;
        finished += record.finished;
        rows += record.read;
    }
    buf_add_text(out, "{\"started\":\"");
    value_format_canonical(
        out,
        (struct value){TYPE_INSTANT,
                       {.datetime = datetime_from_seconds(json_get_int(run, "started", 0) / MICROS_PER_SECOND, 0)}});
    buf_printf(out, "\",\"splits\":%zu,\"finishedSplits\":%zu,\"rows\":%" PRIu64 "}", splits ? splits->count : 0,
               finished, rows);
    return true;
}

static bool show(struct transfer *transfer, struct buf *out, struct err *err)
{
    const struct saved *saved = &transfer->saved;
    if (!saved_load(transfer, false, err))
        return false;
    buf_printf(out, "%s{\"name\":", transfer->index > 0 ? "," : "");
    json_write_string(out, bytes_of(saved->name));
    buf_add_text(out, ",\"place\":");
    json_write_string(out, bytes_of(saved->store->place));
    const struct json *cursors = json_get(saved->document, "cursors");
    const struct json *run = json_get(saved->document, "run");
    if (saved->offsets) {
        buf_add_text(out, ",\"offsets\":");
        offsets_show(saved->offsets, out);
        cursors = NULL;
    }
    buf_add_text(out, cursors ? ",\"cursors\":" : ",\"cursors\":[]");
    if (cursors)
        json_write(out, cursors, 0);
    buf_add_text(out, run ? ",\"unfinished\":" : ",\"unfinished\":null");
    bool ok = !run || write_run(transfer, run, out, err);
    buf_add_char(out, '}');
    return ok;
}

/* The reader tries the cursors, so a value that does not suit the column is refused now and not by the next run. */
static bool set_cursors(struct transfer *transfer, const char *value, struct err *err)
{
    if (!transfer->run->job->settings.increment.column)
        return err_set(err, ERR_CONFIG, "--to needs a job with job.setting.incremental");
    if (!transfer_describe_source(transfer, err))
        return false;
    AUTO_BUF list = {0};
    for (size_t i = 0; i < transfer->source.table_count; i++) {
        buf_printf(&list, "%c{\"table\":", i > 0 ? ',' : '[');
        json_write_string(&list, bytes_of(transfer->source.tables[i].name));
        buf_add_text(&list, ",\"cursor\":{\"from\":");
        json_write_string(&list, bytes_of(value));
        buf_add_text(&list, "},\"accepted\":true}");
    }
    buf_add_char(&list, ']');
    const char *text = buf_keep(&list, &transfer->arena, err);
    const struct json *cursors = text ? json_parse(&transfer->arena, bytes_of(text), JSON_STRICT, err) : NULL;
    transfer->target.keyed = true;
    if (!cursors || !resume_advance(transfer, cursors, err))
        return false;
    return resume_accept_cursors(transfer, cursors, err);
}

static bool reset(struct transfer *transfer, const struct state_request *request, struct err *err)
{
    struct saved *saved = &transfer->saved;
    struct state_store *store = saved->store;
    if (request->action == STATE_FORGET || request->action == STATE_MOVE)
        return (store->calls->lock(store, err) || err_wrap(err, "the job %s", saved->name)) &&
               (request->action == STATE_FORGET || set_cursors(transfer, request->value, err)) &&
               saved_end_run(transfer, true, STAGE_NONE, err);
    if (!saved_load(transfer, true, err))
        return false;
    const struct json *cursors = json_get(saved->document, "cursors");
    if (request->action == STATE_ACCEPT && json_get(saved->document, "run"))
        return err_set(err, ERR_CONFIG, "the job %s has an unfinished run; finish it, or forget it with --unfinished",
                       saved->name);
    if (request->action == STATE_ACCEPT && cursors && !saved->offsets && !resume_accept_cursors(transfer, cursors, err))
        return false;
    return saved_end_run(transfer, true, STAGE_NONE, err);
}

static bool administer(struct run *run, const struct state_request *request, struct buf *out, struct err *err)
{
    size_t count = run->job->entry_count;
    struct transfer *transfers = ARENA_NEW(&run->arena, struct transfer, count);
    bool ok = transfers || err_no_memory(err);
    buf_add_char(out, '[');
    for (size_t i = 0; ok && i < count; i++)
        ok = transfer_open(&transfers[i], run, i, err) &&
             (request->action == STATE_SHOW ? show(&transfers[i], out, err) : reset(&transfers[i], request, err));
    buf_add_char(out, ']');
    for (size_t i = count; transfers && i > 0; i--)
        transfer_close(&transfers[i - 1]);
    return ok && buf_ok(out, err);
}

bool engine_state(const struct job *job, const struct state_request *request, struct buf *out, struct err *err)
{
    struct run *run = run_new(job, &(struct run_options){.resume = true}, err);
    if (!run)
        return false;
    bool ok = supervisor_start(&run->supervisor, err) && administer(run, request, out, err);
    supervisor_join(&run->supervisor);
    run_free(run);
    return ok;
}
