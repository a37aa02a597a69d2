#include <inttypes.h>

#include "base/json/write.h"
#include "cli/commands.h"
#include "cli/run/launch.h"
#include "engine/engine.h"

struct arguments {
    struct state_request request;
    bool json;
    int count; /* Of the words that are left for launch_parse. */
};

/* Takes this command's own words out. Gives what is wrong, or NULL. */
static const char *take_own_words(struct arguments *arguments, int count, char **words)
{
    bool show = count > 0 && strcmp(words[0], "show") == 0;
    if (!show && (count == 0 || strcmp(words[0], "reset") != 0))
        return "expected show or reset";
    struct state_request *request = &arguments->request;
    request->action = show ? STATE_SHOW : STATE_FORGET;
    for (int i = 1; i < count; i++) {
        enum state_action before = request->action;
        bool attached = starts_with(words[i], "--to=");
        if (show && strcmp(words[i], "--json") == 0) {
            arguments->json = true;
            continue;
        }
        if (attached || strcmp(words[i], "--to") == 0) {
            if (!attached && i + 1 == count)
                return "--to needs a value";
            *request = (struct state_request){STATE_MOVE, attached ? words[i] + strlen("--to=") : words[++i]};
        } else if (strcmp(words[i], "--unfinished") == 0) {
            request->action = STATE_FORGET_RUN;
        } else if (strcmp(words[i], "--accept") == 0) {
            request->action = STATE_ACCEPT;
        } else {
            words[arguments->count++] = words[i];
            continue;
        }
        if (before != STATE_FORGET)
            return "only reset takes --to, --unfinished or --accept, and only one of them";
    }
    return NULL;
}

static void describe_cursor(struct buf *out, const struct json *item)
{
    const struct json *cursor = json_get(item, "cursor");
    const char *from = json_get_string(cursor, "from");
    buf_printf(out, "  %s: ", json_get_string(item, "table") ? json_get_string(item, "table") : "");
    if (from)
        buf_printf(out, "the next run reads from %s", from);
    else
        buf_add_text(out, "the next run reads from the start");
    if (json_get_string(cursor, "newest"))
        buf_printf(out, "; the newest value copied is %s", json_get_string(cursor, "newest"));
    buf_add_char(out, '\n');
}

static void describe_entry(struct buf *out, const struct json *entry)
{
    const struct json *cursors = json_get(entry, "cursors");
    const struct json *run = json_get(entry, "unfinished");
    buf_printf(out, "%s, in %s\n", json_get_string(entry, "name"), json_get_string(entry, "place"));
    for (size_t i = 0; i < cursors->count; i++)
        describe_cursor(out, &cursors->items[i]);
    const struct json *offsets = json_get(entry, "offsets");
    for (size_t i = 0; offsets && i < offsets->count; i++)
        if (offsets->items[i].kind == JSON_NUMBER)
            buf_printf(out, "  %s: the next run reads from %s\n", offsets->items[i].key.data,
                       offsets->items[i].text.data);
    if (run)
        buf_printf(out,
                   "  an unfinished run began at %s: %" PRId64 " rows and %" PRId64 " of %" PRId64 " splits are done\n",
                   json_get_string(run, "started"), json_get_int(run, "rows", 0),
                   json_get_int(run, "finishedSplits", 0), json_get_int(run, "splits", 0));
    if (!run && cursors->count == 0 && (!offsets || offsets->count == 0))
        buf_add_text(out, "  nothing is saved\n");
}

static bool show(const struct job *job, bool json, struct buf *out, struct err *err)
{
    AUTO_BUF text = {0};
    AUTO_ARENA arena = {0};
    const struct json *entries = engine_state(job, &(struct state_request){.action = STATE_SHOW}, &text, err)
                                     ? json_parse(&arena, buf_bytes(&text), JSON_STRICT, err)
                                     : NULL;
    if (entries && json) {
        json_write(out, entries, 2);
        buf_add_char(out, '\n');
    }
    for (size_t i = 0; entries && !json && i < entries->count; i++)
        describe_entry(out, &entries->items[i]);
    return entries != NULL;
}

static int run(int count, char **words)
{
    struct arguments arguments = {0};
    const char *problem = take_own_words(&arguments, count, words);
    if (problem)
        return command_misuse(&state_command, problem);
    struct err err;
    AUTO_LAUNCH launch = {0};
    if (!launch_parse(&launch, arguments.count, words, &err))
        return command_misuse(&state_command, err.text);
    if (launch.help)
        return command_help(&state_command);
    if (launch.job_count != 1 || launch.dry_run)
        return command_misuse(&state_command, launch.dry_run ? "it has no --dry-run" : "expected one job");
    log_set_level(MAX_OF(launch.log_level, LOG_ERROR));
    AUTO_BUF out = {0};
    AUTO_BUF unused = {0};
    struct job *job = launch_load_job(&launch, launch.jobs[0], &err);
    bool ok = job && (arguments.request.action == STATE_SHOW || engine_state(job, &arguments.request, &unused, &err)) &&
              show(job, arguments.json, &out, &err);
    job_free(job);
    if (ok)
        return command_print(&out);
    log_error("%s", err.text);
    return err.kind == ERR_HELD ? RUN_HELD : err.kind == ERR_CONFIG ? EXIT_USAGE : EXIT_FAILED;
}

const struct command state_command = {
    .name = "state",
    .arguments = "show|reset [OPTIONS] JOB",
    .summary = "Shows or forgets a job's saved progress.",
    .details =
        "show prints the cursors and any unfinished run. reset forgets both, so the next run copies everything.\n\n"
        "  --json        show: prints JSON.\n"
        "  --to VALUE    reset: the next run reads from this value of the cursor column, inclusive.\n"
        "  --unfinished  reset: forgets only the unfinished run.\n"
        "  --accept      reset: keeps the cursors, although the job, its source or its target has changed.\n"
        "  -D, -p, --home, --job-encoding  As for run.\n\n"
        "Exit status: 0 done; 1 failed; 2 wrong command line or job; 4 a run holds this job.\n",
    .run = run,
};
