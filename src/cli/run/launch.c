#include "cli/run/launch.h"

#include <stdlib.h>

#include "base/number/number.h"
#include "base/secret.h"
#include "base/text/shell_words.h"
#include "cli/run/jvm_words.h"
#include "engine/engine.h"
#include "job/config/secrets.h"
#include "job/load/source.h"
#include "plugins/registry.h"
#include "sql/state/side_databases.h"

/* `definition` is "name=value", or a name alone. */
static bool define(struct launch *launch, const char *definition, struct err *err)
{
    size_t size = strcspn(definition, "=");
    struct job_variable variable = {arena_copy(&launch->line->arena, definition, size),
                                    arena_string(&launch->line->arena, definition[size] ? definition + size + 1 : "")};
    struct job_variable *grown =
        arena_grow(&launch->line->arena, launch->variables.items, launch->variables.count, sizeof variable);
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
    if (!shell_split(text, &launch->line->arena, &words, err))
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

static bool define_from_each(struct launch *launch, struct strings texts, const char *flag, struct err *err)
{
    for (size_t i = 0; i < texts.count; i++)
        if (!define_from_words(launch, texts.items[i], err))
            return err_wrap(err, "%s", flag);
    return true;
}

static bool define_from_environment(struct launch *launch, struct err *err)
{
    const char *text = getenv(JOB_VARIABLES_VARIABLE);
    const struct json *object =
        json_parse(&launch->line->arena, bytes_of(is_blank(text) ? "{}" : text), JSON_STRICT, err);
    if (!object || object->kind != JSON_OBJECT)
        return err_set(err, ERR_CONFIG, JOB_VARIABLES_VARIABLE ": expected a JSON object");
    for (size_t i = 0; i < object->count; i++) {
        const struct json *item = &object->items[i];
        const char *definition = arena_printf(&launch->line->arena, "%s=%.*s", item->key.data, BYTES_ARGS(item->text));
        if (!definition || !define(launch, definition, err))
            return err_no_memory(err);
        if (name_suggests_secret(item->key.data) && !secret_add(strchr(definition, '=') + 1))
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

/* The last definition of a name wins, so this is the order of precedence, lowest first. */
static bool gather_variables(struct launch *launch, struct err *err)
{
    const char *level =
        arena_printf(&launch->line->arena, "loglevel=%s", launch->log_level_name ? launch->log_level_name : "info");
    if (!level)
        return err_no_memory(err);
    if (!define_from_each(launch, launch->jvm_options, "-j", err))
        return false;
    if (!define(launch, level, err) || !define_from_environment(launch, err))
        return false;
    if (!define_from_each(launch, launch->params, "-p", err))
        return false;
    for (size_t i = 0; i < launch->definitions.count; i++)
        if (!define(launch, launch->definitions.items[i], err))
            return false;
    return true;
}

static void choose_home(struct launch *launch)
{
    if (!launch->home)
        launch->home = find_variable(launch, "datax.home");
    if (!launch->home)
        launch->home = getenv("DATAX_HOME");
    if (is_blank(launch->home))
        launch->home = NULL;
}

/* Overwrites the variable's value in `word`. If quoting makes the value look different there, it overwrites the rest of
 * the word. */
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
        for (size_t k = 0; k < launch->line->word_count; k++)
            hide_definition(launch->line->words[k], variable);
    }
}

bool launch_complete(struct launch *launch, struct command_line *line, struct err *err)
{
    launch->line = line;
    launch->log_level = LOG_INFO;
    if (launch->job_id_text && !int_parse(bytes_of(launch->job_id_text), &launch->job_id))
        return err_set(err, ERR_CONFIG, "--jobid: expected a whole number");
    launch->job_id = MAX_OF(launch->job_id, 0);
    if (!read_shard(launch, launch->shard_text, err) || !gather_variables(launch, err))
        return false;
    choose_home(launch);
    hide_secrets(launch);
    if (launch->as_of_text && !as_of_parse(launch->as_of_text, &launch->as_of, err))
        return err_wrap(err, "--as-of");
    if (launch->as_of.days > 1 && !launch->takes_days)
        return err_set(err, ERR_CONFIG, "--as-of: this command takes one day, and no range");
    return parse_log_level(find_variable(launch, "loglevel"), &launch->log_level, err);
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
    if (!job || launch->as_of.days == 0)
        return job;
    /* The day starts in the job's zone, which is known only now. */
    return job_move_to_date(job, as_of_clock(&launch->as_of, 0, job->rules.zone), err);
}
