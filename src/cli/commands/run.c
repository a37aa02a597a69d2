#include "cli/commands.h"
#include "cli/display/console.h"
#include "cli/template.h"

static int run(int count, char **words)
{
    struct err err;
    AUTO_LAUNCH launch = {0};
    bool parsed = launch_parse(&launch, count, words, &err);
    if (parsed && launch.help)
        return command_help(&run_command);
    if (parsed && launch.reader && launch.writer)
        return template_print(launch.reader, launch.writer);
    if (parsed && launch.job_count == 1)
        return (int)runner_run(&launch, console_open(launch.log_level));
    if (parsed)
        err_record(&err, ERR_CONFIG, "expected one job, but found %zu", launch.job_count);
    runner_refuse(&launch, &err);
    return command_misuse(&run_command, err.text);
}

const struct command run_command = {
    .name = "run",
    .arguments = "[OPTIONS] JOB",
    .summary = "Runs a job.",
    .details =
        "JOB is a JSON or YAML file, an http or https URL, or - for standard input.\n\n"
        "  -Dname=value       Defines ${name} in the job.\n"
        "  -p, --params TEXT  The same, as DataX takes it: -p \"-Da=1 -Db='x y'\".\n"
        "  --literal-variables  Each variable stays one value, or is refused. For values from other people.\n"
        "  --job-encoding NAME  Of a job file that is not UTF-8, such as GBK.\n"
        "  --dry-run          Connects and checks everything, and changes nothing.\n"
        "  --resume           Saves progress in the target, and finishes a run that was cut short.\n"
        "  --shard I/N        Shares the run with other processes. I counts from 0.\n"
        "  --run-id ID        Does nothing if a run with this id has finished. It may hold ${date:...}.\n"
        "  --triggered-at MS  The time of all date variables, in milliseconds since 1970. By default, now.\n"
        "  --report FILE      Writes the outcome as JSON, whatever it is.\n"
        "  --rejects FILE     Where rejected rows go. By default, a new file in ./rowferry-rejects/.\n"
        "  --progress FILE    Appends the counts as a line of JSON twice a second.\n"
        "  --home DIR         DataX's home, for conf/core.json and conf/.secret.properties.\n"
        "  --loglevel LEVEL   debug, info, warn, error or off.\n\n"
        "DataX's other options (-j, --jobid, -m, -d) and the words of a direct Java launch line are accepted.\n\n"
        "Exit status: 0 done; 1 failed; 2 wrong command line or job, nothing touched; 3 done, with rows\n"
        "rejected and no errorLimit set; 4 another run holds this job; 143 stopped by a signal.\n",
    .run = run,
};
