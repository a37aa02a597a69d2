#include "tools/copy/rule_flags.h"

#include <stdlib.h>

#include "base/small_file.h"
#include "job/config/tree.h"
#include "job/config/yaml.h"
#include "job/load/source.h"
#include "job/load/variables.h"
#include "job/table_rules.h"

#define SECRET_VARIABLE "ROWFERRY_MASK_SECRET"

struct rule_list {
    struct draft *draft;
    struct json *rules;
};

/* A NULL table is every table. */
static struct json *add_rule(const struct rule_list *list, const char *table)
{
    struct json *rule = draft_object(list->draft, list->rules, NULL);
    draft_text(list->draft, rule, "source", table);
    return rule;
}

/* The size of TABLE in "TABLE:text", or 0. No SQL starts so: a cast has two colons. */
static size_t measure_table(const char *text, const char *separators)
{
    size_t size = 0;
    while (is_word(text[size]) || (unsigned char)text[size] >= 0x80 || (text[size] && strchr("*?.-$", text[size])))
        size++;
    return size > 0 && text[size] && strchr(separators, text[size]) && !strchr(":=", text[size + 1] ?: ' ') ? size : 0;
}

const char *rule_flags_common_filter(const struct rule_flags *given)
{
    for (size_t i = 0; i < given->filters.count; i++)
        if (measure_table(given->filters.items[i], ":") == 0)
            return given->filters.items[i];
    return NULL;
}

/* Each value is "TABLE:text", which becomes a rule, or the one text for all tables. */
static bool read_by_table(const struct rule_list *list, struct strings values, const char *key, const char *separators,
                          const char **for_all, struct err *err)
{
    for (size_t i = 0; i < values.count; i++) {
        const char *text = values.items[i];
        size_t size = measure_table(text, separators);
        if (size == 0 && *for_all)
            return err_set(err, ERR_CONFIG, "--%s is given twice; one for a single table is written TABLE:...", key);
        if (size == 0)
            *for_all = text;
        else
            draft_text(list->draft, add_rule(list, draft_keep(list->draft, (struct bytes){text, size})), key,
                       draft_keep(list->draft, bytes_trim(bytes_of(text + size + 1))));
    }
    return true;
}

/* `item` is [TABLE.]COLUMN[=TEXT]. Without `usual`, the text is required. */
static bool read_column(const struct rule_list *list, struct bytes item, const char *key, const char *usual)
{
    struct draft *draft = list->draft;
    struct bytes text = item, name;
    (void)bytes_next_part(&text, '=', &name);
    name = bytes_trim(name);
    const char *dot = name.size > 0 ? memrchr(name.data, '.', name.size) : NULL;
    struct bytes column = dot ? bytes_between(dot + 1, name.data + name.size) : name;
    bool has_text = text.data && bytes_trim(text).size > 0;
    if (column.size == 0 || (usual ? text.data && (!has_text || !*usual) : !has_text))
        return false;
    struct json *rule = add_rule(list, dot ? draft_keep(draft, bytes_between(name.data, dot)) : NULL);
    struct json *map = draft_object(draft, rule, key);
    if (strcmp(key, "columns") == 0 && has_text)
        draft_text(draft, map, "*", "*");
    draft_text(draft, map, draft_keep(draft, column), has_text ? draft_keep(draft, bytes_trim(text)) : usual);
    return true;
}

static bool read_columns(const struct rule_list *list, const struct rule_flags *given, struct err *err)
{
    const struct {
        struct strings values;
        const char *key, *usual, *form;
        char separator; /* An expression may have commas of its own. */
    } flags[] = {
        {given->masks, "mask", "redact", "--mask: expected [TABLE.]COLUMN[=METHOD]", ','},
        {given->renames, "columns", NULL, "--rename: expected [TABLE.]OLD=NEW", ','},
        {given->excluded_columns, "columns", "", "--exclude-column: expected [TABLE.]COLUMN", ','},
        {given->computed, "add", NULL, "--compute: expected [TABLE.]NAME=EXPRESSION", '\0'},
    };
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        for (size_t k = 0; k < flags[i].values.count; k++)
            for (struct bytes rest = bytes_of(flags[i].values.items[k]), item;
                 bytes_next_part(&rest, flags[i].separator, &item);)
                if (!read_column(list, item, flags[i].key, flags[i].usual))
                    return err_set(err, ERR_CONFIG, "%s", flags[i].form);
    if (given->source_column && is_blank(given->source_column))
        return err_set(err, ERR_CONFIG, "--source-column is blank");
    if (given->source_column)
        draft_text(list->draft, draft_object(list->draft, add_rule(list, NULL), "columns"), "$table",
                   given->source_column);
    return true;
}

/* The file has the list of rules, or an object with that list as `tables`. */
static bool read_file(const struct rule_list *list, const char *path, struct err *err)
{
    AUTO_BUF text = {0};
    if (!small_file_read(path, JOB_MAX_SIZE, &text, err)) {
        err->kind = ERR_CONFIG;
        return false;
    }
    struct arena *arena = list->draft->arena;
    const struct json *rules = job_location_is_yaml(path) ? yaml_job_parse(arena, buf_bytes(&text), err)
                                                          : json_parse(arena, buf_bytes(&text), JSON_LENIENT, err);
    if (!rules)
        return err_wrap(err, "%s", path);
    if (rules->kind == JSON_OBJECT && rules->count == 1 && json_get(rules, "tables"))
        rules = json_get(rules, "tables");
    if (rules->kind < JSON_ARRAY || rules->count == 0)
        return err_set(err, ERR_CONFIG, "%s has no list of rules", path);
    for (size_t i = 0; i < tree_item_count(rules); i++)
        draft_put(list->draft, list->rules, NULL, *tree_item(rules, i));
    return true;
}

/* As plain text, a variable would select other rows. */
static bool refuse_variable(void *context, struct json *value, const char *key, const char *path, struct err *err)
{
    (void)context, (void)path;
    for (const char *at = value->kind == JSON_STRING ? value->text.data : ""; (at = strchr(at, '$')); at++) {
        struct bytes name = variables_name_at(at);
        if (name.size > 0)
            return err_set(err, ERR_CONFIG,
                           "a rule's %s: ${%.*s} has no value; write ${env:%.*s} for the environment's", key,
                           BYTES_ARGS(name), BYTES_ARGS(name));
    }
    return true;
}

static bool has_hash(const struct json *masks)
{
    for (size_t i = 0; masks && i < masks->count; i++)
        if (masks->items[i].kind == JSON_STRING && bytes_is_any_case(masks->items[i].text, "hash"))
            return true;
    return false;
}

bool rule_flags_read(const struct rule_flags *given, struct copy_flags *flags, struct json *rules, bool *filtered,
                     struct draft *draft, struct err *err)
{
    const struct rule_list list = {draft, rules};
    *rules = (struct json){.kind = JSON_ARRAY};
    if (given->filters.count > 0)
        flags->where = NULL;
    if (!read_by_table(&list, given->filters, "where", ":", &flags->where, err) ||
        !read_by_table(&list, given->cursors, "incremental", ":=", &flags->incremental, err))
        return false;
    if (!read_columns(&list, given, err))
        return false;
    if (given->file && !read_file(&list, given->file, err))
        return err_wrap(err, "--rules");
    if (flags->incremental && is_blank(flags->incremental))
        return err_set(err, ERR_CONFIG, "--incremental: name the id or time that marks new rows");
    if (!flags->incremental && table_rules_name_cursor(rules))
        flags->incremental = "";
    *filtered = !is_blank(flags->where);
    for (struct json *rule = rules->items; rule < rules->items + rules->count; rule++) {
        *filtered |= json_get(rule, "where") != NULL;
        if (has_hash(json_get(rule, "mask")) && !json_get(rule, "secret") && getenv(SECRET_VARIABLE))
            draft_text(draft, rule, "secret", "${env:" SECRET_VARIABLE "}");
    }
    return tree_walk(rules, refuse_variable, NULL, err);
}
