#include "serve/xxl/trigger.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/small_file.h"
#include "codec/hash.h"
#include "serve/runs/files.h"
#include "serve/xxl/parameter.h"

#define HANDLER "rowferry"

enum { MAX_PARAMETER_BYTES = 32 * 1024, MAX_SHARDS = 1000 };

static const char *text_of(const struct json *body, const char *key)
{
    const char *text = json_get_string(body, key);
    return text ? text : "";
}

static bool read_job(const struct trigger_context *context, const struct json *body, struct run_request *request,
                     struct arena *arena, struct err *err)
{
    const char *name = NULL;
    if (strcmp(text_of(body, "executorHandler"), HANDLER) != 0)
        return err_set(err, ERR_CONFIG, "there is no handler \"%.100s\" here; the handler is " HANDLER,
                       text_of(body, "executorHandler"));
    if (!xxl_parameter_read(text_of(body, "executorParams"), &name, request, arena, err))
        return err_wrap(err, "the job's parameter");
    if (!catalog_resolve(context->catalog, name, request, arena, err))
        return false;
    return job_file_admit_variables(context->config, request, arena, err);
}

/* Writes a new file and renames it, since a shell that still runs the old script reads it as it goes. */
static bool save_script(const char *path, const char *source, struct arena *arena, struct err *err)
{
    const char *draft = arena_printf(arena, "%s.new", path);
    if (!draft)
        return err_no_memory(err);
    if (!make_folders_above(path, err))
        return false;
    int file = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool written = file >= 0 && dprintf(file, "%s", source) >= 0;
    written = file >= 0 && close(file) == 0 && written;
    return (written && rename(draft, path) == 0) || err_errno(err, errno, "saving %s", path);
}

static bool read_script(const struct trigger_context *context, const struct json *body, struct run_request *request,
                        struct arena *arena, struct err *err)
{
    const char *type = text_of(body, "glueType");
    const char *kind = strcmp(type, "GLUE_SHELL") == 0 ? "shell" : strcmp(type, "GLUE_PYTHON") == 0 ? "python" : NULL;
    struct strings allowed = context->config->glue;
    for (size_t i = 0; kind && i < allowed.count; i++)
        if (strcmp(allowed.items[i], kind) == 0)
            request->interpreter = kind[0] == 's' ? "bash" : "python3";
    if (!request->interpreter)
        return kind ? err_set(err, ERR_CONFIG, "scripts are switched off here; --allow-glue %s runs them", kind)
                    : err_set(err, ERR_CONFIG, "the glue type \"%.40s\" cannot run here; use BEAN", type);
    request->argument = text_of(body, "executorParams");
    request->job = arena_printf(arena, "xxl-script-%" PRId64, request->xxl->job);
    request->path = arena_printf(arena, "%s/scripts/%" PRId64 ".%s", context->config->data, request->xxl->job, kind);
    return (request->job && request->path) || err_no_memory(err);
}

/* Fails if the trigger must be refused. `*replaces` says whether it stops the job's earlier runs, as a changed
 * definition does under any strategy. */
static bool apply_block_strategy(const struct runs *runs, const struct xxl_trigger *trigger, const char *strategy,
                                 bool *replaces, struct err *err)
{
    bool busy = false;
    *replaces = strcmp(strategy, "COVER_EARLY") == 0;
    for (const struct active_run *run = runs_oldest(runs); run; run = run->next) {
        if (run->request.xxl && run->xxl.log == trigger->log)
            return err_set(err, ERR_HELD, "the run with logId %" PRId64 " is already here", trigger->log);
        if (run->request.xxl && run->xxl.job == trigger->job && !run->stop_status) {
            busy = true;
            *replaces |= run->xxl.definition != trigger->definition;
        }
    }
    return !busy || *replaces || strcmp(strategy, "DISCARD_LATER") != 0 ||
           err_set(err, ERR_HELD, "the job is still running here, and its block strategy is DISCARD_LATER");
}

/* The caller holds the queue's lock and the history's. */
static bool queue_run(const struct trigger_context *context, const struct json *body, const struct run_request *request,
                      struct arena *arena, struct err *err)
{
    bool replaces;
    if (!apply_block_strategy(context->runs, request->xxl, text_of(body, "executorBlockStrategy"), &replaces, err))
        return false;
    if (request->interpreter && !save_script(request->path, text_of(body, "glueSource"), arena, err))
        return false;
    int64_t id = runs_submit(context->runs, request, err);
    if (!id)
        return false;
    for (struct active_run *run = runs_oldest(context->runs); replaces && run; run = run->next)
        if (run->id != id && run->request.xxl && run->xxl.job == request->xxl->job)
            runs_stop(context->runs, run, "stopped", "a later trigger took its place");
    run_log(context->config, id, "accepted as run %" PRId64, id);
    return true;
}

bool xxl_trigger_accept(const struct trigger_context *context, const struct json *body, bool wrapped, struct err *err)
{
    AUTO_BUF definition = {0};
    buf_printf(&definition, "%s %" PRId64, text_of(body, "glueType"),
               strcmp(text_of(body, "glueType"), "BEAN") == 0 ? 0 : json_get_int(body, "glueUpdatetime", 0));
    struct xxl_trigger trigger = {json_get_int(body, "jobId", 0), json_get_int(body, "logId", 0),
                                  json_get_int(body, "logDateTime", json_get_int(body, "logDateTim", 0)),
                                  hash_bytes(buf_bytes(&definition)), wrapped};
    struct run_request request = {.cause = "xxl",
                                  .xxl = &trigger,
                                  .shard = json_get_int(body, "broadcastIndex", 0),
                                  .shards = json_get_int(body, "broadcastTotal", 1),
                                  .timeout_ms =
                                      MIN_OF(MAX_OF(json_get_int(body, "executorTimeout", 0), 0), INT32_MAX) * 1000};
    if (strlen(text_of(body, "executorParams")) > MAX_PARAMETER_BYTES)
        return err_set(err, ERR_CONFIG, "the job's parameter is longer than %d bytes", MAX_PARAMETER_BYTES);
    if (request.shard < 0 || request.shard >= MAX_OF(request.shards, 1) || request.shards > MAX_SHARDS)
        return err_set(err, ERR_CONFIG, "broadcastIndex is not below broadcastTotal");
    AUTO_ARENA arena = {0};
    bool is_job = strcmp(text_of(body, "glueType"), "BEAN") == 0;
    if (!(is_job ? read_job : read_script)(context, body, &request, &arena, err))
        return false;
    runs_lock(context->runs);
    history_lock(context->history);
    bool accepted = queue_run(context, body, &request, &arena, err);
    history_unlock(context->history);
    runs_unlock(context->runs);
    return accepted;
}
