#include "tools/migrate/core/names.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/utf8.h"
#include "codec/hash.h"
#include "sql/text.h"

enum { LONGEST_STEM = 54 }; /* With "_" and eight digits, the 63 bytes that every server takes. */

const char *names_keep(struct names *names, const struct buf *text)
{
    struct err ignored;
    const char *kept = buf_keep(text, names->arena, &ignored);
    names->failed |= !kept;
    return kept ? kept : "";
}

const char *names_printf(struct names *names, const char *fmt, ...)
{
    AUTO_BUF text = {0};
    va_list arguments;
    va_start(arguments, fmt);
    buf_vprintf(&text, fmt, arguments);
    va_end(arguments);
    return names_keep(names, &text);
}

const char *names_quote(struct names *names, const char *name)
{
    AUTO_BUF quoted = {0};
    sql_add_name(&quoted, names->target->driver, name);
    return names_keep(names, &quoted);
}

const char *names_spell(struct names *names, const char *name)
{
    if (!names->lower)
        return name;
    AUTO_BUF lower = {0};
    for (const char *at = name; *at; at++)
        buf_add_char(&lower, (char)tolower((unsigned char)*at));
    return names_keep(names, &lower);
}

static void put(struct names *names, struct name_map *map, const char *name, const char *value)
{
    struct err ignored;
    names->failed |= !name_map_put(map, name, value, names->arena, &ignored);
}

/* How many of the name's first bytes the target takes; 0 if it keeps the name for itself. */
static size_t measure(const struct names *names, const char *name, bool of_column)
{
    const struct sql_ddl *ddl = names->target->ddl;
    size_t size = ddl->measure_column_name ? ddl->measure_column_name(name) : strlen(name);
    if (of_column)
        return size;
    if (sql_is_own_table(name) || (names->target->driver->one_writer && starts_with_any_case(name, "sqlite_")))
        return 0;
    return size > 0 ? size : strlen(name);
}

/* The hash is of `own`, the name in the source, so that names which differ there stay apart. */
static const char *take(struct names *names, struct name_map *taken, const char *wanted, const char *own,
                        bool of_column)
{
    size_t size = measure(names, wanted, of_column);
    const char *name = size > 0 ? wanted : names_printf(names, of_column ? "%s_" : "_%s", wanted);
    size_t stem = MIN_OF(size > 0 ? size : strlen(name), (size_t)LONGEST_STEM);
    while (stem > 0 && (name[stem] & 0xC0) == 0x80)
        stem--;
    const char *found = name;
    uint64_t hash = hash_bytes(bytes_of(own));
    while (!names->failed && (measure(names, found, of_column) < strlen(found) || name_map_get(taken, found)))
        found = names_printf(names, "%.*s_%08" PRIx32, (int)stem, name, (uint32_t)hash++);
    put(names, taken, found, found);
    return found;
}

static const char *take_for_table(struct names *names, struct name_map *taken, const char *table, const char *wanted)
{
    const char *name = names_spell(names, wanted);
    if (name_map_get(taken, name))
        name = names_printf(names, "%s_%s", table, name);
    return take(names, taken, name, name, false);
}

const char *names_take_relation(struct names *names, const char *table, const char *wanted)
{
    return take_for_table(names, &names->relations, table, wanted);
}

const char *names_take_constraint(struct names *names, const char *table, const char *wanted)
{
    return take_for_table(names, &names->constraints, table, wanted);
}

static void note_spelling(struct names *names, const char *own, const char *name)
{
    put(names, &names->respelled, own, name);
    names->any_respelled |= strcmp(own, name) != 0;
}

static void name_columns(struct names *names, const struct table_definition *definition, struct table_names *table)
{
    struct name_map taken = {.any_case = names->target->ddl->folds_columns};
    for (size_t i = 0; i < definition->column_count; i++) {
        const char *own = definition->columns[i].field.name;
        table->columns[i] = take(names, &taken, names_spell(names, own), own, true);
        table->renamed_columns |= strcasecmp(own, table->columns[i]) != 0;
        note_spelling(names, own, table->columns[i]);
    }
}

/* Without schemas in the target, the schema goes before the name. */
static void name_table(struct names *names, struct name_map *taken, const struct source_table *source,
                       struct table_names *table, bool keeps_schemas)
{
    const struct sql_listed *listed = source->listed;
    if (listed->nearby || !keeps_schemas) {
        const char *wanted = listed->nearby ? listed->name : names_printf(names, "%s_%s", listed->schema, listed->name);
        table->bare = take(names, taken, names_spell(names, wanted), source->shown, false);
        table->quoted = names_quote(names, table->bare);
    } else {
        table->schema = names_spell(names, listed->schema);
        table->bare = names_spell(names, listed->name);
        table->quoted =
            names_printf(names, "%s.%s", names_quote(names, table->schema), names_quote(names, table->bare));
        note_spelling(names, listed->schema, table->schema);
    }
    put(names, &names->relations, table->bare, table->bare);
    note_spelling(names, listed->name, table->bare);
}

/* Views, types and routines keep their names but for the case. */
static void note_objects(struct names *names, const struct catalog *catalog)
{
    enum sql_syntax syntax = names->source->ddl->syntax;
    for (size_t i = 0; i < catalog->objects.count; i++) {
        const char *at = catalog->objects.items[i].name;
        for (struct sql_token token; (token = sql_next_token_in(syntax, &at)).kind != SQL_TOKEN_END;) {
            AUTO_BUF own = {0};
            sql_add_token_value(&own, syntax, token);
            const char *name = token.kind == SQL_TOKEN_QUOTED ? names_keep(names, &own) : NULL;
            if (name)
                note_spelling(names, name, names_spell(names, name));
        }
    }
}

bool names_init(struct names *names, const struct catalog *catalog, const struct migration_side *source,
                const struct migration_side *target, bool lower, bool keeps_schemas, bool folds, struct arena *arena,
                struct err *err)
{
    *names = (struct names){arena,
                            .source = source,
                            .target = target,
                            .lower = lower,
                            .tables = ARENA_NEW(arena, struct table_names, catalog->table_count),
                            .relations.any_case = true,
                            .constraints.any_case = true};
    struct name_map taken = {.any_case = folds};
    if (!names->tables)
        return err_no_memory(err);
    /* A table that can keep its name is the first to take one. */
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < catalog->table_count; i++) {
            const struct sql_listed *listed = catalog->tables[i].listed;
            bool keeps = listed->nearby && strcmp(names_spell(names, listed->name), listed->name) == 0;
            if (keeps == (round == 0))
                name_table(names, &taken, &catalog->tables[i], &names->tables[i], keeps_schemas);
        }
    }
    for (size_t i = 0; i < catalog->table_count; i++) {
        names->tables[i].columns = ARENA_NEW(arena, const char *, catalog->tables[i].definition.column_count);
        if (!names->tables[i].columns)
            return err_no_memory(err);
        name_columns(names, &catalog->tables[i].definition, &names->tables[i]);
    }
    note_objects(names, catalog);
    return !names->failed || err_no_memory(err);
}

/* NULL unless the token is one of the source's names. PostgreSQL's words without quotes are in lower case already. */
static const char *find_spelling(const struct names *names, struct sql_token token, struct buf *own)
{
    enum sql_syntax syntax = names->source->ddl->syntax;
    bool is_name = token.kind == SQL_TOKEN_WORD ||
                   (token.kind == SQL_TOKEN_QUOTED && !(syntax == SYNTAX_MYSQL && *token.text.data == '"'));
    sql_add_token_value(own, syntax, token);
    return is_name ? name_map_get(&names->respelled, buf_text(own)) : NULL;
}

/* In MySQL, a statement that names its own database would reach back into the source if both share a server. */
static bool names_own_database(const struct names *names, const char *name, const char **after)
{
    const char *at = *after;
    AUTO_BUF next = {0};
    if (names->source->ddl->syntax != SYNTAX_MYSQL || strcmp(name, names->source->login->url.database) != 0 ||
        !sql_take_token(&at, "."))
        return false;
    const char *past_dot = at;
    if (!find_spelling(names, sql_next_token_in(SYNTAX_MYSQL, &at), &next))
        return false;
    /* A table may have the database's name. */
    if (name_map_get(&names->relations, name) && !name_map_get(&names->relations, buf_text(&next)))
        return false;
    *after = past_dot;
    return true;
}

/* In a table's definition, MariaDB garbles a text that goes beyond ASCII or has an escape, if the name of a character
 * set stands before it. */
static bool is_needless_charset(const struct names *names, struct sql_token token, const char *after)
{
    if (names->source->ddl->syntax != SYNTAX_MYSQL || *after != '\'' ||
        !sql_token_is(token, "_utf8mb4 _utf8mb3 _utf8 _latin1 _ascii _gbk _gb18030"))
        return false;
    struct bytes text = sql_next_token_in(SYNTAX_MYSQL, &after).text;
    bool is_ascii = utf8_length(text) == text.size;
    bool has_escape = memchr(text.data, '\\', text.size) || memmem(text.data + 1, text.size - 1, "''", 2);
    if (sql_token_is(token, "_utf8mb4"))
        return has_escape || !is_ascii;
    return has_escape && is_ascii && !sql_take_token(&after, "collate");
}

static void add_respelled(struct names *names, struct buf *out, const char *sql)
{
    enum sql_syntax syntax = names->source->ddl->syntax;
    const char *copied = sql;
    for (struct sql_token token; (token = sql_next_token_in(syntax, &sql)).kind != SQL_TOKEN_END;) {
        AUTO_BUF own = {0};
        const char *name = find_spelling(names, token, &own), *ahead = sql;
        bool is_regclass = token.kind == SQL_TOKEN_STRING && names->any_respelled && sql_take_token(&ahead, "::") &&
                           sql_take_token(&ahead, "regclass");
        bool dropped = token.kind != SQL_TOKEN_STRING &&
                       (is_needless_charset(names, token, sql) || names_own_database(names, buf_text(&own), &sql));
        if (!dropped && !is_regclass && (!name || strcmp(name, buf_text(&own)) == 0))
            continue;
        buf_add_bytes(out, bytes_between(copied, token.text.data));
        copied = sql;
        if (is_regclass)
            buf_add_quoted(out, bytes_of(names_respell(names, buf_text(&own))), '\'');
        else if (!dropped && token.kind == SQL_TOKEN_WORD && strcasecmp(name, buf_text(&own)) == 0)
            buf_add_text(out, name);
        else if (!dropped)
            sql_add_name(out, names->target->driver, name);
    }
    buf_add_text(out, copied);
}

const char *names_respell(struct names *names, const char *sql)
{
    AUTO_BUF out = {0};
    if (!sql || !(names->any_respelled || names->source->ddl->syntax == SYNTAX_MYSQL))
        return sql;
    add_respelled(names, &out, sql);
    return names_keep(names, &out);
}

const char *names_key(struct names *names, const char *kind, const char *sql)
{
    enum sql_syntax syntax = names->target->ddl->syntax;
    AUTO_BUF key = {0};
    buf_add_text(&key, kind);
    for (struct sql_token token; (token = sql_next_token_in(syntax, &sql)).kind != SQL_TOKEN_END;) {
        if (sql_token_is(token, "(") && sql_take_token(&sql, ")"))
            continue;
        buf_add_char(&key, ' ');
        sql_add_token_value(&key, syntax, token);
    }
    return names_keep(names, &key);
}
