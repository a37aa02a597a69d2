/* What datax.py runs: DataX's launcher, with its output and its exit statuses. */
#include "cli/display/datax.h"
#include "cli/commands/commands.h"
#include "cli/commands/template.h"
#include "cli/display/datax_log.h"
#include "cli/display/help.h"
#include "cli/run/runner.h"

enum { EXIT_NOT_ONE_JOB = 255 };

static const char BANNER[] = "\nDataX (DATAX-OPENSOURCE-3.0), From Alibaba !\n"
                             "Run by Rowferry " ROWFERRY_VERSION ", an independent engine for DataX jobs.\n\n\n";

static int print(const char *text)
{
    AUTO_BUF out = {0};
    buf_add_text(&out, text);
    return command_print(&out);
}

static int print_usage(void)
{
    AUTO_BUF out = {0};
    buf_add_text(&out, "Usage: datax.py [options] job-url-or-path\n");
    help_add_flags(&out, &datax_command);
    return command_print(&out);
}

static void start_output(void)
{
    print(BANNER);
    datax_log_start();
}

static int print_help(void)
{
    start_output();
    return print_usage();
}

static int refuse_with_usage(struct command_line *line, int status)
{
    runner_refuse(line->settings, &line->error);
    print_usage();
    log_error("%s", line->error.text);
    return status;
}

static int refuse(struct command_line *line)
{
    start_output();
    return refuse_with_usage(line, EXIT_USAGE);
}

static int datax(struct command_line *line)
{
    struct launch *launch = line->settings;
    start_output();
    launch->takes_days = true;
    if (!launch_complete(launch, line, &line->error)) {
        runner_refuse(launch, &line->error);
        datax_display_failure(&(struct report){.status = RUN_WRONG_JOB, .error = line->error});
        return EXIT_FAILED;
    }
    if (launch->reader && launch->writer) {
        print("Save the job below, fill it in, and run: python datax.py JOB.json\n"
              "'rowferry plugins NAME' explains a plugin's options.\n\n");
        return template_print(launch->reader, launch->writer) == EXIT_DONE ? EXIT_DONE : EXIT_FAILED;
    }
    if (line->operand_count != 1) {
        err_record(&line->error, ERR_CONFIG, "expected one job, but found %zu", line->operand_count);
        return refuse_with_usage(line, EXIT_NOT_ONE_JOB);
    }
    launch->job = line->operands[0];
    struct display display = datax_display_open(
        launch->job_id, datax_log_open(launch->log_level, launch->job_id, launch->home, launch->job));
    enum run_status status = runner_run(launch, &display);
    return status == RUN_DONE || status == RUN_DONE_WITH_REJECTS || status == RUN_STOPPED ? (int)status : EXIT_FAILED;
}

static const struct flag_group groups[] = {
    {.flags = launch_job_flags},
    {.flags = launch_datax_flags},
    {.flags = launch_resume_flags},
    {.flags = launch_copying_flags},
    {.flags = launch_report_flags},
    {.flags = launch_log_flags},
    {0},
};

const struct command datax_command = {
    .name = "datax",
    .groups = groups,
    .settings_size = sizeof(struct launch),
    .translate = launch_translate,
    .refuse = refuse,
    .print_help = print_help,
    .run = datax,
};
