#include "change/rules.h"

#include "base/buf.h"
#include "base/log.h"
#include "change/decode/declared.h"
#include "data/table_mark.h"

const char *const name_columns[3] = {"$database", "$schema", "$table"};

struct reading {
    struct rule *rule;
    const struct host *host;
    struct arena *arena;
    struct err *err;
};

/* The Kettle step keeps these maps as JSON in a string, so that form is taken too. */
static bool read_map(const struct reading *reading, const char *key, const struct json *given, const struct json **map)
{
    static const struct json none = {.kind = JSON_OBJECT};
    *map = !given || (given->kind == JSON_STRING && is_blank(given->text.data)) ? &none : given;
    if ((*map)->kind == JSON_STRING)
        *map = json_parse(reading->arena, given->text, JSON_LENIENT, reading->err);
    if (!*map)
        return err_wrap(reading->err, "%s.%s", reading->rule->path, key);
    bool sound = (*map)->kind == JSON_OBJECT;
    for (size_t i = 0; sound && i < (*map)->count; i++)
        sound = (*map)->items[i].kind != JSON_NULL && (*map)->items[i].kind < JSON_ARRAY;
    return sound || err_set(reading->err, ERR_CONFIG, "%s.%s: expected an object whose members are text",
                            reading->rule->path, key);
}

const struct column_rule *rule_find_column(const struct rule *rule, const char *source)
{
    for (int exact = 1; exact >= 0; exact--)
        for (size_t i = 0; i < rule->column_count; i++)
            if ((exact ? strcmp : strcasecmp)(rule->columns[i].source, source) == 0)
                return &rule->columns[i];
    return NULL;
}

const char *rule_target_column(const struct rule *rule, const char *source)
{
    const struct column_rule *column = rule_find_column(rule, source);
    const char *target = column && column->target ? column->target : rule->lists_columns ? "" : source;
    return *target ? target : NULL;
}

const char *rule_name_column_target(const struct rule *rule, size_t part)
{
    return rule_find_column(rule, name_columns[part]) ? rule_target_column(rule, name_columns[part]) : NULL;
}

bool rule_fills(const struct rule *rule, const struct field *target)
{
    bool fed = !rule->lists_columns;
    for (size_t i = 0; i < rule->column_count; i++)
        fed |= rule->columns[i].target && strcasecmp(rule->columns[i].target, target->name) == 0;
    for (size_t i = 0; i < rule->assignment_count; i++)
        fed &= strcasecmp(rule->assignments[i].column, target->name) != 0;
    return fed && !(target->flags & FIELD_COMPUTED);
}

bool rule_may_give_null(const struct rule *rule, const struct field *target)
{
    return !(target->flags & FIELD_NOT_NULL) && rule_fills(rule, target);
}

static struct column_rule *column_for(struct rule *rule, const struct json *member)
{
    const struct column_rule *known = rule_find_column(rule, member->key.data);
    struct column_rule *column = &rule->columns[known ? (size_t)(known - rule->columns) : rule->column_count++];
    column->source = known ? known->source : member->key.data;
    return column;
}

static bool read_expression(const struct reading *reading, const struct json *member)
{
    const char *path = reading->rule->path, *name = member->key.data;
    struct column_rule *column = column_for(reading->rule, member);
    if (is_blank(member->text.data))
        return true;
    expr_free(column->expr);
    column->expr = expr_compile(member->text.data, reading->host->rules, reading->err);
    if (!column->expr)
        return err_wrap(reading->err, "%s.values.%s", path, name);
    for (size_t i = 0; i < expr_name_count(column->expr); i++)
        if (strcasecmp(expr_name(column->expr, i), name) != 0)
            log_warn(
                "%s.values.%s: %s is null here, since an expression sees only its own column; dx_expr sees them all",
                path, name, expr_name(column->expr, i));
    column->inputs = ARENA_NEW(reading->arena, struct value, expr_name_count(column->expr));
    return column->inputs || err_no_memory(reading->err);
}

static bool read_columns(const struct reading *reading)
{
    struct rule *rule = reading->rule;
    const struct json *names, *values, *types;
    if (!read_map(reading, "columns", rule->config->columns, &names))
        return false;
    if (!read_map(reading, "values", rule->config->values, &values) ||
        !read_map(reading, "types", rule->config->types, &types))
        return false;
    rule->columns = ARENA_NEW(reading->arena, struct column_rule, names->count + values->count + types->count);
    if (!rule->columns)
        return err_no_memory(reading->err);
    for (size_t i = 0; i < names->count; i++) {
        const char *source = names->items[i].key.data, *target = names->items[i].text.data;
        rule->columns[rule->column_count++] = (struct column_rule){.source = source, .target = target};
        rule->lists_columns |= strcmp(source, name_columns[0]) != 0 && strcmp(source, name_columns[1]) != 0 &&
                               strcmp(source, name_columns[2]) != 0;
    }
    for (size_t i = 0; i < values->count; i++)
        if (!read_expression(reading, &values->items[i]))
            return false;
    for (size_t i = 0; i < types->count; i++)
        if (!encoding_named(types->items[i].text.data, &column_for(rule, &types->items[i])->encoding))
            return err_set(reading->err, ERR_CONFIG, "%s.types.%s: expected %s", rule->path, types->items[i].key.data,
                           encoding_names);
    return true;
}

static bool read_assignments(const struct reading *reading)
{
    struct rule *rule = reading->rule;
    const struct json *map;
    if (!read_map(reading, "assign", rule->config->assign, &map))
        return false;
    rule->assignments = ARENA_NEW(reading->arena, struct assignment, map->count);
    if (!rule->assignments)
        return err_no_memory(reading->err);
    for (; rule->assignment_count < map->count; rule->assignment_count++) {
        const struct json *member = &map->items[rule->assignment_count];
        if (is_blank(member->text.data))
            return err_set(reading->err, ERR_CONFIG, "%s.assign.%s: expected SQL, such as now() or 'text'", rule->path,
                           member->key.data);
        rule->assignments[rule->assignment_count] = (struct assignment){member->key.data, member->text.data};
    }
    return true;
}

/* `primaryKey` is a list, or names with commas between them. */
static bool read_key(const struct reading *reading)
{
    struct strings given = reading->rule->config->key;
    const char **names = NULL;
    size_t count = 0;
    for (size_t i = 0; i < given.count; i++) {
        struct bytes rest = bytes_of(given.items[i]);
        for (struct bytes name; bytes_next_part(&rest, ',', &name);) {
            name = bytes_trim(name);
            if (name.size == 0)
                continue;
            names = (const char **)arena_grow(reading->arena, (void *)names, count, sizeof *names);
            const char *copy = arena_copy(reading->arena, name.data, name.size);
            if (!names || !copy)
                return err_no_memory(reading->err);
            names[count++] = copy;
        }
    }
    reading->rule->key = (struct strings){names, count};
    return true;
}

static bool read_source(const struct reading *reading)
{
    struct rule *rule = reading->rule;
    bool ok = table_pattern_compile(&rule->pattern, rule->config->source, reading->err);
    rule->is_pattern = !rule->pattern.literal;
    return ok || err_wrap(reading->err, "%s.source", rule->path);
}

bool rule_refuse_ambiguous_source(const struct rule *rule, const char *name, struct err *err)
{
    return table_pattern_refuse_ambiguous(&rule->pattern, name, err) || err_wrap(err, "%s.source", rule->path);
}

bool rules_read(struct rules *rules, struct objects tables, const struct host *host, struct arena *arena,
                struct err *err)
{
    static const struct rule_config every_table = {0};
    const struct rule_config *configs = tables.count > 0 ? tables.items : &every_table;
    size_t count = MAX_OF(tables.count, 1);
    *rules = (struct rules){ARENA_NEW(arena, struct rule, count), 0};
    if (!rules->items)
        return err_no_memory(err);
    while (rules->count < count) {
        struct rule *rule = &rules->items[rules->count];
        rule->config = &configs[rules->count];
        rule->path = arena_printf(arena, "%s.tables[%zu]", host->path, rules->count++);
        const struct reading reading = {rule, host, arena, err};
        if (!rule->path)
            return err_no_memory(err);
        if (!table_mark_refuse(host, "tables", rule->config->target,
                               "without a target, each table goes to the one of its name", err))
            return false;
        if (!read_source(&reading) || !read_key(&reading))
            return false;
        if (!read_columns(&reading) || !read_assignments(&reading))
            return false;
    }
    return true;
}

void rules_free(struct rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        table_pattern_free(&rules->items[i].pattern);
        for (size_t k = 0; k < rules->items[i].column_count; k++)
            expr_free(rules->items[i].columns[k].expr);
    }
}

bool rule_matches(const struct rule *rule, const char *name)
{
    for (const char *end = name; end; end = strchr(end, '.') ? strchr(end, '.') + 1 : NULL)
        if (table_pattern_matches(&rule->pattern, end))
            return true;
    return false;
}

const struct rule *rules_find(const struct rules *rules, const char *name)
{
    for (const struct rule *rule = rules->items; rule < rules->items + rules->count; rule++)
        if (rule_matches(rule, name))
            return rule;
    return NULL;
}

bool rule_would_match_as_regex(const struct rule *rule, const char *name)
{
    return table_pattern_would_match_as_regex(&rule->pattern, name);
}

#define FIELD(member) .offset = offsetof(struct rule_config, member)
/* clang-format off */
const struct opt rule_options[] = {
    {.name = "source", .type = OPT_STRING, FIELD(source), .flags = OPT_TEMPLATE | OPT_IDENTITY, .example = "\"shop.orders\"",
     .help = "The source table's name or its end, in any case. It may have * and ?, or be a regular expression. The default is every table."},
    {.name = "target", .type = OPT_STRING, FIELD(target), .flags = OPT_TEMPLATE | OPT_IDENTITY, .example = "\"orders\"",
     .help = "The target table. The default is the one with the source table's name."},
    {.name = "ignore", .type = OPT_BOOL, FIELD(ignore), .fallback = "false", .help = "Filters the changes of these source tables."},
    {.name = "primaryKey", .type = OPT_STRINGS, FIELD(key), .help = "The target's columns that find a row. The default is its key."},
    {.name = "columns", .type = OPT_JSON, FIELD(columns),
     .help = "Source names to target names; the rest are dropped. $database, $schema and $table give the source's names."},
    {.name = "values", .type = OPT_JSON, FIELD(values), .help = "Source names to expressions, each of which sees only its own column."},
    {.name = "assign", .type = OPT_JSON, FIELD(assign), .help = "Target names to SQL, set on every insert and update."},
    {.name = "types", .type = OPT_JSON, FIELD(types),
     .help = "Source names to encodings, such as decimal(2) or micros, where the messages do not say."},
    {.name = "truncate", .type = OPT_CHOICE, FIELD(truncate), .fallback = "safe",
     .choices = (const char *const[]){"safe", "apply", "ignore", NULL},
     .help = "safe rejects a truncate that could remove other source tables' rows, and the drop of a table that has had changes."},
    {0},
};
/* clang-format on */
