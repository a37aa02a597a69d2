#include "sql/ddl/declaration.h"

#define CONSTRAINT_WORDS "constraint primary unique check foreign"
#define MYSQL_ITEM_WORDS "key index fulltext spatial vector period"
#define COLUMN_WORDS "constraint primary not null unique check default collate references generated as on"
#define MYSQL_COLUMN_WORDS "character auto_increment comment invisible srid storage column_format with without"

/* A place in one part of a statement. */
struct reader {
    enum sql_syntax syntax;
    const char *at, *end;
    struct table_definition *definition;
    struct arena *arena;
    struct err *err;
    bool failed; /* Memory ran out. */
};

static struct sql_token peek(const struct reader *reader)
{
    const char *at = reader->at;
    struct sql_token token = sql_next_token_in(reader->syntax, &at);
    return token.text.data < reader->end ? token : (struct sql_token){SQL_TOKEN_END, {reader->end, 0}};
}

static struct sql_token take(struct reader *reader)
{
    struct sql_token token = peek(reader);
    if (token.kind != SQL_TOKEN_END)
        reader->at = token.text.data + token.text.size;
    return token;
}

static bool take_if(struct reader *reader, const char *words)
{
    bool found = sql_token_is(peek(reader), words);
    if (found)
        take(reader);
    return found;
}

static bool is_done(const struct reader *reader)
{
    return peek(reader).kind == SQL_TOKEN_END;
}

/* Takes a token, or all of what is in brackets. */
static void skip(struct reader *reader)
{
    int depth = 0;
    do {
        struct sql_token token = take(reader);
        depth += sql_token_is(token, "(") - sql_token_is(token, ")");
    } while (depth > 0 && !is_done(reader));
}

/* Takes all up to and with the next pair of brackets, and gives a reader of what is between them. */
static struct reader enter(struct reader *reader)
{
    while (!is_done(reader) && !sql_token_is(peek(reader), "("))
        take(reader);
    struct reader inner = *reader;
    take(&inner);
    skip(reader);
    inner.end = MAX_OF(reader->at - 1, inner.at);
    return inner;
}

/* Takes the part before the next comma off a list. */
static bool next_item(struct reader *list, struct reader *item)
{
    if (is_done(list))
        return false;
    *item = *list;
    item->at = peek(list).text.data;
    while (!is_done(list) && !sql_token_is(peek(list), ","))
        skip(list);
    item->end = MAX_OF(list->at, item->at);
    take(list);
    return true;
}

static const char *keep(struct reader *reader, const char *start, const char *end)
{
    const char *kept = arena_copy(reader->arena, start, (size_t)(MAX_OF(start, end) - start));
    reader->failed |= !kept;
    return kept;
}

/* The inner reader's text, from its first token to its last, so that it ends in no comment. */
static const char *keep_rest(struct reader *reader, struct reader inner)
{
    const char *start = peek(&inner).text.data;
    while (!is_done(&inner))
        take(&inner);
    return keep(reader, start, inner.at);
}

static const char *take_value(struct reader *reader)
{
    AUTO_BUF value = {0};
    sql_add_token_value(&value, reader->syntax, take(reader));
    const char *kept = buf_keep(&value, reader->arena, reader->err);
    reader->failed |= !kept;
    return kept;
}

static const char **take_names(struct reader *reader, size_t *count)
{
    struct reader list = enter(reader), item;
    const char **names = NULL;
    for (*count = 0; !reader->failed && next_item(&list, &item); ++*count) {
        names = (const char **)arena_grow(reader->arena, (void *)names, *count, sizeof *names);
        if (names)
            names[*count] = take_value(&item);
        reader->failed |= !names || item.failed;
    }
    return names;
}

static enum key_action take_action(struct reader *reader)
{
    if (take_if(reader, "set"))
        return sql_token_is(take(reader), "null") ? KEY_SET_NULL : KEY_SET_DEFAULT;
    if (take_if(reader, "no"))
        take(reader);
    else
        return sql_token_is(take(reader), "cascade") ? KEY_CASCADE : KEY_RESTRICT;
    return KEY_NO_ACTION;
}

static bool take_deferral(struct reader *reader, enum deferral *deferral)
{
    struct reader ahead = *reader;
    bool never = take_if(&ahead, "not");
    if (!take_if(&ahead, "deferrable"))
        return false;
    bool deferred = take_if(&ahead, "initially") && sql_token_is(take(&ahead), "deferred");
    *deferral = deferred && !never ? CHECKED_AT_COMMIT : CHECKED_AT_ONCE;
    reader->at = ahead.at;
    return true;
}

/* Reads what follows REFERENCES. */
static void read_reference(struct reader *reader, struct foreign_key key)
{
    key.parent = take_value(reader);
    if (take_if(reader, ".")) {
        key.parent_schema = key.parent;
        key.parent = take_value(reader);
    }
    size_t count = key.column_count;
    if (sql_token_is(peek(reader), "("))
        key.parent_columns = take_names(reader, &count);
    for (;;) {
        if (take_if(reader, "on")) {
            enum key_action *action = sql_token_is(take(reader), "delete") ? &key.on_delete : &key.on_update;
            *action = take_action(reader);
        } else if (take_if(reader, "match")) {
            take(reader); /* Neither server acts on it. */
        } else if (!take_deferral(reader, &key.deferral)) {
            break;
        }
    }
    if (count == key.column_count && !reader->failed)
        reader->failed = !definition_add_foreign_key(reader->definition, key, reader->arena, reader->err);
}

static void read_check(struct reader *reader, const char *name, const char *column)
{
    struct check_definition check = {name, keep_rest(reader, enter(reader)), column, .unenforced = false};
    struct reader ahead = *reader;
    check.unenforced = take_if(&ahead, "not") && take_if(&ahead, "enforced");
    if (check.unenforced)
        reader->at = ahead.at;
    if (!reader->failed)
        reader->failed = !definition_add_check(reader->definition, check, reader->arena, reader->err);
}

static void add_extra(struct reader *reader, const char *what, const char *start, const char *end)
{
    struct table_extra extra = {what, keep(reader, start, end)};
    if (!reader->failed)
        reader->failed = !definition_add_extra(reader->definition, extra, reader->arena, reader->err);
}

/* SQLite's ON CONFLICT, whose ON is taken. ABORT is what every database does. */
static void read_conflict_rule(struct reader *reader, const char *item)
{
    take(reader);
    if (!sql_token_is(take(reader), "abort"))
        add_extra(reader, "ON CONFLICT rule", item, reader->end);
}

static bool is_attribute_next(const struct reader *reader)
{
    struct sql_token token = peek(reader);
    return token.kind == SQL_TOKEN_END || sql_token_is(token, COLUMN_WORDS) ||
           (reader->syntax == SYNTAX_MYSQL && sql_token_is(token, MYSQL_COLUMN_WORDS));
}

static struct bytes take_type(struct reader *reader)
{
    const char *start = is_attribute_next(reader) ? reader->at : peek(reader).text.data;
    while (!is_attribute_next(reader))
        skip(reader);
    return bytes_between(start, reader->at);
}

/* MariaDB shows a function or a CASE without brackets around it. */
static const char *take_expression(struct reader *reader)
{
    const char *start = peek(reader).text.data;
    int open_cases = 0;
    do {
        open_cases += sql_token_is(peek(reader), "case") - sql_token_is(peek(reader), "end");
        skip(reader);
    } while (!is_done(reader) && (open_cases > 0 || !is_attribute_next(reader)));
    return keep(reader, start, reader->at);
}

static void read_column_reference(struct reader *reader, const char *name, const struct column_definition *column)
{
    const char **columns = ARENA_NEW(reader->arena, const char *, 1);
    reader->failed |= !columns;
    if (!columns)
        return;
    columns[0] = column->field.name;
    read_reference(reader, (struct foreign_key){name, .columns = columns, .column_count = 1});
}

static void read_formula(struct reader *reader, struct column_definition *column, const char *item)
{
    if (sql_token_is(peek(reader), "("))
        column->formula_sql = keep_rest(reader, enter(reader));
    else
        add_extra(reader, "period column", item, reader->end);
}

static void read_column(struct reader *reader)
{
    const char *item = reader->at, *name = take_value(reader), *constraint = NULL;
    struct column_definition *column = definition_find_column(reader->definition, name);
    take_type(reader);
    while (column && !reader->failed && !is_done(reader)) {
        struct sql_token word = peek(reader);
        const char *given_name = constraint;
        constraint = NULL;
        skip(reader);
        if (sql_token_is(word, "constraint"))
            constraint = take_value(reader);
        else if (sql_token_is(word, "default"))
            column->default_sql = take_expression(reader);
        else if (sql_token_is(word, "on") && take_if(reader, "update"))
            column->on_update_sql = take_expression(reader);
        else if (sql_token_is(word, "on"))
            read_conflict_rule(reader, item);
        else if (sql_token_is(word, "as"))
            read_formula(reader, column, item);
        else if (sql_token_is(word, "stored persistent"))
            column->stored = true;
        else if (sql_token_is(word, "check"))
            read_check(reader, given_name, column->field.name);
        else if (sql_token_is(word, "references"))
            read_column_reference(reader, given_name, column);
        else if (sql_token_is(word, "srid") && take(reader).kind == SQL_TOKEN_NUMBER)
            column->own_attributes = keep(reader, word.text.data, reader->at);
        else if (sql_token_is(word, "collate") && !column->own_collation && !sql_token_is(peek(reader), "binary"))
            add_extra(reader, "application's own collation", item, reader->end);
    }
}

static bool read_index(struct reader *reader, struct index_definition *index)
{
    const char *form = peek(reader).text.data;
    struct reader list = enter(reader), item;
    bool more = !is_done(reader);
    for (size_t i = 0; i < index->part_count && next_item(&list, &item); i++) {
        const char *start = item.at;
        if (index->parts[i].column)
            continue;
        while (!is_done(&item) && !sql_token_is(peek(&item), "asc desc"))
            skip(&item);
        index->parts[i].expression_sql = keep(reader, start, item.at);
        more = true;
    }
    if (take_if(reader, "where"))
        index->condition_sql = keep_rest(reader, *reader);
    if (more)
        index->own_form = keep(reader, form, reader->end);
    return !reader->failed || err_no_memory(reader->err);
}

/* MySQL's `KEY name (...)`, whose KEY is taken. */
static void read_key(struct reader *reader)
{
    const char *name = sql_token_is(peek(reader), "(") ? "PRIMARY" : take_value(reader);
    for (size_t i = 0; name && i < reader->definition->index_count; i++) {
        if (strcmp(reader->definition->indexes[i].name, name) == 0) {
            read_index(reader, &reader->definition->indexes[i]);
            return;
        }
    }
}

/* SQLite needs no commas between a table's constraints. */
static void read_constraints(struct reader *reader)
{
    const char *item = reader->at, *name = NULL;
    while (!reader->failed && !is_done(reader)) {
        struct sql_token word = peek(reader);
        const char *given_name = name;
        name = NULL;
        skip(reader);
        if (sql_token_is(word, "constraint")) {
            name = take_value(reader);
        } else if (sql_token_is(word, "check")) {
            read_check(reader, given_name, NULL);
        } else if (sql_token_is(word, "foreign")) {
            struct foreign_key key = {.name = given_name};
            key.columns = take_names(reader, &key.column_count);
            take(reader);
            read_reference(reader, key);
        } else if (sql_token_is(word, "on")) {
            read_conflict_rule(reader, item);
        } else if (sql_token_is(word, "key") && reader->syntax == SYNTAX_MYSQL) {
            read_key(reader);
            return;
        } else if (sql_token_is(word, "period")) {
            add_extra(reader, "period", item, reader->end);
            return;
        }
    }
}

static bool is_constraint(const struct reader *item)
{
    return sql_token_is(peek(item), CONSTRAINT_WORDS) ||
           (item->syntax == SYNTAX_MYSQL && sql_token_is(peek(item), MYSQL_ITEM_WORDS));
}

bool declaration_read_table(enum sql_syntax syntax, const char *statement, struct table_definition *definition,
                            const char **options, struct arena *arena, struct err *err)
{
    struct reader whole = {syntax, statement, statement + strlen(statement), definition, arena, err, false};
    struct reader list = enter(&whole), item;
    *options = whole.at;
    while (next_item(&list, &item)) {
        if (is_constraint(&item))
            read_constraints(&item);
        else
            read_column(&item);
        if (item.failed)
            return err_no_memory(err);
    }
    return true;
}

bool declaration_read_index(enum sql_syntax syntax, const char *form, struct index_definition *index,
                            struct arena *arena, struct err *err)
{
    struct reader reader = {syntax, form, form + strlen(form), .arena = arena, .err = err};
    return read_index(&reader, index);
}

bool declaration_find_column(enum sql_syntax syntax, const char *statement, const char *name,
                             struct declared_column *column)
{
    struct reader whole = {syntax, statement, .end = statement + strlen(statement)};
    struct reader list = enter(&whole), item;
    while (next_item(&list, &item)) {
        AUTO_BUF own = {0};
        column->whole = bytes_between(item.at, item.end);
        if (is_constraint(&item))
            continue;
        sql_add_token_value(&own, syntax, take(&item));
        column->type = take_type(&item);
        if (bytes_is_any_case(buf_bytes(&own), name))
            return true;
    }
    return false;
}

void declaration_add_nullable(struct buf *out, enum sql_syntax syntax, struct bytes declaration)
{
    const char *from = declaration.data, *at = from, *end = from + declaration.size;
    for (int depth = 0; at < end;) {
        struct sql_token token = sql_next_token_in(syntax, &at);
        const char *after = at;
        if (token.kind == SQL_TOKEN_END)
            break;
        depth += sql_token_is(token, "(") - sql_token_is(token, ")");
        if (depth == 0 && sql_token_is(token, "not") && sql_token_is(sql_next_token_in(syntax, &after), "null")) {
            buf_add_bytes(out, bytes_between(from, token.text.data));
            from = at;
        }
    }
    buf_add_bytes(out, bytes_between(from, end));
}
