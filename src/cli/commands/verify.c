#include "tools/verify/verify.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/number/number.h"
#include "base/printable.h"
#include "base/small_file.h"
#include "cli/commands.h"
#include "cli/display/verdict.h"
#include "cli/run/launch.h"
#include "cli/run/outcome.h"
#include "tools/copy/copy.h"

enum { DEFAULT_EXAMPLES = 20, MAX_EXAMPLES = 100000, DEFAULT_TEMP_MIB = 2048 };

struct command_line {
    struct copy_request request; /* With no target, its source is a job. */
    struct verify_options options;
    const char *differences, *examples, *temp_mib;
    const char *copy_flag, *job_flag; /* One that suits only two sides, and one that suits only a job. */
    char **others;                    /* For launch_parse. */
    int other_count;
};

static const char **find_own_value(struct command_line *line, const char *word)
{
    const struct {
        const char *flag, **value;
    } flags[] = {
        {"--key", &line->options.key},
        {"--ignore", &line->options.ignored},
        {"--target-where", &line->options.condition},
        {"--differences", &line->differences},
        {"--show", &line->examples},
        {"--temp-limit", &line->temp_mib},
    };
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (is_flag_among(word, flags[i].flag))
            return flags[i].value;
    return NULL;
}

static bool take_other_word(struct command_line *line, char **words, int count, int *at, struct err *err)
{
    char *word = words[(*at)++];
    const char **own = find_own_value(line, word), *equals = strchr(word, '=');
    bool for_job = is_flag_among(word, "-p --params --home --job-encoding"),
         has_value = own || for_job || is_flag_among(word, "--report --loglevel");
    if (has_value && !equals && *at == count)
        return err_set(err, ERR_CONFIG, "%s needs a value", word);
    if (own) {
        *own = equals ? equals + 1 : words[(*at)++];
    } else if (strcmp(word, "--ignore-extra") == 0) {
        line->options.ignore_extra = true;
    } else if (strcmp(word, "--rounded") == 0) {
        line->options.rounded = true;
    } else if (has_value || starts_with(word, "-D") || is_flag_among(word, "--help -h")) {
        line->job_flag = for_job || word[1] == 'D' ? "-D, -p, --home and --job-encoding are" : line->job_flag;
        line->others[line->other_count++] = word;
        if (has_value && !equals)
            line->others[line->other_count++] = words[(*at)++];
    } else {
        return err_set(err, ERR_CONFIG, "there is no option %.*s", word[1] == '-' ? (int)strcspn(word, "=") : 2, word);
    }
    return true;
}

static bool read_words(struct command_line *line, int count, char **words, struct arena *arena, struct err *err)
{
    if (!(line->others = ARENA_NEW(arena, char *, (size_t)count + 1)))
        return err_no_memory(err);
    for (int at = 0; at < count;) {
        const char *word = words[at];
        bool taken = false;
        if ((!find_own_value(line, word) && !copy_take_word(&line->request, words, count, &at, &taken, arena, err)) ||
            (!taken && !take_other_word(line, words, count, &at, err)))
            return false;
        if (taken && starts_with(word, "--") && !is_flag_among(word, "--channels"))
            line->copy_flag = word;
    }
    return true;
}

static bool read_number(const char *flag, const char *text, int64_t least, int64_t most, int64_t *number,
                        struct err *err)
{
    return !text || (int_parse(bytes_of(text), number) && *number >= least && *number <= most) ||
           err_set(err, ERR_CONFIG, "%s: expected a number from %lld to %lld", flag, (long long)least, (long long)most);
}

static bool check_line(struct command_line *line, struct err *err)
{
    const struct copy_request *request = &line->request;
    int64_t channels = 0, examples = DEFAULT_EXAMPLES, temp_mib = DEFAULT_TEMP_MIB;
    if (!request->source)
        return err_set(err, ERR_CONFIG, "expected a JOB, or a SOURCE and a TARGET");
    if (!request->target &&
        (line->copy_flag || (strstr(request->source, "://") && !starts_with(request->source, "http"))))
        return err_set(err, ERR_CONFIG, "a TARGET is missing; with a JOB, the job itself says which rows go where");
    if (request->target && line->job_flag)
        return err_set(err, ERR_CONFIG, "%s for a JOB", line->job_flag);
    if (request->target && strcmp(request->target, "-") == 0)
        return err_set(err, ERR_CONFIG, "standard output cannot be read back");
    if (!read_number("--channels", request->channels, 1, JOB_MAX_CHANNELS, &channels, err) ||
        !read_number("--show", line->examples, 0, MAX_EXAMPLES, &examples, err) ||
        !read_number("--temp-limit", line->temp_mib, 0, INT32_MAX, &temp_mib, err))
        return false;
    struct verify_options *options = &line->options;
    options->channels = (int)channels;
    options->examples = (uint64_t)examples;
    options->temp_bytes = (uint64_t)temp_mib << 20;
    options->condition_is_sources = !options->condition;
    options->condition = options->condition ? options->condition : request->where;
    return true;
}

static bool open_outputs(struct command_line *line, const struct launch *launch, const struct job *job, struct err *err)
{
    const struct command_output outputs[] = {{"--report", launch->report}, {"--differences", line->differences}};
    if (line->differences && launch->report && strcmp(launch->report, line->differences) == 0)
        return err_set(err, ERR_CONFIG, "--report and --differences name the same file");
    if (!outcome_open_outputs(outputs, COUNT_OF(outputs), job, err))
        return false;
    if (!line->differences)
        return true;
    if (strcmp(line->differences, "-") == 0) {
        line->options.differences = stdout;
        return true;
    }
    /* It holds the rows' values. */
    int file = private_file_open(line->differences, O_TRUNC, err);
    if (file >= 0 && !(line->options.differences = fdopen(file, "w"))) {
        err_record_errno(err, errno, "cannot write %s", line->differences);
        (void)close(file);
    }
    if (line->options.differences)
        return true;
    err->kind = ERR_CONFIG;
    return err_wrap(err, "--differences");
}

static struct job *load_job(const struct command_line *line, const struct launch *launch, struct arena *arena,
                            struct err *err)
{
    struct job_input input = launch_job_input(launch);
    if (!line->request.target)
        return launch_load_job(launch, line->request.source, err);
    struct copy_job built;
    if (!copy_build_job(&line->request, &built, arena, err))
        return NULL;
    input.text = bytes_of(built.text);
    input.home = NULL;
    return job_load(&input, err);
}

static bool show(const struct command_line *line, const struct launch *launch, const struct verdict *verdict)
{
    AUTO_BUF text = {0};
    verify_describe(&text, verdict);
    bool stdout_taken =
        line->options.differences == stdout || (launch->report && is_flag_among(launch->report, "- /dev/stdout"));
    if (!stdout_taken)
        return command_print(&text) == EXIT_DONE;
    AUTO_BUF shown = {0};
    printable_add(&shown, buf_bytes(&text), BREAKS_KEPT);
    return fputs(buf_text(&shown), stderr) >= 0;
}

static int conclude(const struct command_line *line, const struct launch *launch, struct verdict verdict)
{
    struct err err;
    FILE *differences = line->options.differences;
    if (differences && (differences == stdout ? fflush(differences) : fclose(differences)) != 0 &&
        verdict.error.kind == ERR_NONE) {
        err_record_errno(&verdict.error, errno, "cannot write %s", line->differences);
        verdict.status = RUN_FAILED;
    }
    AUTO_BUF report = {0};
    verdict_write_json(&report, &verdict);
    bool reported = outcome_write_text(&report, &err);
    if (verdict.table_count > 0 || verdict.error.kind == ERR_NONE)
        (void)show(line, launch, &verdict);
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

static int compare(struct command_line *line, const struct launch *launch, struct arena *arena)
{
    struct verdict unstarted = {0};
    struct err *err = &unstarted.error;
    log_set_level(launch->log_level);
    line->options.on_progress = isatty(STDERR_FILENO) && launch->log_level == LOG_INFO ? verify_show_progress : NULL;
    outcome_name_report(launch->report);
    struct job *job = outcome_catch_signals(err) ? load_job(line, launch, arena, err) : NULL;
    struct verifier *verifier =
        job && open_outputs(line, launch, job, err) ? verifier_new(job, &line->options, err) : NULL;
    unstarted.status = err->kind == ERR_CONFIG ? RUN_WRONG_JOB : RUN_FAILED;
    /* The engine's notes are about copying. */
    log_set_level(launch->log_level == LOG_INFO ? LOG_WARN : launch->log_level);
    outcome_watch_work(stop, verifier);
    const struct verdict *verdict = verifier ? verifier_run(verifier) : &unstarted;
    outcome_watch_work(stop, NULL);
    if (line->options.on_progress)
        verify_clear_progress();
    int status = conclude(line, launch, *verdict);
    verifier_free(verifier);
    job_free(job);
    return status;
}

static int verify(int count, char **words)
{
    struct err err;
    AUTO_ARENA arena = {0};
    AUTO_LAUNCH launch = {0};
    struct command_line line = {0};
    if (!read_words(&line, count, words, &arena, &err) || !launch_parse(&launch, line.other_count, line.others, &err))
        return command_misuse(&verify_command, err.text);
    if (launch.help)
        return command_help(&verify_command);
    return check_line(&line, &err) ? compare(&line, &launch, &arena) : command_misuse(&verify_command, err.text);
}

const struct command verify_command = {
    .name = "verify",
    .arguments = "[OPTIONS] JOB | SOURCE TARGET",
    .summary = "Compares a source and its target, value by value.",
    .details =
        "It reads the rows that the job, or the same copy, would write, and those that the target holds. It names the\n"
        "rows that are missing, extra or different, and changes neither side.\n\n"
        "  --key COLUMNS      What names a row, joined by commas. By default the target's key, else the source's.\n"
        "  --ignore COLUMNS   Not compared, such as the time of the load.\n"
        "  --ignore-extra     Rows that only the target has are no difference.\n"
        "  --rounded          Compares after the job's own rounding, trimming and the like, and counts such values.\n"
        "  --target-where CONDITION  Only these rows of the target. By default that of --where.\n"
        "  --show N           Differences to print and report for each table. 20 by default.\n"
        "  --differences FILE  Writes every difference as a line of JSON. - is standard output.\n"
        "  --report FILE      Writes the outcome as JSON.\n"
        "  --temp-limit MIB   Room for the first reading in $TMPDIR, 2048 by default. Beyond it, tables that\n"
        "                     differ are read twice.\n"
        "  -D, -p, --home, --job-encoding, --loglevel  As for run.\n\n"
        "With SOURCE and TARGET, the options of copy apply too. With a JOB, only --channels "
        "does.\n\n" COPY_SELECTION_HELP "\n"
        "Exit status: 0 the same; 5 differences; 1 failed; 2 wrong command line or job; 143 stopped by a signal.\n",
    .run = verify,
};
