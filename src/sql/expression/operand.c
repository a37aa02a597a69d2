/* What a declared type is to an expression. */
#include <stdlib.h>

#include "sql/expression/translate.h"

static enum type type_of_name(struct sql_token name, const char *declared, enum sql_syntax syntax)
{
    static const struct {
        const char *names;
        enum type type;
    } types[] = {
        {"boolean bool", TYPE_BOOL},
        {"tinyint smallint mediumint int integer bigint int2 int4 int8 year", TYPE_INT},
        {"decimal numeric", TYPE_DECIMAL},
        {"double float8", TYPE_DOUBLE},
        {"float real float4", TYPE_FLOAT},
        {"text varchar char character bpchar citext tinytext mediumtext longtext enum set", TYPE_TEXT},
        {"bytea blob tinyblob mediumblob longblob binary varbinary", TYPE_BYTES},
        {"bit varbit", TYPE_BITS},
        {"date", TYPE_DATE},
        {"time interval", TYPE_TIME},
        {"datetime timestamp", TYPE_TIMESTAMP},
        {"timestamptz", TYPE_INSTANT},
        {"json jsonb", TYPE_JSON},
        {"uuid", TYPE_UUID},
    };
    if (sql_token_is(name, "real") && syntax != SYNTAX_POSTGRESQL)
        return TYPE_DOUBLE;
    if (sql_token_is(name, "timestamp") && (syntax == SYNTAX_MYSQL || strcasestr(declared, " with ")))
        return TYPE_INSTANT;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (sql_token_is(name, types[i].names))
            return types[i].type;
    return TYPE_NAMED;
}

struct sql_operand sql_operand_of(const struct column_definition *source, const char *name, const char *type,
                                  enum sql_syntax target)
{
    const char *at = type;
    struct sql_token word = sql_next_token_in(target, &at), token;
    struct sql_operand operand = {source, name, type_of_name(word, type, target), .sized = strchr(type, '(') != NULL};
    if (*at == '(')
        operand.digits = (int)strtol(at + 1, NULL, 10);
    operand.case_blind = sql_token_is(word, "citext");
    operand.pads = sql_token_is(word, "char bpchar") || (sql_token_is(word, "character") && !strcasestr(at, "varying"));
    operand.enumerated = sql_token_is(word, "enum set") || (source->field.labels && word.kind == SQL_TOKEN_QUOTED);
    operand.large = target == SYNTAX_MYSQL &&
                    sql_token_is(word, "tinytext text mediumtext longtext tinyblob blob mediumblob longblob json");
    while ((token = sql_next_token_in(target, &at)).kind != SQL_TOKEN_END) {
        if (sql_token_is(token, "["))
            operand.type = TYPE_NAMED;
        if (!sql_token_is(token, "collate"))
            continue;
        operand.case_blind |= strstr(at, "_ci") || strcasestr(at, "nocase");
        operand.pads = target == SYNTAX_MYSQL ? !strstr(at, "nopad") && !strstr(at, "_0900_")
                                              : operand.pads || strcasestr(at, "rtrim");
    }
    if (operand.enumerated)
        operand.type = TYPE_TEXT;
    /* SQLite keeps an unsigned integer in a column of no type. */
    if (!*type && source->field.type == TYPE_UINT)
        operand.type = TYPE_INT;
    return operand;
}
