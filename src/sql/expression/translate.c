#include "sql/expression/translate.h"

#include <stdlib.h>

#include "base/number/decimal.h"
#include "sql/expression/term.h"

/* MySQL gives a quotient this many more digits than its dividend. */
enum { QUOTIENT_DIGITS = 4 };

struct term term_refuse(struct translator *translator, const char *fmt, ...)
{
    AUTO_BUF text = {0};
    va_list arguments;
    va_start(arguments, fmt);
    buf_vprintf(&text, fmt, arguments);
    va_end(arguments);
    err_record(translator->err, ERR_CONFIG, "%s", buf_text(&text));
    return (struct term){0};
}

static struct term keep(struct translator *translator, enum type type, const struct buf *sql)
{
    return (struct term){buf_keep(sql, translator->given->arena, translator->err), .type = type};
}

struct term term_new(struct translator *translator, enum type type, const char *fmt, ...)
{
    AUTO_BUF sql = {0};
    va_list arguments;
    va_start(arguments, fmt);
    buf_vprintf(&sql, fmt, arguments);
    va_end(arguments);
    return keep(translator, type, &sql);
}

struct term term_wrap(struct translator *translator, struct term term, const char *before, const char *after)
{
    if (!term.sql)
        return term;
    struct term wrapped = term_new(translator, term.type, "%s%s%s", before, term.sql, after);
    wrapped.scale = term.scale;
    wrapped.in_source = term.in_source;
    /* Only MySQL's functions hand a collation on. */
    wrapped.in_target = translator->to == SYNTAX_MYSQL ? term.in_target : (struct text_order){0};
    return wrapped;
}

struct term term_join(struct translator *translator, enum type type, const char *before, const struct term *terms,
                      size_t count, const char *between, const char *after)
{
    AUTO_BUF sql = {0};
    struct term joined = {0};
    buf_add_text(&sql, before);
    for (size_t i = 0; i < count; i++) {
        if (!terms[i].sql)
            return terms[i];
        buf_printf(&sql, "%s%s", i > 0 ? between : "", terms[i].sql);
        joined.in_source.case_blind |= terms[i].in_source.case_blind && translator->from == SYNTAX_MYSQL;
        joined.in_source.pads |= terms[i].in_source.pads && translator->from == SYNTAX_MYSQL;
        joined.in_target.case_blind |= terms[i].in_target.case_blind && translator->to == SYNTAX_MYSQL;
        joined.scale = MIN_OF(joined.scale, terms[i].scale) < 0 ? -1 : MAX_OF(joined.scale, terms[i].scale);
    }
    buf_add_text(&sql, after);
    joined.sql = keep(translator, type, &sql).sql;
    joined.type = type;
    return joined;
}

/* ---- Constants and columns. ---- */

static struct term constant(struct term term, const char *text)
{
    term.constant = text;
    return term;
}

struct term term_text(struct translator *translator, const char *text)
{
    AUTO_BUF sql = {0};
    sql_add_quoted_text(&sql, translator->to, text);
    return constant(keep(translator, TYPE_TEXT, &sql), text);
}

static struct term truth(struct translator *translator, bool value)
{
    const char *digit = value ? "1" : "0", *word = value ? "TRUE" : "FALSE";
    return (struct term){translator->to == SYNTAX_SQLITE ? digit : word, TYPE_BOOL, .constant = digit};
}

static struct term number(struct translator *translator, const char *text)
{
    struct decimal decimal;
    if (!decimal_parse(bytes_of(text), &decimal) || decimal.class != DECIMAL_FINITE)
        return term_refuse(translator, "%s is no plain number", text);
    const char *point = strchr(text, '.');
    bool real = strpbrk(text, "eE") || (point && translator->from == SYNTAX_SQLITE);
    struct term term = term_new(translator, real ? TYPE_DOUBLE : point ? TYPE_DECIMAL : TYPE_INT, "%s", text);
    term.scale = point ? (int)strspn(point + 1, "0123456789") : 0;
    term.never_zero = strcspn(text, "123456789") < strcspn(text, "eE");
    return constant(term, text);
}

static struct term bytes_constant(struct translator *translator, const char *hex)
{
    bool postgresql = translator->to == SYNTAX_POSTGRESQL;
    return constant(term_new(translator, TYPE_BYTES, postgresql ? "'\\x%s'::bytea" : "x'%s'", hex), hex);
}

/* SQLite holds bits as a text of digits. */
static struct term bits_constant(struct translator *translator, const char *digits)
{
    if (digits[strspn(digits, "01")])
        return term_refuse(translator, "%s is no string of bits", digits);
    return constant(term_new(translator, TYPE_BITS, translator->to == SYNTAX_SQLITE ? "'%s'" : "b'%s'", digits),
                    digits);
}

static bool is_numeric(enum type type)
{
    return type == TYPE_BOOL || type_is_number(type);
}

/* The type that the column has in an expression. TYPE_NAMED if it has changed so that no operator means the same. */
static enum type type_of_column(const struct sql_operand *column)
{
    enum type own = column->source->field.type, now = column->type;
    if (column->source->out_of_range)
        return TYPE_NAMED;
    if (own == TYPE_UINT || own == TYPE_BOOL || (own == TYPE_INT && now == TYPE_BOOL))
        return now == TYPE_BOOL || now == TYPE_INT || now == TYPE_DECIMAL ? now : TYPE_NAMED;
    if (own == TYPE_FLOAT && now == TYPE_DOUBLE)
        return own;
    if (own == TYPE_DURATION)
        own = TYPE_TIME;
    bool as_text = now == TYPE_TEXT && (own == TYPE_UUID || own == TYPE_JSON || own == TYPE_BITS);
    return own == now || as_text || (own == TYPE_INSTANT && now == TYPE_TIMESTAMP) ? own : TYPE_NAMED;
}

static const struct sql_operand *find_operand(const struct translator *translator, const char *name)
{
    const struct sql_operand *found = NULL;
    if (translator->subject)
        return strcasecmp(name, "value") == 0 ? translator->subject : NULL;
    for (size_t i = 0; i < translator->given->operand_count; i++)
        if ((found ? strcmp : strcasecmp)(translator->given->operands[i].source->field.name, name) == 0)
            found = &translator->given->operands[i];
    return found;
}

static int scale_of(const struct field *field)
{
    return field->type != TYPE_DECIMAL ? 0 : field->precision > 0 ? MAX_OF(field->scale, 0) : -1;
}

static struct term term_of_name(struct translator *translator, const char *name)
{
    const struct sql_operand *column = find_operand(translator, name);
    /* SQLite takes a name in double quotes that it does not know for a text. */
    if (!column)
        return translator->from == SYNTAX_SQLITE && !word_is_in_any_case(name, "rowid oid _rowid_")
                   ? term_text(translator, name)
                   : term_refuse(translator, "%s is no column", name);
    if (translator->for_default && translator->to != SYNTAX_MYSQL)
        return term_refuse(translator, "a default cannot read another column there");
    return (struct term){column->name,
                         type_of_column(column),
                         scale_of(&column->source->field),
                         .column = column,
                         .in_source = {column->source->case_blind, column->source->pads},
                         .in_target = {column->case_blind, column->pads}};
}

/* ---- Conversions. ---- */

static struct term convert_text_constant(struct translator *translator, struct term term, enum type type)
{
    AUTO_BUF hex = {0};
    if (type == TYPE_BOOL && word_is_in(term.constant, "0 1 t f true false"))
        return truth(translator, word_is_in(term.constant, "1 t true"));
    if (is_numeric(type))
        return term_convert(translator, number(translator, term.constant), type);
    if (type_is_time(type))
        return time_constant(translator, term.constant, type);
    if (type == TYPE_BITS)
        return bits_constant(translator, term.constant);
    term.type = type;
    if (type != TYPE_BYTES)
        return term;
    if (translator->from == SYNTAX_POSTGRESQL && starts_with(term.constant, "\\x"))
        return bytes_constant(translator, term.constant + 2);
    buf_add_hex(&hex, bytes_of(term.constant));
    struct term kept = keep(translator, TYPE_BYTES, &hex);
    return kept.sql ? bytes_constant(translator, kept.sql) : kept;
}

static struct term convert_number(struct translator *translator, struct term term, enum type type)
{
    if (type == TYPE_BOOL)
        return term.constant ? truth(translator, term.never_zero)
                             : term_new(translator, TYPE_BOOL, "(%s <> 0)", term.sql);
    if (term.type == TYPE_BOOL && term.constant)
        return number(translator, term.constant);
    if (term.type == TYPE_BOOL && translator->to == SYNTAX_POSTGRESQL)
        term = term_wrap(translator, term, "CAST(", " AS integer)");
    term.type = term.type == TYPE_BOOL ? TYPE_INT : term.type;
    return term;
}

/* A number keeps its own type, unless it becomes a condition or was one. */
struct term term_convert(struct translator *translator, struct term term, enum type type)
{
    if (!term.sql || term.type == TYPE_NULL || (term.type == type && type != TYPE_NAMED))
        return term;
    if (term.clock)
        return clock_as(translator, term, type);
    if (term.type == TYPE_TEXT && term.constant && type != TYPE_NAMED)
        return convert_text_constant(translator, term, type);
    if (term.type == TYPE_BITS && term.constant && type == TYPE_BOOL)
        return truth(translator, strchr(term.constant, '1') != NULL);
    if (is_numeric(term.type) && is_numeric(type))
        return convert_number(translator, term, type);
    if (type == TYPE_TEXT && term.constant && (term.type == TYPE_INT || term.type == TYPE_UUID))
        return term_text(translator, term.constant);
    if (type == TYPE_TEXT && term.column && term.column->source->own_type &&
        strstr(term.column->source->own_type, " zerofill"))
        return term_refuse(translator, "the column %s has zeros before it as a text", term.column->source->field.name);
    if (type == TYPE_TEXT && (term.type == TYPE_INT || term.type == TYPE_UUID))
        return term_new(translator, TYPE_TEXT, "CAST(%s AS %s)", term.sql,
                        translator->to == SYNTAX_MYSQL ? "CHAR" : "text");
    if (term.column && term.type == TYPE_NAMED)
        return term_refuse(translator, "the column %s has another kind of type there", term.column->source->field.name);
    return term_refuse(translator, "it takes a value of type %s for one of type %s", type_name(term.type),
                       type_name(type));
}

/* The type that decides a comparison. A constant text gives way to any other, and 0 and 1 to a boolean. */
static enum type common_type(const struct term *terms, size_t count)
{
    enum type type = TYPE_NULL;
    bool has_text = false, has_integer = false;
    for (size_t i = 0; i < count; i++) {
        const struct term *term = &terms[i];
        if (term->constant && term->type == TYPE_TEXT)
            has_text = true;
        else if (term->constant && term->type == TYPE_INT && word_is_in(term->constant, "0 1"))
            has_integer = true;
        else if (type == TYPE_NULL || (is_numeric(type) && is_numeric(term->type)))
            type = MAX_OF(type, term->type);
    }
    return type != TYPE_NULL ? type : has_integer ? TYPE_INT : has_text ? TYPE_TEXT : TYPE_NULL;
}

struct term terms_unite(struct translator *translator, struct term *terms, size_t count)
{
    enum type type = common_type(terms, count);
    for (size_t i = 0; i < count; i++) {
        /* MySQL would compare a text with a number as two numbers. */
        if (terms[i].sql && type == TYPE_TEXT && is_numeric(terms[i].type))
            return term_refuse(translator, "it mixes a text and a number");
        terms[i] = term_convert(translator, terms[i], type);
        if (!terms[i].sql)
            return terms[i];
    }
    return term_join(translator, type, "", terms, count, "", "");
}

static struct term cast_constant(struct translator *translator, struct term term, const char *name, enum type type)
{
    if (strcmp(term.constant, "now") == 0 && type_is_time(type) && translator->for_default)
        return clock_as(translator, (struct term){"", TYPE_INSTANT, 6, .clock = LOCAL_CLOCK}, type);
    /* A type that is not known here, such as an enumeration or an array, arrives as its text. */
    if (term.type == TYPE_TEXT && (type == TYPE_NAMED || strcmp(name, "interval") == 0))
        return term;
    term = term_convert(translator, term, type);
    if (term.sql && type_is_number(type) && ((type == TYPE_INT && term.type != type) || strchr(name, '(')))
        return term_refuse(translator, "its cast to %s may round", name);
    term.type = type_is_number(type) ? MAX_OF(type, TYPE_INT) : term.type;
    return term;
}

/* Only a cast that loses nothing is translated. PostgreSQL shows many that it has added itself. */
static struct term term_of_cast(struct translator *translator, const struct sql_node *node)
{
    static const struct column_definition nothing;
    struct term term = term_of(translator, node->operands[0]);
    enum type type = sql_operand_of(&nothing, "", node->text, SYNTAX_POSTGRESQL).type;
    if (!term.sql || term.type == TYPE_NULL)
        return term;
    if (translator->from != SYNTAX_POSTGRESQL && !(type == TYPE_INT && term.type == TYPE_INT))
        return term_refuse(translator, "there is no translation for its cast to %s", node->text);
    if (term.constant)
        return cast_constant(translator, term, node->text, type);
    if (term.clock)
        return clock_as(translator, term, type);
    bool narrows = strchr(node->text, '(') || (type_is_number(type) && (type < term.type || type == TYPE_FLOAT));
    if (narrows || (term.type != TYPE_BOOL && type == TYPE_BOOL))
        return term_refuse(translator, "its cast to %s may change the value", node->text);
    if (type == TYPE_DOUBLE && type_is_number(term.type) && term.type != type)
        return term_new(translator, TYPE_DOUBLE, "(%s * 1e0)", term.sql);
    if (type_is_number(type) && type_is_number(term.type)) {
        term.type = type;
        return term;
    }
    term = term_convert(translator, term, type);
    if (type == TYPE_TEXT && term.in_source.pads)
        term = term_plain_text(translator, term);
    term.in_source = (struct text_order){.case_blind = strstr(node->text, "citext") != NULL};
    return term;
}

/* ---- Operators. ---- */

static bool prepare_comparison(struct translator *translator, struct term *terms, size_t count, bool orders)
{
    struct term united = terms_unite(translator, terms, count);
    if (!united.sql)
        return false;
    if (united.type == TYPE_JSON || (orders && (united.type == TYPE_TEXT || united.type == TYPE_UUID)))
        return term_refuse(translator, "the systems %s differently", orders ? "sort texts" : "compare JSON").sql;
    return united.type != TYPE_TEXT || texts_align(translator, terms, count);
}

static struct term compare(struct translator *translator, const char *operator, struct term * terms, size_t count)
{
    static const char *const null_safe[] = {
        [SYNTAX_MYSQL] = "<=>", [SYNTAX_POSTGRESQL] = "IS NOT DISTINCT FROM", [SYNTAX_SQLITE] = "IS"};
    if (strcmp(operator, "is") == 0 && terms[1].type == TYPE_NULL)
        return term_new(translator, TYPE_BOOL, "(%s IS NULL)", terms[0].sql);
    if (!prepare_comparison(translator, terms, count, !word_is_in(operator, "= <> is in")))
        return (struct term){0};
    if (strcmp(operator, "between") == 0)
        return term_new(translator, TYPE_BOOL, "(%s BETWEEN %s AND %s)", terms[0].sql, terms[1].sql, terms[2].sql);
    if (strcmp(operator, "in") != 0)
        return term_new(translator, TYPE_BOOL, "(%s %s %s)", terms[0].sql,
                        strcmp(operator, "is") == 0 ? null_safe[translator->to] : operator, terms[1].sql);
    struct term list = term_join(translator, TYPE_BOOL, "", terms + 1, count - 1, ", ", "");
    return list.sql ? term_new(translator, TYPE_BOOL, "(%s IN (%s))", terms[0].sql, list.sql) : list;
}

struct term term_equal(struct translator *translator, struct term first, struct term second)
{
    return compare(translator, "=", (struct term[]){first, second}, 2);
}

/* Makes the target compute with a number as one of that type. Only PostgreSQL computes with small integers. */
static struct term widen(struct translator *translator, struct term term, enum type type)
{
    bool postgresql = translator->to == SYNTAX_POSTGRESQL;
    if (type == TYPE_DOUBLE && (term.constant || term.type != type))
        return term_wrap(translator, term, postgresql ? "CAST(" : "(",
                         postgresql ? " AS double precision)" : " * 1e0)");
    if (type == TYPE_INT && postgresql && !(term.sql && starts_with(term.sql, "(CAST(")))
        return term_wrap(translator, term, "CAST(", " AS bigint)");
    return term;
}

/* The number of zeros of 10, 100 and so on; 0 for any other term. */
static int power_of_ten(struct term term)
{
    size_t zeros = term.constant && *term.constant == '1' ? strspn(term.constant + 1, "0") : 0;
    const char *rest = zeros > 0 ? term.constant + 1 + zeros : "x";
    return rest[*rest == '.' ? 1 + strspn(rest + 1, "0") : 0] ? 0 : (int)zeros;
}

static struct term divide(struct translator *translator, const char *operator, struct term * terms, enum type type)
{
    bool whole = type == TYPE_INT && (*operator!= '/' || translator->from != SYNTAX_MYSQL);
    int zeros = power_of_ten(terms[1]);
    if (!terms[1].never_zero && translator->to == SYNTAX_SQLITE)
        return term_refuse(translator, "SQLite would not refuse a division by zero");
    if (!terms[1].never_zero && translator->from == SYNTAX_SQLITE)
        terms[1] = term_wrap(translator, terms[1], "NULLIF(", ", 0)");
    if (whole) {
        const char *sign = *operator== '%' ? " % " : translator->to == SYNTAX_MYSQL ? " DIV " : " / ";
        return term_join(translator, type, "(", terms, 2, sign, ")");
    }
    if (*operator== '/' && type == TYPE_DOUBLE)
        return term_join(translator, type, "(", terms, 2, " / ", ")");
    if (*operator!= '/' || zeros == 0 || zeros> QUOTIENT_DIGITS)
        return term_refuse(translator, "the systems round this division differently");
    struct term quotient = term_new(translator, TYPE_DECIMAL, "(%s * 0.%0*d)", terms[0].sql, zeros, 1);
    quotient.scale = terms[0].scale < 0 ? -1 : terms[0].scale + zeros;
    return quotient;
}

static struct term calculate(struct translator *translator, const char *operator, struct term * terms)
{
    for (int i = 0; i < 2; i++) {
        terms[i] = term_convert(translator, terms[i], TYPE_DECIMAL);
        if (!terms[i].sql)
            return terms[i];
        if (terms[i].type == TYPE_FLOAT || (terms[i].type == TYPE_DECIMAL && translator->from == SYNTAX_SQLITE))
            return term_refuse(translator, "the systems calculate with other precisions");
    }
    enum type type = terms[0].type == TYPE_DOUBLE || terms[1].type == TYPE_DOUBLE
                         ? TYPE_DOUBLE
                         : MAX_OF(terms[0].type, terms[1].type);
    int scale = MIN_OF(terms[0].scale, terms[1].scale) < 0 ? -1 : terms[0].scale + terms[1].scale;
    terms[0] = widen(translator, terms[0], type);
    if (!terms[0].sql)
        return terms[0];
    bool divides = word_is_in(operator, "/ % div");
    const char *sign = *operator== '+' ? " + " : * operator== '-' ? " - " : " * ";
    struct term result =
        divides ? divide(translator, operator, terms, type) : term_join(translator, type, "(", terms, 2, sign, ")");
    if (*operator== '*')
        result.scale = scale;
    if (!result.sql || result.type != TYPE_DECIMAL || translator->to != SYNTAX_SQLITE)
        return result;
    /* SQLite's decimals are binary fractions, so each result is brought back to its digits. */
    if (result.scale < 0)
        return term_refuse(translator, "SQLite has no exact decimals");
    struct term rounded = term_new(translator, TYPE_DECIMAL, "round(%s, %d)", result.sql, result.scale);
    rounded.scale = result.scale;
    return rounded;
}

static struct term term_of_operator(struct translator *translator, const struct sql_node *node)
{
    const char *operator= node->text;
    bool shifts = word_is_in(operator, "+ -") &&
                  (node->operands[1]->kind == NODE_INTERVAL || sql_node_is(node->operands[1], NODE_CAST, "interval"));
    if (shifts)
        return clock_shift(translator, term_of(translator, node->operands[0]), operator, node->operands[1]);
    struct term *terms = terms_of(translator, node);
    if (!terms)
        return (struct term){0};
    if (word_is_in(operator, "and or not")) {
        for (size_t i = 0; i < node->count; i++)
            terms[i] = term_convert(translator, terms[i], TYPE_BOOL);
        return term_join(translator, TYPE_BOOL, *operator== 'n' ? "(NOT " : "(", terms, node->count,
                         *operator== 'a' ? " AND " : " OR ", ")");
    }
    if (strcmp(operator, "neg") == 0)
        return term_wrap(translator, term_convert(translator, terms[0], TYPE_DECIMAL), "(- ", ")");
    if (strcmp(operator, "||") == 0)
        return term_concatenate(translator, terms, node->count);
    if (word_is_in(operator, "+ - * / % div"))
        return calculate(translator, operator, terms);
    if (word_is_in(operator, "like ilike glob regexp iregexp"))
        return term_match(translator, operator, terms[0], terms[1]);
    return node->count > 1 ? compare(translator, operator, terms, node->count)
                           : term_refuse(translator, "its list is empty");
}

static struct term term_of_case(struct translator *translator, const struct sql_node *node)
{
    size_t branches = node->count / 2;
    struct term *terms = terms_of(translator, node);
    struct term *results = ARENA_NEW(translator->given->arena, struct term, branches + 1);
    if (!terms || !results)
        return terms ? term_refuse(translator, "out of memory") : (struct term){0};
    for (size_t i = 0; i <= branches; i++)
        results[i] = term_plain_text(translator, terms[MIN_OF(2 * i + 1, node->count - 1)]);
    struct term united = terms_unite(translator, results, branches + 1);
    AUTO_BUF sql = {0};
    buf_add_text(&sql, "(CASE");
    for (size_t i = 0; united.sql && i < branches; i++) {
        struct term condition = term_convert(translator, terms[2 * i], TYPE_BOOL);
        if (!condition.sql)
            return condition;
        buf_printf(&sql, " WHEN %s THEN %s", condition.sql, results[i].sql);
    }
    if (!united.sql)
        return united;
    buf_printf(&sql, " ELSE %s END)", results[branches].sql);
    united.sql = keep(translator, united.type, &sql).sql;
    return united;
}

struct term term_of(struct translator *translator, const struct sql_node *node)
{
    switch (node->kind) {
    case NODE_NULL:
        return (struct term){"NULL", .type = TYPE_NULL};
    case NODE_BOOL:
        return truth(translator, *node->text == 't');
    case NODE_NUMBER:
        return number(translator, node->text);
    case NODE_STRING:
        return term_text(translator, node->text);
    case NODE_BYTES:
        return bytes_constant(translator, node->text);
    case NODE_BITS:
        return bits_constant(translator, node->text);
    case NODE_NAME:
        return term_of_name(translator, node->text);
    case NODE_OPERATOR:
        return term_of_operator(translator, node);
    case NODE_CALL:
        return term_of_call(translator, node);
    case NODE_CAST:
        return term_of_cast(translator, node);
    case NODE_CASE:
        return term_of_case(translator, node);
    default:
        return term_refuse(translator, "there is no translation for its %s",
                           node->kind == NODE_ARRAY ? "array" : "interval");
    }
}

struct term *terms_of(struct translator *translator, const struct sql_node *node)
{
    struct term *terms = ARENA_NEW(translator->given->arena, struct term, node->count + 1);
    if (!terms)
        err_no_memory(translator->err);
    for (size_t i = 0; terms && i < node->count; i++) {
        terms[i] = term_of(translator, node->operands[i]);
        if (!terms[i].sql)
            return NULL;
    }
    return terms;
}

/* ---- Whole expressions. ---- */

static struct term translate(struct translator *translator, const char *sql)
{
    const struct sql_node *node =
        sql_parse_expression(translator->from, sql, translator->given->arena, translator->err);
    return node ? term_of(translator, node) : (struct term){0};
}

/* A constant becomes what the column's rows were given for such a value. */
static struct term assign_constant(struct translator *translator, struct term term, const struct sql_operand *column)
{
    const struct field *field = &column->source->field;
    if (term.type == TYPE_BITS && field->type == TYPE_BITS && strlen(term.constant) < field->length &&
        translator->from == SYNTAX_MYSQL) {
        term =
            term_new(translator, TYPE_BITS, "%0*d%s", (int)(field->length - strlen(term.constant)), 0, term.constant);
        term = term.sql ? bits_constant(translator, term.sql) : term;
    }
    if (field->type == TYPE_INSTANT && type_is_time(column->type))
        return term_convert(translator, term, TYPE_INSTANT);
    if (term.sql && column->type == TYPE_TEXT && term.type != TYPE_BYTES)
        return term_text(translator, term.constant);
    if (column->type == TYPE_NAMED && (term.type == TYPE_TEXT || is_numeric(term.type)))
        return term;
    if (column->type == TYPE_BOOL && type_is_number(term.type) && !word_is_in(term.constant, "0 1"))
        return term_refuse(translator, "%s is no boolean", term.constant);
    term = term_convert(translator, term, column->type);
    if (term.sql && column->type == TYPE_INT && term.type != TYPE_INT && translator->from == SYNTAX_SQLITE)
        return term_refuse(translator, "%s is no integer", term.constant);
    return term;
}

static struct term assign(struct translator *translator, struct term term, const struct sql_operand *column)
{
    if (!term.sql || term.type == TYPE_NULL)
        return term;
    if (term.constant)
        return assign_constant(translator, term, column);
    /* MySQL wants the clock to have the digits of its column. */
    if (term.clock && translator->to == SYNTAX_MYSQL && type_is_time(column->type))
        term.scale = column->digits;
    if (term.clock && translator->to != SYNTAX_MYSQL && (column->source->field.flags & FIELD_SCALED))
        term.scale = MIN_OF(term.scale, column->source->field.scale);
    if (term.clock)
        return clock_as(translator, term, column->type);
    enum type type = type_of_column(column);
    int scale = scale_of(&column->source->field);
    bool exact_column = type == TYPE_INT || type == TYPE_DECIMAL;
    bool rounds = term.type == TYPE_DOUBLE || (term.type == TYPE_DECIMAL && (term.scale < 0 || term.scale > scale));
    if (exact_column && rounds && scale >= 0 && (term.type == TYPE_DOUBLE || translator->to == SYNTAX_SQLITE))
        return term_refuse(translator, "the systems round its result differently");
    if (type == TYPE_UUID && term.type == TYPE_UUID)
        return term;
    return term_convert(translator, term, type);
}

/* The SQL of a term that starts with a bracket ends with the matching one. */
static const char *without_brackets(struct translator *translator, struct term term)
{
    if (!term.sql || *term.sql != '(')
        return term.sql;
    return term_new(translator, term.type, "%.*s", (int)strlen(term.sql) - 2, term.sql + 1).sql;
}

const char *sql_translate_condition(const struct sql_translation *translation, const char *sql,
                                    const struct sql_operand *subject, struct err *err)
{
    struct translator translator = {translation, translation->from, translation->to, subject, .err = err};
    struct term term = term_convert(&translator, translate(&translator, sql), TYPE_BOOL);
    /* MySQL wants a check to be a comparison, even of a boolean. */
    if (term.sql && term.column && translation->to == SYNTAX_MYSQL)
        term = term_wrap(&translator, term, "(", " <> 0)");
    return without_brackets(&translator, term);
}

const char *sql_translate_default(const struct sql_translation *translation, const char *sql,
                                  const struct sql_operand *column, struct err *err)
{
    struct translator translator = {translation, translation->from, translation->to, .for_default = true, .err = err};
    struct term term = assign(&translator, translate(&translator, sql), column);
    if (!term.sql || *term.sql == '(' || term.type == TYPE_NULL || translation->to == SYNTAX_POSTGRESQL)
        return term.sql;
    bool bare = (term.constant && !column->large) || (starts_with(term.sql, "CURRENT_TIMESTAMP") &&
                                                      (column->type == TYPE_TIMESTAMP || column->type == TYPE_INSTANT));
    return bare ? term.sql : term_wrap(&translator, term, "(", ")").sql;
}

const char *sql_translate_formula(const struct sql_translation *translation, const char *sql,
                                  const struct sql_operand *column, struct err *err)
{
    struct translator translator = {translation, translation->from, translation->to, .err = err};
    struct term term = translate(&translator, sql);
    if (column)
        return without_brackets(&translator, assign(&translator, term, column));
    /* A unique index must take the same texts for equal. */
    if (term.sql && term.type == TYPE_TEXT && !texts_align(&translator, &term, 1))
        return NULL;
    return without_brackets(&translator, term);
}
