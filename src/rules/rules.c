#include "rules/rules.h"

#include <inttypes.h>

#include "codec/hash.h"
#include "data/change_key.h"
#include "transform/expr/expr.h"

static bool check_expression(const char *text, const struct host *host, struct err *err)
{
    struct expr *expr = expr_compile(text, host->rules, err);
    bool compiled = expr != NULL;
    expr_free(expr);
    return compiled;
}

static bool check_member(const struct rule_member *member, const struct host *host, struct err *err)
{
    struct field unused;
    if (member->kind == RULE_TYPES)
        return mapping_read_type(member, &unused, err);
    return (member->kind != RULE_VALUES && member->kind != RULE_ADD) || check_expression(member->text, host, err);
}

bool rules_check(const struct table_rules *rules, const struct host *host, struct err *err)
{
    for (const struct table_rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        if (rule->drop && !check_expression(rule->drop, host, err))
            return err_wrap(err, "%s.drop", rule->path);
        for (size_t i = 0; i < rule->member_count; i++)
            if (!check_member(&rule->members[i], host, err))
                return rule_member_blame(&rule->members[i], err);
    }
    return true;
}

/* A pattern's cursor is for the tables that have its column, so a later rule can name another for the rest. */
static void choose_cursor(struct rule_uses *uses, struct matching_rules found, const struct schema *schema,
                          struct ruled_table *ruled)
{
    for (size_t i = 0; i < found.count; i++) {
        const struct table_rule *rule = found.items[i];
        const char *column = rule->increment.column;
        bool applies = column && (rule->pattern.literal || schema_find_field(schema, column) != NO_FIELD);
        if (applies)
            rule_uses_note_cursor(uses, rule);
        if (ruled->increment || ruled->whole)
            continue;
        ruled->increment = applies ? &rule->increment : NULL;
        ruled->whole = rule->whole;
    }
}

/* All the filters hold, so that a rule for one table cannot undo one that is meant for all. */
static bool join_filters(struct matching_rules found, struct ruled_table *ruled, struct arena *arena, struct err *err)
{
    AUTO_BUF identity = {0};
    if (ruled->increment)
        buf_printf(&identity, "%s\n%d\n", ruled->increment->column, (int)ruled->increment->unit);
    for (size_t i = 0; i < found.count; i++) {
        const struct table_rule *rule = found.items[i];
        if (!rule->where)
            continue;
        buf_printf(&identity, "%s\n", rule->undated_where ? rule->undated_where : rule->where);
        /* A line break ends a comment. */
        const char *end = strstr(rule->where, "--") || strchr(rule->where, '#') ? "\n" : "";
        ruled->where = arena_printf(arena, "%s%s(%s%s)", ruled->where ? ruled->where : "", ruled->where ? " AND " : "",
                                    rule->where, end);
        if (!ruled->where)
            return err_no_memory(err);
    }
    if (identity.size == 0)
        return buf_ok(&identity, err);
    ruled->fingerprint = arena_printf(arena, "%016" PRIx64, hash_bytes(buf_bytes(&identity)));
    return (ruled->fingerprint && !identity.failed) || err_no_memory(err);
}

bool rules_apply(struct rule_uses *uses, struct table_name name, const struct schema *schema, const struct host *host,
                 struct ruled_table *ruled, struct arena *arena, struct err *err)
{
    struct matching_rules found;
    *ruled = (struct ruled_table){0};
    if (!table_rules_match(rule_uses_rules(uses), name, &found, arena, err))
        return false;
    if (!rule_uses_note_table(uses, name, schema, found, err))
        return false;
    ruled->target = matching_rules_target(found);
    choose_cursor(uses, found, schema, ruled);
    if (!join_filters(found, ruled, arena, err))
        return false;
    if (schema->count == 0)
        return true;
    const struct mapping_request request = {found, name, schema, uses, host};
    return mapping_plan(&request, &ruled->mapping, arena, err);
}
