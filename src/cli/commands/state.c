#include <inttypes.h>

#include "base/json/write.h"
#include "cli/commands/commands.h"
#include "cli/run/launch.h"
#include "engine/engine.h"
#include "engine/state_admin.h"

struct state_settings {
    struct launch launch;
    const char *to;
    bool json, unfinished, accept;
};

static bool read_request(const struct command_line *line, struct state_request *request, struct err *err)
{
    const struct state_settings *settings = line->settings;
    if (line->operand_count == 0 || !word_is_in(line->operands[0], "show reset"))
        return err_set(err, ERR_CONFIG, "expected show or reset");
    bool shows = strcmp(line->operands[0], "show") == 0;
    if ((settings->to != NULL) + settings->unfinished + settings->accept > (shows ? 0 : 1))
        return err_set(err, ERR_CONFIG, "only reset takes --to, --unfinished or --accept, and only one of them");
    if (settings->to && is_blank(settings->to))
        return err_set(err, ERR_CONFIG, "--to is blank");
    if (settings->json && !shows)
        return err_set(err, ERR_CONFIG, "only show takes --json");
    *request = (struct state_request){shows ? STATE_SHOW : STATE_FORGET, settings->to};
    if (settings->to)
        request->action = STATE_MOVE;
    if (settings->unfinished)
        request->action = STATE_FORGET_RUN;
    if (settings->accept)
        request->action = STATE_ACCEPT;
    return line->operand_count == 2 || err_set(err, ERR_CONFIG, "expected one job");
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

static int run(struct command_line *line)
{
    struct state_settings *settings = line->settings;
    struct state_request request = {0};
    struct err err;
    if (!read_request(line, &request, &err) || !launch_complete(&settings->launch, line, &err))
        return command_misuse(&state_command, err.text);
    log_set_level(MAX_OF(settings->launch.log_level, LOG_ERROR));
    AUTO_BUF out = {0};
    AUTO_BUF unused = {0};
    struct job *job = launch_load_job(&settings->launch, line->operands[1], &err);
    bool ok = job != NULL;
    if (ok && request.action != STATE_SHOW)
        ok = engine_state(job, &request, &unused, &err);
    if (ok)
        ok = show(job, settings->json, &out, &err);
    job_free(job);
    if (ok)
        return command_print(&out);
    log_error("%s", err.text);
    return err.kind == ERR_HELD ? RUN_HELD : err.kind == ERR_CONFIG ? EXIT_USAGE : EXIT_FAILED;
}

#define FILLS(flag_kind, member) .kind = (flag_kind), .offset = offsetof(struct state_settings, member)

static const struct flag flags[] = {
    {"json", NULL, "show: prints JSON.", FILLS(FLAG_SWITCH, json)},
    {"to", "VALUE", "reset: the next run reads from this value of the cursor column, inclusive.", FILLS(FLAG_ONCE, to)},
    {"unfinished", NULL, "reset: forgets only the unfinished run.", FILLS(FLAG_SWITCH, unfinished)},
    {"accept", NULL, "reset: keeps the cursors, although the job, its source or its target has changed.",
     FILLS(FLAG_SWITCH, accept)},
    {0},
};

static const struct flag_group groups[] = {
    {.flags = flags},
    {launch_job_flags, .offset = offsetof(struct state_settings, launch)},
    {launch_log_flags, .offset = offsetof(struct state_settings, launch), .hidden = true},
    {launch_resume_flags, .offset = offsetof(struct state_settings, launch), .hidden = true},
    {launch_datax_flags, .offset = offsetof(struct state_settings, launch), .hidden = true},
    {0},
};

const struct command state_command = {
    .name = "state",
    .arguments = "show|reset [OPTIONS] JOB",
    .summary = "Shows or forgets a job's saved progress.",
    .introduction =
        "show prints the cursors and any unfinished run. reset forgets both, so the next run copies everything.",
    .closing = "Exit status: 0 done; 1 failed; 2 wrong command line or job; 4 a run holds this job.",
    .groups = groups,
    .settings_size = sizeof(struct state_settings),
    .translate = launch_translate,
    .run = run,
};
