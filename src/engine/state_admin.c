#include "engine/state_admin.h"

#include "engine/plan.h"
#include "engine/progress/cursors.h"
#include "engine/progress/offsets.h"
#include "engine/progress/store.h"
#include "job/identity.h"

static bool put_unfinished(struct json_writer *json, const struct saved *saved, struct err *err)
{
    const struct json *run = json_get(saved->document, "run"), *splits = json_get(run, "splits");
    if (!run) {
        json_put_null(json, "unfinished");
        return true;
    }
    struct record_totals records = {0};
    if (splits && !saved_sum_records(saved, &records, err))
        return false;
    AUTO_BUF started = {0};
    saved_format_start(&started, run);
    json_begin_object(json, "unfinished");
    json_put_string(json, "started", buf_text(&started));
    json_put_uint(json, "splits", splits ? splits->count : 0);
    json_put_uint(json, "finishedSplits", records.finished);
    json_put_uint(json, "rows", records.rows);
    json_end_object(json);
    return buf_ok(&started, err);
}

static bool show(struct saved *saved, struct json_writer *json, struct err *err)
{
    if (!progress_load(saved, false, err))
        return false;
    json_begin_object(json, NULL);
    json_put_string(json, "name", saved->name);
    json_put_string(json, "place", saved->store->place);
    if (saved->offsets)
        offsets_show(saved->offsets, json);
    const struct json *cursors = saved->offsets ? NULL : json_get(saved->document, "cursors");
    json_put_tree(json, "cursors", cursors ? cursors : &(struct json){.kind = JSON_ARRAY});
    bool ok = put_unfinished(json, saved, err);
    json_end_object(json);
    return ok;
}

/* A list of cursors in which every table starts from `value`. */
static const struct json *cursors_from(struct transfer *transfer, const char *value, struct err *err)
{
    AUTO_BUF text = {0};
    struct json_writer json = json_compact(&text);
    json_begin_array(&json, NULL);
    for (size_t i = 0; i < transfer->source.table_count; i++) {
        json_begin_object(&json, NULL);
        json_put_string(&json, "table", transfer->source.tables[i].name);
        json_begin_object(&json, "cursor");
        json_put_string(&json, "from", value);
        json_end_object(&json);
        json_put_bool(&json, "accepted", true);
        json_end_object(&json);
    }
    json_end_array(&json);
    return buf_ok(&text, err) ? json_parse(&transfer->arena, buf_bytes(&text), JSON_STRICT, err) : NULL;
}

/* The reader tries the cursors, so a value that does not suit the column is refused now and not by the next run. */
static bool set_cursors(struct entry_plan *plan, const char *value, struct err *err)
{
    if (!plan->transfer.run->job->settings.incremental)
        return err_set(err, ERR_CONFIG, "--to needs a job with job.setting.incremental");
    if (!plan_describe_source(plan, err))
        return false;
    const struct json *cursors = cursors_from(&plan->transfer, value, err);
    if (!cursors)
        return false;
    /* The target is not described here, so the reader must not refuse anything for its lack of a key. */
    plan->transfer.target.keyed = true;
    if (!cursors_advance(&plan->saved, cursors, err))
        return false;
    return cursors_accept(&plan->saved, cursors, err);
}

/* It does not load the document, so it works on one that is damaged too. */
static bool replace_document(struct entry_plan *plan, const struct state_request *request, struct err *err)
{
    struct saved *saved = &plan->saved;
    if (!saved->store->calls->lock(saved->store, err))
        return err_wrap(err, "the job %s", saved->name);
    if (request->action == STATE_MOVE && !set_cursors(plan, request->value, err))
        return false;
    return saved_end_run(saved, true, STAGE_NONE, err);
}

static bool keep_cursors(struct saved *saved, bool accept, struct err *err)
{
    if (!progress_load(saved, true, err))
        return false;
    const struct json *cursors = json_get(saved->document, "cursors");
    if (accept && json_get(saved->document, "run"))
        return err_set(err, ERR_CONFIG, "the job %s has an unfinished run; finish it, or forget it with --unfinished",
                       saved->name);
    if (accept && cursors && !saved->offsets && !cursors_accept(saved, cursors, err))
        return false;
    return saved_end_run(saved, true, STAGE_NONE, err);
}

static bool apply_request(struct entry_plan *plan, const struct state_request *request, struct json_writer *json,
                          struct err *err)
{
    switch (request->action) {
    case STATE_SHOW:
        return show(&plan->saved, json, err);
    case STATE_FORGET:
    case STATE_MOVE:
        return replace_document(plan, request, err);
    default:
        return keep_cursors(&plan->saved, request->action == STATE_ACCEPT, err);
    }
}

/* All entries stay open to the end, since the first one's store holds the job's lock. */
static bool apply_to_entries(const struct run_context *run, const struct state_request *request, struct buf *out,
                             struct err *err)
{
    AUTO_ARENA arena = {0};
    size_t count = run->job->entry_count;
    struct entry_plan *plans = ARENA_NEW(&arena, struct entry_plan, count);
    if (!plans)
        return err_no_memory(err);
    struct json_writer json = json_compact(out);
    json_begin_array(&json, NULL);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = plan_open(&plans[i], run, i, err);
        if (ok)
            ok = apply_request(&plans[i], request, &json, err);
    }
    json_end_array(&json);
    for (size_t i = count; i > 0; i--)
        plan_close(&plans[i - 1]);
    return ok && buf_ok(out, err);
}

bool engine_state(const struct job *job, const struct state_request *request, struct buf *out, struct err *err)
{
    struct run_context run;
    if (!run_context_init(&run, job, &(struct run_options){.resume = true}, err))
        return false;
    bool ok = run_context_start(&run, err);
    if (ok)
        ok = apply_to_entries(&run, request, out, err);
    run_context_destroy(&run);
    return ok;
}

bool engine_has_unfinished_run(const struct job *job)
{
    struct run_context run;
    struct entry_plan plan = {0};
    struct err err;
    if (!run_context_init(&run, job, &(struct run_options){.resume = true, .dry_run = true}, &err))
        return false;
    bool loaded = run_context_start(&run, &err);
    if (loaded)
        loaded = plan_open(&plan, &run, 0, &err);
    if (loaded)
        loaded = progress_load(&plan.saved, false, &err);
    const struct json *saved = loaded ? json_get(plan.saved.document, "run") : NULL;
    bool found = saved && identity_check(job, 0, IDENTITY_WHOLE, json_get(saved, "identity"), &err);
    plan_close(&plan);
    run_context_destroy(&run);
    return found;
}
