#include "job/load/environment.h"

#include "base/log.h"
#include "base/secret.h"
#include "base/small_file.h"
#include "job/config/secrets.h"
#include "job/config/tree.h"
#include "job/load/document.h"
#include "job/load/undefined.h"
#include "job/load/variables.h"

enum { LARGEST_FILE = 1 << 20, READER = 0, WRITER = 1 };

struct environment {
    const struct job_input *input;
    struct arena *arena;
    const char *path, *name;
    const struct json *file;
    struct job_database database;
};

struct filling {
    struct arena *arena;
    struct job_variables variables;
    const char *path;   /* The JSON path of the reader's or the writer's block. */
    const char *lender; /* "reader" or "writer", if the values are borrowed from the other side. */
};

static const char *const sides[] = {"reader", "writer"};

static const char *setting(const struct job_input *input, const char *name)
{
    return variables_find(input->variables, bytes_of(name));
}

static bool read_file(struct environment *environment, struct err *err)
{
    AUTO_BUF text = {0};
    if (!small_file_read(environment->path, LARGEST_FILE, &text, err)) {
        err->kind = ERR_CONFIG;
        return err_wrap(err, "-Denv.conf.path");
    }
    AUTO_BUF decoded = {0};
    struct json *file = document_decode(buf_bytes(&text), environment->input->encoding, &decoded, err)
                            ? json_parse(environment->arena, buf_bytes(&decoded), JSON_LENIENT, err)
                            : NULL;
    if (!file)
        return err_wrap(err, "%s", environment->path);
    struct json *chosen = json_get(file, environment->name);
    if (!chosen)
        return err_set(err, ERR_CONFIG, "-Denv.conf.name: %s has no environment \"%s\"", environment->path,
                       environment->name);
    /* Secrets are remembered both as written and as filled, since an error may quote either. */
    if (!secrets_remember(chosen, err) || !variables_expand(environment->input, chosen, true, environment->arena, err))
        return err_wrap(err, "%s: %s", environment->path, environment->name);
    if (!secrets_remember(chosen, err))
        return err_wrap(err, "%s: %s", environment->path, environment->name);
    const struct json *password = json_get(chosen, "password");
    environment->file = file;
    environment->database = (struct job_database){
        json_get_string(chosen, "jdbcUrl"), json_get_string(chosen, "username"), password ? password->text.data : NULL};
    if (is_blank(environment->database.url))
        return err_set(err, ERR_CONFIG, "%s: %s.jdbcUrl is missing", environment->path, environment->name);
    return !is_blank(json_get_string(file, "querySql")) ||
           err_set(err, ERR_CONFIG, "%s: querySql is missing", environment->path);
}

static bool look_up(const struct environment *environment, int side, struct json *block, const char *path,
                    struct job_variables *found, struct err *err)
{
    const char *option = side == READER ? "env.conf.rtable" : "env.conf.wtable";
    const char *alias = setting(environment->input, option);
    struct json *project = json_get(json_get(block, "parameter"), "projectName");
    if (!project || is_blank(project->text.data))
        return err_set(err, ERR_CONFIG,
                       "%s.parameter.projectName is missing; it picks the %s's rows in the configuration database",
                       path, sides[side]);
    if (!undefined_check(environment->input, project, err) ||
        !variables_expand(environment->input, project, true, environment->arena, err))
        return err_wrap(err, "%s.parameter.projectName", path);
    struct settings_query query = {environment->database, json_get_string(environment->file, "querySql"),
                                   json_get_string(json_get(environment->file, "tables"), alias ? alias : ""),
                                   project->text.data};
    project->kind = JSON_NULL;
    if (!query.table)
        return err_set(err, ERR_CONFIG, "-D%s: tables in %s has no alias \"%s\"", option, environment->path,
                       alias ? alias : "");
    if (environment->input->only_checking)
        return true;
    if (!environment->input->look_up(environment->input->databases, &query, found, environment->arena, err))
        return err_wrap(err, "%s: the settings of project %s in environment %s", environment->path, query.project,
                        environment->name);
    if (found->count == 0)
        log_warn("%s.parameter.projectName: %s has no settings for \"%s\"", path, query.table, query.project);
    for (size_t i = 0; i < found->count; i++)
        if (found->items[i].value && name_suggests_secret(found->items[i].name) && !secret_add(found->items[i].value))
            return err_no_memory(err);
    return true;
}

static bool fill_string(void *context, struct json *value, const char *key, const char *path, struct err *err)
{
    const struct filling *filling = context;
    (void)key;
    if (value->kind != JSON_STRING || !memchr(value->text.data, '$', value->text.size))
        return true;
    AUTO_BUF text = {0};
    struct bytes undefined;
    variables_substitute(filling->variables, value->text, &text, &undefined);
    if (filling->lender && !bytes_equal(buf_bytes(&text), value->text))
        log_warn("%s.%s: its own project has no value for a variable here, so the %s's is used", filling->path, path,
                 filling->lender);
    value->text = (struct bytes){buf_keep(&text, filling->arena, err), text.size};
    return value->text.data != NULL;
}

static bool fill(struct json *block, struct filling filling, struct err *err)
{
    return !block || tree_walk(block, fill_string, &filling, err);
}

/* Keys outside the reader and the writer take their values from either side's rows. */
static bool fill_entry(const struct environment *environment, struct json *entry, size_t index, struct json *root,
                       struct err *err)
{
    struct arena *arena = environment->arena;
    struct job_variables found[2] = {0};
    const char *paths[2];
    for (int side = READER; side <= WRITER; side++) {
        paths[side] = arena_printf(arena, "job.content[%zu].%s", index, sides[side]);
        if (!paths[side])
            return err_no_memory(err);
        if (!look_up(environment, side, json_get(entry, sides[side]), paths[side], &found[side], err))
            return false;
    }
    for (int side = READER; side <= WRITER; side++) {
        struct json *block = json_get(entry, sides[side]);
        struct filling own = {arena, found[side], paths[side], NULL};
        if (!fill(block, own, err))
            return false;
        if (!fill(block, (struct filling){arena, found[!side], paths[side], sides[!side]}, err))
            return false;
        struct json *shared[] = {json_get(entry, "transformer"), json_get(json_get(root, "job"), "setting"),
                                 json_get(json_get(root, "job"), "name"), json_get(root, "common")};
        for (size_t i = 0; i < COUNT_OF(shared); i++)
            if (!fill(shared[i], own, err))
                return false;
    }
    return true;
}

bool environment_fill(const struct job_input *input, struct json *root, bool *unfilled, struct arena *arena,
                      struct err *err)
{
    struct environment environment = {.input = input,
                                      .arena = arena,
                                      .path = setting(input, "env.conf.path"),
                                      .name = setting(input, "env.conf.name")};
    if (!environment.name || is_blank(json_get_string(tree_find(root, "job.preHandler"), "pluginType")))
        return true;
    if (!environment.path)
        environment.path = arena_printf(arena, "%s/conf/env_conf.json", input->home ? input->home : ".");
    if (!environment.path)
        return err_no_memory(err);
    *unfilled = input->only_checking;
    if (!read_file(&environment, err)) {
        if (input->only_checking && err->native != 0)
            log_warn("%s", err->text);
        return input->only_checking && err->native != 0;
    }
    const struct json *content = tree_find(root, "job.content");
    for (size_t i = 0; i < tree_item_count(content); i++)
        if (!fill_entry(&environment, tree_item(content, i), i, root, err))
            return false;
    return true;
}
