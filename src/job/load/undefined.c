#include "job/load/undefined.h"

#include "job/config/options.h"
#include "job/config/tree.h"
#include "job/json_schema.h"
#include "job/load/dates.h"
#include "job/load/slips.h"
#include "job/load/variables.h"

enum { MAX_LISTED_BYTES = 400 };

struct search {
    const struct job_input *input;
    struct buf names; /* With ", " between them. */
    struct buf first_path, first_name;
};

static void drop(struct json *value)
{
    if (value)
        *value = (struct json){.kind = JSON_NULL, .key = value->key};
}

/* Drops unknown keys, such as comments, since nothing reads their variables. A key with a star stays, to be
 * decrypted. */
static void drop_unknown(const struct opt *table, const struct json *object)
{
    for (size_t i = 0; table && object && object->kind == JSON_OBJECT && i < object->count; i++) {
        struct json *member = &object->items[i];
        const struct opt *option = options_find(table, member->key.data);
        if (!option && member->key.data[0] != '*')
            drop(member);
        bool nests = option && (option->type == OPT_OBJECT || option->type == OPT_OBJECTS);
        for (size_t k = 0; nests && k < tree_item_count(member); k++)
            drop_unknown(option->nested, tree_item(member, k));
    }
}

static void drop_placeholders(const struct job_input *input, enum plugin_kind kind, const struct json *step)
{
    struct err unknown;
    const char *name = json_get_string(step, "name");
    const struct plugin *plugin = name ? job_find_plugin(input->plugins, kind, name, &unknown) : NULL;
    const struct json *parameters = json_get(step, "parameter");
    for (size_t i = 0; plugin && parameters && parameters->kind == JSON_OBJECT && i < parameters->count; i++) {
        const struct opt *option = options_find(plugin->options, parameters->items[i].key.data);
        if (option && ((option->flags & OPT_PLACEHOLDERS) || option->type == OPT_IGNORED))
            drop(&parameters->items[i]);
    }
    if (plugin)
        drop_unknown(plugin->options, parameters);
}

/* Drops the options whose variables a plugin fills or ignores. If readerParamSql leaves one unfilled, the reader stops
 * the run. */
static void drop_filled_later(const struct job_input *input, const struct json *entry)
{
    struct json *reader = json_get(json_get(entry, "reader"), "parameter");
    struct json *writer = json_get(json_get(entry, "writer"), "parameter");
    if (!is_blank(json_get_string(writer, "readerParamSql"))) {
        const struct json *connections = json_get(reader, "connection");
        drop(json_get(writer, "readerWhereSql"));
        drop(json_get(reader, "where"));
        drop(json_get(reader, "column"));
        drop(json_get(reader, "querySql"));
        for (size_t i = 0; i < tree_item_count(connections); i++) {
            drop(json_get(tree_item(connections, i), "querySql"));
            drop(json_get(tree_item(connections, i), "table"));
        }
    }
    drop_placeholders(input, PLUGIN_READER, json_get(entry, "reader"));
    drop_placeholders(input, PLUGIN_WRITER, json_get(entry, "writer"));
    const struct json *transformers = json_get(entry, "transformer");
    for (size_t i = 0; i < tree_item_count(transformers); i++)
        drop_placeholders(input, PLUGIN_TRANSFORMER, tree_item(transformers, i));
}

/* In a replacement, `${name}` is the group (?<name>...) of the regular expression beside it. */
static bool is_regex_group(const char *text, struct bytes name)
{
    AUTO_BUF group = {0};
    buf_printf(&group, "(?<%.*s>", BYTES_ARGS(name));
    return !group.failed && strstr(text, buf_text(&group));
}

static void add_name(struct search *search, struct bytes name, const char *path)
{
    if (search->names.size == 0) {
        buf_add_text(&search->first_path, path);
        buf_add_bytes(&search->first_name, name);
    }
    for (struct bytes rest = buf_bytes(&search->names), listed; bytes_next_part(&rest, ',', &listed);)
        if (bytes_equal(bytes_trim(listed), name))
            return;
    if (search->names.size < MAX_LISTED_BYTES)
        buf_printf(&search->names, "%s%.*s", search->names.size > 0 ? ", " : "", BYTES_ARGS(name));
}

static bool is_defined(struct job_variables variables, struct bytes name)
{
    for (size_t i = 0; i < variables.count; i++)
        if (bytes_is(name, variables.items[i].name))
            return true;
    return false;
}

/* V$SESSION, $1, pa$$word and PostgreSQL's $body$ are no variables. */
static void look_at_bare_name(struct search *search, const char *text, const char *dollar, const char *key,
                              const char *path)
{
    const char *after = dollar + 1;
    while (is_word(*after))
        after++;
    struct bytes name = bytes_between(dollar + 1, after);
    if (name.size > 0 && is_defined(search->input->variables, name)) {
        add_name(search, name, path);
        return;
    }
    bool stands_alone = dollar == text || dollar[-1] == '_' || (!is_word(dollar[-1]) && dollar[-1] != '$');
    if (name.size > 0 && !is_digit(name.data[0]) && stands_alone && *after != '$' && search->input->slip &&
        slips_key_selects(key))
        slips_note(search->input->slip,
                   "%s: $%.*s has no value; define it with -D%.*s=VALUE, or write " LITERAL_DOLLAR " for a dollar sign",
                   path, BYTES_ARGS(name), BYTES_ARGS(name));
}

/* Whether another program was to fill what follows a dollar sign: ${yyyy-MM-dd HH}, $[yyyyMMdd-1] or $(date +%F).
 * A JSON path such as $[0] is none of these. */
static bool is_left_unfilled(const char *after)
{
    if (*after == '[')
        return memmem(after, strcspn(after, "]'\""), "yy", 2) != NULL;
    return *after == '{' || starts_with(after, "(date");
}

static void note_unfilled(const struct search *search, const char *after, const char *path)
{
    enum { SHOWN_BYTES = 40 };
    size_t size = strcspn(after, "}])'");
    size += after[size] && after[size] != '\'';
    slips_note(search->input->slip,
               "%s: nothing fills $%.*s; have the scheduler fill it, write a date as in ${date:yyyyMMdd:-1d}, or "
               "write " LITERAL_DOLLAR " in the job for a dollar sign",
               path, (int)MIN_OF(size, (size_t)SHOWN_BYTES), after);
}

/* A scheduler that does not know one of its own variables passes it on as it is, in the job or in a -D value. */
static void look_for_unfilled(const struct search *search, const char *text, const char *path)
{
    for (const char *dollar = text; (dollar = strchr(dollar, '$')); dollar++) {
        bool is_ours = variables_name_at(dollar).size > 0 || starts_with(dollar, LITERAL_DOLLAR) ||
                       starts_with(dollar, "${env:") || starts_with(dollar, "${file:") ||
                       starts_with(dollar, DATE_VARIABLE);
        if (!is_ours && is_left_unfilled(dollar + 1))
            note_unfilled(search, dollar + 1, path);
    }
    for (const char *after = text; (after = variables_after_inserted_dollar(after));)
        if (is_left_unfilled(after))
            note_unfilled(search, after, path);
}

static void look_at_text(struct search *search, const char *text, const char *key, const char *path)
{
    for (const char *dollar = text; (dollar = strchr(dollar, '$')); dollar++) {
        struct bytes name = variables_name_at(dollar);
        if (name.size == 0)
            look_at_bare_name(search, text, dollar, key, path);
        else if (!is_regex_group(text, name))
            add_name(search, name, path);
    }
    if (search->input->slip && slips_key_selects(key))
        look_for_unfilled(search, text, path);
}

static bool visit(void *context, struct json *value, const char *key, const char *path, struct err *err)
{
    (void)err;
    if (value->key.size > 0)
        look_at_text(context, value->key.data, "", path);
    if (value->kind == JSON_STRING)
        look_at_text(context, value->text.data, key, path);
    return true;
}

static bool conclude(struct search *search, struct err *err)
{
    if (!buf_ok(&search->names, err))
        return false;
    if (search->names.size == 0)
        return true;
    struct buf *collected = search->input->undefined;
    if (collected) {
        buf_printf(collected, "%s%s", collected->size > 0 ? ", " : "", buf_text(&search->names));
        return true;
    }
    const char *name = buf_text(&search->first_name);
    bool several = search->names.size > search->first_name.size;
    return err_set(err, ERR_CONFIG,
                   "%s: ${%s} has no value; define it with -D%s=VALUE, or write " LITERAL_DOLLAR
                   "{%s} for that very text%s%s",
                   buf_text(&search->first_path), name, name, name, several ? ". The job needs: " : "",
                   several ? buf_text(&search->names) : "");
}

bool undefined_check(const struct job_input *input, const struct json *root, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct json *copy = tree_copy(&arena, root);
    if (!copy)
        return err_no_memory(err);
    const struct json *content = tree_find(copy, "job.content");
    for (size_t i = 0; i < tree_item_count(content); i++)
        drop_filled_later(input, tree_item(content, i));
    if (content)
        drop_unknown(job_root_options, copy);
    drop(json_get(json_get(copy, "job"), "jobInfo"));
    drop(json_get(copy, "entry"));

    struct search search = {.input = input};
    bool ok = tree_walk(copy, visit, &search, err) && conclude(&search, err);
    buf_free(&search.names);
    buf_free(&search.first_path);
    buf_free(&search.first_name);
    return ok;
}
