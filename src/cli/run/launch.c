#include "cli/run/launch.h"

#include <stdlib.h>

#include "base/number/number.h"
#include "base/secret.h"
#include "base/text/shell_words.h"
#include "engine/engine.h"
#include "job/config/secrets.h"
#include "job/source.h"
#include "plugins/registry.h"
#include "sql/state/side_databases.h"

enum option_id {
    OPTION_PARAMS,
    OPTION_JVM,
    OPTION_JOB_ID,
    OPTION_MODE,
    OPTION_LOG_LEVEL,
    OPTION_READER,
    OPTION_WRITER,
    OPTION_DEBUG,
    OPTION_HELP,
    OPTION_JOB,
    OPTION_DEFINE,
    OPTION_HOME,
    OPTION_REPORT,
    OPTION_REJECTS,
    OPTION_PROGRESS,
    OPTION_DRY_RUN,
    OPTION_RESUME,
    OPTION_SHARD,
    OPTION_RUN_ID,
    OPTION_TRIGGERED_AT,
    OPTION_JOB_ENCODING,
    OPTION_LITERAL_VARIABLES,
    OPTION_COUNT,
    DATAX_OPTION_COUNT = OPTION_JOB,
};

static const struct {
    const char *name;        /* After "--". */
    const char *engine_word; /* How DataX's Java engine spells it. */
    char letter;
    bool is_flag;
} options[OPTION_COUNT] = {
    [OPTION_PARAMS] = {"params", .letter = 'p'},
    [OPTION_JVM] = {"jvm", .letter = 'j'},
    [OPTION_JOB_ID] = {"jobid", .engine_word = "-jobid"},
    [OPTION_MODE] = {"mode", .engine_word = "-mode", .letter = 'm'},
    [OPTION_LOG_LEVEL] = {.name = "loglevel"},
    [OPTION_READER] = {"reader", .letter = 'r'},
    [OPTION_WRITER] = {"writer", .letter = 'w'},
    [OPTION_DEBUG] = {"debug", .letter = 'd', .is_flag = true},
    [OPTION_HELP] = {"help", .letter = 'h', .is_flag = true},
    [OPTION_JOB] = {.engine_word = "-job"},
    [OPTION_DEFINE] = {.letter = 'D'},
    [OPTION_HOME] = {.name = "home"},
    [OPTION_REPORT] = {.name = "report"},
    [OPTION_REJECTS] = {.name = "rejects"},
    [OPTION_PROGRESS] = {.name = "progress"},
    [OPTION_SHARD] = {.name = "shard"},
    [OPTION_RUN_ID] = {.name = "run-id"},
    [OPTION_TRIGGERED_AT] = {.name = "triggered-at"},
    [OPTION_JOB_ENCODING] = {.name = "job-encoding"},
    [OPTION_LITERAL_VARIABLES] = {"literal-variables", .is_flag = true},
    [OPTION_DRY_RUN] = {"dry-run", .is_flag = true},
    [OPTION_RESUME] = {"resume", .is_flag = true},
};

#define LATEST_MS INT64_C(253402300799999) /* The end of the year 9999. */

struct argument {
    enum option_id id;
    const char *value;
};

struct parser {
    char **at, **end;
    bool options_ended;
    struct argument *arguments; /* Room for one per word. */
    size_t count;
};

static bool is_one_of(const char *word, const char *const *list, bool as_prefix)
{
    for (; *list; list++)
        if (as_prefix ? starts_with(word, *list) : strcmp(word, *list) == 0)
            return true;
    return false;
}

static bool jvm_option_takes_value(const char *word)
{
    static const char *const words[] = {"-cp", "-classpath", "--class-path", "--add-opens", "--add-exports", NULL};
    return is_one_of(word, words, false);
}

static bool is_jvm_word(const char *word)
{
    static const char *const words[] = {
        "-server", "-client", "-d64", "-ea", "-da", "com.alibaba.datax.core.Engine", "com.wgzhao.addax.core.Engine",
        NULL};
    static const char *const prefixes[] = {
        "-X",           "-verbose",       "-agentlib:",    "-agentpath:", "-javaagent:",
        "--add-opens=", "--add-exports=", "--class-path=", NULL};
    return is_one_of(word, words, false) || is_one_of(word, prefixes, true);
}

/* A whole name, or else a unique prefix. DataX's options go first, so that ours make none of its prefixes ambiguous. */
static int find_long_option(struct bytes name)
{
    int found = -1, matches = 0;
    for (int id = 0; id < OPTION_COUNT; id++) {
        if (!options[id].name || strncmp(options[id].name, name.data, name.size) != 0)
            continue;
        if (bytes_is(name, options[id].name))
            return id;
        if (found < 0 || found >= DATAX_OPTION_COUNT || id < DATAX_OPTION_COUNT) {
            found = id;
            matches++;
        }
    }
    return matches == 1 ? found : -1;
}

/* Sets *attached to a value that is part of the word. */
static int find_option(const char *word, const char **attached)
{
    *attached = NULL;
    if (word[1] == '-') {
        size_t size = strcspn(word, "=");
        *attached = word[size] ? word + size + 1 : NULL;
        return find_long_option((struct bytes){word + 2, size - 2});
    }
    for (int id = 0; id < OPTION_COUNT; id++)
        if (options[id].engine_word && strcmp(options[id].engine_word, word) == 0)
            return id;
    *attached = word[2] ? word + 2 : NULL;
    for (int id = 0; id < OPTION_COUNT; id++)
        if (options[id].letter == word[1])
            return id;
    return -1;
}

static bool take_argument(struct parser *parser, struct err *err)
{
    const char *word = *parser->at++, *value = word;
    int id = OPTION_JOB;
    if (!parser->options_ended) {
        if (jvm_option_takes_value(word) && parser->at < parser->end) {
            parser->at++;
            return true;
        }
        parser->options_ended = strcmp(word, "--") == 0;
        if (parser->options_ended || is_jvm_word(word))
            return true;
        if (word[0] == '-' && word[1])
            id = find_option(word, &value);
    }
    int shown = (int)strcspn(word, "=");
    if (id < 0 || (options[id].is_flag && value))
        return err_set(err, ERR_CONFIG, "there is no option %.*s%s", shown, word, word[shown] ? "=..." : "");
    if (!options[id].is_flag && !value) {
        if (parser->at == parser->end)
            return err_set(err, ERR_CONFIG, "%s needs a value", word);
        value = *parser->at++;
    }
    parser->arguments[parser->count++] = (struct argument){(enum option_id)id, value};
    return true;
}

/* `definition` is "name=value", or a name alone. */
static bool define(struct launch *launch, const char *definition, struct err *err)
{
    size_t size = strcspn(definition, "=");
    struct job_variable variable = {arena_copy(&launch->arena, definition, size),
                                    arena_string(&launch->arena, definition[size] ? definition + size + 1 : "")};
    struct job_variable *grown =
        arena_grow(&launch->arena, launch->variables.items, launch->variables.count, sizeof variable);
    if (!variable.name || !variable.value || !grown)
        return err_no_memory(err);
    launch->variables.items = grown;
    grown[launch->variables.count++] = variable;
    return true;
}

static bool define_from_word(struct launch *launch, struct shell_word word, struct err *err)
{
    /* DataX-Web joins its -j and -p into one argument, which leaves the first variable glued to a JVM option. */
    char *fused = strstr(word.text, " -p-D");
    if (fused)
        *fused = '\0';
    if (starts_with(word.text, "-D")) {
        if (word.would_expand)
            log_warn("%.*s: taken as written; no shell expands \"$\" or a backquote here", (int)strcspn(word.text, "="),
                     word.text);
        if (!define(launch, word.text + 2, err))
            return false;
    }
    return !fused || define(launch, fused + strlen(" -p-D"), err);
}

static bool define_from_words(struct launch *launch, const char *text, struct err *err)
{
    struct shell_words words;
    if (!shell_split(text, &launch->arena, &words, err))
        return false;
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i].text;
        if (jvm_option_takes_value(word))
            i++;
        else if (word[0] != '-' && word[0])
            return err_set(err, ERR_CONFIG,
                           "word %zu is not of the form -Dname=value; put a value that holds spaces "
                           "between quotes, as in \"-Dsince='2024-01-01 00:00:00'\"",
                           i + 1);
        else if (!define_from_word(launch, words.items[i], err))
            return false;
    }
    return true;
}

static bool define_from(struct launch *launch, const struct parser *parser, enum option_id id, struct err *err)
{
    for (size_t i = 0; i < parser->count; i++) {
        const struct argument *argument = &parser->arguments[i];
        if (argument->id != id)
            continue;
        if (!(id == OPTION_DEFINE ? define : define_from_words)(launch, argument->value, err))
            return err_wrap(err, "-%c", options[id].letter);
    }
    return true;
}

static bool define_from_environment(struct launch *launch, struct err *err)
{
    const char *text = getenv(JOB_VARIABLES_VARIABLE);
    const struct json *object = json_parse(&launch->arena, bytes_of(is_blank(text) ? "{}" : text), JSON_STRICT, err);
    if (!object || object->kind != JSON_OBJECT)
        return err_set(err, ERR_CONFIG, JOB_VARIABLES_VARIABLE ": expected a JSON object");
    for (size_t i = 0; i < object->count; i++) {
        const struct json *item = &object->items[i];
        const char *definition = arena_printf(&launch->arena, "%s=%.*s", item->key.data, BYTES_ARGS(item->text));
        if (!definition || !define(launch, definition, err) ||
            (name_suggests_secret(item->key.data) && !secret_add(strchr(definition, '=') + 1)))
            return err_no_memory(err);
    }
    return true;
}

static const char *find_variable(const struct launch *launch, const char *name)
{
    for (size_t i = launch->variables.count; i > 0; i--)
        if (strcmp(launch->variables.items[i - 1].name, name) == 0)
            return launch->variables.items[i - 1].value;
    return NULL;
}

static bool parse_log_level(const char *text, enum log_level *level, struct err *err)
{
    static const struct {
        const char *name;
        enum log_level level;
    } levels[] = {{"all", LOG_DEBUG}, {"trace", LOG_DEBUG},  {"debug", LOG_DEBUG}, {"info", LOG_INFO},
                  {"warn", LOG_WARN}, {"warning", LOG_WARN}, {"error", LOG_ERROR}, {"off", LOG_OFF}};
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (strcasecmp(text, levels[i].name) == 0) {
            *level = levels[i].level;
            return true;
        }
    return err_set(err, ERR_CONFIG, "--loglevel: expected debug, info, warn, error or off");
}

static bool read_shard(struct launch *launch, const char *text, struct err *err)
{
    enum { MAX_SHARDS = 1000 };
    const char *slash = text ? strchr(text, '/') : NULL;
    int64_t index = 0, count = 1;
    if (text && (!slash || !int_parse(bytes_between(text, slash), &index) || !int_parse(bytes_of(slash + 1), &count) ||
                 index < 0 || index >= count || count > MAX_SHARDS))
        return err_set(err, ERR_CONFIG, "--shard: expected I/N, where I counts from 0 and N is at most %d", MAX_SHARDS);
    launch->shard = (int)index;
    launch->shards = (int)count;
    return true;
}

static bool read_values(struct launch *launch, const struct parser *parser, const char *const *last, struct err *err)
{
    if (last[OPTION_JOB_ID] && !int_parse(bytes_of(last[OPTION_JOB_ID]), &launch->job_id))
        return err_set(err, ERR_CONFIG, "--jobid: expected a whole number");
    launch->job_id = MAX_OF(launch->job_id, 0);
    const char *triggered = last[OPTION_TRIGGERED_AT];
    if (triggered && (!int_parse(bytes_of(triggered), &launch->triggered_ms) || launch->triggered_ms > LATEST_MS))
        return err_set(err, ERR_CONFIG, "--triggered-at: expected milliseconds since 1970");
    const char *level =
        arena_printf(&launch->arena, "loglevel=%s", last[OPTION_LOG_LEVEL] ? last[OPTION_LOG_LEVEL] : "info");
    if (!level)
        return err_no_memory(err);
    if (!define_from(launch, parser, OPTION_JVM, err) || !define(launch, level, err) ||
        !define_from_environment(launch, err) || !define_from(launch, parser, OPTION_PARAMS, err) ||
        !define_from(launch, parser, OPTION_DEFINE, err))
        return false;
    if (!launch->home)
        launch->home = find_variable(launch, "datax.home");
    if (!launch->home)
        launch->home = getenv("DATAX_HOME");
    if (is_blank(launch->home))
        launch->home = NULL;
    return parse_log_level(find_variable(launch, "loglevel"), &launch->log_level, err);
}

/* Quotes may have been taken off the value, so where it does not follow as it is, the rest of the word goes. */
static void hide_definition(char *word, const struct job_variable *variable)
{
    size_t name_size = strlen(variable->name);
    for (char *name = word; name_size > 0 && (name = strstr(name, variable->name)); name += name_size) {
        if (name[name_size] != '=' || (name != word && (name - word < 2 || !starts_with(name - 2, "-D"))))
            continue;
        char *value = name + name_size + 1;
        value += (*value == '\'' || *value == '"') && *value != variable->value[0];
        memset(value, '*', strlen(starts_with(value, variable->value) ? variable->value : value));
    }
}

/* Anyone can read a process's command line, so the values that are known to be secrets are overwritten in it. */
static void hide_secrets(const struct launch *launch)
{
    for (size_t i = 0; i < launch->variables.count; i++) {
        const struct job_variable *variable = &launch->variables.items[i];
        if (!name_suggests_secret(variable->name) && !secret_is_in(variable->value))
            continue;
        for (size_t k = 0; k < launch->word_count; k++)
            hide_definition(launch->words[k], variable);
    }
}

bool launch_parse(struct launch *launch, int count, char **words, struct err *err)
{
    *launch = (struct launch){.log_level = LOG_INFO, .words = words, .word_count = (size_t)count};
    struct parser parser = {.at = words, .end = words + count};
    parser.arguments = ARENA_NEW(&launch->arena, struct argument, (size_t)count + 1);
    launch->jobs = ARENA_NEW(&launch->arena, const char *, (size_t)count + 1);
    if (!parser.arguments || !launch->jobs)
        return err_no_memory(err);
    for (struct err later; parser.at < parser.end;)
        if (!take_argument(&parser, launch->bad_option ? &later : err))
            launch->bad_option = true;

    const char *last[OPTION_COUNT] = {0};
    for (size_t i = 0; i < parser.count; i++) {
        struct argument argument = parser.arguments[i];
        last[argument.id] = options[argument.id].is_flag ? "" : argument.value;
        if (argument.id == OPTION_JOB)
            launch->jobs[launch->job_count++] = argument.value;
    }
    launch->home = last[OPTION_HOME];
    launch->report = last[OPTION_REPORT];
    launch->rejects = last[OPTION_REJECTS];
    launch->progress = last[OPTION_PROGRESS];
    launch->reader = last[OPTION_READER];
    launch->writer = last[OPTION_WRITER];
    launch->help = last[OPTION_HELP] != NULL;
    launch->dry_run = last[OPTION_DRY_RUN] != NULL;
    launch->resume = last[OPTION_RESUME] != NULL;
    launch->run_id = last[OPTION_RUN_ID];
    launch->encoding = last[OPTION_JOB_ENCODING];
    launch->literal_variables = last[OPTION_LITERAL_VARIABLES] != NULL;
    if (launch->bad_option || !read_shard(launch, last[OPTION_SHARD], err) || !read_values(launch, &parser, last, err))
        return false;
    hide_secrets(launch);
    return true;
}

void launch_free(struct launch *launch)
{
    arena_free(&launch->arena);
}

struct job_input launch_job_input(const struct launch *launch)
{
    return (struct job_input){.variables = launch->variables,
                              .databases = &sql_side_databases,
                              .look_up = engine_look_up_settings,
                              .home = launch->home,
                              .date_clock = MAX_OF(launch->triggered_ms, 0) * 1000,
                              .encoding = launch->encoding,
                              .literal_variables = launch->literal_variables,
                              .plugins = builtin_plugins};
}

struct job *launch_load_job(const struct launch *launch, const char *location, struct err *err)
{
    struct job_input input = launch_job_input(launch);
    input.text = bytes_of(launch->job_text ? launch->job_text : "");
    struct job *job = launch->job_text ? job_load(&input, err) : job_load_from(location, input, err);
    hide_secrets(launch);
    return job;
}
