/* Checks a writer's options, and works out which values need no closer look. */
#include "data/fixed_size_text.h"
#include "format/text/lines.h"

#define TYPE_BIT(type) (UINT32_C(1) << (type))

static bool choose_quoting(struct line_style *style, const struct host *host, struct err *err)
{
    const struct csv_config *csv = &style->config->csv;
    const char *quote = text_or(csv->quote, "\"");
    style->delimiter = bytes_of(text_or(csv->delimiter, style->delimiter.data));
    style->terminator = bytes_of(text_or(csv->record_delimiter, style->terminator.data));
    if (!csv->quoting) {
        if (csv->escape_mode == ESCAPE_BY_BACKSLASH)
            style->on_delimiter = ON_DELIMITER_ESCAPE;
        return true;
    }
    if (strlen(quote) != 1 || strchr("\r\n\\", *quote))
        return host_refuse(host, "csvWriterConfig.textQualifier", err,
                           "expected one ASCII character other than a line break or a backslash");
    if (strchr(style->delimiter.data, *quote) || strchr(style->terminator.data, *quote))
        return host_refuse(host, "fieldDelimiter", err, "a delimiter holds the quote character");
    if (strstr(style->delimiter.data, style->terminator.data))
        return host_refuse(host, "fieldDelimiter", err, "it holds what ends a row");
    if (style->null_text.data[0] == *quote)
        return host_refuse(host, "nullFormat", err, "it starts with the quote character, so it would be read as text");
    style->quote = (uint8_t)*quote;
    style->comment = *text_or(csv->comment, "#");
    style->force_quotes = csv->force_quotes;
    style->backslashes = csv->escape_mode == ESCAPE_BY_BACKSLASH;
    return true;
}

static bool check_separators(const struct line_style *style, const struct host *host, struct err *err)
{
    if (line_style_would_split(style, style->null_text, style->delimiter))
        return host_refuse(host, "nullFormat", err, "it holds the delimiter or a line break");
    if (style->quote != NO_BYTE)
        return true;
    const char *replacement = style->config->replacement;
    if (style->on_delimiter == ON_DELIMITER_REPLACE &&
        line_style_would_split(style, bytes_of(replacement), style->delimiter))
        return host_refuse(host, "delimiterReplacement", err, "it holds the delimiter or a line break");
    char starts[] = {*style->delimiter.data, *style->terminator.data};
    for (size_t i = 0; style->on_delimiter == ON_DELIMITER_ESCAPE && i < sizeof starts; i++)
        if (is_word(starts[i]) || starts[i] == '\\')
            return host_refuse(host, "onDelimiter", err,
                               "a delimiter that starts with a letter, a digit or a backslash cannot be escaped");
    return true;
}

/* Whether the text of some number, time or boolean might hold a mark or equal the NULL marker. */
static bool scalars_need_care(const struct line_style *style, struct bytes marks)
{
    static const char *const words[] = {"true", "false", "NaN", "Infinity", "-Infinity", "infinity", "-infinity"};
    static const char figures[] = "0123456789+-.: eE";
    for (size_t i = 0; i < marks.size; i++)
        if (fixed_size_text_may_hold(marks.data[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (bytes_is(style->null_text, words[i]))
            return true;
    return style->null_text.size > 0 && strspn(style->null_text.data, figures) == style->null_text.size;
}

static void choose_direct_types(struct line_style *style)
{
    char marks[MARK_COUNT] = {*style->delimiter.data, *style->terminator.data, '\n', '\r'};
    size_t count = 4;
    if (style->quote != NO_BYTE)
        marks[count++] = (char)style->quote;
    if (style->quote != NO_BYTE ? style->backslashes : style->on_delimiter == ON_DELIMITER_ESCAPE)
        marks[count++] = '\\';
    mark_set_init(&style->marks, (struct bytes){marks, count});
    style->direct_types = TYPE_BIT(TYPE_NULL);
    if (style->force_quotes)
        return;
    style->direct_types |= TYPE_BIT(TYPE_TEXT) | TYPE_BIT(TYPE_JSON) | TYPE_BIT(TYPE_UUID) | TYPE_BIT(TYPE_NAMED);
    if (scalars_need_care(style, (struct bytes){marks, count}))
        return;
    style->direct_types |= TYPE_BIT(TYPE_DECIMAL);
    for (enum type type = TYPE_BOOL; type <= TYPE_TIMESTAMP; type++)
        if (type_has_fixed_size_text(type, &style->rules))
            style->direct_types |= TYPE_BIT(type);
}

static bool choose_sql(struct line_style *style, const struct host *host, struct err *err)
{
    const struct text_write_config *config = style->config;
    const char *quote = text_or(config->name_quote, "");
    if (is_blank(config->table))
        return host_refuse(host, "table", err, "required for fileFormat sql");
    if (strlen(quote) > 1)
        return host_refuse(host, "quoteChar", err, "expected one ASCII character");
    style->sql_dialect = (enum sql_dialect)config->sql_dialect;
    if (style->sql_dialect == SQL_BY_QUOTE_CHAR)
        style->sql_dialect = *quote == '`' ? SQL_MYSQL : SQL_STANDARD;
    return true;
}

bool line_style_init(struct line_style *style, const struct text_write_config *config, const struct host *host,
                     struct arena *arena, struct err *err)
{
    *style = (struct line_style){
        .config = config,
        .rules = *host->rules,
        .delimiter = bytes_of(text_or(config->delimiter, ",")),
        .terminator = bytes_of(text_or(config->line_delimiter, "\n")),
        .null_text = bytes_of(config->null_text),
        .quote = NO_BYTE,
        .on_delimiter = (enum on_delimiter)config->on_delimiter,
    };
    if (!is_blank(config->date_format)) {
        const struct date_pattern *pattern = date_pattern_compile(arena, config->date_format, style->rules.locale, err);
        if (!pattern)
            return err_wrap(err, "%s.dateFormat", host->path);
        style->rules.datetime_pattern = style->rules.date_pattern = style->rules.time_pattern = pattern;
    }
    if (config->style == STYLE_SQL)
        return choose_sql(style, host, err);
    if (config->style == STYLE_CSV && !choose_quoting(style, host, err))
        return false;
    style->breaks_end_rows = style->quote != NO_BYTE || strspn(style->terminator.data, "\r\n") > 0;
    choose_direct_types(style);
    return check_separators(style, host, err);
}
