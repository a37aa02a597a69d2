#include "job/table_rules.h"

#include <stdlib.h>

#include "base/number/number.h"
#include "base/text/nearest.h"
#include "job/config/options.h"
#include "job/config/tree.h"
#include "job/settings.h"

enum { MAX_SHOWN = 1000 };

const char *const column_rule_keys[RULE_KINDS] = {"columns", "values", "mask", "add", "types"};

struct given_rule {
    const char *source, *target, *where, *drop, *secret;
    const struct json *incremental, *maps[RULE_KINDS];
    bool optional;
};

#define FIELD(member) .offset = offsetof(struct given_rule, member)
/* clang-format off */
const struct opt table_rule_options[] = {
    {.name = "source", .type = OPT_STRING, FIELD(source),
     .help = "The source table's name, in any case. It may have * and ?, or be a regular expression. The default is every table."},
    {.name = "target", .type = OPT_STRING, FIELD(target), .help = "What @table stands for."},
    {.name = "incremental", .type = OPT_JSON, FIELD(incremental),
     .help = "The cursor column, an object like setting.incremental, or false to copy the table whole each time."},
    {.name = "where", .type = OPT_STRING, FIELD(where), .help = "SQL that the source's rows must meet."},
    {.name = "drop", .type = OPT_STRING, FIELD(drop), .help = "An expression. Rows for which it is true are filtered."},
    {.name = "columns", .type = OPT_JSON, FIELD(maps[RULE_COLUMNS]),
     .help = "Source names to target names, or to \"\" to leave one out. Without \"*\": \"*\" the rest are left out. "
             "$database, $schema and $table give the source's names."},
    {.name = "values", .type = OPT_JSON, FIELD(maps[RULE_VALUES]), .help = "Source names to expressions."},
    {.name = "mask", .type = OPT_JSON, FIELD(maps[RULE_MASK]),
     .help = "Names or patterns to redact, null, hash, sha256, first N or last N."},
    {.name = "add", .type = OPT_JSON, FIELD(maps[RULE_ADD]), .help = "New columns to expressions."},
    {.name = "types", .type = OPT_JSON, FIELD(maps[RULE_TYPES]),
     .help = "The columns of values and add to types, such as decimal(12,2)."},
    {.name = "secret", .type = OPT_STRING, FIELD(secret), .flags = OPT_SECRET, .help = "The key of this rule's hashes."},
    {.name = "optional", .type = OPT_BOOL, FIELD(optional), .help = "The rule need not match any table or column."},
    {.name = "comment", .type = OPT_IGNORED, .help = "For people."},
    {.name = "ignore", .type = OPT_REFUSED, .help = "Leave tables out with the reader's excludeTable, or with --exclude."},
    {.name = "assign", .type = OPT_REFUSED, .help = "`add` computes a new column."},
    {0},
};
/* clang-format on */

static bool refuse_unknown_keys(const struct opt *table, const struct json *object, const char *path, struct err *err)
{
    for (size_t i = 0; object->kind == JSON_OBJECT && i < object->count; i++) {
        struct nearest nearest = {.wanted = object->items[i].key.data};
        if (options_find(table, nearest.wanted))
            continue;
        AUTO_BUF known = {0};
        for (const struct opt *option = table; !option_ends_table(option); option++) {
            nearest_offer(&nearest, option->name);
            if (option->type != OPT_REFUSED)
                buf_printf(&known, "%s%s", known.size > 0 ? ", " : "", option->name);
        }
        return nearest_is_close(&nearest)
                   ? err_set(err, ERR_CONFIG, "%s.%.100s: a rule has no such key; did you mean \"%s\"?", path,
                             nearest.wanted, nearest.name)
                   : err_set(err, ERR_CONFIG, "%s.%.100s: a rule has no such key; there are %s", path, nearest.wanted,
                             buf_text(&known));
    }
    return true;
}

static bool read_mask(struct rule_member *member, struct err *err)
{
    static const char *const methods[] = {"redact", "null", "hash", "sha256", "first", "last"};
    const char *text = member->text;
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        if (!starts_with_any_case(text, methods[i]))
            continue;
        struct bytes rest = bytes_trim(bytes_of(text + strlen(methods[i])));
        uint64_t shown = 0;
        if (i >= MASK_FIRST ? !uint_parse(rest, &shown) || shown > MAX_SHOWN : rest.size > 0)
            break;
        member->method = (enum mask_method)i;
        member->shown = shown;
        return member->method != MASK_HASH || !is_blank(member->rule->secret) ||
               err_set(err, ERR_CONFIG,
                       "hash needs a secret, or anyone could try out values; give the rule a \"secret\" (for copy, "
                       "set $ROWFERRY_MASK_SECRET), or write sha256 for a digest without one");
    }
    return err_set(err, ERR_CONFIG, "expected redact, null, hash, sha256, first N or last N");
}

static bool read_member(struct rule_member *member, const struct json *given, struct err *err)
{
    member->name = given->key.data;
    member->text = given->kind == JSON_NULL && member->kind == RULE_MASK ? "null" : given->text.data;
    if (!member->text || given->kind >= JSON_ARRAY || (given->kind != JSON_STRING && member->kind == RULE_COLUMNS))
        return err_set(err, ERR_CONFIG, "expected text");
    if (member->kind == RULE_MASK)
        return read_mask(member, err);
    if (member->kind != RULE_COLUMNS)
        return !is_blank(member->text) || err_set(err, ERR_CONFIG, "it is blank");
    bool is_pattern = strpbrk(member->name, "*?") != NULL;
    return !is_pattern || !*member->text || strcmp(member->text, "*") == 0 ||
           err_set(err, ERR_CONFIG, "a pattern can only be kept, with \"*\", or left out, with \"\"");
}

static bool read_members(struct table_rules *rules, struct table_rule *rule, const struct given_rule *given,
                         struct arena *arena, struct err *err)
{
    size_t total = 0;
    for (size_t kind = 0; kind < RULE_KINDS; kind++) {
        const struct json *map = given->maps[kind];
        if (map && map->kind != JSON_OBJECT)
            return err_set(err, ERR_CONFIG, "%s.%s: expected an object, with a column's name for each key", rule->path,
                           column_rule_keys[kind]);
        total += map ? map->count : 0;
    }
    struct rule_member *members = ARENA_NEW(arena, struct rule_member, total + 1);
    if (!members)
        return err_no_memory(err);
    rule->members = members;
    for (size_t kind = 0; kind < RULE_KINDS; kind++) {
        for (size_t i = 0; given->maps[kind] && i < given->maps[kind]->count; i++) {
            struct rule_member *member = &members[rule->member_count++];
            *member = (struct rule_member){rule, (enum column_rule_kind)kind, .number = rules->member_count++};
            if (!read_member(member, &given->maps[kind]->items[i], err))
                return err_wrap(err, "%s.%s.%s", rule->path, column_rule_keys[kind], member->name);
            rule->lists_columns |= kind == RULE_COLUMNS && *member->text && !word_is_in(member->name, NAME_COLUMNS);
        }
    }
    return true;
}

bool table_rules_name_cursor(const struct json *list)
{
    for (size_t i = 0; i < tree_item_count(list); i++) {
        const struct json *given = json_get(tree_item(list, i), "incremental");
        if (given && (given->kind == JSON_STRING || given->kind == JSON_OBJECT))
            return true;
    }
    return false;
}

static bool read_cursor(struct table_rule *rule, const struct json *given, const struct increment *usual,
                        struct arena *arena, struct err *err)
{
    rule->whole = given && given->kind == JSON_BOOL && bytes_is(given->text, "false");
    if (!given || rule->whole)
        return true;
    const char *path = arena_printf(arena, "%s.incremental", rule->path);
    if (!path)
        return err_no_memory(err);
    rule->increment = *usual;
    rule->increment.column = given->kind == JSON_STRING ? given->text.data : NULL;
    if (given->kind == JSON_OBJECT && (!refuse_unknown_keys(settings_cursor_options, given, path, err) ||
                                       !settings_read_cursor(given, path, &rule->increment, arena, err)))
        return false;
    return !is_blank(rule->increment.column) ||
           err_set(err, ERR_CONFIG, "%s: name the id or time that marks new rows, or write false", path);
}

static bool read_rule(struct table_rules *rules, struct table_rule *rule, const struct json *object,
                      const struct increment *usual, struct arena *arena, struct err *err)
{
    struct given_rule given = {0};
    if (!refuse_unknown_keys(table_rule_options, object, rule->path, err))
        return false;
    if (!options_fill(table_rule_options, object, &given, rule->path, arena, err))
        return false;
    /* A blank is most likely a variable that has no value. */
    for (const struct opt *option = table_rule_options; !option_ends_table(option); option++) {
        const char *text = option->type == OPT_STRING ? json_get_string(object, option->name) : NULL;
        if (text && is_blank(text))
            return err_set(err, ERR_CONFIG, "%s.%s: it is blank; leave it out if that is meant", rule->path,
                           option->name);
    }
    if (!table_pattern_compile(&rule->pattern, given.source, err))
        return err_wrap(err, "%s.source", rule->path);
    rule->target = given.target;
    rule->where = given.where;
    rule->drop = given.drop;
    rule->secret = given.secret;
    rule->optional = given.optional;
    return read_cursor(rule, given.incremental, usual, arena, err) && read_members(rules, rule, &given, arena, err);
}

static int literal_names_first(const void *left, const void *right)
{
    const struct table_rule *a = *(const struct table_rule *const *)left, *b = *(const struct table_rule *const *)right;
    if (a->pattern.literal != b->pattern.literal)
        return a->pattern.literal ? -1 : 1;
    return a->pattern.literal ? strcasecmp(a->pattern.text, b->pattern.text) : 0;
}

bool table_rules_read(const struct json *list, const struct json *undated, const struct increment *usual,
                      struct table_rules **made, struct arena *arena, struct err *err)
{
    size_t count = tree_item_count(list);
    *made = NULL;
    if (count == 0)
        return true;
    struct table_rules *rules = ARENA_NEW(arena, struct table_rules, 1);
    struct table_rule *items = ARENA_NEW(arena, struct table_rule, count);
    const struct table_rule **sorted = ARENA_NEW(arena, const struct table_rule *, count);
    if (!rules || !items || !sorted)
        return err_no_memory(err);
    *rules = (struct table_rules){items, count, .sorted = sorted};
    *made = rules;
    for (size_t i = 0; i < count; i++) {
        items[i] = (struct table_rule){i, arena_printf(arena, "job.tables[%zu]", i),
                                       .undated_where = json_get_string(tree_item(undated, i), "where")};
        if (!items[i].path)
            return err_no_memory(err);
        if (!read_rule(rules, &items[i], tree_item(list, i), usual, arena, err))
            return false;
        sorted[i] = &items[i];
        rules->literal_count += items[i].pattern.literal;
    }
    qsort((void *)sorted, count, sizeof(const struct table_rule *), literal_names_first);
    return true;
}

void table_rules_free(struct table_rules *rules)
{
    for (size_t i = 0; rules && i < rules->count; i++)
        table_pattern_free(&rules->items[i].pattern);
}

static bool add_match(struct matching_rules *found, const struct table_rule *rule, struct arena *arena)
{
    found->items = (const struct table_rule **)arena_grow(arena, (void *)found->items, found->count,
                                                          sizeof(const struct table_rule *));
    if (found->items)
        found->items[found->count++] = rule;
    return found->items != NULL;
}

/* A binary search, so that a rule for each of thousands of tables costs no more than the tables do. */
static bool match_literals(const struct table_rules *rules, const char *name, struct matching_rules *found,
                           struct arena *arena)
{
    size_t low = 0;
    for (size_t high = rules->literal_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcasecmp(rules->sorted[middle]->pattern.text, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < rules->literal_count && strcasecmp(rules->sorted[low]->pattern.text, name) == 0; low++)
        if (!add_match(found, rules->sorted[low], arena))
            return false;
    return true;
}

static int earlier_first(const void *left, const void *right)
{
    const struct table_rule *a = *(const struct table_rule *const *)left, *b = *(const struct table_rule *const *)right;
    return (a->number > b->number) - (a->number < b->number);
}

/* Only a pattern with a dot sees the longer names, or `order*` would take every table of the database `orders`. */
static bool pattern_takes(const struct table_pattern *pattern, const char *const *names, size_t count)
{
    for (size_t i = 0; i < (table_pattern_is_qualified(pattern) ? count : 1); i++)
        if (table_pattern_matches(pattern, names[i]))
            return true;
    return false;
}

bool table_rules_match(const struct table_rules *rules, struct table_name name, struct matching_rules *found,
                       struct arena *arena, struct err *err)
{
    const char *names[3] = {name.table}, *outer[] = {name.schema, name.database};
    size_t count = 1;
    *found = (struct matching_rules){0};
    for (size_t i = 0; i < COUNT_OF(outer); i++) {
        if (!outer[i])
            continue;
        names[count] = arena_printf(arena, "%s.%s", outer[i], names[count - 1]);
        if (!names[count++])
            return err_no_memory(err);
    }
    for (size_t i = 0; i < count; i++)
        if (!match_literals(rules, names[i], found, arena))
            return err_no_memory(err);
    for (size_t i = rules->literal_count; i < rules->count; i++) {
        const struct table_rule *rule = rules->sorted[i];
        if (pattern_takes(&rule->pattern, names, count)) {
            if (!add_match(found, rule, arena))
                return err_no_memory(err);
        } else if (table_pattern_would_match_as_regex(&rule->pattern, name.table)) {
            return table_pattern_refuse_ambiguous(&rule->pattern, name.table, err) ||
                   err_wrap(err, "%s.source", rule->path);
        }
    }
    if (found->count > 1)
        qsort((void *)found->items, found->count, sizeof(const struct table_rule *), earlier_first);
    return true;
}

const char *matching_rules_target(struct matching_rules found)
{
    for (size_t i = 0; i < found.count; i++)
        if (found.items[i]->target)
            return found.items[i]->target;
    return NULL;
}

static bool looks_like_rule(const struct json *item)
{
    static const char *const keys[] = {"where", "drop", "columns", "values", "incremental"};
    for (size_t i = 0; json_get_string(item, "source") && i < COUNT_OF(keys); i++)
        if (json_get(item, keys[i]))
            return true;
    return json_get(item, "mask") != NULL;
}

static bool looks_like_rules(const struct json *member)
{
    /* A mark before a key is how people switch it off. */
    if (!is_word(member->key.data[0]) || member->key.data[0] == '_')
        return false;
    for (size_t i = 0; i < tree_item_count(member); i++)
        if (looks_like_rule(tree_item(member, i)))
            return true;
    return word_is_in(member->key.data, "mask masks") && member->count > 0;
}

bool table_rules_check_misplaced(const struct json *object, const struct opt *options, const char *path,
                                 struct err *err)
{
    for (size_t i = 0; object && object->kind == JSON_OBJECT && i < object->count; i++) {
        const struct json *member = &object->items[i];
        if (!options_find(options, member->key.data) && looks_like_rules(member))
            return err_set(err, ERR_CONFIG,
                           "%s%s%.100s: these rules would not apply; they belong in the list job.tables, beside "
                           "\"content\"",
                           path, *path ? "." : "", member->key.data);
    }
    return true;
}
