#include "base/number/number.h"
#include "base/utf8.h"
#include "data/coerce/coerce.h"
#include "data/uuid.h"

static bool read_text(struct coercion *coercion, struct value *value)
{
    if (type_holds_bytes(value->type) && value->type != TYPE_BYTES)
        return true;
    /* A server parses the text of its own types, and knows nothing of the job's date patterns. */
    if (coercion->to->type == TYPE_NAMED && value->type != TYPE_BYTES)
        value_format_canonical(&coercion->scratch, *value);
    else if (!value_check_wall_clock(*value, coercion->from, coercion->rules, coercion->err) ||
             !value_format(&coercion->scratch, *value, coercion->from, coercion->rules, coercion->err))
        return false;
    else if (value_format_cuts(*value, coercion->from, coercion->rules))
        coercion->adjustment = ADJUSTMENT_TIME_CUT;
    return coerce_keep_scratch(coercion, TYPE_TEXT, value);
}

static bool handle_zero_bytes(struct coercion *coercion, struct value *value)
{
    struct bytes rest = value->as.bytes;
    if (!(coercion->to->flags & FIELD_NO_ZERO_BYTE) || !memchr(rest.data, 0, rest.size))
        return true;
    if (!coercion->options.strip_zero_bytes)
        return coerce_refuse(coercion, *value,
                             "holds a zero byte (\"stripZeroBytes\": true removes it), which cannot be stored in");
    for (struct bytes part; bytes_next_part(&rest, '\0', &part);)
        buf_add_bytes(&coercion->scratch, part);
    coercion->adjustment = ADJUSTMENT_ZERO_BYTES_STRIPPED;
    return coerce_keep_scratch(coercion, value->type, value);
}

static bool is_too_long(const struct field *to, struct bytes text)
{
    return (to->length > 0 && text.size > to->length && utf8_length(text) > to->length) ||
           (to->max_bytes > 0 && text.size > to->max_bytes);
}

/* Trailing spaces mean nothing in a padded source, and a padded target cannot tell them from its padding. */
static bool handle_trailing_spaces(struct coercion *coercion, struct value *value)
{
    struct bytes text = value->as.bytes;
    bool padded_source = coercion->from->flags & FIELD_PADDED;
    if (!(coercion->to->flags & FIELD_PADDED) && !(padded_source && is_too_long(coercion->to, text)))
        return true;
    if (!padded_source && is_too_long(coercion->to, text))
        return true;
    while (text.size > 0 && text.data[text.size - 1] == ' ')
        text.size--;
    /* A value that fills the column is how a copy in another type holds the padding, so nothing is lost. */
    bool is_padding = coercion->never_guesses && utf8_length(value->as.bytes) == coercion->to->length;
    if (text.size < value->as.bytes.size && !padded_source && is_padding)
        coercion->adjustment = ADJUSTMENT_SPACES_DROPPED;
    else if (text.size < value->as.bytes.size && !padded_source &&
             !coerce_allow(coercion, *value, ADJUSTMENT_SPACES_DROPPED))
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
            if (!coerce_is_binary_number(text, &decimal))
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

bool coerce_text(struct coercion *coercion, struct value *value)
{
    const struct field *to = coercion->to;
    bool takes_points = to->type == TYPE_NAMED && to->declared && strcmp(to->declared, "point") == 0;
    if (takes_points && value->type == TYPE_BYTES && !coerce_point(coercion, value))
        return false;
    if (to->type == TYPE_NAMED && value->type == TYPE_JSON && to->declared && strstr(to->declared, "[]") &&
        !coerce_array(coercion, value))
        return false;
    if (!read_text(coercion, value))
        return false;
    value->type = to->type;
    if (!handle_zero_bytes(coercion, value) || !handle_trailing_spaces(coercion, value))
        return false;
    if (is_too_long(to, value->as.bytes))
        return coerce_refuse(coercion, *value, "is too long for");
    if (to->labels && !has_only_labels(to, value->as.bytes))
        return coerce_refuse(coercion, *value, "is not among the values of");
    if ((to->flags & FIELD_BINARY_NUMBER) && to->type == TYPE_JSON && !json_numbers_survive(value->as.bytes))
        return coerce_refuse(coercion, *value, "holds a number that would lose digits in");
    if (to->type == TYPE_NAMED && !interval_survives(to->declared, value->as.bytes))
        return coerce_refuse(coercion, *value, "could lose its finer parts in");
    bool server_rounds =
        to->type == TYPE_NAMED && (to->flags & FIELD_SCALED) && has_excess_fraction(value->as.bytes, to->scale);
    return !server_rounds || coerce_allow(coercion, *value, ADJUSTMENT_ROUNDED);
}

static bool encode_text(struct coercion *coercion, struct value *value)
{
    if (charset_is_utf8(coercion->rules->encoding))
        return true;
    if (!coercion->encoder)
        coercion->encoder = charset_open(coercion->rules->encoding, CHARSET_ENCODE, coercion->err);
    if (!coercion->encoder)
        return false;
    if (!charset_convert_value(coercion->encoder, value->as.bytes, &coercion->scratch))
        return buf_ok(&coercion->scratch, coercion->err) &&
               coerce_refuse(coercion, *value, "has a character that common.column.encoding lacks, so it does not fit");
    return coerce_keep_scratch(coercion, TYPE_BYTES, value);
}

bool coerce_bytes(struct coercion *coercion, struct value *value)
{
    const struct field *to = coercion->to;
    char octets[UUID_SIZE];
    if (value->type == TYPE_UUID && to->length == UUID_SIZE && uuid_parse(value->as.bytes, octets)) {
        buf_add(&coercion->scratch, octets, sizeof octets);
        return coerce_keep_scratch(coercion, TYPE_BYTES, value);
    }
    if (value->type != TYPE_BYTES && (!read_text(coercion, value) || !encode_text(coercion, value)))
        return false;
    value->type = TYPE_BYTES;
    size_t size = value->as.bytes.size;
    if (to->length > 0 && size > to->length)
        return coerce_refuse(coercion, *value, "is too long for");
    if (!(to->flags & FIELD_PADDED) || size >= to->length)
        return true;
    if (!coerce_allow(coercion, *value, ADJUSTMENT_PADDED))
        return false;
    /* A server pads what it stores, but not what it compares with that. */
    buf_add_bytes(&coercion->scratch, value->as.bytes);
    for (; size < to->length; size++)
        buf_add_char(&coercion->scratch, '\0');
    return coerce_keep_scratch(coercion, TYPE_BYTES, value);
}

bool coerce_uuid(struct coercion *coercion, struct value *value)
{
    char octets[UUID_SIZE];
    if (value->type == TYPE_BYTES && value->as.bytes.size == UUID_SIZE)
        memcpy(octets, value->as.bytes.data, UUID_SIZE);
    else if (!type_is_textual(value->type) || !uuid_parse(bytes_trim(value->as.bytes), octets))
        return coerce_refuse(coercion, *value, "is not a UUID, so it does not fit");
    char text[UUID_TEXT_SIZE];
    uuid_format(text, octets);
    buf_add(&coercion->scratch, text, sizeof text);
    return coerce_keep_scratch(coercion, TYPE_UUID, value);
}
