#include <inttypes.h>

#include "base/json/write.h"
#include "base/log.h"
#include "base/text/nearest.h"
#include "cli/commands/commands.h"
#include "job/config/options.h"
#include "job/external.h"
#include "job/job.h"
#include "job/json_schema.h"
#include "plugins/registry.h"

/* The description of one option, for plain text or Markdown. */
struct entry {
    const char *key, *kind, *fallback, *help;
};

typedef void entry_writer(struct buf *out, const struct entry *entry);

static void describe_kind(struct buf *out, const struct opt *option)
{
    static const char *const names[] = {[OPT_STRING] = "text",
                                        [OPT_STRINGS] = "list of text",
                                        [OPT_INT] = "integer",
                                        [OPT_DOUBLE] = "number",
                                        [OPT_BOOL] = "boolean",
                                        [OPT_CHOICE] = "one of",
                                        [OPT_DURATION] = "duration",
                                        [OPT_JSON] = "JSON",
                                        [OPT_OBJECT] = "object",
                                        [OPT_OBJECTS] = "list of objects",
                                        [OPT_INCLUDE] = "",
                                        [OPT_IGNORED] = "ignored",
                                        [OPT_REFUSED] = "not supported"};
    buf_add_text(out, names[option->type]);
    for (size_t i = 0; option->type == OPT_CHOICE && option->choices[i]; i++)
        buf_printf(out, "%s %s", i > 0 ? "," : "", option->choices[i]);
    if (option->max == INT64_MAX)
        buf_printf(out, ", at least %" PRId64, option->min);
    else if (option->min != 0 || option->max != 0)
        buf_printf(out, ", %" PRId64 " to %" PRId64, option->min, option->max);
    if (option->flags & OPT_REQUIRED)
        buf_add_text(out, "; required");
    if (option->flags & OPT_SECRET)
        buf_add_text(out, "; secret");
}

static void describe_options(struct buf *out, const struct opt *table, const char *prefix, entry_writer *write)
{
    for (const struct opt *option = table; option && !option_ends_table(option); option++) {
        if (option->type == OPT_INCLUDE) {
            describe_options(out, option->nested, prefix, write);
            continue;
        }
        AUTO_BUF key = {0};
        AUTO_BUF kind = {0};
        AUTO_BUF fallback = {0};
        AUTO_BUF help = {0};
        buf_printf(&key, "%s%s", prefix, option->name);
        describe_kind(&kind, option);
        if (option->fallback && (option->type == OPT_STRING || option->type == OPT_STRINGS))
            json_write_string(&fallback, bytes_of(option->fallback));
        else if (option->fallback)
            buf_add_text(&fallback, option->fallback);
        buf_add_text(&help, option->help ? option->help : "");
        if (option->alias)
            buf_printf(&help, " Also spelt `%s`.", option->alias);
        write(out, &(struct entry){buf_text(&key), buf_text(&kind), buf_text(&fallback), buf_text(&help)});
        buf_add_text(&key, option->type == OPT_OBJECTS ? "[]." : ".");
        describe_options(out, option->nested, buf_text(&key), write);
    }
}

static void write_plain(struct buf *out, const struct entry *entry)
{
    enum { INDENT = 6, WIDTH = 100 };
    buf_printf(out, "\n  %s (%s%s%s)", entry->key, entry->kind, *entry->fallback ? "; default " : "", entry->fallback);
    size_t column = WIDTH;
    for (struct bytes rest = bytes_of(entry->help), word; bytes_next_part(&rest, ' ', &word) && *entry->help;) {
        if (column + 1 + word.size > WIDTH) {
            buf_printf(out, "\n%*s", INDENT - 1, "");
            column = INDENT - 1;
        }
        buf_printf(out, " %.*s", BYTES_ARGS(word));
        column += 1 + word.size;
    }
}

static void add_markdown_cell(struct buf *out, const char *text, bool as_code)
{
    const char *quote = as_code && *text ? "`" : "";
    buf_printf(out, " %s", quote);
    for (bool in_code = as_code; *text; text++) {
        in_code ^= *text == '`';
        if (*text == '|' || (!in_code && strchr("*<\\", *text)))
            buf_add_char(out, '\\');
        buf_add_char(out, *text);
    }
    buf_printf(out, "%s |", quote);
}

static void write_markdown(struct buf *out, const struct entry *entry)
{
    buf_add_char(out, '|');
    add_markdown_cell(out, entry->key, true);
    add_markdown_cell(out, entry->kind, false);
    add_markdown_cell(out, entry->fallback, true);
    add_markdown_cell(out, entry->help, false);
    buf_add_char(out, '\n');
}

static const struct plugin *first_with_options(const struct opt *table)
{
    const struct plugin *const *plugin = builtin_plugins;
    while (*plugin && (*plugin)->options != table)
        plugin++;
    return *plugin;
}

static void describe_in_markdown(struct buf *out, const struct plugin *plugin)
{
    const struct opt *table = plugin->options;
    const struct plugin *like = first_with_options(table);
    /* A table that starts by including another plugin's adds only its own keys. */
    if (like == plugin && table && table->type == OPT_INCLUDE && first_with_options(table->nested))
        like = first_with_options((table++)->nested);
    buf_printf(out, "\n## %s\n\n%s\n", plugin->name, plugin->summary);
    if (table && like != plugin)
        buf_printf(out, "\nIt takes the keys of [%s](#%s)%s\n", like->name, like->name,
                   like->options == table ? "." : ", and these.");
    if (table && like != plugin && like->options == table)
        return;
    buf_add_text(out, "\n| Key | Value | Default | Meaning |\n| --- | --- | --- | --- |\n");
    describe_options(out, table, "", write_markdown);
}

static void describe_all_in_markdown(struct buf *out)
{
    buf_add_text(out,
                 "# Plugin reference\n\nEvery key of every plugin's `parameter` object. `make docs` generates this "
                 "page from the option tables in the\nsource, and `rowferry plugins NAME` shows the same.\n\n"
                 "| Plugin | What it does |\n| --- | --- |\n");
    for (const struct plugin *const *plugin = builtin_plugins; *plugin; plugin++) {
        buf_printf(out, "| [%s](#%s) |", (*plugin)->name, (*plugin)->name);
        add_markdown_cell(out, (*plugin)->summary, false);
        buf_add_char(out, '\n');
    }
    for (const struct plugin *const *plugin = builtin_plugins; *plugin; plugin++)
        describe_in_markdown(out, *plugin);
}

static void list_kind(struct buf *out, const struct plugin *const *all, enum plugin_kind kind, const char *heading)
{
    buf_printf(out, "%s\n", heading);
    for (const struct plugin *const *plugin = all; *plugin; plugin++) {
        const char *unavailable = (*plugin)->unavailable;
        if ((*plugin)->kind == kind)
            buf_printf(out, "  %-20s %s%s\n", (*plugin)->name, unavailable ? "Unavailable: " : "",
                       unavailable ? unavailable : (*plugin)->summary);
    }
    buf_add_char(out, '\n');
}

static int describe_one(const struct plugin *const *all, const char *name)
{
    struct nearest nearest = {.wanted = name};
    for (const struct plugin *const *plugin = all; *plugin; plugin++) {
        nearest_offer(&nearest, (*plugin)->name);
        if (strcmp((*plugin)->name, name) != 0)
            continue;
        AUTO_BUF out = {0};
        buf_printf(&out, "%s: %s\n", name, (*plugin)->summary ? (*plugin)->summary : "");
        if ((*plugin)->unavailable)
            buf_printf(&out, "Unavailable: %s\n", (*plugin)->unavailable);
        describe_options(&out, (*plugin)->options, "", write_plain);
        buf_add_char(&out, '\n');
        return command_print(&out);
    }
    if (nearest_is_close(&nearest))
        log_error("there is no plugin named \"%s\"; did you mean \"%s\"?", name, nearest.name);
    else
        log_error("there is no plugin named \"%s\"; `rowferry plugins` lists them", name);
    return EXIT_USAGE;
}

struct plugins_settings {
    bool markdown, schema;
};

static int plugins(struct command_line *line)
{
    const struct plugins_settings *settings = line->settings;
    AUTO_BUF out = {0};
    if (line->operand_count + line->given_count > 1)
        return command_misuse(&plugins_command, "expected at most one name or option");
    if (settings->markdown) {
        describe_all_in_markdown(&out);
        return command_print(&out);
    }
    AUTO_ARENA arena = {0};
    const struct plugin *const *all = external_plugins_after(builtin_plugins, &arena);
    if (!all) {
        log_error("out of memory");
        return EXIT_FAILED;
    }
    if (settings->schema) {
        struct err err;
        if (json_schema_write(&out, all, &err))
            return command_print(&out);
        log_error("%s", err.text);
        return EXIT_FAILED;
    }
    if (line->operand_count == 1)
        return describe_one(all, line->operands[0]);
    list_kind(&out, all, PLUGIN_READER, "Readers");
    list_kind(&out, all, PLUGIN_WRITER, "Writers");
    list_kind(&out, all, PLUGIN_TRANSFORMER, "Transformers");
    buf_add_text(&out, "'rowferry plugins NAME' shows a plugin's options.\n");
    return command_print(&out);
}

#define FILLS(flag_kind, member) .kind = (flag_kind), .offset = offsetof(struct plugins_settings, member)

static const struct flag flags[] = {
    {"markdown", NULL, "Prints every plugin's options as one reference page.", FILLS(FLAG_SWITCH, markdown)},
    {"schema", NULL, "Prints a JSON Schema for job files, for editors.", FILLS(FLAG_SWITCH, schema)},
    {0},
};

static const struct flag_group groups[] = {
    {.flags = flags},
    {0},
};

const struct command plugins_command = {
    .name = "plugins",
    .arguments = "[NAME | --markdown | --schema]",
    .summary = "Lists the readers, writers and transformers, or the options of one.",
    .groups = groups,
    .settings_size = sizeof(struct plugins_settings),
    .run = plugins,
};
