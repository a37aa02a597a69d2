#include "rules/uses.h"

#include <stdlib.h>

#include "base/text/nearest.h"

#define WAY_ON "; mend it, remove it, or give its rule \"optional\": true"

struct seen_table {
    const char *name, *target; /* `target` is the name that the writer gets. */
    const char **columns;
    size_t column_count;
    bool renamed;
};

struct rule_use {
    bool table, columns, cursor; /* It matched a table; one whose columns are known; and one that has its cursor. */
};

struct rule_uses {
    const struct table_rules *rules;
    struct arena arena;
    struct rule_use *by_rule;
    bool *by_member;
    struct seen_table *tables;
    size_t table_count;
};

struct rule_uses *rule_uses_new(const struct table_rules *rules)
{
    struct rule_uses *uses = calloc(1, sizeof *uses);
    if (!uses)
        return NULL;
    uses->rules = rules;
    uses->by_rule = ARENA_NEW(&uses->arena, struct rule_use, rules->count);
    uses->by_member = ARENA_NEW(&uses->arena, bool, rules->member_count + 1);
    if (uses->by_rule && uses->by_member)
        return uses;
    rule_uses_free(uses);
    return NULL;
}

void rule_uses_free(struct rule_uses *uses)
{
    if (uses)
        arena_free(&uses->arena);
    free(uses);
}

const struct table_rules *rule_uses_rules(const struct rule_uses *uses)
{
    return uses->rules;
}

bool rule_uses_note_table(struct rule_uses *uses, struct table_name name, const struct schema *schema,
                          struct matching_rules found, struct err *err)
{
    struct arena *arena = &uses->arena;
    for (size_t i = 0; i < found.count; i++) {
        uses->by_rule[found.items[i]->number].table = true;
        uses->by_rule[found.items[i]->number].columns |= schema->count > 0;
    }
    const char *target = matching_rules_target(found), *own = arena_string(arena, name.table);
    struct seen_table seen = {own, target ? target : own, ARENA_NEW(arena, const char *, schema->count + 1),
                              .renamed = target != NULL};
    uses->tables = arena_grow(arena, uses->tables, uses->table_count, sizeof seen);
    if (!uses->tables || !seen.name || !seen.columns)
        return err_no_memory(err);
    for (; found.count > 0 && seen.column_count < schema->count; seen.column_count++) {
        seen.columns[seen.column_count] = arena_string(arena, schema->fields[seen.column_count].name);
        if (!seen.columns[seen.column_count])
            return err_no_memory(err);
    }
    uses->tables[uses->table_count++] = seen;
    return true;
}

void rule_uses_note_member(struct rule_uses *uses, const struct rule_member *member)
{
    uses->by_member[member->number] = true;
}

void rule_uses_note_cursor(struct rule_uses *uses, const struct table_rule *rule)
{
    uses->by_rule[rule->number].cursor = true;
}

bool rule_member_blame(const struct rule_member *member, struct err *err)
{
    return err_wrap(err, "%s.%s.%s", member->rule->path, column_rule_keys[member->kind], member->name);
}

static const char *suggest(struct rule_uses *uses, const struct nearest *nearest)
{
    bool close = nearest_is_close(nearest) && nearest->distance > 0;
    const char *text = close ? arena_printf(&uses->arena, " (the nearest is %s)", nearest->name) : NULL;
    return text ? text : "";
}

static bool refuse_source(struct rule_uses *uses, const struct table_rule *rule, struct err *err)
{
    struct nearest nearest = {.wanted = rule->pattern.text ? rule->pattern.text : "*"};
    for (size_t i = 0; i < uses->table_count; i++)
        nearest_offer(&nearest, uses->tables[i].name);
    return err_set(err, ERR_CONFIG, "%s.source: %s matches no table that is read%s" WAY_ON, rule->path, nearest.wanted,
                   suggest(uses, &nearest));
}

static bool refuse_column(struct rule_uses *uses, const struct table_rule *rule, const char *column, struct err *err)
{
    struct nearest nearest = {.wanted = column};
    for (size_t i = 0; i < uses->table_count; i++)
        for (size_t k = 0; k < uses->tables[i].column_count; k++)
            nearest_offer(&nearest, uses->tables[i].columns[k]);
    return err_set(err, ERR_CONFIG, "%s matches no column of %s%s%s" WAY_ON, column,
                   rule->pattern.literal ? "the table "
                   : rule->pattern.text  ? "any table like "
                                         : "any table",
                   rule->pattern.text ? rule->pattern.text : "", suggest(uses, &nearest));
}

static bool refuse_member(struct rule_uses *uses, const struct rule_member *member, struct err *err)
{
    if (member->kind == RULE_ADD)
        err_record(err, ERR_CONFIG, "no table has all the columns that %s uses" WAY_ON, member->text);
    else if (member->kind == RULE_TYPES)
        err_record(err, ERR_CONFIG, "no `values` or `add` computes such a column" WAY_ON);
    else
        (void)refuse_column(uses, member->rule, member->name, err);
    return rule_member_blame(member, err);
}

static bool check_rule(struct rule_uses *uses, const struct table_rule *rule, struct err *err)
{
    const struct rule_use *use = &uses->by_rule[rule->number];
    if (!use->table)
        return refuse_source(uses, rule, err);
    /* Its tables have all failed or are empty files, so none of their values can arrive. */
    if (!use->columns)
        return true;
    if (rule->increment.column && !use->cursor)
        return refuse_column(uses, rule, rule->increment.column, err) || err_wrap(err, "%s.incremental", rule->path);
    for (size_t i = 0; i < rule->member_count; i++)
        if (!uses->by_member[rule->members[i].number])
            return refuse_member(uses, &rule->members[i], err);
    return true;
}

static int by_target(const void *left, const void *right)
{
    const struct seen_table *a = left, *b = right;
    int order = strcasecmp(a->target, b->target);
    return order ? order : strcmp(a->name, b->name);
}

/* One would replace the other's rows, where each is an entry of its own. */
static bool check_targets(struct rule_uses *uses, struct err *err)
{
    if (uses->table_count > 1)
        qsort(uses->tables, uses->table_count, sizeof *uses->tables, by_target);
    for (size_t i = 1; i < uses->table_count; i++) {
        const struct seen_table *a = &uses->tables[i - 1], *b = &uses->tables[i];
        if ((a->renamed || b->renamed) && strcasecmp(a->target, b->target) == 0 && strcmp(a->name, b->name) != 0)
            return err_set(err, ERR_CONFIG,
                           "job.tables: %s and %s would both be called %s; to merge tables, copy them on their own "
                           "with --to %s (in a job, with a writer that names that table)",
                           a->name, b->name, a->target, a->target);
    }
    return true;
}

bool rule_uses_check(struct rule_uses *uses, struct err *err)
{
    for (size_t i = 0; i < uses->rules->count; i++)
        if (!uses->rules->items[i].optional && !check_rule(uses, &uses->rules->items[i], err))
            return false;
    return check_targets(uses, err);
}
