#include "serve/serve.h"

#include "base/log.h"
#include "cli/commands.h"
#include "engine/report.h"

static int run(int count, char **words)
{
    struct err err;
#if HAVE_SERVE
    if (serve(count, words, &err))
        return EXIT_DONE;
#else
    (void)count, (void)words;
    err_record(&err, ERR_FATAL,
               "this build of Rowferry lacks libmicrohttpd, libcurl or SQLite, and serve needs all three");
#endif
    if (err.kind == ERR_CONFIG)
        return command_misuse(&serve_command, err.text);
    log_error("%s", err.text);
    return err.kind == ERR_HELD ? RUN_HELD : EXIT_FAILED;
}

const struct command serve_command = {
    .name = "serve",
    .arguments = "--jobs DIR [OPTIONS]",
    .summary = "Runs schedules, an XXL-JOB executor and a console.",
    .details = "  --jobs DIR              The job files. Edits are picked up.\n"
               "  --config FILE           These settings as JSON, with --xxl-admin as xxlAdmin; and alerts.\n"
               "  --data DIR              History and logs. By default, ./rowferry-data.\n"
               "  --listen HOST:PORT      The console, or off. By default, 127.0.0.1:8700.\n"
               "  --token-file FILE       The console's token, or set ROWFERRY_TOKEN. By default one is made.\n"
               "  --no-token              On loopback: every user of this machine may use the console.\n"
               "  --public-url URL        The console's address for people, as alerts give it.\n"
               "  --max-parallel N        Runs at one time. By default, two for each core and at least 4.\n"
               "  --max-queued N          Runs that may wait. By default, 1000.\n"
               "  --keep-for TIME         How long runs are kept. By default, 30d.\n"
               "  --keep-runs N           How many at most. By default, 1000000.\n"
               "  --time-zone NAME        For schedules that name none. By default, this machine's.\n"
               "  --home DIR              DataX's home, as for run.\n"
               "  --job-encoding NAME     Of the job files that are not UTF-8, such as GBK.\n\n"
               "  --xxl-admin URL,...     XXL-JOB's admins, each with its context path.\n"
               "  --xxl-app NAME          The executor group's app name.\n"
               "  --xxl-listen HOST:PORT  Where the admin calls us.\n"
               "  --xxl-address URL       What to register, if that is not the address listened on.\n"
               "  --xxl-token-file FILE   The access token, or set ROWFERRY_XXL_TOKEN.\n"
               "  --xxl-weak-token        Accepts a blank token, or the one that XXL-JOB ships with.\n"
               "  --xxl-allow NET,...     The only addresses that may call, such as 10.0.0.0/8.\n"
               "  --xxl-ca-file FILE      The authority to trust for an https admin.\n"
               "  --allow-glue KIND,...   Also runs the admin's shell or python scripts.\n",
    .run = run,
};
