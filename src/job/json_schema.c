/* The schema is mostly constant text. It is written for the lenient parser, with bare keys and a comma after each item,
 * and is then parsed and printed by the JSON writer. */
#include "job/json_schema.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/json/write.h"
#include "job/config/options.h"

#define REF(name) "{'$ref': '#/definitions/" name "'}"
#define ONE_OR_LIST(item) "{'if': {type: 'array'}, then: {items: " item "}, 'else': " item "}"

/* clang-format off */
static const char SHARED[] =
    "unset: {description: 'Nothing, or a variable that is filled when the job runs.',"
    "        type: ['null', 'string'], pattern: '^\\\\s*$|\\\\$'},"
    "scalar: {type: ['string', 'number', 'boolean']},"
    "entry: {type: 'object', required: ['reader', 'writer'], additionalProperties: false, properties: {"
    "    reader: " REF("reader") ", writer: " REF("writer") ", transformer: " ONE_OR_LIST(REF("transformer")) "}},";
/* clang-format on */

/* The keys of the job's own tables that another table describes. */
static const struct {
    const char *key;
    const struct opt *table;
} sections[] = {{"setting", job_setting_options},
                {"core", job_core_options},
                {"common", job_common_options},
                {"schedule", job_schedule_options}};

struct writing {
    struct buf text;
    bool in_plugin;
};

static void add_object(struct writing *to, const struct opt *table, bool demanding);

static void add_string(struct writing *to, const char *text, const char *after)
{
    json_write_string(&to->text, bytes_of(text));
    buf_add_text(&to->text, after);
}

/* The list is for an editor to offer; the pattern takes any letter case. */
static void add_choices(struct writing *to, const char *const *choices)
{
    AUTO_BUF pattern = {0};
    buf_add_text(&to->text, "{enum: [");
    for (size_t i = 0; choices[i]; i++) {
        add_string(to, choices[i], ",");
        buf_add_text(&pattern, i > 0 ? "|" : "^(");
        for (const unsigned char *at = (const unsigned char *)choices[i]; *at; at++)
            if (isalpha(*at))
                buf_printf(&pattern, "[%c%c]", tolower(*at), toupper(*at));
            else
                buf_printf(&pattern, "%s%c", strchr("\\^$.|?*+()[]{}", *at) ? "\\" : "", *at);
    }
    buf_add_text(&pattern, ")$");
    buf_add_text(&to->text, "]}, {type: 'string', pattern: ");
    add_string(to, buf_text(&pattern), "}");
}

static void add_number(struct writing *to, const struct opt *option)
{
    bool whole = option->type == OPT_INT;
    buf_printf(&to->text, "{type: ['%s', 'string'], pattern: '^\\\\s*[-+]?%s\\\\s*$',", whole ? "integer" : "number",
               whole ? "[0-9]+" : "[0-9.]+([eE][-+]?[0-9]+)?");
    if (option->min != 0 || option->max != 0)
        buf_printf(&to->text, "minimum: %" PRId64 ", maximum: %" PRId64, option->min, option->max);
    buf_add_char(&to->text, '}');
}

/* The alternatives for a value that is set. */
static void add_forms(struct writing *to, const struct opt *option)
{
    switch (option->type) {
    case OPT_STRING:
        buf_add_text(&to->text, REF("scalar") ", {type: 'array', maxItems: 1, items: " REF("scalar") "}");
        break;
    case OPT_STRINGS:
        buf_add_text(&to->text, ONE_OR_LIST(REF("scalar")));
        break;
    case OPT_INT:
    case OPT_DOUBLE:
        add_number(to, option);
        break;
    case OPT_BOOL:
        buf_add_text(&to->text, "{type: 'boolean'},");
        add_choices(to, (const char *const[]){"true", "false", NULL});
        break;
    case OPT_CHOICE:
        add_choices(to, option->choices);
        break;
    case OPT_DURATION:
        buf_add_text(&to->text, "{type: ['number', 'string'], minimum: 0,"
                                " pattern: '^\\\\s*[0-9.]+\\\\s*([mM][sS]|[sSmMhHdD])?\\\\s*$'}");
        break;
    case OPT_OBJECTS:
        buf_add_text(&to->text, "{type: 'array', items: ");
        add_object(to, option->nested, true);
        buf_add_text(&to->text, "},");
        add_object(to, option->nested, true);
        break;
    case OPT_OBJECT:
        add_object(to, option->nested, true);
        break;
    case OPT_REFUSED:
        buf_add_text(&to->text, "{enum: [false, 'false', [], {}]}");
        break;
    default:
        buf_add_text(&to->text, "{}");
    }
}

static bool add_section(struct writing *to, const char *key)
{
    if (strcmp(key, "content") == 0) {
        buf_add_text(&to->text, ONE_OR_LIST(REF("entry")) ",");
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        if (strcmp(sections[i].key, key) == 0) {
            add_object(to, sections[i].table, true);
            buf_add_char(&to->text, ',');
            return true;
        }
    }
    return false;
}

static void add_property(struct writing *to, const char *key, const struct opt *option)
{
    add_string(to, key, ":");
    if (!to->in_plugin && add_section(to, key))
        return;
    buf_add_char(&to->text, '{');
    if (option->help) {
        buf_add_text(&to->text, "description: ");
        add_string(to, option->help, ",");
    }
    if (option->fallback && (option->type == OPT_INT || option->type == OPT_BOOL)) {
        buf_printf(&to->text, "default: %s,", option->fallback);
    } else if (option->fallback) {
        buf_add_text(&to->text, "default: ");
        add_string(to, option->fallback, ",");
    }
    buf_add_text(&to->text, "anyOf: [");
    add_forms(to, option);
    buf_add_text(&to->text, "," REF("unset") "]},");
}

static void add_properties(struct writing *to, const struct opt *table)
{
    for (const struct opt *option = table; option && !option_ends_table(option); option++) {
        if (option->type == OPT_INCLUDE)
            add_properties(to, option->nested);
        else
            add_property(to, option->name, option);
        if (option->alias)
            add_property(to, option->alias, option);
    }
}

/* Lists the required keys. Each may also be given by its alias, or encrypted, with a star before it. */
static void add_demands(struct writing *to, const struct opt *table)
{
    for (const struct opt *option = table; option && !option_ends_table(option); option++) {
        if (option->type == OPT_INCLUDE)
            add_demands(to, option->nested);
        else if (option->flags & OPT_REQUIRED)
            buf_printf(&to->text, "{anyOf: [{required: ['%s']}, {required: ['*%s']}, {required: ['%s']}]},",
                       option->name, option->name, option->alias ? option->alias : option->name);
    }
}

static void add_object(struct writing *to, const struct opt *table, bool demanding)
{
    buf_add_text(&to->text, "{type: 'object', additionalProperties: false, patternProperties: {'^\\\\*': {}},"
                            " properties: {");
    add_properties(to, table);
    buf_add_text(&to->text, "}, allOf: [{},");
    if (demanding)
        add_demands(to, table);
    buf_add_text(&to->text, "]}");
}

/* Plugins with equal options share one definition, under the first one's name. */
static const struct plugin *first_alike(const struct plugin *const *plugins, const struct plugin *plugin)
{
    while ((*plugins)->options != plugin->options || !(*plugins)->rewrite != !plugin->rewrite)
        plugins++;
    return *plugins;
}

static void add_kind(struct writing *to, const struct plugin *const *plugins, enum plugin_kind kind)
{
    buf_printf(&to->text,
               "%s: {type: 'object', required: ['name'], additionalProperties: false,"
               " properties: {parameter: {type: 'object'}, name: {anyOf: [{type: 'string', pattern: '\\\\$'}, {enum: [",
               plugin_kind_name(kind));
    for (const struct plugin *const *plugin = plugins; *plugin; plugin++)
        if ((*plugin)->kind == kind)
            add_string(to, (*plugin)->name, ",");
    buf_add_text(&to->text, "]}]}}, allOf: [{},");
    for (const struct plugin *const *plugin = plugins; *plugin; plugin++) {
        if ((*plugin)->kind != kind)
            continue;
        buf_add_text(&to->text, "{'if': {required: ['name'], properties: {name: {const: ");
        add_string(to, (*plugin)->name, "}}},");
        buf_printf(&to->text, "then: {properties: {parameter: {'$ref': '#/definitions/%s.parameter'}}}},",
                   first_alike(plugins, *plugin)->name);
    }
    buf_add_text(&to->text, "]},");
}

bool json_schema_write(struct buf *out, const struct plugin *const *plugins, struct err *err)
{
    struct writing to = {0};
    AUTO_ARENA arena = {0};
    buf_add_text(&to.text, "{'$schema': 'http://json-schema.org/draft-07/schema#', title: 'Rowferry job', allOf: [");
    add_object(&to, job_root_options, true);
    buf_printf(&to.text, "], definitions: {%s", SHARED);
    to.in_plugin = true;
    for (enum plugin_kind kind = PLUGIN_READER; kind <= PLUGIN_TRANSFORMER; kind++)
        add_kind(&to, plugins, kind);
    for (const struct plugin *const *plugin = plugins; *plugin; plugin++) {
        if (first_alike(plugins, *plugin) != *plugin)
            continue;
        buf_printf(&to.text, "'%s.parameter': ", (*plugin)->name);
        /* A rewrite may supply what is required. */
        add_object(&to, (*plugin)->options, !(*plugin)->rewrite);
        buf_add_char(&to.text, ',');
    }
    buf_add_text(&to.text, "}}");
    const struct json *schema =
        buf_ok(&to.text, err) ? json_parse(&arena, buf_bytes(&to.text), JSON_LENIENT, err) : NULL;
    buf_free(&to.text);
    if (!schema)
        return err_wrap(err, "writing the schema");
    json_write(out, schema, 1);
    buf_add_char(out, '\n');
    return true;
}
