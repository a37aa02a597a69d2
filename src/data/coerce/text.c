#include "base/number/number.h"
#include "base/utf8.h"
#include "data/coerce/coerce.h"
#include "data/uuid.h"

static bool read_text(struct fit *fit, struct value *value)
{
    if (type_holds_bytes(value->type) && value->type != TYPE_BYTES)
        return true;
    /* A server parses the text of its own types, and knows nothing of the job's date patterns. */
    if (fit->to->type == TYPE_NAMED && value->type != TYPE_BYTES)
        value_format_canonical(&fit->scratch, *value);
    else if (!value_check_wall_clock(*value, fit->from, fit->rules, fit->err) ||
             !value_format(&fit->scratch, *value, fit->from, fit->rules, fit->err))
        return false;
    else if (value_format_cuts(*value, fit->from, fit->rules))
        fit->change = CHANGE_TIME_CUT;
    return fit_keep_scratch(fit, TYPE_TEXT, value);
}

static bool handle_zero_bytes(struct fit *fit, struct value *value)
{
    struct bytes rest = value->as.bytes;
    if (!(fit->to->flags & FIELD_NO_ZERO_BYTE) || !memchr(rest.data, 0, rest.size))
        return true;
    if (!fit->options.strip_zero_bytes)
        return fit_refuse(fit, *value,
                          "holds a zero byte (\"stripZeroBytes\": true removes it), which cannot be stored in");
    for (struct bytes part; bytes_next_part(&rest, '\0', &part);)
        buf_add_bytes(&fit->scratch, part);
    fit->change = CHANGE_ZERO_BYTES_STRIPPED;
    return fit_keep_scratch(fit, value->type, value);
}

static bool is_too_long(const struct field *to, struct bytes text)
{
    return (to->length > 0 && text.size > to->length && utf8_length(text) > to->length) ||
           (to->max_bytes > 0 && text.size > to->max_bytes);
}

/* Trailing spaces mean nothing in a padded source, and a padded target cannot tell them from its padding. */
static bool handle_trailing_spaces(struct fit *fit, struct value *value)
{
    struct bytes text = value->as.bytes;
    bool padded_source = fit->from->flags & FIELD_PADDED;
    if (!(fit->to->flags & FIELD_PADDED) && !(padded_source && is_too_long(fit->to, text)))
        return true;
    if (!padded_source && is_too_long(fit->to, text))
        return true;
    while (text.size > 0 && text.data[text.size - 1] == ' ')
        text.size--;
    /* A value that fills the column is how a copy in another type holds the padding, so nothing is lost. */
    bool is_padding = fit->never_guesses && utf8_length(value->as.bytes) == fit->to->length;
    if (text.size < value->as.bytes.size && !padded_source && is_padding)
        fit->change = CHANGE_SPACES_DROPPED;
    else if (text.size < value->as.bytes.size && !padded_source && !fit_allow(fit, *value, CHANGE_SPACES_DROPPED))
        return false;
    value->as.bytes = text;
    return true;
}

static bool is_label(const struct field *to, struct bytes text)
{
    for (size_t i = 0; i < to->label_count; i++)
        if (bytes_is(text, to->labels[i]))
            return true;
    return false;
}

static bool has_only_labels(const struct field *to, struct bytes text)
{
    if (!(to->flags & FIELD_LABEL_SET))
        return is_label(to, text) || (text.size == 0 && (to->flags & FIELD_OR_ZERO));
    if (text.size == 0)
        return true;
    for (struct bytes part; bytes_next_part(&text, ',', &part);)
        if (!is_label(to, part))
            return false;
    return true;
}

/* Whether every number in a JSON text survives as a 64-bit integer or a double. The server checks the syntax. */
static bool json_numbers_survive(struct bytes json)
{
    const char *end = json.data + json.size;
    for (const char *at = json.data; at < end; at++) {
        if (*at == '"') {
            for (at++; at < end && *at != '"'; at++)
                at += *at == '\\' && at + 1 < end;
            if (at == end)
                break;
        } else if (*at == '-' || is_digit(*at)) {
            const char *start = at;
            while (at + 1 < end &&
                   (is_digit(at[1]) || at[1] == '.' || at[1] == '+' || at[1] == '-' || (at[1] | 0x20) == 'e'))
                at++;
            struct bytes text = bytes_between(start, at + 1);
            struct decimal decimal;
            uint64_t magnitude;
            if (!decimal_parse(text, &decimal) ||
                (text.size == decimal.whole.size && decimal_magnitude(&decimal, &magnitude)))
                continue;
            if (!fit_is_binary_number(text, &decimal))
                return false;
        }
    }
    return true;
}

/* Whether the text of a type that we do not model has a digit, other than 0, beyond `scale` places after a point. */
static bool has_excess_fraction(struct bytes text, int scale)
{
    int64_t places = -1;
    for (size_t i = 0; i < text.size; i++) {
        if (places >= 0 && is_digit(text.data[i])) {
            if (++places > scale && text.data[i] != '0')
                return true;
        } else {
            places = text.data[i] == '.' ? 0 : -1;
        }
    }
    return false;
}

enum interval_unit { UNIT_YEAR, UNIT_MONTH, UNIT_DAY, UNIT_HOUR, UNIT_MINUTE, UNIT_FINER };

static enum interval_unit unit_named(struct bytes word)
{
    static const char *const stems[UNIT_FINER] = {"yea", "mon", "day", "hou", "min"};
    enum interval_unit unit = UNIT_YEAR;
    while (unit < UNIT_FINER && (word.size < 3 || strncasecmp(word.data, stems[unit], 3) != 0))
        unit++;
    return unit;
}

/* A type such as "interval day" drops every finer part. Only whole counts of units and clock times are understood. */
static bool interval_survives(const char *declared, struct bytes text)
{
    if (!declared || !starts_with(declared, "interval "))
        return true;
    enum interval_unit finest = unit_named(bytes_of(strrchr(declared, ' ') + 1));
    int64_t tick = finest == UNIT_MINUTE ? 60 * NANOS_PER_SECOND : 3600 * NANOS_PER_SECOND;
    int64_t number;
    for (struct bytes word; finest != UNIT_FINER && bytes_next_part(&text, ' ', &word);) {
        bool survives = duration_parse(word, &number) ? number == 0 || (finest >= UNIT_HOUR && number % tick == 0)
                                                      : int_parse(word, &number) || unit_named(word) <= finest;
        if (!survives)
            return false;
    }
    return true;
}

bool fit_text(struct fit *fit, struct value *value)
{
    const struct field *to = fit->to;
    bool takes_points = to->type == TYPE_NAMED && to->declared && strcmp(to->declared, "point") == 0;
    if (takes_points && value->type == TYPE_BYTES && !fit_point(fit, value))
        return false;
    if (!read_text(fit, value))
        return false;
    value->type = to->type;
    if (!handle_zero_bytes(fit, value) || !handle_trailing_spaces(fit, value))
        return false;
    if (is_too_long(to, value->as.bytes))
        return fit_refuse(fit, *value, "is too long for");
    if (to->labels && !has_only_labels(to, value->as.bytes))
        return fit_refuse(fit, *value, "is not among the values of");
    if ((to->flags & FIELD_BINARY_NUMBER) && to->type == TYPE_JSON && !json_numbers_survive(value->as.bytes))
        return fit_refuse(fit, *value, "holds a number that would lose digits in");
    if (to->type == TYPE_NAMED && !interval_survives(to->declared, value->as.bytes))
        return fit_refuse(fit, *value, "could lose its finer parts in");
    bool server_rounds =
        to->type == TYPE_NAMED && (to->flags & FIELD_SCALED) && has_excess_fraction(value->as.bytes, to->scale);
    return !server_rounds || fit_allow(fit, *value, CHANGE_ROUNDED);
}

static bool encode_text(struct fit *fit, struct value *value)
{
    if (charset_is_utf8(fit->rules->encoding))
        return true;
    if (!fit->encoder)
        fit->encoder = charset_open(fit->rules->encoding, CHARSET_ENCODE, fit->err);
    if (!fit->encoder)
        return false;
    if (!charset_convert_value(fit->encoder, value->as.bytes, &fit->scratch))
        return buf_ok(&fit->scratch, fit->err) &&
               fit_refuse(fit, *value, "has a character that common.column.encoding lacks, so it does not fit");
    return fit_keep_scratch(fit, TYPE_BYTES, value);
}

bool fit_bytes(struct fit *fit, struct value *value)
{
    const struct field *to = fit->to;
    char octets[UUID_SIZE];
    if (value->type == TYPE_UUID && to->length == UUID_SIZE && uuid_parse(value->as.bytes, octets)) {
        buf_add(&fit->scratch, octets, sizeof octets);
        return fit_keep_scratch(fit, TYPE_BYTES, value);
    }
    if (value->type != TYPE_BYTES && (!read_text(fit, value) || !encode_text(fit, value)))
        return false;
    value->type = TYPE_BYTES;
    size_t size = value->as.bytes.size;
    if (to->length > 0 && size > to->length)
        return fit_refuse(fit, *value, "is too long for");
    if (!(to->flags & FIELD_PADDED) || size >= to->length)
        return true;
    if (!fit_allow(fit, *value, CHANGE_PADDED))
        return false;
    /* A server pads what it stores, but not what it compares with that. */
    buf_add_bytes(&fit->scratch, value->as.bytes);
    for (; size < to->length; size++)
        buf_add_char(&fit->scratch, '\0');
    return fit_keep_scratch(fit, TYPE_BYTES, value);
}

bool fit_uuid(struct fit *fit, struct value *value)
{
    char octets[UUID_SIZE];
    if (value->type == TYPE_BYTES && value->as.bytes.size == UUID_SIZE)
        memcpy(octets, value->as.bytes.data, UUID_SIZE);
    else if (!type_is_textual(value->type) || !uuid_parse(bytes_trim(value->as.bytes), octets))
        return fit_refuse(fit, *value, "is not a UUID, so it does not fit");
    char text[UUID_TEXT_SIZE];
    uuid_format(text, octets);
    buf_add(&fit->scratch, text, sizeof text);
    return fit_keep_scratch(fit, TYPE_UUID, value);
}
