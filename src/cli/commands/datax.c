/* What datax.py runs: DataX's launcher, with its output and its exit statuses. */
#include "cli/display/datax.h"
#include "cli/commands.h"
#include "cli/display/datax_log.h"
#include "cli/template.h"

enum { EXIT_NOT_ONE_JOB = 255 };

static const char BANNER[] = "\nDataX (DATAX-OPENSOURCE-3.0), From Alibaba !\n"
                             "Run by Rowferry " ROWFERRY_VERSION ", an independent engine for DataX jobs.\n\n\n";

static const char USAGE[] = "Usage: datax.py [options] job-url-or-path\n\n"
                            "Options:\n"
                            "  -h, --help            Shows this.\n"
                            "  -p, --params TEXT     Defines the job's variables: -p \"-Da=1 -Db='x y'\".\n"
                            "  -j, --jvm TEXT        Its -D words define variables; the rest is ignored.\n"
                            "  --jobid N             Shown in the log.\n"
                            "  --loglevel LEVEL      debug, info, warn, error or off.\n"
                            "  -m, --mode MODE       Ignored.\n"
                            "  -d, --debug           Ignored.\n"
                            "  -r, --reader NAME     With -w, prints a job to fill in.\n"
                            "  -w, --writer NAME\n"
                            "  --dry-run, --report FILE, --rejects FILE, --job-encoding NAME\n"
                            "                        As for 'rowferry run'.\n";

static int print(const char *text)
{
    AUTO_BUF out = {0};
    buf_add_text(&out, text);
    return command_print(&out);
}

static int refuse(const struct launch *launch, const struct err *why, bool parsed)
{
    runner_refuse(launch, why);
    if (!parsed && !launch->bad_option) {
        datax_display_failure(&(struct report){.status = RUN_WRONG_JOB, .error = *why});
        return EXIT_FAILED;
    }
    print(USAGE);
    log_error("%s", why->text);
    return parsed ? EXIT_NOT_ONE_JOB : EXIT_USAGE;
}

static int datax(int count, char **words)
{
    struct err err;
    AUTO_LAUNCH launch = {0};
    print(BANNER);
    datax_log_start();
    if (!launch_parse(&launch, count, words, &err))
        return refuse(&launch, &err, false);
    if (launch.help)
        return print(USAGE);
    if (launch.reader && launch.writer) {
        print("Save the job below, fill it in, and run: python datax.py JOB.json\n"
              "'rowferry plugins NAME' explains a plugin's options.\n\n");
        return template_print(launch.reader, launch.writer) == EXIT_DONE ? EXIT_DONE : EXIT_FAILED;
    }
    if (launch.job_count != 1) {
        err_record(&err, ERR_CONFIG, "expected one job, but found %zu", launch.job_count);
        return refuse(&launch, &err, true);
    }
    struct display display = datax_display_open(launch.job_id, datax_log_open(&launch));
    enum run_status status = runner_run(&launch, &display);
    return status == RUN_DONE || status == RUN_DONE_WITH_REJECTS || status == RUN_STOPPED ? (int)status : EXIT_FAILED;
}

const struct command datax_command = {.name = "datax", .run = datax};
