#include "cli/commands/commands.h"
#include "cli/commands/template.h"
#include "cli/display/console.h"
#include "cli/run/runner.h"

static int refuse(struct command_line *line)
{
    runner_refuse(line->settings, &line->error);
    return command_misuse(&run_command, line->error.text);
}

static int run(struct command_line *line)
{
    struct launch *launch = line->settings;
    launch->takes_days = true;
    if (!launch_complete(launch, line, &line->error))
        return refuse(line);
    if (launch->reader && launch->writer)
        return template_print(launch->reader, launch->writer);
    if (line->operand_count != 1) {
        err_record(&line->error, ERR_CONFIG, "expected one job, but found %zu", line->operand_count);
        return refuse(line);
    }
    launch->job = line->operands[0];
    return (int)runner_run(launch, console_open(launch->log_level));
}

static const struct flag_group groups[] = {
    {.flags = launch_job_flags},
    {.flags = launch_resume_flags},
    {.flags = launch_copying_flags},
    {.flags = launch_report_flags},
    {.flags = launch_log_flags},
    {launch_datax_flags, .hidden = true},
    {0},
};

const struct command run_command = {
    .name = "run",
    .arguments = "[OPTIONS] JOB",
    .summary = "Runs a job.",
    .introduction = "JOB is a JSON or YAML file, an http or https URL, or - for standard input.",
    .closing =
        "DataX's other options (-j, --jobid, -m, -d) and the words of a direct Java launch line are accepted.\n\n"
        "Exit status: 0 done; 1 failed; 2 wrong command line or job, nothing touched; 3 done, with rows\n"
        "rejected and no errorLimit set; 4 another run holds this job; 143 stopped by a signal.",
    .groups = groups,
    .settings_size = sizeof(struct launch),
    .translate = launch_translate,
    .refuse = refuse,
    .run = run,
};
