#include "sql/write/target/removals.h"

#include "sql/tokens.h"

struct finder {
    const char *at;
    struct sql_removals *removals;
    struct arena *arena;
    struct err *err;
};

static bool is_name(struct sql_token token)
{
    return token.kind == SQL_TOKEN_WORD || token.kind == SQL_TOKEN_QUOTED;
}

/* Takes a table's name with its schema. Empty if no name follows. */
static struct bytes take_name(const char **at)
{
    (void)sql_take_token(at, "only");
    const char *after = *at;
    struct sql_token first = sql_next_token(&after);
    if (!is_name(first))
        return (struct bytes){0};
    while (sql_take_token(&after, "."))
        (void)sql_next_token(&after);
    *at = after;
    (void)sql_take_token(at, "*");
    return bytes_between(first.text.data, after);
}

/* Takes the text up to the statement's semicolon. */
static struct bytes take_rest(const char **at)
{
    const char *start = *at;
    for (const char *after = *at;; *at = after) {
        struct sql_token token = sql_next_token(&after);
        if (token.kind == SQL_TOKEN_END || sql_token_is(token, ";"))
            return bytes_trim(bytes_between(start, *at));
    }
}

static bool add_removal(const struct finder *finder, struct bytes table, const char *condition)
{
    struct sql_removals *removals = finder->removals;
    if (table.size == 0)
        return true;
    const char *name = arena_copy(finder->arena, table.data, table.size);
    removals->items = arena_grow(finder->arena, removals->items, removals->count, sizeof *removals->items);
    if (!name || !removals->items)
        return err_no_memory(finder->err);
    removals->items[removals->count++] = (struct sql_removal){name, condition};
    return true;
}

static bool read_table_list(struct finder *finder)
{
    do {
        if (!add_removal(finder, take_name(&finder->at), NULL))
            return false;
    } while (sql_take_token(&finder->at, ","));
    return true;
}

static bool is_always_true(const char *condition)
{
    return sql_conditions_agree(condition, "1 = 1") || sql_conditions_agree(condition, "1") ||
           sql_conditions_agree(condition, "true");
}

static bool read_delete(struct finder *finder)
{
    while (sql_take_token(&finder->at, "low_priority quick ignore from"))
        continue;
    struct bytes table = take_name(&finder->at);
    bool filtered = sql_take_token(&finder->at, "where");
    struct bytes rest = take_rest(&finder->at);
    const char *condition = arena_copy(finder->arena, rest.data, rest.size);
    if (!condition)
        return err_no_memory(finder->err);
    if (filtered)
        return add_removal(finder, table, is_always_true(condition) ? NULL : condition);
    bool partial = false;
    for (const char *at = condition; *at;)
        partial |= sql_token_is(sql_next_token(&at), "where limit using join from partition");
    return add_removal(finder, table, partial ? "" : NULL);
}

static bool read_statement(struct finder *finder)
{
    const char **at = &finder->at;
    if (sql_take_token(at, "delete"))
        return read_delete(finder);
    if (sql_take_token(at, "truncate")) {
        (void)sql_take_token(at, "table");
        return read_table_list(finder);
    }
    if (sql_take_token(at, "alter")) {
        struct bytes table = sql_take_token(at, "table") ? take_name(at) : (struct bytes){0};
        if (!sql_take_token(at, "truncate drop") || !sql_take_token(at, "partition"))
            return true;
        return add_removal(finder, table, sql_take_token(at, "all") ? NULL : "");
    }
    bool drops = sql_take_token(at, "drop") ||
                 (sql_take_token(at, "create") && sql_take_token(at, "or") && sql_take_token(at, "replace"));
    if (!drops || !sql_take_token(at, "table tables"))
        return true;
    if (sql_take_token(at, "if"))
        (void)sql_take_token(at, "exists");
    return read_table_list(finder);
}

bool sql_find_removals(const char *sql, struct sql_removals *removals, struct arena *arena, struct err *err)
{
    struct finder finder = {sql, removals, arena, err};
    do {
        if (!read_statement(&finder))
            return false;
        (void)take_rest(&finder.at);
    } while (sql_take_token(&finder.at, ";"));
    return true;
}

static struct sql_token next_but_brackets(const char **at)
{
    while (sql_take_token(at, "( )"))
        continue;
    return sql_next_token(at);
}

bool sql_conditions_agree(const char *first, const char *second)
{
    for (;;) {
        struct sql_token a = next_but_brackets(&first), b = next_but_brackets(&second);
        if (a.text.size != b.text.size ||
            (a.kind == SQL_TOKEN_WORD ? strncasecmp : strncmp)(a.text.data, b.text.data, a.text.size) != 0)
            return false;
        if (a.kind == SQL_TOKEN_END)
            return true;
    }
}
