/* The flags that fill a `struct launch`, and DataX's other spellings of them. */
#include "cli/run/jvm_words.h"
#include "cli/run/launch.h"

#define FILLS(flag_kind, member) .kind = (flag_kind), .offset = offsetof(struct launch, member)
#define LATEST_MS INT64_C(253402300799999) /* The end of the year 9999. */

const struct flag launch_as_of_flags[] = {
    {"as-of", "DAY[..DAY]", "The day of all date variables. A range runs the job for each day in turn.",
     FILLS(FLAG_ONCE, as_of_text)},
    {0},
};

static const struct flag *as_of_flags(void)
{
    return launch_as_of_flags;
}

const struct flag launch_job_flags[] = {
    {NULL, "name=value", "Defines ${name} in the job.", FILLS(FLAG_LIST, definitions), .letter = 'D'},
    {"params", "TEXT", "The same, as DataX takes it: -p \"-Da=1 -Db='x y'\".", FILLS(FLAG_LIST, params), .letter = 'p'},
    {"literal-variables", NULL, "Each variable stays one value, or is refused. For values from other people.",
     FILLS(FLAG_SWITCH, literal_variables)},
    {"triggered-at", "MS", "The time of all date variables, in milliseconds since 1970. By default, now.",
     FILLS(FLAG_NUMBER, triggered_ms), .min = -LATEST_MS, .max = LATEST_MS},
    {"job-encoding", "NAME", "Of a job file that is not UTF-8, such as GBK.", FILLS(FLAG_TEXT, encoding)},
    {"home", "DIR", "DataX's home, for conf/core.json and conf/.secret.properties.", FILLS(FLAG_TEXT, home)},
    {.more = as_of_flags},
};

const struct flag launch_resume_flags[] = {
    {"resume", NULL, "Saves progress in the target, and finishes a run that was cut short.",
     FILLS(FLAG_SWITCH, resume)},
    {"shard", "I/N", "Shares the run with other processes. I counts from 0.", FILLS(FLAG_TEXT, shard_text)},
    {"run-id", "ID", "Does nothing if a run with this id has finished. It may hold ${date:...}.",
     FILLS(FLAG_TEXT, run_id)},
    {0},
};

const struct flag launch_copying_flags[] = {
    {"dry-run", NULL, "Connects and checks everything, and changes nothing.", FILLS(FLAG_SWITCH, dry_run)},
    {"rejects", "FILE", "Where rejected rows go. By default, a new file in ./rowferry-rejects/.",
     FILLS(FLAG_TEXT, rejects)},
    {"progress", "FILE", "Appends the counts as a line of JSON twice a second.", FILLS(FLAG_TEXT, progress)},
    {0},
};

const struct flag launch_report_flags[] = {
    {"report", "FILE", "Writes the outcome as JSON, whatever it is.", FILLS(FLAG_TEXT, report)},
    {0},
};

const struct flag launch_log_flags[] = {
    {"loglevel", "LEVEL", "debug, info, warn, error or off.", FILLS(FLAG_TEXT, log_level_name)},
    {0},
};

const struct flag launch_datax_flags[] = {
    {"jvm", "TEXT", "Its -D words define variables; the rest is ignored.", FILLS(FLAG_LIST, jvm_options),
     .letter = 'j'},
    {"jobid", "N", "Shown in the log.", FILLS(FLAG_TEXT, job_id_text)},
    {"mode", "MODE", "Ignored.", FILLS(FLAG_TEXT, ignored_mode), .letter = 'm'},
    {"debug", NULL, "Ignored.", FILLS(FLAG_SWITCH, ignored_debug), .letter = 'd'},
    {"reader", "NAME", "With -w, prints a job to fill in.", FILLS(FLAG_TEXT, reader), .letter = 'r'},
    {"writer", "NAME", "With -r, prints a job to fill in.", FILLS(FLAG_TEXT, writer), .letter = 'w'},
    {0},
};

/* DataX's launcher uses Python's optparse, which takes any prefix that only one of its options has. */
static const char *datax_option_starting_with(struct bytes prefix)
{
    static const char *const names[] = {"params", "jvm",    "jobid", "mode", "loglevel",
                                        "reader", "writer", "debug", "help"};
    const char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strncmp(names[i], prefix.data, prefix.size) != 0)
            continue;
        if (found)
            return NULL;
        found = names[i];
    }
    return found;
}

size_t launch_translate(const char **word, struct arena *arena)
{
    if (jvm_option_takes_value(*word))
        return 2;
    /* The Java engine names the job with -job, and here the job is an operand. */
    if (is_jvm_word(*word) || strcmp(*word, "-job") == 0)
        return 1;
    const char *spelled = NULL;
    if (word_is_in(*word, "-jobid -mode")) {
        spelled = arena_printf(arena, "-%s", *word);
    } else if (starts_with(*word, "--")) {
        size_t size = strcspn(*word, "=");
        const char *name = datax_option_starting_with((struct bytes){*word + 2, size - 2});
        spelled = name ? arena_printf(arena, "--%s%s", name, *word + size) : NULL;
    }
    if (spelled)
        *word = spelled;
    return 0;
}
