#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/printable.h"
#include "base/secret.h"
#include "cli/commands/commands.h"
#include "cli/run/days.h"
#include "engine/engine.h"
#include "job/load/source.h"

struct checker {
    const struct launch *launch;
    struct job_input input;
    struct buf warnings;  /* About the job that is being checked. */
    struct buf undefined; /* That job's variables that lack a value, joined by commas. */
    size_t passed, failed;
    bool output_failed;
};

/* A variable without a value stays in the job as ${NAME}. A message that quotes it shows no fault of the job. */
static bool is_about_a_variable(const struct checker *checker, const char *message)
{
    for (struct bytes rest = buf_bytes(&checker->undefined), name; bytes_next_part(&rest, ',', &name);) {
        AUTO_BUF written = {0};
        buf_printf(&written, "${%.*s}", BYTES_ARGS(bytes_trim(name)));
        if (name.size > 0 && strstr(message, buf_text(&written)))
            return true;
    }
    return false;
}

static void collect_warning(void *context, enum log_level level, const char *message)
{
    struct checker *checker = context;
    (void)level;
    if (!is_about_a_variable(checker, message))
        buf_printf(&checker->warnings, "       warning: %s\n", message);
}

/* Prints the job's result. `error` is NULL if the job passed. */
static void print_result(struct checker *checker, const char *location, const struct err *error)
{
    AUTO_BUF name = {0};
    AUTO_BUF out = {0};
    job_location_describe(location, &name);
    bool needs = checker->undefined.size > 0;
    buf_printf(&out, "%-6s ", error ? "FAILED" : needs ? "NEEDS" : "ok");
    printable_add(&out, buf_bytes(&name), BREAKS_ESCAPED);
    buf_add_char(&out, '\n');
    if (needs)
        buf_printf(&out, "       variables: %s; give each as -DNAME=VALUE\n", buf_text(&checker->undefined));
    buf_clear(&checker->undefined);
    if (error) {
        buf_add_text(&name, ": ");
        buf_add_text(&out, "       error: ");
        AUTO_BUF masked = {0};
        secret_mask(&masked, error->text + (starts_with(error->text, buf_text(&name)) ? name.size : 0));
        printable_add(&out, buf_bytes(&masked), BREAKS_ESCAPED);
        buf_add_char(&out, '\n');
    }
    buf_add_bytes(&out, buf_bytes(&checker->warnings));
    buf_clear(&checker->warnings);
    ++*(error || needs ? &checker->failed : &checker->passed);
    checker->output_failed = checker->output_failed || command_print(&out) != EXIT_DONE;
}

static void check_job(struct checker *checker, const char *location)
{
    struct err err;
    log_set_sink(collect_warning, checker);
    struct job *job = job_load_from(location, checker->input, &err);
    bool ok = job && days_check_job(checker->launch, job, &err) && engine_check(job, &err);
    if (ok && job->settings.error_records == NO_LIMIT && job->settings.error_fraction < 0)
        buf_add_text(&checker->warnings, "       note: no errorLimit, so a run that rejects a row does not exit 0; "
                                         "conf/core.json can set one for all jobs\n");
    job_free(job);
    log_set_sink(NULL, NULL);
    print_result(checker, location, ok || is_about_a_variable(checker, err.text) ? NULL : &err);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static bool looks_like_job(const char *name)
{
    const char *dot = strrchr(name, '.');
    return job_location_is_yaml(name) || (dot && strcasecmp(dot, ".json") == 0);
}

static void check_folder(struct checker *checker, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, alphasort);
    if (count < 0) {
        struct err err;
        err_record_errno(&err, errno, "cannot list the folder");
        print_result(checker, folder, &err);
        return;
    }
    for (int i = 0; i < count; i++) {
        AUTO_BUF path = {0};
        buf_printf(&path, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", entries[i]->d_name);
        struct stat status;
        /* Links to folders are not followed, as they may form a circle. */
        if (lstat(buf_text(&path), &status) == 0 && S_ISDIR(status.st_mode))
            check_folder(checker, buf_text(&path));
        else if (looks_like_job(entries[i]->d_name))
            check_job(checker, buf_text(&path));
        free(entries[i]);
    }
    free((void *)entries);
}

static int check(struct command_line *line)
{
    struct err err;
    struct launch *launch = line->settings;
    launch->takes_days = true;
    if (!launch_complete(launch, line, &err))
        return command_misuse(&check_command, err.text);
    if (line->operand_count == 0)
        return command_misuse(&check_command, "no job or folder was given");

    struct checker checker = {launch, .input = launch_job_input(launch)};
    checker.input.only_checking = true;
    checker.input.undefined = &checker.undefined;
    log_set_level(MAX_OF(launch->log_level, LOG_WARN));
    for (size_t i = 0; i < line->operand_count; i++) {
        struct stat status;
        size_t before = checker.passed + checker.failed;
        bool is_folder = stat(line->operands[i], &status) == 0 && S_ISDIR(status.st_mode);
        (is_folder ? check_folder : check_job)(&checker, line->operands[i]);
        if (checker.passed + checker.failed == before) {
            err_record(&err, ERR_CONFIG, "the folder holds no .json, .yaml or .yml file");
            print_result(&checker, line->operands[i], &err);
        }
    }
    buf_free(&checker.warnings);
    buf_free(&checker.undefined);
    AUTO_BUF summary = {0};
    buf_printf(&summary, "%zu will run, %zu will not\n", checker.passed, checker.failed);
    if (checker.output_failed || command_print(&summary) != EXIT_DONE)
        return EXIT_FAILED;
    return checker.failed > 0 ? EXIT_USAGE : EXIT_DONE;
}

static const struct flag_group groups[] = {
    {.flags = launch_job_flags},
    {.flags = launch_log_flags},
    /* These flags are accepted so that a whole launch line can be checked as it stands. */
    {launch_datax_flags, .hidden = true},
    {launch_resume_flags, .hidden = true},
    {launch_copying_flags, .hidden = true},
    {launch_report_flags, .hidden = true},
    {0},
};

const struct command check_command = {
    .name = "check",
    .arguments = "[OPTIONS] JOB_OR_FOLDER...",
    .summary = "Says which jobs will run and what stops the others, without connecting.",
    .introduction =
        "A folder stands for every .json, .yaml and .yml file under it. The check lists the variables that a job "
        "still\n"
        "needs, and names the jobs without an errorLimit. What only this machine lacks, such as an input file or an\n"
        "environment variable, is a warning.",
    .closing = "Exit status: 0 if every job will run, otherwise 2.",
    .groups = groups,
    .settings_size = sizeof(struct launch),
    .translate = launch_translate,
    .run = check,
};
