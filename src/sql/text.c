#include "sql/text.h"

#include <inttypes.h>

#include "base/number/number.h"
#include "base/word.h"

struct range {
    const char *open, *after;
    int64_t low, high;
    int width;
};

/* The first "[low-high]" that follows a plain name. */
static bool find_range(const char *table, struct range *range)
{
    const char *open = table;
    while (is_word(*open) || *open == '.')
        open++;
    if (*open != '[' || open == table || open[-1] == '.')
        return false;
    const char *dash = open + 1 + strspn(open + 1, "0123456789");
    const char *close = *dash == '-' ? dash + 1 + strspn(dash + 1, "0123456789") : dash;
    struct bytes first = bytes_between(open + 1, dash);
    int64_t from;
    int64_t to;
    if (*dash != '-' || *close != ']' || !int_parse(first, &from) || !int_parse(bytes_between(dash + 1, close), &to))
        return false;
    struct bytes lower = from <= to ? first : bytes_between(dash + 1, close);
    *range =
        (struct range){open, close + 1, MIN_OF(from, to), MAX_OF(from, to), lower.data[0] == '0' ? (int)lower.size : 0};
    return true;
}

static bool add_table(const char *table, int ranges_left, const char ***tables, size_t *count, struct arena *arena,
                      struct err *err)
{
    if (!table)
        return err_no_memory(err);
    struct range range;
    if (ranges_left > 0 && find_range(table, &range)) {
        for (uint64_t number = (uint64_t)range.low; number <= (uint64_t)range.high; number++) {
            const char *name = arena_printf(arena, "%.*s%0*" PRIu64 "%s", (int)(range.open - table), table, range.width,
                                            number, range.after);
            if (!add_table(name, ranges_left - 1, tables, count, arena, err))
                return false;
        }
        return true;
    }
    if (*count >= SQL_MAX_TABLES)
        return err_set(err, ERR_CONFIG, "more than %d tables", SQL_MAX_TABLES);
    *tables = (const char **)arena_grow(arena, (void *)*tables, *count, sizeof **tables);
    if (!*tables)
        return err_no_memory(err);
    (*tables)[(*count)++] = table;
    return true;
}

/* The end of the first table in a list: a comma inside brackets or quotes does not count. */
static const char *table_end(const char *at)
{
    char quote = 0;
    for (int depth = 0; *at && (*at != ',' || quote || depth > 0); at++) {
        if (quote)
            quote = (char)(*at == quote ? 0 : quote);
        else if (*at == '\'' || *at == '"' || *at == '`')
            quote = *at;
        else
            depth += (*at == '(') - (*at == ')');
    }
    return at;
}

bool sql_expand_tables(const char *entry, const char ***tables, size_t *count, struct arena *arena, struct err *err)
{
    enum { MAX_RANGES = 4 };
    size_t before = *count;
    for (const char *at = entry; *at;) {
        const char *end = table_end(at);
        struct bytes name = bytes_trim(bytes_between(at, end));
        if (name.size > 0 && !add_table(arena_copy(arena, name.data, name.size), MAX_RANGES, tables, count, arena, err))
            return false;
        at = *end ? end + 1 : end;
    }
    return *count > before || err_set(err, ERR_CONFIG, "a table's name is blank");
}

const char *sql_tidy(const char *sql, struct arena *arena)
{
    static const char wide_semicolon[] = "；";
    struct bytes text = bytes_trim(bytes_of(sql));
    size_t wide = strlen(wide_semicolon);
    if (text.size > 0 && text.data[text.size - 1] == ';')
        text.size--;
    else if (text.size >= wide && memcmp(text.data + text.size - wide, wide_semicolon, wide) == 0)
        text.size -= wide;
    return arena_printf(arena, "%.*s%s", BYTES_ARGS(text), strstr(sql, "--") || strchr(sql, '#') ? "\n" : "");
}

bool sql_starts_with(const char *sql, const char *words)
{
    for (;;) {
        sql += strspn(sql, " \t\r\n(");
        const char *comment_end = starts_with(sql, "/*") ? strstr(sql + 2, "*/") : NULL;
        if (comment_end)
            sql = comment_end + 2;
        else if (starts_with(sql, "--") || *sql == '#')
            sql += strcspn(sql, "\n");
        else
            break;
    }
    char word[16];
    size_t size = 0;
    for (; size < sizeof word - 1 && is_word(sql[size]); size++)
        word[size] = sql[size];
    word[size] = '\0';
    return url_word_index(words, word) >= 0;
}

bool sql_mentions(const char *sql, const char *name)
{
    for (const char *at = sql; (at = strcasestr(at, name)); at++)
        if ((at == sql || !is_word(at[-1])) && !is_word(at[strlen(name)]))
            return true;
    return false;
}

void sql_add_replacing(struct buf *out, const char *text, const char *mark, const char *replacement)
{
    for (const char *found; (found = strstr(text, mark)); text = found + strlen(mark)) {
        buf_add_bytes(out, bytes_between(text, found));
        buf_add_text(out, replacement);
    }
    buf_add_text(out, text);
}

void sql_add_text(struct buf *out, const struct sql_driver *driver, const char *text)
{
    static const struct field plain_text = {.name = "", .type = TYPE_TEXT};
    out->failed |= !driver->add_literal(out, (struct value){TYPE_TEXT, {.bytes = bytes_of(text)}}, &plain_text, true);
}

void sql_add_name(struct buf *out, const struct sql_driver *driver, const char *name)
{
    buf_add_quoted(out, bytes_of(name), driver->quote);
}

bool sql_unquote(struct buf *out, struct bytes written)
{
    struct bytes name = bytes_trim(written);
    char open = (char)(name.size >= 2 ? name.data[0] : 0);
    char close = (char)(open == '[' ? ']' : open);
    if ((open != '`' && open != '"' && open != '[') || name.data[name.size - 1] != close) {
        buf_add_bytes(out, name);
        return false;
    }
    for (size_t i = 1; i < name.size - 1; i += name.data[i] == close ? 2 : 1)
        buf_add_char(out, name.data[i]);
    return true;
}

bool sql_names(const char *written, const char *name)
{
    AUTO_BUF plain = {0};
    sql_unquote(&plain, bytes_of(written));
    return bytes_is_any_case(buf_bytes(&plain), name);
}

const char *sql_schema_dot(const char *table)
{
    const char *dot = NULL;
    bool quoted = false;
    for (const char *at = table; *at; at++) {
        quoted ^= strchr("\"`[]", *at) != NULL;
        dot = *at == '.' && !quoted ? at : dot;
    }
    return dot;
}

void sql_add_bare_name(struct buf *out, const char *table)
{
    const char *dot = sql_schema_dot(table);
    sql_unquote(out, bytes_of(dot ? dot + 1 : table));
}

void sql_add_sort_key(struct buf *out, const struct sql_driver *driver, const char *column, const struct field *field)
{
    if (driver->add_sort_key)
        driver->add_sort_key(out, column, field);
    else
        buf_add_text(out, column);
}

void sql_add_condition(struct buf *out, const char *condition)
{
    if (condition)
        buf_printf(out, "%s%s", out->size > 0 ? " AND " : "", condition);
}

void sql_add_select(struct buf *out, struct sql_select select)
{
    if (select.columns)
        buf_printf(out, "SELECT %s ", select.columns);
    buf_add_text(out, select.rest);
}

void sql_add_columns(struct buf *out, const struct sql_driver *driver, const struct sql_target *target)
{
    for (size_t i = 0; i < target->sent_count; i++) {
        buf_add_text(out, i > 0 ? ", " : "");
        sql_add_name(out, driver, sql_sent_field(target, i)->name);
    }
}

void sql_add_key_columns(struct buf *out, const struct sql_driver *driver, const struct sql_key *key)
{
    for (size_t i = 0; i < key->column_count; i++) {
        buf_add_text(out, i > 0 ? ", " : "");
        sql_add_name(out, driver, key->columns[i]);
    }
}

/* SQLite lets a primary key hold NULL, but hardly any table relies on that, and most leave NOT NULL out. */
bool sql_key_identifies(const struct sql_driver *driver, const struct sql_key *key)
{
    return key->unique && !key->own_collation && (!key->nullable || (key->primary && driver->one_writer));
}

bool sql_target_is_keyed(const struct sql_driver *driver, const struct sql_target *target)
{
    return target->mode != SQL_INSERT && target->key && sql_key_identifies(driver, target->key);
}

bool sql_key_has(const struct sql_key *key, const char *column)
{
    for (size_t i = 0; i < key->column_count; i++)
        if (strcmp(key->columns[i], column) == 0)
            return true;
    return false;
}

bool sql_target_sends(const struct sql_target *target, const char *column)
{
    for (size_t i = 0; i < target->sent_count; i++)
        if (strcmp(sql_sent_field(target, i)->name, column) == 0)
            return true;
    return false;
}

const char *sql_missing_column(const struct sql_target *target)
{
    for (size_t i = 0; i < target->table->column_count; i++) {
        const struct sql_column *column = &target->table->columns[i];
        if (column->required && !sql_target_sends(target, column->field.name))
            return column->field.name;
    }
    return NULL;
}

bool sql_refuse_missing_column(const char *column, struct err *err)
{
    return err_set(err, ERR_CONFIG,
                   "its column %s is NOT NULL and has no default, so it must be in the writer's column list", column);
}

int sql_blamed_column(const struct schema *schema, const char *message)
{
    const char *after_word = strcasestr(message, "column ");
    if (!after_word)
        after_word = strstr(message, "constraint failed: ");
    for (const char *at = after_word ? strchr(after_word, ' ') + 1 : ""; *at; at++) {
        for (size_t i = 0; strchr("'\"`.", at[-1]) && i < schema->count; i++) {
            size_t size = strlen(schema->fields[i].name);
            if (strncmp(at, schema->fields[i].name, size) == 0 && strchr("'\"`,", at[size]) &&
                (!at[size] || at[size + 1] != '.'))
                return (int)i;
        }
    }
    return NO_COLUMN;
}

char *sql_escape_field(char *out, struct bytes value)
{
    static const char escapes[256] = {['\\'] = '\\', ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r'};
    const char *at = value.data;
    const char *end = at + value.size;
    while (at < end) {
        if (end - at >= 8 && !(word_equal(word_load(at), '\\') | word_below(word_load(at), '\r' + 1))) {
            out = mempcpy(out, at, 8);
            at += 8;
            continue;
        }
        for (const char *stop = at + MIN_OF(end - at, 8); at < stop; at++) {
            char escape = escapes[(unsigned char)*at];
            if (escape)
                *out++ = '\\';
            *out++ = (char)(escape ? escape : *at);
        }
    }
    return out;
}
