#include "tools/copy/copy.h"
#include "base/secret.h"
#include "cli/commands.h"
#include "cli/display/console.h"

struct command_line {
    struct copy_request request;
    bool print_job;
    char **others; /* For launch_parse. */
    int other_count;
};

/* Reads every word even after a failure, so that the report can still be written. */
static bool read_words(struct command_line *line, int count, char **words, struct arena *arena, struct err *err)
{
    line->others = ARENA_NEW(arena, char *, (size_t)count + 1);
    if (!line->others)
        return err_no_memory(err);
    bool ok = true;
    struct err later;
    for (int at = 0; at < count;) {
        bool taken;
        ok &= copy_take_word(&line->request, words, count, &at, &taken, arena, ok ? err : &later);
        if (taken)
            continue;
        char *word = words[at++];
        bool has_value = is_flag_among(word, "--report --rejects --progress --loglevel");
        if (has_value || is_flag_among(word, "--dry-run --help -h"))
            line->others[line->other_count++] = word;
        else if (strcmp(word, "--print-job") == 0)
            line->print_job = true;
        else if (ok)
            ok =
                err_set(err, ERR_CONFIG, "there is no option %.*s", word[1] == '-' ? (int)strcspn(word, "=") : 2, word);
        if (has_value && !strchr(word, '=') && at < count)
            line->others[line->other_count++] = words[at++];
    }
    return ok;
}

static int print_job(const struct copy_job *job)
{
    AUTO_BUF text = {0};
    buf_add_text(&text, job->text);
    if (*job->variables)
        log_info("the job holds no secret; to run it, set %s", job->variables);
    return command_print(&text);
}

static int copy(int count, char **words)
{
    struct err err, launch_err;
    AUTO_ARENA arena = {0};
    AUTO_LAUNCH launch = {0};
    struct command_line line = {0};
    bool parsed = read_words(&line, count, words, &arena, &err);
    parsed &= launch_parse(&launch, line.other_count, line.others, parsed ? &err : &launch_err);
    if (launch.help)
        return command_help(&copy_command);
    if (parsed && !line.request.target)
        parsed = err_set(&err, ERR_CONFIG, "expected a SOURCE and a TARGET");
    if (!parsed) {
        runner_refuse(&launch, &err);
        return command_misuse(&copy_command, err.text);
    }
    const struct display *display = console_open(launch.log_level);
    struct copy_job job;
    launch.jobs[launch.job_count++] = "copy";
    secret_mask_reword(copy_reword);
    if (!copy_build_job(&line.request, &job, &arena, &err))
        return (int)runner_fail(&launch, &err, display);
    if (line.print_job)
        return print_job(&job);
    launch.job_text = job.text;
    launch.home = NULL;
    launch.variables.count = 0;
    return (int)runner_run(&launch, display);
}

const struct command copy_command = {
    .name = "copy",
    .arguments = "[OPTIONS] SOURCE TARGET",
    .summary = "Copies tables or files, with no job file.",
    .details =
        "Each side is one of:\n\n"
        "  mysql://user@host/database    postgresql://user@host/database    sqlite:FILE\n"
        "  a file, a folder or a pattern, also on s3://, oss://, hdfs://, ftp://, ftps:// or sftp://\n"
        "  -  for standard input or output\n\n"
        "Missing tables are created. A target that has rows is refused unless --mode says what to "
        "do.\n\n" COPY_SELECTION_HELP
        "  --mode MODE        append adds rows, upsert updates them by key, and replace removes the old ones:\n"
        "                     with --where, only those that it selects.\n"
        "  --add-columns      Lets a file add the columns that its table lacks.\n"
        "  --key COLUMNS      That upsert matches rows on, and a new table's primary key. By default the source's.\n"
        "  --incremental COLUMN  Only what is new since the last run, by an id or a time.\n"
        "  --staging          With --incremental: others take rows away from the target, so it may be empty.\n"
        "  --resume           Saves progress in the target, and finishes a run that was cut short.\n"
        "  --name NAME        Under which progress is saved. By default it follows from the source and its tables.\n"
        "  --error-limit N    A table fails once more than N of its rows are rejected.\n"
        "  --compress CODEC   For files, such as gzip or zstd.\n"
        "  --print-job        Prints the job for `rowferry run`, and copies nothing.\n"
        "  --dry-run, --report FILE, --rejects FILE, --progress FILE, --loglevel LEVEL   As for run.\n\n"
        "For text, whose shape is otherwise worked out from the data:\n\n" SNIFF_OPTIONS_HELP "\n"
        "Passwords come from the URL, $ROWFERRY_SOURCE_PASSWORD and $ROWFERRY_TARGET_PASSWORD, $MYSQL_PWD,\n"
        "$PGPASSWORD, ~/.my.cnf or ~/.pgpass. The exit status is that of run; it is 1 if any table failed.\n",
    .run = copy,
};
