#include "tools/copy/copy.h"
#include "base/secret.h"
#include "cli/commands/commands.h"
#include "cli/commands/copy_flags.h"
#include "cli/display/console.h"
#include "cli/run/runner.h"
#include "tools/copy/wording.h"

struct copy_settings {
    struct launch launch; /* First, so that `rebuild` finds the rest. */
    struct copy_request request;
    bool print_job;
};

static int print_job(const struct copy_job *job)
{
    AUTO_BUF text = {0};
    buf_add_text(&text, job->text);
    if (*job->variables)
        log_info("the job holds no secret; to run it, set %s", job->variables);
    return command_print(&text);
}

static int refuse(struct command_line *line)
{
    struct copy_settings *settings = line->settings;
    runner_refuse(&settings->launch, &line->error);
    return command_misuse(&copy_command, line->error.text);
}

static struct job *rebuild(const struct launch *launch, int64_t date_clock, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct copy_request request = ((const struct copy_settings *)launch)->request;
    struct job_input input = launch_job_input(launch);
    struct copy_job job;
    request.date_clock = input.date_clock = date_clock;
    if (!copy_build_job(&request, &job, &arena, err))
        return NULL;
    input.text = bytes_of(job.text);
    return job_load(&input, err);
}

static bool build(struct copy_settings *settings, struct copy_job *job, struct arena *arena, struct err *err)
{
    struct launch *launch = &settings->launch;
    if (launch->as_of.days > 0) {
        const struct zone *zone = copy_date_zone(&settings->request, arena, err);
        if (!zone)
            return false;
        if (settings->print_job)
            return err_set(err, ERR_CONFIG, "--as-of is no part of the job; give it to `rowferry run`");
        settings->request.date_clock = as_of_clock(&launch->as_of, 0, zone);
    }
    if (!copy_build_job(&settings->request, job, arena, err))
        return false;
    launch->rebuild = job->source_is_dated ? rebuild : NULL;
    return true;
}

static int copy(struct command_line *line)
{
    struct copy_settings *settings = line->settings;
    struct launch *launch = &settings->launch;
    launch->takes_days = true;
    if (!copy_take_sides(&settings->request, line, &line->error) || !launch_complete(launch, line, &line->error))
        return refuse(line);
    if (!settings->request.target) {
        err_record(&line->error, ERR_CONFIG, "expected a SOURCE and a TARGET");
        return refuse(line);
    }
    const struct display *display = console_open(launch->log_level);
    launch->job = "copy";
    secret_mask_reword(copy_reword);
    struct err err;
    struct copy_job job;
    if (!build(settings, &job, &line->arena, &err))
        return (int)runner_fail(launch, &err, display);
    if (settings->print_job)
        return print_job(&job);
    launch->home = NULL;
    launch->variables.count = 0;
    if (settings->request.flags.resume && !copy_take_up_saved_run(&job, launch_job_input(launch), &line->arena, &err))
        return (int)runner_fail(launch, &err, display);
    launch->job_text = job.text;
    return (int)runner_run(launch, display);
}

#define FILLS(flag_kind, member) .kind = (flag_kind), .offset = offsetof(struct copy_settings, member)

static const struct flag flags[] = {
    {"print-job", NULL, "Prints the job for `rowferry run`, and copies nothing.", FILLS(FLAG_SWITCH, print_job)},
    {0},
};

static const struct flag_group groups[] = {
    {copy_selection_flags, .offset = offsetof(struct copy_settings, request)},
    {copy_channel_flags, .offset = offsetof(struct copy_settings, request)},
    {copy_writing_flags, .offset = offsetof(struct copy_settings, request)},
    {.flags = flags},
    {launch_as_of_flags, .offset = offsetof(struct copy_settings, launch)},
    {launch_copying_flags, .offset = offsetof(struct copy_settings, launch)},
    {launch_report_flags, .offset = offsetof(struct copy_settings, launch)},
    {launch_log_flags, .offset = offsetof(struct copy_settings, launch)},
    {copy_text_flags, .offset = offsetof(struct copy_settings, request),
     .heading = "For text, whose shape is otherwise worked out from the data:"},
    {0},
};

const struct command copy_command = {
    .name = "copy",
    .arguments = "[OPTIONS] SOURCE TARGET",
    .summary = "Copies tables or files, with no job file.",
    .introduction = "Each side is one of:\n\n"
                    "  mysql://user@host/database    postgresql://user@host/database    sqlite:FILE\n"
                    "  a file, a folder or a pattern, also on s3://, oss://, hdfs://, ftp://, ftps:// or sftp://\n"
                    "  -  for standard input or output\n\n"
                    "Missing tables are created. A target that has rows is refused unless --mode says what to do.",
    .closing = "Passwords come from the URL, $ROWFERRY_SOURCE_PASSWORD and $ROWFERRY_TARGET_PASSWORD, $MYSQL_PWD,\n"
               "$PGPASSWORD, ~/.my.cnf or ~/.pgpass. The exit status is that of run; it is 1 if any table failed.",
    .groups = groups,
    .settings_size = sizeof(struct copy_settings),
    .refuse = refuse,
    .run = copy,
};
