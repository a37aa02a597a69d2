#include "tools/migrate/migrate.h"

#include "base/secret.h"
#include "cli/commands/commands.h"
#include "cli/commands/copy_flags.h"
#include "cli/display/console.h"
#include "cli/display/verdict.h"
#include "cli/run/outcome.h"
#include "cli/run/runner.h"
#include "sql/url.h"
#include "tools/copy/wording.h"
#include "tools/migrate/todo_file.h"

enum { EXIT_THINGS_TO_DO = 6, SHOWN_TODOS = 10, VERIFY_EXAMPLES = 20, VERIFY_TEMP_MIB = 2048 };

struct migrate_settings {
    struct launch launch;
    struct copy_request request;
    struct migrate_options options;
    const char *names, *collations, *todo_path;
    bool print_job;
};

/* One run of the command. */
struct migrate_run {
    struct migrate_settings *settings;
    struct arena *arena;
    const struct display *display;
    struct copy_job built;
    struct job *copy_job, *load_job;
    struct migration *migration;
    bool planned;
    const char *todo_path;           /* NULL until the file is written. */
    struct buf load_report, verdict; /* JSON; empty for a step that was not taken. */
    struct err error;                /* Of kind ERR_NONE unless it failed. */
};

static int status_of(const struct err *err)
{
    return err->kind == ERR_CONFIG      ? RUN_WRONG_JOB
           : err->kind == ERR_HELD      ? RUN_HELD
           : err->kind == ERR_CANCELLED ? RUN_STOPPED
                                        : RUN_FAILED;
}

/* Status 2 promises that nothing was touched. */
static int fail_midway(struct migrate_run *run)
{
    return run->error.kind == ERR_CONFIG ? RUN_FAILED : status_of(&run->error);
}

static struct job *load_job(struct migrate_run *run)
{
    struct launch *launch = &run->settings->launch;
    launch->job_text = run->built.text;
    return launch_load_job(launch, launch->job, &run->error);
}

static void stop_migration(void *migration)
{
    migration_stop(migration);
}

static void stop_verifier(void *verifier)
{
    verifier_stop(verifier);
}

static bool plan(struct migrate_run *run)
{
    struct migrate_settings *settings = run->settings;
    const struct command_output outputs[] = {{"--report", settings->launch.report},
                                             {"--progress", settings->launch.progress},
                                             {"--rejects", settings->launch.rejects},
                                             {"--todo", settings->todo_path}};
    if (!outcome_catch_signals(&run->error) ||
        !copy_build_job(&settings->request, &run->built, run->arena, &run->error))
        return false;
    run->copy_job = load_job(run);
    if (!run->copy_job || !outcome_open_outputs(outputs, COUNT_OF(outputs), run->copy_job, &run->error))
        return false;
    if (!settings->launch.dry_run && !todo_file_check(settings->todo_path, &run->error))
        return false;
    run->migration = migration_new(run->copy_job, &settings->options, &run->error);
    if (!run->migration)
        return false;
    outcome_watch_work(stop_migration, run->migration);
    run->planned = migration_plan(run->migration, &run->error);
    return run->planned;
}

static int print_job(struct migrate_run *run)
{
    AUTO_BUF text = {0};
    if (!migration_build_job(run->migration, &run->built, run->arena, &run->error))
        return status_of(&run->error);
    buf_add_text(&text, run->built.text);
    if (*run->built.variables)
        log_info("the job holds no secret; to run it, set %s", run->built.variables);
    return command_print(&text);
}

static int show_plan(struct migrate_run *run)
{
    AUTO_BUF text = {0};
    AUTO_BUF masked = {0};
    const struct script *script = migration_script(run->migration);
    if (!run->settings->options.data_only)
        script_write(&text, script);
    secret_mask(&masked, buf_text(&text));
    masked.failed |= text.failed;
    int status = command_print(&masked);
    if (!migration_check(run->migration, &run->error))
        return status_of(&run->error);
    log_info("dry run: nothing was changed; things to do: %zu", script_count_todos(script));
    return status;
}

static int load(struct migrate_run *run)
{
    secret_mask_reword(copy_reword);
    int status = (int)runner_run_step(&run->settings->launch, run->load_job, run->display, &run->load_report);
    secret_mask_reword(NULL);
    outcome_watch_work(stop_migration, run->migration);
    if (status == RUN_DONE || status == RUN_DONE_WITH_REJECTS)
        return RUN_DONE;
    if (status != RUN_STOPPED)
        migration_give_up(run->migration);
    err_record(&run->error, ERR_FATAL,
               "not all rows are loaded; mend the cause, such as with --cast or --exclude, and run migrate again");
    return status == RUN_WRONG_JOB ? RUN_FAILED : status;
}

/* The job has already counted the values that it adjusts, such as zero dates, so they are no differences. A
 * formula that gives other values than the source's is one. */
static int verify(struct migrate_run *run)
{
    enum log_level level = run->settings->launch.log_level;
    const struct verify_options options = {
        .computed = true, .rounded = true, .examples = VERIFY_EXAMPLES, .temp_bytes = (uint64_t)VERIFY_TEMP_MIB << 20};
    struct verifier *verifier = verifier_new(run->load_job, &options, &run->error);
    if (!verifier)
        return fail_midway(run);
    log_info("comparing the rows");
    /* The engine's info messages speak of copying, which would mislead here. */
    log_set_level(level == LOG_INFO ? LOG_ERROR : level);
    outcome_watch_work(stop_verifier, verifier);
    const struct verdict *verdict = verifier_run(verifier);
    outcome_watch_work(stop_migration, run->migration);
    log_set_level(level);
    AUTO_BUF text = {0};
    verdict_write_json(&run->verdict, verdict);
    if (verdict->table_count > 0)
        verify_describe(&text, verdict);
    (void)command_print(&text);
    run->error = verdict->error;
    int status = verdict->status == RUN_WRONG_JOB ? RUN_FAILED : verdict->status;
    verifier_free(verifier);
    return status;
}

static void show_todos(const struct migrate_run *run)
{
    const struct script *script = migration_script(run->migration);
    size_t todos = script_count_todos(script), notes = script->todo_count - todos, shown = 0;
    for (size_t i = 0; i < script->todo_count && shown < SHOWN_TODOS; i++) {
        const struct todo *todo = &script->todos[i];
        if (!todo->is_note)
            log_warn("to do: %s%s%s: %s", todo->table ? todo->table : "", todo->table ? ": " : "", todo->what,
                     todo->why);
        shown += !todo->is_note;
    }
    if (todos > 0)
        log_warn("%zu thing%s left to do; see %s", todos, todos == 1 ? " is" : "s are", run->todo_path);
    else if (notes > 0)
        log_info("%zu note%s on differences in %s", notes, notes == 1 ? "" : "s", run->todo_path);
}

/* The steps that follow the rows. */
static int finish(struct migrate_run *run)
{
    const struct migrate_options *options = &run->settings->options;
    const struct script *script = migration_script(run->migration);
    if (!migration_complete(run->migration, &run->error) || !migration_set_counters(run->migration, &run->error))
        return fail_midway(run);
    if (!todo_file_write(run->settings->todo_path, script, &run->todo_path, &run->error))
        return fail_midway(run);
    run->error.kind = ERR_NONE;
    int status = options->schema_only ? RUN_DONE : verify(run);
    if (status != RUN_DONE && status != VERIFY_DIFFERENT)
        return status;
    if (!migration_end(run->migration, &run->error))
        return fail_midway(run);
    run->error.kind = ERR_NONE;
    show_todos(run);
    if (status == VERIFY_DIFFERENT)
        log_warn("the rows differ; if the source was being written, stop that, and give the job from --print-job to "
                 "`rowferry verify --repair --rounded`");
    else
        log_info("migrated %s to %s", script->source_name, script->target_name);
    return status == RUN_DONE && script_count_todos(script) > 0 ? EXIT_THINGS_TO_DO : status;
}

static int take_steps(struct migrate_run *run)
{
    const struct migrate_settings *settings = run->settings;
    bool has_rows;
    if (!plan(run))
        return status_of(&run->error);
    if (settings->print_job)
        return print_job(run);
    if (settings->launch.dry_run)
        return show_plan(run);
    if (!migration_begin(run->migration, &has_rows, &run->error))
        return status_of(&run->error);
    if (!migration_build_job(run->migration, &run->built, run->arena, &run->error))
        return fail_midway(run);
    run->load_job = load_job(run);
    if (!run->load_job)
        return fail_midway(run);
    int status = has_rows || settings->options.schema_only ? RUN_DONE : load(run);
    return status == RUN_DONE ? finish(run) : status;
}

static bool has_failed(int status)
{
    return status != RUN_DONE && status != VERIFY_DIFFERENT && status != EXIT_THINGS_TO_DO;
}

static void write_report(struct buf *out, struct migrate_run *run, int status)
{
    AUTO_BUF error = {0};
    struct json_writer json = json_spaced(out, 2);
    json_begin_object(&json, NULL);
    json_put_string(&json, "status",
                    status == VERIFY_DIFFERENT    ? "different"
                    : status == EXIT_THINGS_TO_DO ? "things_to_do"
                                                  : run_status_name((enum run_status)status));
    json_put_int(&json, "exit", status);
    secret_mask(&error, run->error.text);
    json_put_string(&json, "error", has_failed(status) ? buf_text(&error) : NULL);
    json_put_string(&json, "todoFile", run->todo_path);
    if (run->planned)
        script_report_todos(&json, migration_script(run->migration));
    json_put_raw(&json, "load", run->load_report.size > 0 ? buf_text(&run->load_report) : NULL);
    json_put_raw(&json, "verify", run->verdict.size > 0 ? buf_text(&run->verdict) : NULL);
    json_end_object(&json);
    buf_add_char(out, '\n');
}

static int conclude(struct migrate_run *run, int status)
{
    AUTO_BUF report = {0};
    struct err err;
    write_report(&report, run, status);
    if (has_failed(status) && run->error.kind != ERR_NONE)
        log_error("%s", run->error.text);
    if (outcome_write_text(&report, &err))
        return status;
    log_error("%s", err.text);
    return has_failed(status) ? status : RUN_FAILED;
}

static int refuse(struct command_line *line)
{
    struct migrate_settings *settings = line->settings;
    runner_refuse(&settings->launch, &line->error);
    return command_misuse(&migrate_command, line->error.text);
}

static bool read_settings(struct migrate_settings *settings, struct command_line *line, struct err *err)
{
    struct migrate_options *options = &settings->options;
    if (!copy_take_sides(&settings->request, line, err) || !launch_complete(&settings->launch, line, err))
        return false;
    if (!settings->request.target)
        return err_set(err, ERR_CONFIG, "expected a SOURCE and a TARGET");
    if (options->schema_only && options->data_only)
        return err_set(err, ERR_CONFIG, "--schema-only and --data-only together would leave nothing to do");
    if (options->data_only && (options->casts.count > 0 || settings->collations))
        return err_set(err, ERR_CONFIG, "--data-only makes no columns, so it takes no --cast or --collations");
    options->tables = settings->request.flags.tables;
    options->excluded = settings->request.flags.excluded;
    options->zone = settings->request.zone;
    options->lower_names = settings->names && strcasecmp(settings->names, "lower") == 0;
    if (settings->collations)
        options->collations = (enum kept_collations)url_word_index(MIGRATE_COLLATION_NAMES, settings->collations);
    settings->launch.job = "migrate";
    settings->launch.home = NULL;
    settings->launch.variables.count = 0;
    return true;
}

static int migrate(struct command_line *line)
{
    struct migrate_run run = {line->settings, .arena = &line->arena};
    if (!read_settings(run.settings, line, &line->error))
        return refuse(line);
    run.display = console_open(run.settings->launch.log_level);
    outcome_name_report(run.settings->launch.report);
    int status = conclude(&run, take_steps(&run));
    outcome_watch_work(stop_migration, NULL);
    migration_free(run.migration);
    job_free(run.load_job);
    job_free(run.copy_job);
    buf_free(&run.load_report);
    buf_free(&run.verdict);
    return status;
}

#define FILLS(flag_kind, member) .kind = (flag_kind), .offset = offsetof(struct migrate_settings, member)

static const struct flag flags[] = {
    {"table", "PATTERN", "Only these tables and views; * is any text and ? one character. May be repeated.",
     FILLS(FLAG_LIST, request.flags.tables)},
    {"exclude", "PATTERN", "Not these tables, views or other objects. May be repeated.",
     FILLS(FLAG_LIST, request.flags.excluded)},
    {"schema-only", NULL, "Makes everything, and loads no rows.", FILLS(FLAG_SWITCH, options.schema_only)},
    {"data-only", NULL, "Loads the rows into empty tables that exist, and sets their counters.",
     FILLS(FLAG_SWITCH, options.data_only)},
    {"names", "keep|lower", "lower puts all names in lower case, so that PostgreSQL needs no quotes.",
     FILLS(FLAG_ONCE, names), .choices = "keep lower"},
    {"cast", "RULE", "TYPE=NEW or TABLE.COLUMN=NEW gives columns a type of the target's. May be repeated.",
     FILLS(FLAG_LIST, options.casts)},
    {"collations", "all|keys|none",
     "Which columns go on ignoring letter case in another kind of database. all by default.",
     FILLS(FLAG_ONCE, collations), .choices = MIGRATE_COLLATION_NAMES},
    {"time-zone", "ZONE", "In which instants become wall-clock times, where the target has no type for them.",
     FILLS(FLAG_ONCE, request.zone)},
    {"error-limit", "N", "Goes on while no more than N rows of a table are rejected. 0 by default.",
     FILLS(FLAG_ONCE, request.error_limit)},
    {"todo", "FILE", "Where the things to do go. By default, ./" TODO_FILE_STEM ".sql.", FILLS(FLAG_ONCE, todo_path)},
    {"dry-run", NULL, "Prints the statements and the things to do, and changes nothing.",
     FILLS(FLAG_SWITCH, launch.dry_run)},
    {"print-job", NULL, "Prints the job that loads the rows, for `rowferry verify`, and changes nothing.",
     FILLS(FLAG_SWITCH, print_job)},
    {"rejects", "FILE", "Where rejected rows go. By default, a new file in ./rowferry-rejects/.",
     FILLS(FLAG_TEXT, launch.rejects)},
    {"progress", "FILE", "Appends the load's counts as a line of JSON twice a second.",
     FILLS(FLAG_TEXT, launch.progress)},
    {0},
};

static const struct flag_group groups[] = {
    {.flags = flags},
    {copy_channel_flags, .offset = offsetof(struct migrate_settings, request)},
    {launch_report_flags, .offset = offsetof(struct migrate_settings, launch)},
    {launch_log_flags, .offset = offsetof(struct migrate_settings, launch)},
    {0},
};

const struct command migrate_command = {
    .name = "migrate",
    .arguments = "[OPTIONS] SOURCE TARGET",
    .summary = "Moves an application's database: rows, defaults, constraints and more.",
    .introduction =
        "Each side is one of:\n\n"
        "  mysql://user@host/database    postgresql://user@host/database    sqlite:FILE\n\n"
        "It makes the tables, loads them, adds indexes and constraints, and compares the rows. What it\n"
        "cannot translate goes into an SQL file of things to do. It replaces nothing that it did not make,\n"
        "and after a failure the same command may be run again.",
    .closing =
        "Passwords are found as for copy. Exit status: 0 done; 6 done, with things left to do; 5 the rows differ;\n"
        "1 failed; 2 refused, with nothing touched; 4 another migration is running; 143 stopped by a signal.",
    .groups = groups,
    .settings_size = sizeof(struct migrate_settings),
    .refuse = refuse,
    .run = migrate,
};
