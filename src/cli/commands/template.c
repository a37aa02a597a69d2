#include "cli/commands/template.h"

#include "base/json/write.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "job/config/options.h"
#include "job/job.h"
#include "plugins/registry.h"

static void add_members(struct buf *out, const struct opt *table);

static void add_sample(struct buf *out, const struct opt *option)
{
    bool list = option->type == OPT_OBJECTS || option->type == OPT_STRINGS;
    bool bare = option->type == OPT_INT || option->type == OPT_DOUBLE || option->type == OPT_BOOL;
    if (option->example) {
        buf_add_text(out, option->example);
        return;
    }
    buf_add_text(out, list ? "[" : "");
    if (option->nested) {
        buf_add_char(out, '{');
        add_members(out, option->nested);
        buf_add_char(out, '}');
    } else if (option->fallback && bare) {
        buf_add_text(out, option->fallback);
    } else if (option->fallback || !list) {
        const char *first_choice = option->choices ? option->choices[0] : "";
        json_write_string(out, bytes_of(option->fallback ? option->fallback : first_choice));
    }
    buf_add_text(out, list ? "]" : "");
}

/* Each member ends with a comma, which the lenient parser takes. */
static void add_members(struct buf *out, const struct opt *table)
{
    for (const struct opt *option = table; option && !option_ends_table(option); option++) {
        if (option->type == OPT_INCLUDE) {
            add_members(out, option->nested);
        } else if (option->flags & (OPT_REQUIRED | OPT_TEMPLATE)) {
            buf_printf(out, "\"%s\": ", option->name);
            add_sample(out, option);
            buf_add_char(out, ',');
        }
    }
}

static bool add_step(struct buf *out, enum plugin_kind kind, const char *name, struct err *err)
{
    const struct plugin *plugin = job_find_plugin(builtin_plugins, kind, name, err);
    if (!plugin)
        return false;
    if (plugin->unavailable)
        return err_set(err, ERR_CONFIG, "%s cannot run: %s", name, plugin->unavailable);
    buf_printf(out, "\"%s\": {\"name\": \"%s\", \"parameter\": {", plugin_kind_name(kind), plugin->name);
    add_members(out, plugin->options);
    buf_add_text(out, "}},");
    return true;
}

int template_print(const char *reader, const char *writer)
{
    struct err err;
    AUTO_ARENA arena = {0};
    AUTO_BUF text = {0};
    const struct json *job = NULL;
    buf_add_text(&text, "{\"job\": {\"setting\": {\"speed\": {\"channel\": 1}, \"errorLimit\": {\"record\": 0}},"
                        "\"content\": [{");
    if (add_step(&text, PLUGIN_READER, reader, &err) && add_step(&text, PLUGIN_WRITER, writer, &err)) {
        buf_add_text(&text, "}]}}");
        job = buf_ok(&text, &err) ? json_parse(&arena, buf_bytes(&text), JSON_LENIENT, &err) : NULL;
    }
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
