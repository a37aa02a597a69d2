#include "tools/verify/verify.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/printable.h"
#include "base/secret.h"
#include "base/small_file.h"
#include "cli/commands/commands.h"
#include "cli/commands/copy_flags.h"
#include "cli/display/verdict.h"
#include "cli/run/launch.h"
#include "cli/run/outcome.h"
#include "job/load/load.h"
#include "tools/copy/copy.h"
#include "tools/copy/wording.h"
#include "tools/repair/repair.h"

enum { DEFAULT_EXAMPLES = 20, MAX_EXAMPLES = 100000, DEFAULT_TEMP_MIB = 2048 };

struct verify_settings {
    struct launch launch;
    struct copy_request request; /* If it has no target, its source names a job file. */
    struct verify_options options;
    bool repairs;
    struct repair_options repair;
    const char *differences;
    int64_t examples, temp_mib;
};

/* --as-of stands among them, but is for two sides too. */
static bool uses_job_flags(const struct command_line *line)
{
    for (size_t i = 0; i < line->given_count; i++)
        if (line->given[i].group->flags == launch_job_flags && line->given[i].flag != launch_as_of_flags)
            return true;
    return false;
}

static bool check_line(const struct command_line *line, struct err *err)
{
    struct verify_settings *settings = line->settings;
    bool for_two_sides = command_line_uses(line, copy_selection_flags) || command_line_uses(line, copy_writing_flags) ||
                         command_line_uses(line, copy_text_flags);
    const struct copy_request *request = &settings->request;
    if (!request->source)
        return err_set(err, ERR_CONFIG, "expected a JOB, or a SOURCE and a TARGET");
    if (!request->target &&
        (for_two_sides || (strstr(request->source, "://") && !starts_with(request->source, "http"))))
        return err_set(err, ERR_CONFIG, "a TARGET is missing; with a JOB, the job itself says which rows go where");
    if (request->target && uses_job_flags(line))
        return err_set(err, ERR_CONFIG, "-D, -p, --home and --job-encoding are for a JOB");
    if (!settings->repairs && (settings->repair.dry_run || settings->repair.max_deletes != REPAIR_USUAL_DELETES))
        return err_set(err, ERR_CONFIG, "--dry-run and --max-deletes are for --repair");
    if (request->target && strcmp(request->target, "-") == 0)
        return err_set(err, ERR_CONFIG, "standard output cannot be read back");
    struct verify_options *options = &settings->options;
    options->channels = (int)request->channels;
    options->examples = (uint64_t)settings->examples;
    options->temp_bytes = (uint64_t)settings->temp_mib << 20;
    options->condition_is_sources = !options->condition;
    options->condition = options->condition ? options->condition : request->flags.where;
    return true;
}

static bool open_outputs(struct verify_settings *settings, const struct launch *launch, const struct job *job,
                         struct err *err)
{
    const struct command_output outputs[] = {{"--report", launch->report}, {"--differences", settings->differences}};
    if (settings->differences && launch->report && strcmp(launch->report, settings->differences) == 0)
        return err_set(err, ERR_CONFIG, "--report and --differences name the same file");
    if (!outcome_open_outputs(outputs, COUNT_OF(outputs), job, err))
        return false;
    if (!settings->differences)
        return true;
    if (strcmp(settings->differences, "-") == 0) {
        settings->options.differences = stdout;
        return true;
    }
    /* The file holds the rows' values, so it is private. */
    int file = private_file_open(settings->differences, O_TRUNC, err);
    if (file >= 0)
        settings->options.differences = fdopen(file, "w");
    if (file >= 0 && !settings->options.differences) {
        err_record_errno(err, errno, "cannot write %s", settings->differences);
        (void)close(file);
    }
    if (settings->options.differences)
        return true;
    err->kind = ERR_CONFIG;
    return err_wrap(err, "--differences");
}

static struct job *load_job(struct verify_settings *settings, const struct launch *launch, struct arena *arena,
                            struct err *err)
{
    struct job_input input = launch_job_input(launch);
    if (!settings->request.target)
        return launch_load_job(launch, settings->request.source, err);
    secret_mask_reword(copy_reword);
    if (launch->as_of.days > 0) {
        const struct zone *zone = copy_date_zone(&settings->request, arena, err);
        if (!zone)
            return NULL;
        settings->request.date_clock = input.date_clock = as_of_clock(&launch->as_of, 0, zone);
    }
    struct copy_job built;
    if (!copy_build_job(&settings->request, &built, arena, err))
        return NULL;
    input.text = bytes_of(built.text);
    input.home = NULL;
    return job_load(&input, err);
}

static bool show(const struct verify_settings *settings, const struct launch *launch, const struct verdict *verdict)
{
    AUTO_BUF text = {0};
    verify_describe(&text, verdict);
    bool stdout_taken =
        settings->options.differences == stdout || (launch->report && word_is_in(launch->report, "- /dev/stdout"));
    if (!stdout_taken)
        return command_print(&text) == EXIT_DONE;
    AUTO_BUF shown = {0};
    printable_add(&shown, buf_bytes(&text), BREAKS_KEPT);
    return fputs(buf_text(&shown), stderr) >= 0;
}

static int conclude(const struct verify_settings *settings, const struct launch *launch, struct verdict verdict)
{
    struct err err;
    FILE *differences = settings->options.differences;
    if (differences && (differences == stdout ? fflush(differences) : fclose(differences)) != 0 &&
        verdict.error.kind == ERR_NONE) {
        err_record_errno(&verdict.error, errno, "cannot write %s", settings->differences);
        verdict.status = RUN_FAILED;
    }
    AUTO_BUF report = {0};
    verdict_write_json(&report, &verdict);
    bool reported = outcome_write_text(&report, &err);
    if (verdict.table_count > 0 || verdict.error.kind == ERR_NONE)
        (void)show(settings, launch, &verdict);
    if (verdict.error.kind != ERR_NONE)
        log_error("%s", verdict.error.text);
    if (!reported)
        log_error("%s", err.text);
    return reported || verdict.status != RUN_DONE ? verdict.status : RUN_FAILED;
}

static void stop(void *verifier)
{
    verifier_stop(verifier);
}

static int compare(struct verify_settings *settings, const struct launch *launch, struct arena *arena)
{
    struct verdict unstarted = {0};
    struct err *err = &unstarted.error;
    log_set_level(launch->log_level);
    settings->options.on_progress =
        isatty(STDERR_FILENO) && launch->log_level == LOG_INFO ? verify_show_progress : NULL;
    outcome_name_report(launch->report);
    struct job *job = outcome_catch_signals(err) ? load_job(settings, launch, arena, err) : NULL;
    bool ready = job && open_outputs(settings, launch, job, err);
    struct repair *repair =
        ready && settings->repairs ? repair_new(job, &settings->options, &settings->repair, err) : NULL;
    struct verifier *verifier =
        ready && (repair || !settings->repairs) ? verifier_new(job, &settings->options, err) : NULL;
    unstarted.status = err->kind == ERR_CONFIG ? RUN_WRONG_JOB : RUN_FAILED;
    /* The engine's info messages speak of copying, which would mislead here. */
    log_set_level(launch->log_level == LOG_INFO ? LOG_WARN : launch->log_level);
    outcome_watch_work(stop, verifier);
    struct verdict *verdict = verifier ? verifier_run(verifier) : &unstarted;
    if (repair)
        repair_run(repair, verifier, verdict);
    outcome_watch_work(stop, NULL);
    if (settings->options.on_progress)
        verify_clear_progress();
    int status = conclude(settings, launch, *verdict);
    verifier_free(verifier);
    repair_free(repair);
    job_free(job);
    return status;
}

static int verify(struct command_line *line)
{
    struct verify_settings *settings = line->settings;
    struct err err;
    if (!copy_take_sides(&settings->request, line, &err) || !launch_complete(&settings->launch, line, &err))
        return command_misuse(&verify_command, err.text);
    if (!check_line(line, &err))
        return command_misuse(&verify_command, err.text);
    return compare(settings, &settings->launch, &line->arena);
}

#define FILLS(flag_kind, member) .kind = (flag_kind), .offset = offsetof(struct verify_settings, member)

static const struct flag flags[] = {
    {"key", "COLUMNS", "What names a row, joined by commas. By default the target's key, else the source's.",
     FILLS(FLAG_TEXT, options.key)},
    {"ignore", "COLUMNS", "Not compared, such as the time of the load.", FILLS(FLAG_TEXT, options.ignored)},
    {"ignore-extra", NULL, "Rows that only the target has are no difference.",
     FILLS(FLAG_SWITCH, options.ignore_extra)},
    {"rounded", NULL, "Compares after the job's own rounding, trimming and the like, and counts such values.",
     FILLS(FLAG_SWITCH, options.rounded)},
    {"target-where", "CONDITION", "Only these rows of the target. By default that of --where.",
     FILLS(FLAG_TEXT, options.condition)},
    {"repair", NULL, "Writes the rows that are missing or different, and deletes the extra ones.",
     FILLS(FLAG_SWITCH, repairs)},
    {"dry-run", NULL, "With --repair: says what it would do, and changes nothing.", FILLS(FLAG_SWITCH, repair.dry_run)},
    {"max-deletes", "N", "With --repair: the most rows to delete from a table. By default half of them.",
     FILLS(FLAG_NUMBER, repair.max_deletes), .max = INT64_MAX, .fallback = REPAIR_USUAL_DELETES},
    {"show", "N", "Differences to print and report for each table. 20 by default.", FILLS(FLAG_NUMBER, examples),
     .max = MAX_EXAMPLES, .fallback = DEFAULT_EXAMPLES},
    {"differences", "FILE", "Writes every difference as a line of JSON. - is standard output.",
     FILLS(FLAG_TEXT, differences)},
    {"temp-limit", "MIB",
     "Room for the first reading in $TMPDIR, 2048 by default. Beyond it, tables that differ are read twice.",
     FILLS(FLAG_NUMBER, temp_mib), .max = INT32_MAX, .fallback = DEFAULT_TEMP_MIB},
    {0},
};

/* The first flag of a name wins, so --key is verify's own. */
static const struct flag_group groups[] = {
    {.flags = flags},
    {copy_channel_flags, .offset = offsetof(struct verify_settings, request)},
    {launch_report_flags, .offset = offsetof(struct verify_settings, launch)},
    {launch_log_flags, .offset = offsetof(struct verify_settings, launch)},
    {launch_job_flags, .offset = offsetof(struct verify_settings, launch),
     .heading = "With a JOB, and --as-of also with SOURCE and TARGET:"},
    {copy_selection_flags, .offset = offsetof(struct verify_settings, request),
     .heading = "With SOURCE and TARGET, these and the other options of copy:"},
    {copy_writing_flags, .offset = offsetof(struct verify_settings, request), .hidden = true},
    {copy_text_flags, .offset = offsetof(struct verify_settings, request), .hidden = true},
    {0},
};

const struct command verify_command = {
    .name = "verify",
    .arguments = "[OPTIONS] JOB | SOURCE TARGET",
    .summary = "Compares a source and its target, value by value.",
    .introduction =
        "It reads the rows that the job, or the same copy, would write, and those that the target holds. It names the\n"
        "rows that are missing, extra or different, and changes neither side unless --repair is given.",
    .closing = "Exit status: 0 the same, or repaired; 5 differences; 1 failed; 2 wrong command line or job; 143 "
               "stopped by a signal.",
    .groups = groups,
    .settings_size = sizeof(struct verify_settings),
    .run = verify,
};
