#include "job/load/load.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/err_reason.h"
#include "job/config/options.h"
#include "job/config/secrets.h"
#include "job/config/tree.h"
#include "job/json_schema.h"
#include "job/load/dates.h"
#include "job/load/decrypt.h"
#include "job/load/document.h"
#include "job/load/environment.h"
#include "job/load/home.h"
#include "job/load/slips.h"
#include "job/load/undefined.h"
#include "job/load/variables.h"
#include "job/outline.h"
#include "job/schedule.h"
#include "job/settings.h"
#include "job/table_rules.h"

struct given_step {
    const char *name;
    const struct json *parameters;
};

struct given_entry {
    const struct json *reader, *writer, *transformers;
    const char *source_name;
};

struct given_handler {
    const char *type, *name;
};

struct given_job {
    const char *name;
    const struct json *content;
    struct given_handler before, after;
};

#define KEY(key, opt_type, owner, member) .name = (key), .type = (opt_type), .offset = offsetof(struct owner, member)

static const struct opt step_options[] = {
    {KEY("name", OPT_STRING, given_step, name), .flags = OPT_REQUIRED, .help = "`rowferry plugins` lists the names."},
    {KEY("parameter", OPT_JSON, given_step, parameters)},
    {0},
};

static const struct opt entry_options[] = {
    {KEY("reader", OPT_JSON, given_entry, reader), .flags = OPT_REQUIRED, .help = "It says where rows come from."},
    {KEY("writer", OPT_JSON, given_entry, writer), .flags = OPT_REQUIRED, .help = "It says where rows go."},
    {KEY("transformer", OPT_JSON, given_entry, transformers)},
    {KEY("source", OPT_STRING, given_entry, source_name),
     .help = "The name by which job.tables knows files or a query."},
    {0},
};

static const struct opt handler_options[] = {
    {KEY("pluginType", OPT_STRING, given_handler, type)},
    {KEY("pluginName", OPT_STRING, given_handler, name)},
    {0},
};

static const struct opt job_options[] = {
    {KEY("name", OPT_STRING, given_job, name)},
    {KEY("content", OPT_JSON, given_job, content), .flags = OPT_REQUIRED, .help = "It lists readers and writers."},
    {KEY("preHandler", OPT_OBJECT, given_job, before), .nested = handler_options},
    {KEY("postHandler", OPT_OBJECT, given_job, after), .nested = handler_options},
    {.name = "tables", .type = OPT_IGNORED},
    {.name = "setting", .type = OPT_IGNORED},
    {.name = "schedule", .type = OPT_IGNORED},
    {.name = "variables", .type = OPT_IGNORED}, /* document.c reads it. */
    {.name = "jobInfo", .type = OPT_IGNORED},
    {0},
};

/* settings.c reads `setting`, `core` and `common`. */
const struct opt job_root_options[] = {
    {.name = "job",
     .type = OPT_OBJECT,
     .flags = OPT_REQUIRED,
     .nested = job_options,
     .help = "`rowferry template READER WRITER` prints a job to start from."},
    {.name = "core", .type = OPT_IGNORED},
    {.name = "common", .type = OPT_IGNORED},
    {.name = "entry", .type = OPT_IGNORED},
    {.name = "$schema", .type = OPT_IGNORED},
    {0},
};

struct loader {
    const struct plugin *const *plugins;
    struct arena *arena;
};

/* `path` is NULL when memory ran out. */
static bool read_step(const struct loader *loader, enum plugin_kind kind, const struct json *object, const char *path,
                      struct job_step *step, struct err *err)
{
    static const struct json no_parameters = {.kind = JSON_OBJECT};
    struct given_step given = {0};
    if (!path)
        return err_no_memory(err);
    if (!options_fill(step_options, object, &given, path, loader->arena, err))
        return false;
    const struct plugin *plugin = job_find_plugin(loader->plugins, kind, given.name, err);
    if (!plugin)
        return err_wrap(err, "%s.name", path);
    if (plugin->unavailable)
        return err_set(err, ERR_CONFIG, "%s.name: %s cannot run: %s", path, plugin->name, plugin->unavailable);
    void *config = arena_array(loader->arena, 1, MAX_OF(plugin->config_size, 1));
    *step = (struct job_step){plugin, config, given.parameters ? given.parameters : &no_parameters,
                              .path = arena_printf(loader->arena, "%s.parameter", path)};
    if (!config || !step->path)
        return err_no_memory(err);
    if (plugin->rewrite && step->parameters->kind == JSON_OBJECT) {
        struct json *copy = tree_copy(loader->arena, step->parameters);
        if (!copy)
            return err_no_memory(err);
        struct err failure = {0};
        if (!plugin->rewrite(copy, loader->arena, &failure)) {
            *err = err_with_reason(&failure);
            return err_wrap(err, "%s", step->path);
        }
        step->parameters = copy;
    }
    if (!options_fill(plugin->options, step->parameters, config, step->path, loader->arena, err))
        return false;
    return outline_step(step, loader->arena, err);
}

static const char *item_path(struct arena *arena, const char *path, const char *key, const struct json *list,
                             size_t index)
{
    return list->kind == JSON_ARRAY ? arena_printf(arena, "%s.%s[%zu]", path, key, index)
                                    : arena_printf(arena, "%s.%s", path, key);
}

static bool read_entry(const struct loader *loader, const struct json *object, const char *path,
                       struct job_entry *entry, struct err *err)
{
    struct arena *arena = loader->arena;
    struct given_entry given = {0};
    if (!path)
        return err_no_memory(err);
    if (!options_fill(entry_options, object, &given, path, arena, err))
        return false;
    if (!read_step(loader, PLUGIN_READER, given.reader, arena_printf(arena, "%s.reader", path), &entry->reader, err))
        return false;
    if (!read_step(loader, PLUGIN_WRITER, given.writer, arena_printf(arena, "%s.writer", path), &entry->writer, err))
        return false;
    entry->source_name = given.source_name;
    entry->transformer_count = tree_item_count(given.transformers);
    struct job_step *steps = ARENA_NEW(arena, struct job_step, entry->transformer_count + 1);
    if (!steps)
        return err_no_memory(err);
    entry->transformers = steps;
    for (size_t i = 0; i < entry->transformer_count; i++)
        if (!read_step(loader, PLUGIN_TRANSFORMER, tree_item(given.transformers, i),
                       item_path(arena, path, "transformer", given.transformers, i), &steps[i], err))
            return false;
    return true;
}

/* `*found` stays NULL if the job names none. */
static bool find_handler(const struct plugin *const *plugins, const char *key, struct given_handler handler,
                         const struct plugin **found, struct err *err)
{
    *found = NULL;
    if (is_blank(handler.type))
        return true;
    if (strcmp(key, "preHandler") == 0 && handler.name && strcmp(handler.name, "osswriter") == 0)
        return err_set(err, ERR_CONFIG,
                       "job.preHandler: in DataX it puts osswriter in the writer's place; name osswriter as the "
                       "writer, with the parameters that are under oss");
    enum plugin_kind kind = PLUGIN_READER;
    while (kind <= PLUGIN_TRANSFORMER && strcasecmp(handler.type, plugin_kind_name(kind)) != 0)
        kind++;
    if (kind > PLUGIN_TRANSFORMER)
        return err_set(err, ERR_CONFIG,
                       "job.%s.pluginType: expected reader, writer or transformer; Java handlers cannot run", key);
    *found = job_find_plugin(plugins, kind, handler.name ? handler.name : "", err);
    return *found || err_wrap(err, "job.%s.pluginName: this handler cannot run", key);
}

/* Runs the handler of the plugin that `job.preHandler` names. A built-in plugin has none: naming it only switches on
 * the lookup in environment.c. */
static bool run_pre_handler(const struct job_input *input, struct json *root, struct arena *arena, struct err *err)
{
    const struct json *block = tree_find(root, "job.preHandler");
    struct given_handler named = {json_get_string(block, "pluginType"), json_get_string(block, "pluginName")};
    const struct plugin *handler;
    struct err later;
    /* read_job reports a wrong name, once all its variables are filled. */
    if (!find_handler(input->plugins, "preHandler", named, &handler, &later) || !handler || !handler->pre_handler)
        return true;
    if (!secrets_remember(root, err))
        return false;
    struct err failure = {0};
    if (handler->pre_handler(root, input->only_checking, arena, &failure))
        return true;
    *err = err_with_reason(&failure);
    return err_wrap(err, "job.preHandler: %s", handler->name);
}

static bool fill_dates(struct job *job, struct err *err)
{
    struct json *root = tree_copy(&job->arena, job->undated);
    if (!root)
        return err_no_memory(err);
    job->root = root;
    return settings_read_rules(job, err) &&
           dates_expand(root, job->date_clock, &job->rules, &job->dated, &job->arena, err);
}

static bool read_job(struct job *job, struct err *err)
{
    const struct loader loader = {job->plugins, &job->arena};
    struct given_job given = {0};
    struct schedule schedule;
    const struct plugin *handler;
    if (!fill_dates(job, err))
        return false;
    if (!options_fill(job_root_options, job->root, &given, "", &job->arena, err))
        return false;
    if (!find_handler(job->plugins, "preHandler", given.before, &handler, err))
        return false;
    if (!find_handler(job->plugins, "postHandler", given.after, &handler, err))
        return false;
    if (!settings_read(job, err))
        return false;
    if (!schedule_read(&schedule, job->root, &job->arena, err))
        return false;
    if (!table_rules_read(tree_find(job->root, "job.tables"), tree_find(job->undated, "job.tables"),
                          &job->settings.increment, &job->table_rules, &job->arena, err))
        return false;
    job->name = is_blank(given.name) ? NULL : given.name;
    job->entry_count = tree_item_count(given.content);
    struct job_entry *entries = ARENA_NEW(&job->arena, struct job_entry, job->entry_count + 1);
    if (!entries)
        return err_no_memory(err);
    job->entries = entries;
    for (size_t i = 0; i < job->entry_count; i++) {
        entries[i].rules = job->table_rules;
        if (!read_entry(&loader, tree_item(given.content, i),
                        item_path(&job->arena, "job", "content", given.content, i), &entries[i], err))
            return false;
    }
    return true;
}

/* A job's own errorLimit replaces all of core.json's, since a `record` from there would override the job's
 * `percentage`. */
static bool merge_core(struct json *root, struct json *core, struct arena *arena, struct err *err)
{
    const struct json *own = tree_find(root, "job.setting.errorLimit");
    struct json *site = json_get(json_get(json_get(core, "job"), "setting"), "errorLimit");
    if (site && (json_get(own, "record") || json_get(own, "percentage")))
        *site = (struct json){.kind = JSON_NULL, .key = site->key};
    return !core || tree_merge_defaults(arena, root, core) || err_no_memory(err);
}

static bool build_tree(const struct job_input *input, struct job *job, struct err *err)
{
    struct arena *arena = &job->arena;
    struct json *root = document_parse(input, arena, err), *core;
    if (!root)
        return false;
    struct json *written = tree_copy(arena, root);
    if (!written)
        return err_no_memory(err);
    job->undated = root;
    job->written = written;
    job->plugins = input->plugins;
    job->databases = input->databases;
    job->date_clock = input->date_clock > 0 ? input->date_clock : clock_wall_micros();
    const char *user_zone = variables_find(input->variables, bytes_of("user.timezone"));
    if (user_zone && !(job->rules.user_zone = arena_string(arena, user_zone)))
        return err_no_memory(err);
    if (!variables_expand(input, written, false, arena, err))
        return false;
    if (!run_pre_handler(input, root, arena, err))
        return false;
    if (!environment_fill(input, root, &job->unfilled, arena, err))
        return false;
    if (!job->unfilled && !undefined_check(input, root, err))
        return false;
    if (!variables_expand(input, root, !job->unfilled, arena, err))
        return false;
    if (!decrypt_values(input, root, arena, err))
        return false;
    if (!secrets_remember(root, err))
        return false;
    if (!home_read_core(input, arena, &core, err))
        return false;
    return merge_core(root, core, arena, err);
}

static void find_misspelt_in_step(const struct json *given, const struct job_step *step, struct buf *slip)
{
    AUTO_BUF path = {0};
    buf_add(&path, step->path, strlen(step->path) - strlen(".parameter"));
    slips_find_misspelt(step_options, given, buf_text(&path), slip);
    slips_find_misspelt(step->plugin->options, step->parameters, step->path, slip);
}

static bool check_misplaced_rules(const struct json *given, const struct job_entry *entry, const char *path,
                                  struct err *err)
{
    const struct job_step *steps[] = {&entry->reader, &entry->writer};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (!table_rules_check_misplaced(json_get(given, i == 0 ? "reader" : "writer"), step_options, path, err) ||
            !table_rules_check_misplaced(steps[i]->parameters, steps[i]->plugin->options, steps[i]->path, err))
            return false;
    return table_rules_check_misplaced(given, entry_options, path, err);
}

static bool check_slips(const struct job *job, struct buf *slip, struct err *err)
{
    const struct json *content = tree_find(job->root, "job.content");
    if (!table_rules_check_misplaced(job->root, job_root_options, "", err) ||
        !table_rules_check_misplaced(json_get(job->root, "job"), job_options, "job", err))
        return false;
    if (!table_rules_check_misplaced(tree_find(job->root, "job.setting"), job_setting_options, "job.setting", err))
        return false;
    slips_find_misspelt(job_root_options, job->root, "", slip);
    slips_find_misspelt(job_setting_options, tree_find(job->root, "job.setting"), "job.setting", slip);
    slips_find_misspelt(job_common_options, tree_find(job->root, "common"), "common", slip);
    for (size_t i = 0; i < job->entry_count; i++) {
        const struct json *given = tree_item(content, i);
        const struct job_entry *entry = &job->entries[i];
        AUTO_BUF path = {0};
        buf_add(&path, entry->reader.path, strlen(entry->reader.path) - strlen(".reader.parameter"));
        slips_find_misspelt(entry_options, given, buf_text(&path), slip);
        find_misspelt_in_step(json_get(given, "reader"), &entry->reader, slip);
        find_misspelt_in_step(json_get(given, "writer"), &entry->writer, slip);
        for (size_t k = 0; k < entry->transformer_count; k++)
            find_misspelt_in_step(tree_item(json_get(given, "transformer"), k), &entry->transformers[k], slip);
        if (entry->transformer_count == 0 && !slips_check_transformers(job->root, given, buf_text(&path), err))
            return false;
        if (!check_misplaced_rules(given, entry, buf_text(&path), err))
            return false;
    }
    return slips_refuse_if_destructive(job, slip, err);
}

static bool fill_job(const struct job_input *input, struct job *job, struct err *err)
{
    if (!build_tree(input, job, err) || !read_job(job, err))
        return false;
    return check_slips(job, input->slip, err);
}

struct job *job_load(const struct job_input *input, struct err *err)
{
    AUTO_BUF slip = {0};
    struct job_input noting = *input;
    noting.slip = &slip;
    struct job *job = calloc(1, sizeof *job);
    if (!job) {
        (void)err_no_memory(err);
        return NULL;
    }
    if (fill_job(&noting, job, err))
        return job;
    job_free(job);
    return NULL;
}

struct job *job_at_date(const struct job *job, int64_t date_clock, struct err *err)
{
    struct job *copy = malloc(sizeof *copy);
    if (!copy) {
        (void)err_no_memory(err);
        return NULL;
    }
    *copy = (struct job){.written = job->written,
                         .undated = job->undated,
                         .plugins = job->plugins,
                         .databases = job->databases,
                         .rules.user_zone = job->rules.user_zone,
                         .date_clock = date_clock};
    if (read_job(copy, err))
        return copy;
    job_free(copy);
    return NULL;
}

struct job *job_move_to_date(struct job *job, int64_t date_clock, struct err *err)
{
    struct job *moved = job_at_date(job, date_clock, err);
    if (moved)
        moved->original = job;
    else
        job_free(job);
    return moved;
}
