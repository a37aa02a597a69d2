#include "sql/write/swap/filter.h"

#include "base/time/zone_names.h"
#include "data/value_text.h"
#include "sql/read/origin.h"
#include "sql/text.h"
#include "sql/tokens.h"
#include "sql/write/swap/spellings.h"
#include "sql/write/target/columns.h"

#define KEYWORDS "and or not in between is null true false like"
#define COMPARISONS "= <> != < > <= >="
/* Allowed only where both sides have the same driver, and the columns have the same type and collation. None of
 * these depends on the clock or on another row. */
#define SAME_DRIVER_WORDS                                                                                              \
    "date timestamp time year month day hour minute second interval extract from cast as case when then else end "     \
    "coalesce ifnull nullif lower upper substr substring left right trim length char_length mod div abs floor ceil "   \
    "round date_trunc date_format to_char strftime datetime escape ilike glob regexp int integer bigint numeric text " \
    "char + - * / % || :: ~"

enum column_class { CLASS_NUMBER, CLASS_TEXT, CLASS_DATE, CLASS_TIMESTAMP, CLASS_BOOL, CLASS_OTHER };

struct translation {
    struct write_plan *plan;
    struct sql_conn *conn;
    const struct target_table *table;
    struct swap_filter *filter; /* The result. */
    struct table_definition source;
    const struct sql_driver *source_driver;
    bool same_driver, negates, unlike_columns;
    struct buf out;
    struct buf spaced; /* " OR ..." for each column whose trailing spaces the two sides may treat differently. */
    struct buf wide;   /* The first `widened` bytes of `out`, rewritten to find other spellings too. */
    size_t widened;
    struct err *err;
    /* The comparison in hand. */
    const struct column_definition *from;
    const struct sql_column *to;
    struct sql_token relation;
    struct spellings spellings;
    struct buf values;             /* Its literals, if the source may take other texts for them. */
    size_t first_start, first_end; /* Where the first of those literals stands in `out`. */
    bool awaits_and;               /* The next AND belongs to a BETWEEN. */
    /* The first word or operator that is safe only with the same driver and the same column types. */
    struct bytes special;
};

#define refuse(translation, ...) err_set((translation)->err, ERR_CONFIG, __VA_ARGS__)

static enum column_class class_of(const struct field *field)
{
    if (field->type == TYPE_INT || field->type == TYPE_UINT || field->type == TYPE_DECIMAL ||
        field->type == TYPE_DOUBLE)
        return CLASS_NUMBER;
    if (field->type == TYPE_TEXT || field->type == TYPE_UUID)
        return CLASS_TEXT;
    if (type_holds_datetime(field->type))
        return field->type == TYPE_DATE ? CLASS_DATE : CLASS_TIMESTAMP;
    return field->type == TYPE_BOOL ? CLASS_BOOL : CLASS_OTHER;
}

static bool same_text(const char *a, const char *b)
{
    return strcasecmp(a ? a : "", b ? b : "") == 0;
}

static bool are_alike(const struct translation *translation)
{
    const struct field *from = &translation->from->field, *to = &translation->to->field;
    return translation->same_driver && from->type == to->type &&
           (class_of(from) != CLASS_OTHER || same_text(from->declared, to->declared)) &&
           (same_text(translation->from->own_collation, translation->to->collation) ||
            (!translation->to->collation && !translation->from->case_blind && !translation->from->pads));
}

static const char *name_of(const struct translation *translation, const struct zone *zone)
{
    struct err ignored;
    const char *name = zone ? zone_find_name(zone, &translation->plan->pool.arena, &ignored) : NULL;
    return name ? name : zone ? zone_name(zone) : "none";
}

static bool zones_agree(const struct zone *a, const struct zone *b)
{
    for (int64_t i = 0; i < ZONE_SAMPLE_COUNT; i++)
        if (zone_offset_at(a, 1 + i * ZONE_SAMPLE_STEP) != zone_offset_at(b, 1 + i * ZONE_SAMPLE_STEP))
            return false;
    return true;
}

/* A literal is wall-clock time to both sides. Each side compares it in its session's zone, or in the zone in which
 * the job converted the column. The two zones must agree. */
static bool check_zones(struct translation *translation)
{
    const struct field *from = &translation->from->field, *to = &translation->to->field;
    const struct text_rules *rules = translation->plan->pool.host->rules;
    const struct sql_driver *driver = translation->conn->driver;
    const struct zone *source, *target = NULL;
    if (from->type != TYPE_INSTANT && to->type != TYPE_INSTANT)
        return true;
    if (!sql_origin_zone(translation->table->source, &source, translation->err))
        return false;
    if (driver->session_zone) {
        target = driver->session_zone(translation->conn, translation->err);
        if (!target)
            return false;
    }
    const struct zone *job = rules->zone;
    if (rules->choice && !rules->choice->origin && (source || target))
        job = source ? source : target;
    const struct zone *first = from->type == TYPE_INSTANT ? source : to->zone ? to->zone : job;
    const struct zone *second = to->type == TYPE_INSTANT ? target : from->zone ? from->zone : job;
    return !first || !second || zones_agree(first, second) ||
           refuse(translation, "times in %s are compared in the zone %s on one side, and in %s on the other", to->name,
                  name_of(translation, first), name_of(translation, second));
}

/* Whether a text in the source's column equals only the very same text. */
static bool source_is_exact(const struct translation *translation)
{
    const struct column_definition *from = translation->from;
    return translation->source_driver->quote != '`' && !(from->field.flags & FIELD_PADDED) && !from->case_blind &&
           !from->pads;
}

/* MySQL may take 'a ' for 'a', and so keep it out of `<> 'a'`. In `wide`, such a column is compared as in the source.
 */
static void add_column(struct translation *translation)
{
    const struct sql_driver *driver = translation->conn->driver;
    struct buf *out = &translation->out;
    size_t start = out->size;
    sql_add_name(out, driver, translation->to->field.name);
    if (!translation->negates || driver->quote != '`' || translation->to->field.type != TYPE_TEXT ||
        !source_is_exact(translation) || out->failed)
        return;
    const char *text = buf_text(out);
    buf_add_bytes(&translation->wide, bytes_between(text + translation->widened, text + start));
    sql_add_replacing(&translation->wide, driver->as_spelled, "@", text + start);
    translation->widened = out->size;
}

static bool take_column(struct translation *translation, const char *name, const struct column_definition *from)
{
    const struct sql_column *to = target_find_column(&translation->table->table, name);
    if (!to)
        return refuse(translation, "the target has no column %s", name);
    if (translation->from && translation->special.size == 0)
        translation->special = bytes_of("a comparison of two columns");
    translation->from = from;
    translation->to = to;
    add_column(translation);
    translation->unlike_columns |= !are_alike(translation);
    enum column_class class = class_of(&from->field), other = class_of(&to->field);
    bool flags = (class == CLASS_BOOL || class == CLASS_NUMBER) && (other == CLASS_BOOL || other == CLASS_NUMBER);
    if (!are_alike(translation) && !flags && (class != other || class == CLASS_OTHER))
        return refuse(translation, "%s is %s in the source and %s in the target", name,
                      from->field.declared ? from->field.declared : "untyped",
                      to->field.declared ? to->field.declared : "untyped");
    return check_zones(translation);
}

/* A target that tells more spellings apart deletes fewer rows, and the swap checks those that stay. */
static bool check_text(const struct translation *translation, struct bytes text)
{
    bool digits_only = strspn(text.data, "0123456789-: %") >= text.size;
    bool equality = sql_token_is(translation->relation, "= <> != in");
    bool source_folds = translation->from->case_blind;
    bool target_folds = sql_ignores_case(&translation->to->field, translation->to->collation);
    bool agreed = equality && !target_folds && !(source_folds && translation->negates);
    return digits_only || agreed ||
           refuse(translation, "the two sides may compare the text in %s differently, such as in letter case",
                  translation->to->field.name);
}

/* SQLite compares times as text, in which a day's midnight comes after the bare date. */
static bool check_time(const struct translation *translation, struct bytes text)
{
    static const char form[] = "0000-00-00 00:00:00";
    enum { DATE_SIZE = sizeof "0000-00-00" - 1 };
    bool well_formed = text.size == DATE_SIZE || text.size == strlen(form);
    for (size_t i = 0; well_formed && i < text.size; i++)
        well_formed = form[i] == '0' ? is_digit(text.data[i]) : text.data[i] == form[i];
    bool is_date = class_of(&translation->to->field) == CLASS_DATE;
    bool as_text = (translation->from->field.flags | translation->to->field.flags) & FIELD_LOOSE;
    bool whole = text.size == (is_date ? DATE_SIZE : strlen(form));
    return (well_formed && (whole || (!is_date && (!as_text || sql_token_is(translation->relation, ">= <"))))) ||
           refuse(translation, "write the value for %s as '%s'", translation->to->field.name,
                  is_date ? "YYYY-MM-DD" : "YYYY-MM-DD HH:MM:SS");
}

/* MySQL's older collations and any CHAR column take 'a ' for 'a', and other columns do not. */
static void note_trailing_spaces(struct translation *translation)
{
    const struct field *from = &translation->from->field, *to = &translation->to->field;
    const struct sql_driver *driver = translation->conn->driver;
    bool source_pads = translation->source_driver->quote == '`' || (from->flags & FIELD_PADDED);
    bool plain_equality = !translation->negates && sql_token_is(translation->relation, "= in");
    bool may_differ = driver->quote == '`' || (source_pads && !plain_equality);
    if (!may_differ || to->type != TYPE_TEXT || (to->flags & FIELD_PADDED) || to->labels)
        return;
    buf_add_text(&translation->spaced, " OR ");
    sql_add_name(&translation->spaced, driver, to->name);
    buf_add_text(&translation->spaced, " LIKE '% '");
}

static bool check_spaces(struct translation *translation, const char *filter)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    if (translation->spaced.size == 0)
        return buf_ok(&translation->spaced, translation->err);
    if (!buf_ok(&translation->spaced, translation->err) ||
        !sql_runf(translation->conn, &rows, translation->err, "SELECT 1 FROM %s WHERE %s AND (1 = 0%s) LIMIT 1",
                  translation->table->name, filter, buf_text(&translation->spaced)))
        return false;
    return rows.rows == 0 ||
           refuse(translation, "it finds text that ends in a space, which the two sides may compare differently");
}

static void note_value(struct translation *translation, struct bytes literal)
{
    if (!sql_token_is(translation->relation, "= in") || source_is_exact(translation))
        return;
    if (translation->values.size == 0) {
        translation->first_start = translation->out.size - literal.size;
        translation->first_end = translation->out.size;
    }
    buf_add_text(&translation->values, translation->values.size > 0 ? "," : "");
    buf_add_bytes(&translation->values, literal);
}

/* In `wide`, the comparison's first value becomes the row's own wherever that is another spelling. */
static bool end_comparison(struct translation *translation)
{
    if (translation->values.size == 0)
        return buf_ok(&translation->values, translation->err);
    const struct column_definition *from = translation->from;
    struct swap_comparison comparison = {from->field.name, translation->to->field.name, buf_text(&translation->values),
                                         from->case_blind, from->own_collation};
    struct buf *found = &translation->spellings.literals;
    AUTO_BUF name = {0};
    if (!buf_ok(&translation->values, translation->err) || !buf_ok(&translation->out, translation->err))
        return false;
    buf_clear(found);
    if (!swap_find_spellings(translation->plan, translation->conn, translation->table, comparison,
                             &translation->spellings, translation->err))
        return false;
    buf_clear(&translation->values);
    if (found->size == 0)
        return true;
    const char *out = translation->out.data;
    struct bytes first = bytes_between(out + translation->first_start, out + translation->first_end);
    sql_add_name(&name, translation->conn->driver, comparison.target_column);
    buf_add_bytes(&translation->wide, bytes_between(out + translation->widened, first.data));
    buf_printf(&translation->wide, "CASE WHEN %s IN (%s) THEN %s ELSE %.*s END", buf_text(&name), buf_text(found),
               buf_text(&name), BYTES_ARGS(first));
    translation->widened = translation->first_end;
    return buf_ok(&name, translation->err);
}

static bool keep_wide_filter(struct translation *translation)
{
    if (translation->widened == 0 || translation->special.size > 0)
        return true;
    struct swap_filter *filter = translation->filter;
    buf_add_text(&translation->wide, filter->condition + translation->widened);
    filter->wide = buf_keep(&translation->wide, &translation->plan->pool.arena, translation->err);
    return filter->wide != NULL;
}

static bool take_literal(struct translation *translation, struct sql_token token)
{
    struct bytes text = token.text;
    buf_add_bytes(&translation->out, text);
    if (token.kind == SQL_TOKEN_STRING)
        text = (struct bytes){text.data + 1, MAX_OF(text.size, 2) - 2};
    struct sql_token inner = {SQL_TOKEN_WORD, text};
    if (memchr(text.data, '\\', text.size) || sql_token_is(inner, "now today yesterday tomorrow localtime"))
        return refuse(translation, "%.*s may stand for another value there", BYTES_ARGS(token.text));
    if (!translation->to && translation->special.size == 0)
        translation->special = token.text;
    if (!translation->to || are_alike(translation))
        return true;
    enum column_class class = class_of(&translation->to->field);
    bool wants_string = class == CLASS_TEXT || class == CLASS_DATE || class == CLASS_TIMESTAMP;
    if (wants_string != (token.kind == SQL_TOKEN_STRING))
        return refuse(translation, "write the value for %s %s quotes", translation->to->field.name,
                      wants_string ? "in" : "without");
    if (class == CLASS_TEXT) {
        note_trailing_spaces(translation);
        note_value(translation, token.text);
    }
    return !wants_string || (class == CLASS_TEXT ? check_text : check_time)(translation, text);
}

static bool take_word(struct translation *translation, struct sql_token token, const char *after)
{
    AUTO_BUF name = {0};
    sql_unquote(&name, token.text);
    bool called = sql_take_token(&after, "(");
    /* To MySQL, double quotes make a text. */
    bool is_name =
        token.kind == SQL_TOKEN_WORD ||
        (token.kind == SQL_TOKEN_QUOTED && (*token.text.data != '"' || translation->source_driver->quote == '"'));
    const struct column_definition *column = is_name && !called && !sql_token_is(token, KEYWORDS)
                                                 ? definition_find_column(&translation->source, buf_text(&name))
                                                 : NULL;
    if (column)
        return take_column(translation, column->field.name, column);
    buf_add_bytes(&translation->out, token.text);
    if (sql_token_is(token, COMPARISONS " in between like"))
        translation->relation = token;
    if (sql_token_is(token, "or") || (sql_token_is(token, "and") && !translation->awaits_and)) {
        if (!end_comparison(translation))
            return false;
        translation->from = NULL;
        translation->to = NULL;
    }
    if (sql_token_is(token, "between and"))
        translation->awaits_and = sql_token_is(token, "between");
    bool on_number = translation->to && class_of(&translation->to->field) == CLASS_NUMBER;
    bool on_integer = on_number && translation->to->field.type <= TYPE_UINT;
    if (sql_token_is(token, KEYWORDS " " COMPARISONS " ( ) ,") || (on_number && sql_token_is(token, "-")) ||
        (on_integer && sql_token_is(token, "%")))
        return true;
    if (translation->special.size == 0)
        translation->special = token.text;
    return sql_token_is(token, SAME_DRIVER_WORDS) ||
           refuse(translation, "%.*s is no column of the table, and may give another value there",
                  BYTES_ARGS(token.text));
}

static bool translate(struct translation *translation, const char *filter)
{
    struct sql_token token;
    for (const char *at = filter; (token = sql_next_token(&at)).kind != SQL_TOKEN_END;)
        translation->negates |= sql_token_is(token, "not <> !=");
    buf_add_char(&translation->out, '(');
    for (const char *at = filter, *end = filter; (token = sql_next_token(&at)).kind != SQL_TOKEN_END; end = at) {
        buf_add_text(&translation->out, token.text.data > end ? " " : "");
        bool literal = token.kind == SQL_TOKEN_STRING || token.kind == SQL_TOKEN_NUMBER;
        if (!(literal ? take_literal(translation, token) : take_word(translation, token, at)))
            return false;
    }
    buf_add_char(&translation->out, ')');
    if (!end_comparison(translation))
        return false;
    return translation->special.size == 0 || (translation->same_driver && !translation->unlike_columns) ||
           refuse(translation, "%.*s is taken only between like columns of one kind of database",
                  BYTES_ARGS(translation->special));
}

static bool build_filter(struct translation *translation, const char *source_filter)
{
    struct swap_filter *filter = translation->filter;
    if (!translate(translation, source_filter))
        return false;
    filter->other_spelling = translation->spellings.first;
    filter->condition = buf_keep(&translation->out, &translation->plan->pool.arena, translation->err);
    if (!filter->condition)
        return false;
    if (!sql_runf(translation->conn, NULL, translation->err, "SELECT 1 FROM %s WHERE %s AND 1 = 0",
                  translation->table->name, filter->condition))
        return false;
    if (!check_spaces(translation, filter->condition))
        return false;
    return keep_wide_filter(translation);
}

static bool refuse_source(const struct write_plan *plan, struct err *err)
{
    return host_refuse(plan->pool.host, "swapWhere", err,
                       "it needs a table of MySQL, PostgreSQL or SQLite with `where`, no transformer, and no rule that "
                       "renames or changes the filter's columns");
}

static bool reads_all_alike(const struct schema *source, const char *filter)
{
    for (size_t i = 0; i < sql_origin_reader(source).table_count; i++) {
        const char *other = sql_origin_selection_at(source, i).filter;
        if (strcmp(other ? other : "", filter ? filter : "") != 0)
            return false;
    }
    return true;
}

bool swap_filter_translate(struct write_plan *plan, struct sql_conn *conn, const struct target_table *table,
                           struct swap_filter *filter, struct err *err)
{
    struct sql_selection read = table->source ? sql_origin_selection(table->source) : (struct sql_selection){0};
    if (!read.login || read.query || !read.login->driver->ddl)
        return refuse_source(plan, err);
    if (!plan->separate && !reads_all_alike(table->source, read.filter))
        return err_set(err, ERR_CONFIG,
                       "its sources have different filters, so none says which of its rows are deleted; give them one");
    /* Rules may give only some tables a filter. The others are replaced whole. */
    if (!read.filter)
        return sql_origin_reader(table->source).filtered || refuse_source(plan, err);
    struct translation translation = {plan,      conn, table, filter, .same_driver = read.login->driver == conn->driver,
                                      .err = err};
    if (!host_define(plan->pool.host, table->source_index, 0, &translation.source, err))
        return false;
    /* The filter must mean the same on both sides, so no rule may rename or change its columns. */
    if (translation.source.transformed || translation.source.filter_sql != read.filter)
        return refuse_source(plan, err);
    translation.source_driver = read.login->driver;
    bool ok = build_filter(&translation, read.filter);
    buf_free(&translation.spellings.literals);
    buf_free(&translation.values);
    buf_free(&translation.wide);
    buf_free(&translation.spaced);
    buf_free(&translation.out);
    if (ok || err->kind != ERR_CONFIG)
        return ok;
    return err_set(err, ERR_CONFIG,
                   "the filter decides which of its rows are deleted, and could mean something else here: %s; compare "
                   "columns with plain values, or use --mode upsert (in a job, delete the rows in preSql)",
                   err->text);
}
