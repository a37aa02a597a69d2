#include "job/json_schema.h"

#include <ctype.h>
#include <limits.h>

#include "base/json/write.h"
#include "job/config/options.h"
#include "job/table_rules.h"

/* The keys of the job's own tables that another table describes. */
static const struct {
    const char *key;
    const struct opt *table;
} sections[] = {{"setting", job_setting_options},
                {"core", job_core_options},
                {"common", job_common_options},
                {"schedule", job_schedule_options}};

struct writing {
    struct json_writer json;
    bool in_plugin;
};

static void put_object(struct writing *to, const char *key, const struct opt *table, bool demanding);

/* `items` ends with NULL. */
static void put_list(struct json_writer *json, const char *key, const char *const *items)
{
    json_begin_array(json, key);
    for (; *items; items++)
        json_put_string(json, NULL, *items);
    json_end_array(json);
}
#define PUT_LIST(json, key, ...) put_list(json, key, (const char *const[]){__VA_ARGS__, NULL})

/* An object with at most one member, whose value is a string. */
static void put_small(struct json_writer *json, const char *key, const char *member, const char *value)
{
    json_begin_object(json, key);
    if (member)
        json_put_string(json, member, value);
    json_end_object(json);
}

static void put_reference(struct json_writer *json, const char *key, const char *name, const char *suffix)
{
    json_begin_object(json, key);
    json_put_printf(json, "$ref", "#/definitions/%s%s", name, suffix);
    json_end_object(json);
}

static void put_one_or_list(struct json_writer *json, const char *key, const char *name)
{
    json_begin_object(json, key);
    put_small(json, "if", "type", "array");
    json_begin_object(json, "then");
    put_reference(json, "items", name, "");
    json_end_object(json);
    put_reference(json, "else", name, "");
    json_end_object(json);
}

static void put_pattern(struct json_writer *json, const char *pattern)
{
    json_begin_object(json, NULL);
    json_put_string(json, "type", "string");
    json_put_string(json, "pattern", pattern);
    json_end_object(json);
}

/* Begins an object that takes no keys but its properties. */
static void begin_closed(struct json_writer *json, const char *key, const char *const *required)
{
    json_begin_object(json, key);
    json_put_string(json, "type", "object");
    if (required)
        put_list(json, "required", required);
    json_put_bool(json, "additionalProperties", false);
}

/* The list is for an editor to offer; the pattern takes any letter case. */
static void put_choices(struct json_writer *json, const char *const *choices)
{
    AUTO_BUF pattern = {0};
    for (size_t i = 0; choices[i]; i++) {
        buf_add_text(&pattern, i > 0 ? "|" : "^(");
        for (const unsigned char *at = (const unsigned char *)choices[i]; *at; at++)
            if (isalpha(*at))
                buf_printf(&pattern, "[%c%c]", tolower(*at), toupper(*at));
            else
                buf_printf(&pattern, "%s%c", strchr("\\^$.|?*+()[]{}", *at) ? "\\" : "", *at);
    }
    buf_add_text(&pattern, ")$");
    json_begin_object(json, NULL);
    put_list(json, "enum", choices);
    json_end_object(json);
    put_pattern(json, buf_text(&pattern));
    json->out->failed |= pattern.failed;
}

static void put_number(struct json_writer *json, const struct opt *option)
{
    bool whole = option->type == OPT_INT;
    json_begin_object(json, NULL);
    PUT_LIST(json, "type", whole ? "integer" : "number", "string");
    json_put_printf(json, "pattern", "^\\s*[-+]?%s\\s*$", whole ? "[0-9]+" : "[0-9.]+([eE][-+]?[0-9]+)?");
    if (option->min != 0 || option->max != 0) {
        json_put_int(json, "minimum", option->min);
        json_put_int(json, "maximum", option->max);
    }
    json_end_object(json);
}

static void put_duration(struct json_writer *json)
{
    json_begin_object(json, NULL);
    PUT_LIST(json, "type", "number", "string");
    json_put_int(json, "minimum", 0);
    json_put_string(json, "pattern", "^\\s*[0-9.]+\\s*([mM][sS]|[sSmMhHdD])?\\s*$");
    json_end_object(json);
}

/* The values by which a job turns off what Rowferry does not support. */
static void put_refused(struct json_writer *json)
{
    json_begin_object(json, NULL);
    json_begin_array(json, "enum");
    json_put_bool(json, NULL, false);
    json_put_string(json, NULL, "false");
    PUT_LIST(json, NULL, NULL);
    put_small(json, NULL, NULL, NULL);
    json_end_array(json);
    json_end_object(json);
}

/* The alternatives for a value that is set. */
static void put_forms(struct writing *to, const struct opt *option)
{
    struct json_writer *json = &to->json;
    switch (option->type) {
    case OPT_STRING:
        put_reference(json, NULL, "scalar", "");
        json_begin_object(json, NULL);
        json_put_string(json, "type", "array");
        json_put_int(json, "maxItems", 1);
        put_reference(json, "items", "scalar", "");
        json_end_object(json);
        break;
    case OPT_STRINGS:
        put_one_or_list(json, NULL, "scalar");
        break;
    case OPT_INT:
    case OPT_DOUBLE:
        put_number(json, option);
        break;
    case OPT_BOOL:
        put_small(json, NULL, "type", "boolean");
        put_choices(json, (const char *const[]){"true", "false", NULL});
        break;
    case OPT_CHOICE:
        put_choices(json, option->choices);
        break;
    case OPT_DURATION:
        put_duration(json);
        break;
    case OPT_OBJECTS:
        json_begin_object(json, NULL);
        json_put_string(json, "type", "array");
        put_object(to, "items", option->nested, true);
        json_end_object(json);
        put_object(to, NULL, option->nested, true);
        break;
    case OPT_OBJECT:
        put_object(to, NULL, option->nested, true);
        break;
    case OPT_REFUSED:
        put_refused(json);
        break;
    default:
        put_small(json, NULL, NULL, NULL);
    }
}

static bool put_section(struct writing *to, const char *key)
{
    if (strcmp(key, "tables") == 0) {
        json_begin_object(&to->json, key);
        put_object(to, "items", table_rule_options, true);
        json_end_object(&to->json);
        return true;
    }
    if (strcmp(key, "content") == 0) {
        put_one_or_list(&to->json, key, "entry");
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        if (strcmp(sections[i].key, key) == 0) {
            put_object(to, key, sections[i].table, true);
            return true;
        }
    }
    return false;
}

static void put_property(struct writing *to, const char *key, const struct opt *option)
{
    struct json_writer *json = &to->json;
    if (!to->in_plugin && put_section(to, key))
        return;
    json_begin_object(json, key);
    if (option->help)
        json_put_string(json, "description", option->help);
    if (option->fallback && (option->type == OPT_INT || option->type == OPT_BOOL))
        json_put_raw(json, "default", option->fallback);
    else if (option->fallback)
        json_put_string(json, "default", option->fallback);
    json_begin_array(json, "anyOf");
    put_forms(to, option);
    put_reference(json, NULL, "unset", "");
    json_end_array(json);
    json_end_object(json);
}

static void put_properties(struct writing *to, const struct opt *table)
{
    for (const struct opt *option = table; option && !option_ends_table(option); option++) {
        if (option->type == OPT_INCLUDE)
            put_properties(to, option->nested);
        else
            put_property(to, option->name, option);
        if (option->alias)
            put_property(to, option->alias, option);
    }
}

static void put_demand(struct json_writer *json, const char *prefix, const char *key)
{
    json_begin_object(json, NULL);
    json_begin_array(json, "required");
    json_put_printf(json, NULL, "%s%s", prefix, key);
    json_end_array(json);
    json_end_object(json);
}

/* Lists the required keys. Each may also be given by its alias, or encrypted, with a star before it. */
static void put_demands(struct json_writer *json, const struct opt *table)
{
    for (const struct opt *option = table; option && !option_ends_table(option); option++) {
        if (option->type == OPT_INCLUDE) {
            put_demands(json, option->nested);
        } else if (option->flags & OPT_REQUIRED) {
            json_begin_object(json, NULL);
            json_begin_array(json, "anyOf");
            put_demand(json, "", option->name);
            put_demand(json, "*", option->name);
            put_demand(json, "", option->alias ? option->alias : option->name);
            json_end_array(json);
            json_end_object(json);
        }
    }
}

/* An `allOf` may not be empty, so it starts with a schema that takes anything. */
static void begin_all_of(struct json_writer *json)
{
    json_begin_array(json, "allOf");
    put_small(json, NULL, NULL, NULL);
}

static void put_object(struct writing *to, const char *key, const struct opt *table, bool demanding)
{
    struct json_writer *json = &to->json;
    begin_closed(json, key, NULL);
    json_begin_object(json, "patternProperties");
    put_small(json, "^\\*", NULL, NULL);
    json_end_object(json);
    json_begin_object(json, "properties");
    put_properties(to, table);
    json_end_object(json);
    begin_all_of(json);
    if (demanding)
        put_demands(json, table);
    json_end_array(json);
    json_end_object(json);
}

/* Plugins with equal options share one definition, under the first one's name. */
static const struct plugin *first_alike(const struct plugin *const *plugins, const struct plugin *plugin)
{
    while ((*plugins)->options != plugin->options || !(*plugins)->rewrite != !plugin->rewrite)
        plugins++;
    return *plugins;
}

/* Ties the plugin's name to the definition of its parameters. */
static void put_plugin_rule(struct json_writer *json, const struct plugin *plugin, const char *definition)
{
    json_begin_object(json, NULL);
    json_begin_object(json, "if");
    PUT_LIST(json, "required", "name");
    json_begin_object(json, "properties");
    put_small(json, "name", "const", plugin->name);
    json_end_object(json);
    json_end_object(json);
    json_begin_object(json, "then");
    json_begin_object(json, "properties");
    put_reference(json, "parameter", definition, ".parameter");
    json_end_object(json);
    json_end_object(json);
    json_end_object(json);
}

/* A plugin's name is one of its kind, or has a variable in it. */
static void put_names(struct json_writer *json, const struct plugin *const *plugins, enum plugin_kind kind)
{
    json_begin_object(json, "name");
    json_begin_array(json, "anyOf");
    put_pattern(json, "\\$");
    json_begin_object(json, NULL);
    json_begin_array(json, "enum");
    for (const struct plugin *const *plugin = plugins; *plugin; plugin++)
        if ((*plugin)->kind == kind)
            json_put_string(json, NULL, (*plugin)->name);
    json_end_array(json);
    json_end_object(json);
    json_end_array(json);
    json_end_object(json);
}

static void put_kind(struct json_writer *json, const struct plugin *const *plugins, enum plugin_kind kind)
{
    begin_closed(json, plugin_kind_name(kind), (const char *const[]){"name", NULL});
    json_begin_object(json, "properties");
    put_small(json, "parameter", "type", "object");
    put_names(json, plugins, kind);
    json_end_object(json);
    begin_all_of(json);
    for (const struct plugin *const *plugin = plugins; *plugin; plugin++)
        if ((*plugin)->kind == kind)
            put_plugin_rule(json, *plugin, first_alike(plugins, *plugin)->name);
    json_end_array(json);
    json_end_object(json);
}

static void put_shared_definitions(struct json_writer *json)
{
    json_begin_object(json, "unset");
    json_put_string(json, "description", "Nothing, or a variable that is filled when the job runs.");
    PUT_LIST(json, "type", "null", "string");
    json_put_string(json, "pattern", "^\\s*$|\\$");
    json_end_object(json);

    json_begin_object(json, "scalar");
    PUT_LIST(json, "type", "string", "number", "boolean");
    json_end_object(json);

    begin_closed(json, "entry", (const char *const[]){"reader", "writer", NULL});
    json_begin_object(json, "properties");
    put_reference(json, "reader", "reader", "");
    put_reference(json, "writer", "writer", "");
    put_one_or_list(json, "transformer", "transformer");
    json_end_object(json);
    json_end_object(json);
}

bool json_schema_write(struct buf *out, const struct plugin *const *plugins, struct err *err)
{
    struct writing to = {.json = {.out = out, .spaced = true, .broken_levels = INT_MAX, .indent = 1}};
    struct json_writer *json = &to.json;
    json_begin_object(json, NULL);
    json_put_string(json, "$schema", "http://json-schema.org/draft-07/schema#");
    json_put_string(json, "title", "Rowferry job");
    json_begin_array(json, "allOf");
    put_object(&to, NULL, job_root_options, true);
    json_end_array(json);

    json_begin_object(json, "definitions");
    put_shared_definitions(json);
    to.in_plugin = true;
    for (enum plugin_kind kind = PLUGIN_READER; kind <= PLUGIN_TRANSFORMER; kind++)
        put_kind(json, plugins, kind);
    for (const struct plugin *const *plugin = plugins; *plugin; plugin++) {
        AUTO_BUF key = {0};
        buf_printf(&key, "%s.parameter", (*plugin)->name);
        out->failed |= key.failed;
        /* A rewrite may supply what is required. */
        if (first_alike(plugins, *plugin) == *plugin)
            put_object(&to, buf_text(&key), (*plugin)->options, !(*plugin)->rewrite);
    }
    json_end_object(json);
    json_end_object(json);
    buf_add_char(out, '\n');
    return buf_ok(out, err);
}
