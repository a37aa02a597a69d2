#include "tools/migrate/plan/casts.h"

#include "base/text/wildcard.h"

struct cast_rule {
    const char *given;
    const char *table; /* A pattern, or NULL in a rule for a type. */
    struct bytes what; /* The pattern for columns, or the source's type. */
    const char *type;
    bool used;
};

static bool is_one_type(const char *type)
{
    int depth = 0;
    for (struct sql_token token; (token = sql_next_token(&type)).kind != SQL_TOKEN_END;) {
        depth += sql_token_is(token, "(") - sql_token_is(token, ")");
        if (depth < 0 || sql_token_is(token, ";") || (depth == 0 && sql_token_is(token, ",")))
            return false;
    }
    return depth == 0;
}

static bool parse_rule(struct cast_rule *rule, const char *given, struct arena *arena, struct err *err)
{
    const char *equals = strchrnul(given, '=');
    struct bytes left = bytes_trim(bytes_between(given, equals)), type = bytes_trim(bytes_of(equals + (*equals != 0)));
    const char *dot = memrchr(left.data, '.', left.size);
    *rule = (struct cast_rule){given, dot ? arena_copy(arena, left.data, (size_t)(dot - left.data)) : NULL,
                               dot ? bytes_between(dot + 1, left.data + left.size) : left,
                               .type = arena_copy(arena, type.data, type.size)};
    if (!rule->type || (dot && !rule->table))
        return err_no_memory(err);
    return (rule->what.size > 0 && type.size > 0 && is_one_type(rule->type)) ||
           err_set(err, ERR_CONFIG,
                   "--cast %s: expected TYPE=NEW or TABLE.COLUMN=NEW, as in 'tinyint(1)=smallint'; give one --cast for "
                   "each rule",
                   given);
}

bool casts_parse(struct cast_rules *rules, struct strings given, struct arena *arena, struct err *err)
{
    *rules = (struct cast_rules){ARENA_NEW(arena, struct cast_rule, given.count + 1), given.count};
    if (!rules->items)
        return err_no_memory(err);
    for (size_t i = 0; i < given.count; i++)
        if (!parse_rule(&rules->items[i], given.items[i], arena, err))
            return false;
    return true;
}

/* Every word of the rule's type must be in the declared one. Without brackets, it means any size. */
static bool is_of_type(struct bytes wanted, const char *declared)
{
    AUTO_BUF rule = {0};
    buf_add_bytes(&rule, wanted);
    const char *at = buf_text(&rule);
    bool any_size = !strchr(at, '(');
    while (declared) {
        struct sql_token asked = sql_next_token(&at), own = sql_next_token(&declared);
        if (any_size && sql_token_is(own, "(")) {
            while (own.kind != SQL_TOKEN_END && !sql_token_is(own, ")"))
                own = sql_next_token(&declared);
            own = sql_next_token(&declared);
        }
        if (asked.kind == SQL_TOKEN_END)
            return own.kind == SQL_TOKEN_END || sql_token_is(own, "unsigned zerofill");
        if (asked.text.size != own.text.size || strncasecmp(asked.text.data, own.text.data, own.text.size) != 0)
            return false;
    }
    return false;
}

static bool meets(const struct cast_rule *rule, const struct source_table *table,
                  const struct column_definition *column)
{
    if (rule->table)
        return sql_listed_matches(table->listed, rule->table, false) &&
               wildcard_matches(rule->what, column->field.name);
    return is_of_type(rule->what, column->own_named_type) || is_of_type(rule->what, column->own_type) ||
           is_of_type(rule->what, column->field.declared);
}

const char *casts_find(struct cast_rules *rules, const struct source_table *table,
                       const struct column_definition *column)
{
    const struct cast_rule *found = NULL;
    for (struct cast_rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        if (!meets(rule, table, column))
            continue;
        rule->used = true;
        if (!found || rule->table || !found->table)
            found = rule;
    }
    return found ? found->type : NULL;
}

bool casts_check_used(const struct cast_rules *rules, struct err *err)
{
    for (const struct cast_rule *rule = rules->items; rule < rules->items + rules->count; rule++)
        if (!rule->used)
            return err_set(err, ERR_CONFIG, "--cast %s: no column %s; `rowferry tables SOURCE TABLE` lists a table's",
                           rule->given, rule->table ? "has such a name" : "is of that type");
    return true;
}
