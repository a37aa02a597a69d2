#include "rules/mapping.h"

#include "base/text/wildcard.h"
#include "hive/types.h"
#include "rules/mask.h"
#include "transform/expr/expr.h"

struct planner {
    const struct mapping_request *request;
    const struct schema *source;
    struct mapping *mapping;
    struct arena *arena;
    struct err *err;
};

size_t mapping_find_source(const struct mapping *mapping, size_t source)
{
    /* A column can only have moved to the left. */
    for (size_t i = MIN_OF(source + 1, mapping->result.count); source != NO_FIELD && i > 0; i--)
        if (mapping->columns[i - 1].source == source)
            return i - 1;
    return NO_FIELD;
}

bool mapping_keeps_distinct(const struct mapping *mapping, size_t field)
{
    const struct mapped_column *column = &mapping->columns[field];
    return !column->expression && (!column->mask || mask_keeps_distinct(column->mask));
}

size_t mapping_find_input(const struct schema *source, const char *name, size_t own)
{
    size_t found = schema_find_field(source, name);
    return found == NO_FIELD && strcmp(name, "value") == 0 ? own : found;
}

bool mapping_read_type(const struct rule_member *member, struct field *field, struct err *err)
{
    if (!hive_type_parse(member->name, member->text, (struct decimal_size){38, 18}, field, err))
        return false;
    /* These two are Hive's words, which no target should take for the source's own. */
    field->native = 0;
    field->declared = NULL;
    return true;
}

static bool member_names(const struct rule_member *member, const char *name)
{
    return name && wildcard_matches(bytes_of(member->name), name);
}

/* The first member of this kind that names the column, by either of its names. All that do count as used. */
static const struct rule_member *find_member(const struct planner *planner, enum column_rule_kind kind,
                                             const char *name, const char *other_name)
{
    const struct matching_rules *rules = &planner->request->rules;
    const struct rule_member *first = NULL;
    for (size_t i = 0; i < rules->count; i++) {
        for (size_t k = 0; k < rules->items[i]->member_count; k++) {
            const struct rule_member *member = &rules->items[i]->members[k];
            if (member->kind != kind || !(member_names(member, name) || member_names(member, other_name)))
                continue;
            rule_uses_note_member(planner->request->uses, member);
            first = first ? first : member;
        }
    }
    return first;
}

/* The column's name in the target, or NULL if any rule leaves it out. The first new name wins. */
static const char *choose_name(const struct planner *planner, const char *name)
{
    const struct matching_rules *rules = &planner->request->rules;
    const char *renamed = NULL;
    bool dropped = false;
    for (size_t i = 0; i < rules->count; i++) {
        const struct table_rule *rule = rules->items[i];
        bool listed = false;
        for (size_t k = 0; k < rule->member_count; k++) {
            const struct rule_member *member = &rule->members[k];
            if (member->kind != RULE_COLUMNS || !member_names(member, name))
                continue;
            rule_uses_note_member(planner->request->uses, member);
            listed = true;
            dropped |= !*member->text;
            if (!renamed && *member->text && strcmp(member->text, "*") != 0)
                renamed = member->text;
        }
        dropped |= rule->lists_columns && !listed;
    }
    return dropped ? NULL : renamed && strcmp(renamed, name) != 0 ? renamed : name;
}

/* Sets `*missing` to a name that the table lacks, or NULL, and otherwise `*type` to that of the results. */
static bool examine_expression(const struct planner *planner, const char *text, size_t own, enum type *type,
                               const char **missing)
{
    struct expr *expr = expr_compile(text, planner->request->host->rules, planner->err);
    if (!expr)
        return false;
    enum type *types = ARENA_NEW(planner->arena, enum type, expr_name_count(expr) + 1);
    bool ok = types != NULL;
    *missing = NULL;
    for (size_t i = 0; ok && !*missing && i < expr_name_count(expr); i++) {
        size_t input = mapping_find_input(planner->source, expr_name(expr, i), own);
        if (input != NO_FIELD) {
            types[i] = planner->source->fields[input].type;
        } else {
            *missing = arena_string(planner->arena, expr_name(expr, i));
            ok = *missing != NULL;
        }
    }
    if (ok && !*missing)
        *type = expr_type(expr, types);
    expr_free(expr);
    return ok || err_no_memory(planner->err);
}

static struct field computed_field(const char *name, enum type type)
{
    /* Without `declared`, a decimal of no precision would pass for a text file's double. */
    return (struct field){name, type == TYPE_NULL ? TYPE_TEXT : type,
                          .declared = type == TYPE_DECIMAL ? "decimal" : NULL};
}

/* The source's own names may differ only in letter case, but a new one must differ from all. */
static bool check_name_is_free(const struct planner *planner, const char *name, bool is_new)
{
    const struct mapping *mapping = planner->mapping;
    for (size_t i = 0; i < mapping->result.count; i++) {
        size_t source = mapping->columns[i].source;
        const char *other = mapping->result.fields[i].name;
        bool other_is_new = source == NO_FIELD || planner->source->fields[source].name != other;
        if ((is_new || other_is_new) && strcasecmp(other, name) == 0)
            return err_set(planner->err, ERR_CONFIG, "job.tables: %s would have two columns called %s",
                           planner->request->name.table, name);
    }
    return true;
}

/* `field` describes the column before its type and its mask. */
static bool append(const struct planner *planner, struct mapped_column column, struct field field)
{
    struct mapping *mapping = planner->mapping;
    const char *name = field.name,
               *own = column.source == NO_FIELD ? NULL : planner->source->fields[column.source].name;
    if (!check_name_is_free(planner, name, own != name))
        return false;
    column.mask = find_member(planner, RULE_MASK, own, name);
    column.type = column.expression && !column.mask ? find_member(planner, RULE_TYPES, own, name) : NULL;
    if (column.type && !mapping_read_type(column.type, &field, planner->err))
        return false;
    if (column.mask)
        field = mask_field(column.mask, &field);
    field.name = name;
    column.slot = mapped_column_is_plain(&column) ? column.source : mapping->wide.count++;
    if (column.slot != column.source)
        mapping->wide.fields[column.slot] = field;
    mapping->columns[mapping->result.count] = column;
    mapping->result.fields[mapping->result.count++] = field;
    return true;
}

static bool map_source_column(const struct planner *planner, size_t index)
{
    struct mapping *mapping = planner->mapping;
    struct field field = planner->source->fields[index];
    const char *own = field.name, *missing;
    struct mapped_column column = {index, .expression = find_member(planner, RULE_VALUES, own, NULL)};
    field.name = choose_name(planner, own);
    mapping->hidden[index] = true;
    if (!field.name) {
        (void)find_member(planner, RULE_MASK, own, NULL);
        return true;
    }
    if (column.expression) {
        enum type type = TYPE_NULL;
        if (!examine_expression(planner, column.expression->text, index, &type, &missing))
            return false;
        if (missing)
            return err_set(planner->err, ERR_CONFIG, "%s has no column %s", planner->request->name.table, missing) ||
                   rule_member_blame(column.expression, planner->err);
        field = computed_field(field.name, type);
    }
    if (!append(planner, column, field))
        return false;
    mapping->hidden[index] = !mapped_column_is_plain(&mapping->columns[mapping->result.count - 1]);
    return true;
}

static bool was_added(const struct mapping *mapping, const char *name)
{
    for (size_t i = mapping->result.count; i > 0 && mapping->columns[i - 1].source == NO_FIELD; i--)
        if (strcasecmp(mapping->result.fields[i - 1].name, name) == 0)
            return true;
    return false;
}

/* A computed column is for the tables that have what it needs. Of two with one name, the first wins. */
static bool add_column(const struct planner *planner, const struct rule_member *member)
{
    const struct table_name *name = &planner->request->name;
    struct mapped_column column = {.source = NO_FIELD};
    struct field field = {member->text, .type = TYPE_TEXT};
    if (member->kind == RULE_ADD) {
        enum type type = TYPE_NULL;
        const char *missing;
        if (!examine_expression(planner, member->text, NO_FIELD, &type, &missing))
            return false;
        if (missing)
            return true;
        column.expression = member;
        field = computed_field(member->name, type);
    } else if (member->kind == RULE_COLUMNS && word_is_in(member->name, NAME_COLUMNS)) {
        column.constant = member->name[1] == 'd' ? name->database : member->name[1] == 's' ? name->schema : name->table;
    } else {
        return true;
    }
    rule_uses_note_member(planner->request->uses, member);
    return !*field.name || was_added(planner->mapping, field.name) || append(planner, column, field);
}

static bool add_drop(const struct planner *planner, const struct table_rule *rule)
{
    enum type unused;
    const char *missing;
    if (!examine_expression(planner, rule->drop, NO_FIELD, &unused, &missing))
        return false;
    planner->mapping->drops[planner->mapping->drop_count++] = rule;
    return !missing || err_set(planner->err, ERR_CONFIG, "%s.drop: %s has no column %s", rule->path,
                               planner->request->name.table, missing);
}

/* Text without a header has no names, or those that `copy` has made up. */
static bool has_own_names(const struct schema *schema)
{
    for (size_t i = 0; schema->named && i < schema->count; i++)
        if (!starts_with(schema->fields[i].name, "column_") || !is_digit(schema->fields[i].name[strlen("column_")]))
            return true;
    return false;
}

/* Where the columns have no names of their own, the one to hide may be any of them. */
static bool check_hiding_can_tell(const struct planner *planner)
{
    const struct matching_rules *rules = &planner->request->rules;
    for (size_t i = 0; !has_own_names(planner->source) && i < rules->count; i++) {
        const struct table_rule *rule = rules->items[i];
        for (const struct rule_member *member = rule->members; member < rule->members + rule->member_count; member++) {
            bool hides = member->kind == RULE_MASK || (member->kind == RULE_COLUMNS && !*member->text), found = false;
            for (size_t k = 0; hides && k < planner->source->count; k++)
                found |= member_names(member, planner->source->fields[k].name);
            if (hides && !found)
                return err_set(planner->err, ERR_CONFIG,
                               "the columns of %s have no names, so any could be this one; name them, or write the "
                               "rule for %s and the like",
                               planner->request->name.table, planner->source->fields[0].name) ||
                       rule_member_blame(member, planner->err);
        }
    }
    return true;
}

static bool map_key(const struct planner *planner)
{
    struct mapping *mapping = planner->mapping;
    size_t count = planner->source->key_count, *key = ARENA_NEW(planner->arena, size_t, count + 1);
    if (!key)
        return err_no_memory(planner->err);
    for (size_t i = 0; i < count; i++) {
        key[i] = mapping_find_source(mapping, planner->source->key[i]);
        if (key[i] == NO_FIELD || !mapping_keeps_distinct(mapping, key[i]))
            return true;
    }
    mapping->result.key = key;
    mapping->result.key_count = count;
    return true;
}

static bool changes_rows(const struct mapping *mapping)
{
    const struct schema *source = mapping->source;
    if (mapping->drop_count > 0 || mapping->wide.count != source->count || mapping->result.count != source->count)
        return true;
    for (size_t i = 0; i < source->count; i++)
        if (mapping->result.fields[i].name != source->fields[i].name)
            return true;
    return false;
}

static struct mapping *new_mapping(const struct mapping_request *request, struct arena *arena)
{
    const struct schema *source = request->schema;
    size_t most = source->count;
    for (size_t i = 0; i < request->rules.count; i++)
        most += request->rules.items[i]->member_count;
    struct mapping *mapping = ARENA_NEW(arena, struct mapping, 1);
    if (!mapping)
        return NULL;
    *mapping = (struct mapping){
        .source = source,
        .wide = *source,
        .result = {ARENA_NEW(arena, struct field, most), .named = source->named, .table_name = source->table_name,
                   .origin = source->origin},
        .columns = ARENA_NEW(arena, struct mapped_column, most),
        .hidden = ARENA_NEW(arena, bool, source->count),
        .drops = ARENA_NEW(arena, const struct table_rule *, request->rules.count),
    };
    mapping->wide.fields = ARENA_NEW(arena, struct field, source->count + most);
    if (!mapping->wide.fields || !mapping->result.fields || !mapping->columns || !mapping->hidden || !mapping->drops)
        return NULL;
    memcpy(mapping->wide.fields, source->fields, source->count * sizeof *source->fields);
    return mapping;
}

static bool says_something_of_rows(struct matching_rules rules)
{
    for (size_t i = 0; i < rules.count; i++)
        if (rules.items[i]->member_count > 0 || rules.items[i]->drop)
            return true;
    return false;
}

bool mapping_plan(const struct mapping_request *request, const struct mapping **planned, struct arena *arena,
                  struct err *err)
{
    *planned = NULL;
    if (!says_something_of_rows(request->rules))
        return true;
    const struct planner planner = {request, request->schema, new_mapping(request, arena), arena, err};
    if (!planner.mapping)
        return err_no_memory(err);
    if (!check_hiding_can_tell(&planner))
        return false;
    for (size_t i = 0; i < request->schema->count; i++)
        if (!map_source_column(&planner, i))
            return false;
    if (planner.mapping->result.count == 0)
        return err_set(err, ERR_CONFIG, "job.tables: no column of %s is left; \"*\": \"*\" in `columns` keeps the rest",
                       request->name.table);
    for (size_t i = 0; i < request->rules.count; i++) {
        const struct table_rule *rule = request->rules.items[i];
        if (rule->drop && !add_drop(&planner, rule))
            return false;
        for (size_t k = 0; k < rule->member_count; k++)
            if (!add_column(&planner, &rule->members[k]))
                return false;
    }
    *planned = changes_rows(planner.mapping) ? planner.mapping : NULL;
    return map_key(&planner);
}
