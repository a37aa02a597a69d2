#include "cli/commands/template.h"

#include "base/json/write.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "job/config/options.h"
#include "job/job.h"
#include "plugins/registry.h"

static void put_options(struct json_writer *json, const struct opt *table);

static void put_sample(struct json_writer *json, const struct opt *option)
{
    bool list = option->type == OPT_OBJECTS || option->type == OPT_STRINGS;
    bool bare = option->type == OPT_INT || option->type == OPT_DOUBLE || option->type == OPT_BOOL;
    if (option->example) {
        json_put_raw(json, option->name, option->example);
        return;
    }
    const char *key = list ? NULL : option->name;
    if (list)
        json_begin_array(json, option->name);
    if (option->nested) {
        json_begin_object(json, key);
        put_options(json, option->nested);
        json_end_object(json);
    } else if (option->fallback && bare) {
        json_put_raw(json, key, option->fallback);
    } else if (option->fallback || !list) {
        const char *first_choice = option->choices ? option->choices[0] : "";
        json_put_string(json, key, option->fallback ? option->fallback : first_choice);
    }
    if (list)
        json_end_array(json);
}

static void put_options(struct json_writer *json, const struct opt *table)
{
    for (const struct opt *option = table; option && !option_ends_table(option); option++) {
        if (option->type == OPT_INCLUDE)
            put_options(json, option->nested);
        else if (option->flags & (OPT_REQUIRED | OPT_TEMPLATE))
            put_sample(json, option);
    }
}

static bool put_step(struct json_writer *json, enum plugin_kind kind, const char *name, struct err *err)
{
    const struct plugin *plugin = job_find_plugin(builtin_plugins, kind, name, err);
    if (!plugin)
        return false;
    if (plugin->unavailable)
        return err_set(err, ERR_CONFIG, "%s cannot run: %s", name, plugin->unavailable);
    json_begin_object(json, plugin_kind_name(kind));
    json_put_string(json, "name", plugin->name);
    json_begin_object(json, "parameter");
    put_options(json, plugin->options);
    json_end_object(json);
    json_end_object(json);
    return true;
}

static bool write_job(struct buf *out, const char *reader, const char *writer, struct err *err)
{
    struct json_writer json = json_compact(out);
    json_begin_object(&json, NULL);
    json_begin_object(&json, "job");
    json_put_raw(&json, "setting", "{\"speed\": {\"channel\": 1}, \"errorLimit\": {\"record\": 0}}");
    json_begin_array(&json, "content");
    json_begin_object(&json, NULL);
    if (!put_step(&json, PLUGIN_READER, reader, err) || !put_step(&json, PLUGIN_WRITER, writer, err))
        return false;
    json_end_object(&json);
    json_end_array(&json);
    json_end_object(&json);
    json_end_object(&json);
    return buf_ok(out, err);
}

int template_print(const char *reader, const char *writer)
{
    struct err err;
    AUTO_ARENA arena = {0};
    AUTO_BUF text = {0};
    const struct json *job = NULL;
    /* The options' examples are JSON text, so the job is parsed to indent them along with the rest. */
    if (write_job(&text, reader, writer, &err))
        job = json_parse(&arena, buf_bytes(&text), JSON_LENIENT, &err);
    if (!job) {
        log_error("%s", err.text);
        return EXIT_USAGE;
    }
    buf_clear(&text);
    json_write(&text, job, 4);
    buf_add_char(&text, '\n');
    return command_print(&text);
}

static int template(struct command_line *line)
{
    if (line->operand_count != 2)
        return command_misuse(&template_command, "expected the names of a reader and a writer");
    return template_print(line->operands[0], line->operands[1]);
}

const struct command template_command = {
    .name = "template",
    .arguments = "READER WRITER",
    .summary = "Prints a job to fill in.",
    .introduction = "Example: rowferry template mysqlreader postgresqlwriter > job.json",
    .run = template,
};
