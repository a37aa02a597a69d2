#include "serve/serve.h"

#include <ctype.h>

#include "base/log.h"
#include "cli/commands/commands.h"
#include "engine/report/report.h"

/* The service checks its settings by its own option table, so the flags only hand their values on. */
struct serve_settings {
    const char *config;
    const char *admins, *allowed, *glue; /* Separate members, so that the parser can refuse a repeated flag. */
    const char *other_text;
    bool other_switch;
};

#if HAVE_SERVE
/* Sets the key that the flag stands for: --xxl-admin becomes xxlAdmin. */
static bool add_setting(struct json *settings, const struct given_flag *given, struct arena *arena)
{
    AUTO_BUF key = {0};
    for (const char *at = given->flag->name; *at; at++)
        buf_add_char(&key, (char)(*at == '-' ? toupper((unsigned char)*++at) : *at));
    return !key.failed && json_set_string(settings, buf_text(&key), given->value ? given->value : "true", arena);
}

static bool start(struct command_line *line, struct err *err)
{
    const struct serve_settings *own = line->settings;
    struct json settings = {.kind = JSON_OBJECT};
    if (line->operand_count > 0)
        return err_set(err, ERR_CONFIG, "expected only options; give the folder of job files with --jobs");
    for (size_t i = 0; i < line->given_count; i++)
        if (strcmp(line->given[i].flag->name, "config") != 0 && !add_setting(&settings, &line->given[i], &line->arena))
            return err_no_memory(err);
    return serve(&settings, own->config, err);
}
#else
static bool start(struct command_line *line, struct err *err)
{
    (void)line;
    return err_set(err, ERR_FATAL,
                   "this build of Rowferry lacks libmicrohttpd, libcurl or SQLite, and serve needs all three");
}
#endif

static int run(struct command_line *line)
{
    struct err err;
    if (start(line, &err))
        return EXIT_DONE;
    if (err.kind == ERR_CONFIG)
        return command_misuse(&serve_command, err.text);
    log_error("%s", err.text);
    return err.kind == ERR_HELD ? RUN_HELD : EXIT_FAILED;
}

#define FILLS(flag_kind, member) .kind = (flag_kind), .offset = offsetof(struct serve_settings, member)

/* A token has no flag, since a command line is public. */
static const struct flag flags[] = {
    {"jobs", "DIR", "The job files. Edits are picked up.", FILLS(FLAG_TEXT, other_text)},
    {"config", "FILE", "These settings as JSON, with --xxl-admin as xxlAdmin; and alerts.", FILLS(FLAG_TEXT, config)},
    {"data", "DIR", "History and logs. By default, ./rowferry-data.", FILLS(FLAG_TEXT, other_text)},
    {"listen", "HOST:PORT", "The console, or off. By default, 127.0.0.1:8700.", FILLS(FLAG_TEXT, other_text)},
    {"token-file", "FILE", "The console's token, or set ROWFERRY_TOKEN. By default one is made.",
     FILLS(FLAG_TEXT, other_text)},
    {"no-token", NULL, "On loopback: every user of this machine may use the console.",
     FILLS(FLAG_SWITCH, other_switch)},
    {"public-url", "URL", "The console's address for people, as alerts give it.", FILLS(FLAG_TEXT, other_text)},
    {"max-parallel", "N", "Runs at one time. By default, two for each core and at least 4.",
     FILLS(FLAG_TEXT, other_text)},
    {"max-queued", "N", "Runs that may wait. By default, 1000.", FILLS(FLAG_TEXT, other_text)},
    {"keep-for", "TIME", "How long runs are kept. By default, 30d.", FILLS(FLAG_TEXT, other_text)},
    {"keep-runs", "N", "How many at most. By default, 1000000.", FILLS(FLAG_TEXT, other_text)},
    {"time-zone", "NAME", "For schedules that name none. By default, this machine's.", FILLS(FLAG_TEXT, other_text)},
    {"home", "DIR", "DataX's home, as for run.", FILLS(FLAG_TEXT, other_text)},
    {"job-encoding", "NAME", "Of the job files that are not UTF-8, such as GBK.", FILLS(FLAG_TEXT, other_text)},
    {0},
};

static const struct flag xxl_flags[] = {
    {"xxl-admin", "URL,...", "XXL-JOB's admins, each with its context path.", FILLS(FLAG_ONCE, admins)},
    {"xxl-app", "NAME", "The executor group's app name.", FILLS(FLAG_TEXT, other_text)},
    {"xxl-listen", "HOST:PORT", "Where the admin calls us.", FILLS(FLAG_TEXT, other_text)},
    {"xxl-address", "URL", "What to register, if that is not the address listened on.", FILLS(FLAG_TEXT, other_text)},
    {"xxl-token-file", "FILE", "The access token, or set ROWFERRY_XXL_TOKEN.", FILLS(FLAG_TEXT, other_text)},
    {"xxl-weak-token", NULL, "Accepts a blank token, or the one that XXL-JOB ships with.",
     FILLS(FLAG_SWITCH, other_switch)},
    {"xxl-allow", "NET,...", "The only addresses that may call, such as 10.0.0.0/8.", FILLS(FLAG_ONCE, allowed)},
    {"xxl-ca-file", "FILE", "The authority to trust for an https admin.", FILLS(FLAG_TEXT, other_text)},
    {"allow-glue", "KIND,...", "Also runs the admin's shell or python scripts.", FILLS(FLAG_ONCE, glue)},
    {0},
};

static const struct flag_group groups[] = {
    {.flags = flags},
    {xxl_flags, .heading = "For XXL-JOB:"},
    {0},
};

const struct command serve_command = {
    .name = "serve",
    .arguments = "--jobs DIR [OPTIONS]",
    .summary = "Runs schedules, an XXL-JOB executor and a console.",
    .groups = groups,
    .settings_size = sizeof(struct serve_settings),
    .run = run,
};
