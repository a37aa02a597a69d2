#include "sql/drivers/mysql/binlog/ddl/declarations.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/utf8.h"

#define TEXT_TYPES "char varchar tinytext text mediumtext longtext enum set"

/* A longer spelling comes before its own start. */
static const struct {
    const char *spelling, *type, *charset;
} synonyms[] = {
    {"national character varying", "varchar", "utf8mb3"},
    {"national char varying", "varchar", "utf8mb3"},
    {"national varchar", "varchar", "utf8mb3"},
    {"nchar varchar", "varchar", "utf8mb3"},
    {"nchar varying", "varchar", "utf8mb3"},
    {"nvarchar", "varchar", "utf8mb3"},
    {"national character", "char", "utf8mb3"},
    {"national char", "char", "utf8mb3"},
    {"nchar", "char", "utf8mb3"},
    {"character varying", .type = "varchar"},
    {"char varying", .type = "varchar"},
    {"varcharacter", .type = "varchar"},
    {"character", .type = "char"},
    {"long varbinary", .type = "mediumblob"},
    {"long", .type = "mediumtext"},
    {"integer", .type = "int"},
    {"int1", .type = "tinyint"},
    {"int2", .type = "smallint"},
    {"int3", .type = "mediumint"},
    {"middleint", .type = "mediumint"},
    {"int4", .type = "int"},
    {"int8", .type = "bigint"},
    {"serial", .type = "bigint unsigned"},
    {"bool", .type = "tinyint(1)"},
    {"boolean", .type = "tinyint(1)"},
    {"dec", .type = "decimal"},
    {"fixed", .type = "decimal"},
    {"numeric", .type = "decimal"},
    {"float4", .type = "float"},
    {"float8", .type = "double"},
};

static void read_type_name(struct ddl_parser *parser, struct buf *type, const char **charset)
{
    for (size_t i = 0; i < COUNT_OF(synonyms); i++) {
        if (ddl_take_phrase(parser, synonyms[i].spelling)) {
            buf_add_text(type, synonyms[i].type);
            *charset = synonyms[i].charset;
            return;
        }
    }
    for (const char *at = ddl_take_table(parser).table; *at; at++) /* MariaDB may name a schema of types. */
        buf_add_char(type, (char)tolower((unsigned char)*at));
    if (bytes_is(buf_bytes(type), "real"))
        buf_set(type, bytes_of(parser->real_is_float ? "float" : "double"));
    ddl_take(parser, "precision");
}

static bool sees_text(const struct ddl_parser *parser)
{
    struct sql_token token = ddl_peek(parser);
    return token.kind == SQL_TOKEN_STRING || (token.kind == SQL_TOKEN_QUOTED && *token.text.data == '"');
}

static void read_label(struct ddl_parser *parser, struct buf *label)
{
    if (sees_text(parser)) {
        sql_add_token_value(label, SYNTAX_MYSQL, ddl_next(parser));
        return;
    }
    bool quoted = ddl_take(parser, "x");
    const char *hex = ddl_take_name(parser);
    if (!quoted && !starts_with(hex, "0x")) {
        ddl_fail(parser);
        return;
    }
    for (hex += quoted ? 0 : 2; hex_value(hex[0]) >= 0 && hex_value(hex[1]) >= 0; hex += 2)
        buf_add_char(label, (char)(hex_value(hex[0]) * 16 + hex_value(hex[1])));
}

static void read_labels(struct ddl_parser *parser, struct buf *type)
{
    ddl_expect(parser, "(");
    const char *before = "('";
    do {
        AUTO_BUF label = {0};
        read_label(parser, &label);
        while (label.size > 0 && label.data[label.size - 1] == ' ')
            label.size--;
        if (!utf8_valid(buf_bytes(&label)) || strlen(buf_text(&label)) != label.size)
            ddl_fail(parser);
        buf_add_text(type, before);
        for (size_t i = 0; i < label.size; i++) {
            buf_add(type, &label.data[i], label.data[i] == '\'' || label.data[i] == '\\');
            buf_add_char(type, label.data[i]);
        }
        before = "','";
    } while (ddl_take(parser, ","));
    buf_add_text(type, "')");
    ddl_expect(parser, ")");
}

static void read_sizes(struct ddl_parser *parser, struct buf *type)
{
    enum { FLOAT_BITS = 24 };
    bool sized = ddl_take(parser, "(");
    unsigned long size = sized ? strtoul(ddl_take_name(parser), NULL, 10) : 0;
    bool scaled = sized && ddl_take(parser, ",");
    unsigned long scale = scaled ? strtoul(ddl_take_name(parser), NULL, 10) : 0;
    if (sized)
        ddl_expect(parser, ")");
    const char *name = buf_text(type);
    if (strcmp(name, "decimal") == 0) {
        buf_printf(type, "(%lu,%lu)", size > 0 ? size : 10, scale);
    } else if (scaled) {
        buf_printf(type, "(%lu,%lu)", size, scale);
    } else if (strcmp(name, "float") == 0) {
        buf_set(type, bytes_of(size > FLOAT_BITS ? "double" : "float"));
    } else if (word_is_in(name, "text blob") && size > 0) {
        const char *kind = *name == 't' ? "text" : "blob";
        size *= *name == 't' ? 4 : 1; /* Room for the widest characters. */
        buf_set(type, bytes_of(size <= UINT8_MAX ? "tiny" : size <= UINT16_MAX ? "" : size >> 24 ? "long" : "medium"));
        buf_add_text(type, kind);
    } else if (word_is_in(name, "char binary bit varchar varbinary")) {
        buf_printf(type, "(%lu)", sized ? size : 1);
    } else if (size > 0) {
        buf_printf(type, "(%lu)", size);
    }
}

static void read_type(struct ddl_parser *parser, struct binlog_column *column)
{
    AUTO_BUF type = {0};
    read_type_name(parser, &type, &column->charset);
    if (parser->mariadb && bytes_is(buf_bytes(&type), "json")) {
        buf_set(&type, bytes_of("longtext"));
        column->charset = "utf8mb4";
        column->holds_json = true;
    }
    if (word_is_in(buf_text(&type), "enum set"))
        read_labels(parser, &type);
    else
        read_sizes(parser, &type);
    bool is_unsigned = false, zerofill = false;
    while (ddl_sees(parser, "signed unsigned zerofill")) {
        is_unsigned |= !ddl_sees(parser, "signed");
        zerofill |= sql_token_is(ddl_next(parser), "zerofill");
    }
    buf_printf(&type, "%s%s", is_unsigned ? " unsigned" : "", zerofill ? " zerofill" : "");
    column->type = ddl_keep(parser, &type);
}

void ddl_read_default(struct ddl_parser *parser, struct binlog_column *column)
{
    AUTO_BUF text = {0};
    column->default_kind = DEFAULT_CONSTANT;
    column->default_text = NULL;
    buf_add_text(&text, ddl_take(parser, "-") ? "-" : "");
    ddl_take(parser, "+ _utf8 _utf8mb3 _utf8mb4 n");
    if (sees_text(parser)) {
        while (sees_text(parser))
            sql_add_token_value(&text, SYNTAX_MYSQL, ddl_next(parser));
    } else if (ddl_peek(parser).kind == SQL_TOKEN_NUMBER) {
        buf_add_bytes(&text, ddl_next(parser).text);
    } else if (ddl_sees(parser, "true false")) {
        buf_add_char(&text, sql_token_is(ddl_next(parser), "true") ? '1' : '0');
    } else {
        column->default_kind = ddl_sees(parser, "null") ? DEFAULT_NONE
                               : ddl_sees(parser, "current_timestamp now localtime localtimestamp")
                                   ? DEFAULT_NOW
                                   : DEFAULT_EXPRESSION;
        ddl_skip(parser);
        return;
    }
    /* The catalogue shows some characters as "?", and bytes as they are. */
    if (!utf8_valid(buf_bytes(&text)) || strchr(buf_text(&text), '?') || strlen(buf_text(&text)) != text.size)
        column->default_kind = DEFAULT_EXPRESSION;
    else
        column->default_text = ddl_keep(parser, &text);
}

void ddl_set_charset(struct ddl_parser *parser, struct binlog_column *column, const char *charset)
{
    column->charset = charset;
    if (!charset)
        ddl_fail(parser);
    if (!charset || strcmp(charset, "binary") != 0 || column_is(column, "enum set"))
        return;
    bool is_char = column_is(column, "char varchar");
    const char *word = strstr(column->type, is_char ? "char" : "text");
    AUTO_BUF type = {0};
    if (word)
        buf_printf(&type, "%.*s%s%s", (int)(word - column->type), column->type, is_char ? "binary" : "blob", word + 4);
    column->type = ddl_keep(parser, &type);
    column->charset = NULL;
}

static void read_check(struct ddl_parser *parser, struct binlog_column *column)
{
    struct ddl_parser inside = *parser;
    if (parser->mariadb && ddl_take_phrase(&inside, "( json_valid (")) {
        ddl_next(&inside);
        column->holds_json |= ddl_take(&inside, ")") && ddl_take(&inside, ") and");
    }
    ddl_skip(parser);
}

static void read_actions(struct ddl_parser *parser, struct binlog_key *key)
{
    static const char *const actions[] = {[KEY_NO_ACTION] = "no action",
                                          [KEY_RESTRICT] = "restrict",
                                          [KEY_CASCADE] = "cascade",
                                          [KEY_SET_NULL] = "set null",
                                          [KEY_SET_DEFAULT] = "set default"};
    if (ddl_take(parser, "match"))
        ddl_next(parser);
    while (ddl_take(parser, "on")) {
        enum key_action *action = sql_token_is(ddl_next(parser), "delete") ? &key->on_delete : &key->on_update;
        size_t i = 0;
        while (i < COUNT_OF(actions) && !ddl_take_phrase(parser, actions[i]))
            i++;
        *action = i < COUNT_OF(actions) ? (enum key_action)i : *action;
    }
}

static void read_attribute(struct ddl_parser *parser, struct column_declaration *declared)
{
    struct binlog_column *column = &declared->column;
    if (ddl_take_charset(parser, &column->charset))
        return;
    if (ddl_take_phrase(parser, "not null")) {
        column->not_null = true;
    } else if (ddl_take_phrase(parser, "serial default value")) {
        column->automatic = declared->unique = true;
    } else if (ddl_take(parser, "default")) {
        ddl_read_default(parser, column);
    } else if (ddl_take(parser, "as")) {
        column->generated = true;
        column->ends_version = ddl_take_phrase(parser, "row end");
    } else if (ddl_take(parser, "check")) {
        read_check(parser, column);
    } else if (ddl_take(parser, "unique")) {
        declared->unique = true;
        ddl_take(parser, "key");
    } else if (ddl_take(parser, "after")) {
        declared->after = ddl_take_name(parser);
    } else if (ddl_take(parser, "references")) {
        declared->references = parser->at;
        ddl_take_table(parser);
        if (ddl_sees(parser, "("))
            ddl_skip(parser);
        read_actions(parser, &(struct binlog_key){0});
    } else if (ddl_take(parser, "column_format storage")) {
        ddl_next(parser);
    } else if (ddl_take_phrase(parser, "with system versioning")) {
        declared->versions = true;
    } else {
        declared->primary |= ddl_sees(parser, "key");
        declared->first |= ddl_sees(parser, "first");
        column->automatic |= ddl_sees(parser, "auto_increment");
        column->invisible |= ddl_sees(parser, "invisible");
        column->charset = ddl_sees(parser, "ascii")     ? "latin1"
                          : ddl_sees(parser, "unicode") ? "ucs2"
                          : ddl_sees(parser, "byte")    ? "binary"
                                                        : column->charset;
        ddl_skip(parser);
    }
}

struct column_declaration ddl_read_column(struct ddl_parser *parser, const struct binlog_table *table)
{
    struct column_declaration declared = {.column.name = ddl_take_name(parser)};
    struct binlog_column *column = &declared.column;
    column->automatic = declared.unique = ddl_sees(parser, "serial");
    read_type(parser, column);
    bool nullable = false;
    while (!ddl_ends_item(parser) && !ddl_sees(parser, "partition")) {
        nullable |= ddl_sees(parser, "null");
        read_attribute(parser, &declared);
    }
    column->not_null |= column->automatic;
    /* With explicit_defaults_for_timestamp off, such a column is filled with the present time. */
    if (column_is(column, "timestamp") && !nullable && column->default_kind == DEFAULT_NONE)
        column->refilled = true;
    if (column_is(column, TEXT_TYPES))
        ddl_set_charset(parser, column, column->charset ? column->charset : table->charset);
    else
        column->charset = NULL;
    return declared;
}

static void add_name(struct ddl_parser *parser, const char ***names, size_t *count, const char *name)
{
    const char **grown = (const char **)arena_grow(parser->arena, (void *)*names, *count, sizeof *grown);
    if (!grown) {
        ddl_fail(parser);
        return;
    }
    grown[(*count)++] = name;
    *names = grown;
}

static void read_parts(struct ddl_parser *parser, struct binlog_key *key)
{
    ddl_expect(parser, "(");
    do {
        if (!ddl_sees(parser, "("))
            add_name(parser, &key->columns, &key->column_count, ddl_take_name(parser));
        key->partial |= ddl_sees(parser, "( without");
        ddl_skip_item(parser);
    } while (ddl_take(parser, ","));
    ddl_expect(parser, ")");
}

static void read_parent(struct ddl_parser *parser, const struct binlog_table *table, struct binlog_key *key)
{
    struct binlog_key parent = *key;
    const char *database = parser->database;
    parser->database = table->name.schema;
    key->parent = ddl_take_table(parser);
    parser->database = database;
    if (ddl_sees(parser, "(")) {
        parent = (struct binlog_key){0};
        read_parts(parser, &parent);
    }
    if (parent.column_count != key->column_count)
        ddl_fail(parser);
    key->parent_columns = parent.columns;
    read_actions(parser, key);
}

/* The name that the server gives a key that has none. */
static const char *make_name(struct ddl_parser *parser, const struct binlog_table *table, const struct binlog_key *key)
{
    AUTO_BUF name = {0};
    if (key->kind == KEY_FOREIGN) {
        unsigned long last = 0;
        buf_printf(&name, "%s_ibfk_", table->name.table);
        for (size_t i = 0; i < table->key_count; i++)
            if (table->keys[i].kind == KEY_FOREIGN && starts_with(table->keys[i].name, buf_text(&name)))
                last = MAX_OF(last, strtoul(table->keys[i].name + name.size, NULL, 10));
        buf_printf(&name, "%lu", last + 1);
        return ddl_keep(parser, &name);
    }
    const char *stem = key->column_count > 0 ? key->columns[0] : "functional_index";
    buf_add_text(&name, stem);
    for (int number = 2; !name.failed && table_find_key(table, buf_text(&name), false); number++) {
        name.size = 0;
        buf_printf(&name, "%s_%d", stem, number);
    }
    return ddl_keep(parser, &name);
}

static void add_key(struct ddl_parser *parser, struct binlog_key key, struct binlog_table *table)
{
    key.name = key.kind == KEY_PRIMARY ? "PRIMARY" : key.name ? key.name : make_name(parser, table, &key);
    if (!parser->failed && !table_find_key(table, key.name, key.kind == KEY_FOREIGN) &&
        !table_add_key(table, &key, parser->arena))
        ddl_fail(parser);
}

void ddl_add_column_keys(struct ddl_parser *parser, const struct column_declaration *declared,
                         struct binlog_table *table)
{
    table->versioned |= declared->versions;
    if (declared->primary || declared->unique) {
        struct binlog_key key = {.kind = declared->primary ? KEY_PRIMARY : KEY_UNIQUE};
        add_name(parser, &key.columns, &key.column_count, declared->column.name);
        add_key(parser, key, table);
    }
    if (declared->references && parser->mariadb && !parser->failed) { /* MySQL ignores it. */
        struct binlog_key key = {.kind = KEY_FOREIGN};
        struct ddl_parser inner = *parser;
        inner.at = declared->references;
        add_name(&inner, &key.columns, &key.column_count, declared->column.name);
        read_parent(&inner, table, &key);
        add_key(&inner, key, table);
        if (inner.failed)
            ddl_fail(parser);
    }
}

bool ddl_sees_constraint(const struct ddl_parser *parser)
{
    struct ddl_parser ahead = *parser;
    return ddl_sees(parser, "constraint primary unique foreign key index fulltext spatial check") ||
           ddl_take_phrase(&ahead, "period for") || ddl_take_phrase(&ahead, "period if") ||
           (ddl_take(&ahead, "vector") && ddl_sees(&ahead, "key index ("));
}

void ddl_add_constraint(struct ddl_parser *parser, struct binlog_table *table)
{
    struct binlog_key key = {.kind = KEY_PLAIN};
    const char *symbol = NULL;
    if (ddl_take(parser, "constraint")) {
        ddl_take_phrase(parser, "if not exists");
        symbol = ddl_sees(parser, "primary unique foreign check") ? NULL : ddl_take_name(parser);
    }
    if (!ddl_sees(parser, "check period")) {
        key.kind = ddl_sees(parser, "primary")   ? KEY_PRIMARY
                   : ddl_sees(parser, "unique")  ? KEY_UNIQUE
                   : ddl_sees(parser, "foreign") ? KEY_FOREIGN
                                                 : KEY_PLAIN;
        ddl_next(parser);
        ddl_take(parser, "key index");
        ddl_take_phrase(parser, "if not exists");
        key.name = ddl_sees(parser, "( using") ? symbol : ddl_take_name(parser);
        while (!ddl_ends_item(parser) && !ddl_sees(parser, "("))
            ddl_next(parser);
        read_parts(parser, &key);
        if (key.kind == KEY_FOREIGN) {
            key.name = symbol || !parser->mariadb ? symbol : key.name;
            ddl_expect(parser, "references");
            read_parent(parser, table, &key);
        }
        add_key(parser, key, table);
    }
    ddl_skip_item(parser);
}
