#include "change/decode/encoding.h"

#include <endian.h>
#include <openssl/bn.h>
#include <openssl/crypto.h>

#include "base/json/write.h"
#include "base/number/decimal.h"
#include "base/number/number.h"
#include "base/utf8.h"
#include "change/decode/well_known_text.h"
#include "codec/base64.h"
#include "codec/hex.h"
#include "data/value_text.h"

/* What Debezium sends for PostgreSQL's infinities. As days, both have overflowed into the year -5877611. */
#define POSTGRESQL_INFINITE_DAY INT64_C(-2147472692)
#define POSTGRESQL_MINUS_INFINITE_DAY INT64_C(-2147472691)
#define POSTGRESQL_INFINITY INT64_C(9223372036825200000)
#define POSTGRESQL_MINUS_INFINITY INT64_C(-9223372036832400000)

enum { MAX_DECIMAL_BYTES = 4096, MAX_SCALE = 16383, MAX_DAYS = 2000000000 };

struct decoding {
    struct value_encoding encoding;
    const struct json *json;
    struct arena *arena;
    struct value *value;
    struct err *err;
};

static bool refuse(const struct decoding *decoding, const char *expected)
{
    AUTO_BUF shown = {0};
    if (decoding->json->kind < JSON_ARRAY)
        value_describe(&shown, (struct value){TYPE_TEXT, {.bytes = decoding->json->text}});
    return err_set(decoding->err, ERR_DIRTY_ROW, "%s is not %s", shown.size ? buf_text(&shown) : "the value", expected);
}

static bool keep(const struct decoding *decoding, enum type type, const struct buf *content)
{
    *decoding->value =
        (struct value){type, {.bytes = {buf_keep(content, decoding->arena, decoding->err), content->size}}};
    return decoding->value->as.bytes.data != NULL;
}

static bool as_json(const struct decoding *decoding)
{
    AUTO_BUF text = {0};
    json_write(&text, decoding->json, 0);
    return keep(decoding, TYPE_JSON, &text);
}

static inline bool as_plain(const struct decoding *decoding)
{
    const struct json *json = decoding->json;
    struct value *value = decoding->value;
    if (json->kind == JSON_BOOL)
        *value = (struct value){TYPE_BOOL, {.integer = json->text.data[0] == 't'}};
    else if (json->kind == JSON_STRING)
        *value = (struct value){TYPE_TEXT, {.bytes = json->text}};
    else if (json->kind != JSON_NUMBER)
        return as_json(decoding);
    else if (int_parse(json->text, &value->as.integer))
        value->type = TYPE_INT;
    else
        return value_parse_decimal(json->text, value, decoding->err);
    return true;
}

/* Text that is not a number stays text, and the cast to the target's column decides. */
static bool as_number(const struct decoding *decoding)
{
    decoding->value->type = TYPE_INT;
    return int_parse(decoding->json->text, &decoding->value->as.integer) ||
           value_parse_decimal(decoding->json->text, decoding->value, decoding->err) || as_plain(decoding);
}

/* Decodes binary text into the arena. The result begins with `skip` bytes for the caller to fill. */
static bool read_octets(const struct decoding *decoding, enum encoding_kind kind, const struct json *json, size_t skip,
                        struct bytes *octets)
{
    struct bytes text = json ? json->text : bytes_of("?");
    char *start = arena_bytes(decoding->arena, skip + text.size), *out = start + skip;
    if (!start)
        return err_no_memory(decoding->err);
    size_t size = 0;
    if (kind == ENCODING_BASE64 && !base64_decode(text, out, &size))
        return refuse(decoding, "base64");
    if (kind == ENCODING_HEX) {
        if (!hex_decode(text, out))
            return refuse(decoding, "hexadecimal");
        size = text.size / 2;
    }
    while (kind == ENCODING_LATIN1 && text.size > 0) {
        uint32_t code = utf8_take(&text);
        if (code > UINT8_MAX)
            return refuse(decoding, "bytes, one to a character");
        out[size++] = (char)code;
    }
    *octets = (struct bytes){start, skip + size};
    return true;
}

static bool as_scaled(const struct decoding *decoding, const struct json *json, int64_t scale)
{
    struct bytes octets;
    if (!read_octets(decoding, ENCODING_BASE64, json, 0, &octets))
        return false;
    if (octets.size == 0 || octets.size > MAX_DECIMAL_BYTES || scale < -MAX_SCALE || scale > MAX_SCALE)
        return refuse(decoding, "a decimal");
    bool negative = (unsigned char)octets.data[0] >= 0x80;
    for (size_t i = 0; negative && i < octets.size; i++)
        ((char *)octets.data)[i] = (char)~octets.data[i];
    BIGNUM *big = BN_bin2bn((const unsigned char *)octets.data, (int)octets.size, NULL);
    char *digits = big && BN_add_word(big, negative) ? BN_bn2dec(big) : NULL;
    BN_free(big);
    if (!digits)
        return err_no_memory(decoding->err);
    AUTO_BUF text = {0};
    struct decimal decimal = {.negative = negative,
                              .whole = bytes_of(digits + (digits[0] == '0')),
                              .fraction = {"", 0},
                              .exponent = (int32_t)-scale};
    (void)decimal_write(&text, &decimal, MAX_OF(scale, 0));
    OPENSSL_free(digits);
    return keep(decoding, TYPE_DECIMAL, &text);
}

/* Debezium leaves the high zero bytes out. */
static bool as_bits(const struct decoding *decoding)
{
    struct bytes octets;
    if (!read_octets(decoding, ENCODING_BASE64, decoding->json, 0, &octets))
        return false;
    size_t count = decoding->encoding.size > 0 ? (size_t)decoding->encoding.size : octets.size * 8;
    for (size_t bit = count; bit < octets.size * 8; bit++)
        if (octets.data[bit / 8] >> bit % 8 & 1)
            count = bit + 1;
    AUTO_BUF digits = {0};
    for (size_t bit = count; bit-- > 0;)
        buf_add_char(&digits, bit / 8 < octets.size && octets.data[bit / 8] >> bit % 8 & 1 ? '1' : '0');
    return keep(decoding, TYPE_BITS, &digits);
}

/* Gives a geometry as MySQL stores it: the SRID, then the well-known binary. */
static bool as_geometry(const struct decoding *decoding)
{
    uint32_t system = htole32((uint32_t)json_get_int(decoding->json, "srid", 0));
    decoding->value->type = TYPE_BYTES;
    if (!read_octets(decoding, ENCODING_BASE64, json_get(decoding->json, "wkb"), sizeof system,
                     &decoding->value->as.bytes))
        return false;
    memcpy((char *)decoding->value->as.bytes.data, &system, sizeof system);
    return true;
}

static bool as_geometry_text(const struct decoding *decoding)
{
    AUTO_BUF octets = {0};
    return wkt_decode(decoding->json->text, &octets) ? keep(decoding, TYPE_BYTES, &octets)
                                                     : refuse(decoding, "a geometry");
}

static bool as_count(const struct decoding *decoding)
{
    enum encoding_kind kind = decoding->encoding.kind;
    struct value *value = decoding->value;
    int64_t count, tick = decoding->encoding.size;
    if (!int_parse(decoding->json->text, &count))
        return refuse(decoding, "a whole number");
    if (kind == ENCODING_TIME) {
        value->type = TYPE_DURATION;
        return !__builtin_mul_overflow(count, tick, &value->as.integer) || refuse(decoding, "a time");
    }
    *value = (struct value){kind == ENCODING_DAYS ? TYPE_DATE : TYPE_TIMESTAMP, {.datetime = {0}}};
    if (kind == ENCODING_DAYS && (count == POSTGRESQL_INFINITE_DAY || count == POSTGRESQL_MINUS_INFINITE_DAY))
        count = count == POSTGRESQL_INFINITE_DAY ? POSTGRESQL_INFINITY : POSTGRESQL_MINUS_INFINITY;
    if (count == POSTGRESQL_INFINITY || count == POSTGRESQL_MINUS_INFINITY) {
        value->as.datetime =
            (struct datetime){.year = count > 0 ? YEAR_INFINITY : YEAR_MINUS_INFINITY, .month = 1, .day = 1};
        return true;
    }
    int64_t per_second = kind == ENCODING_DAYS ? 1 : NANOS_PER_SECOND / tick;
    int64_t rest = (count % per_second + per_second) % per_second,
            whole = count / per_second - (count % per_second < 0);
    int64_t days = kind == ENCODING_DAYS ? whole : whole / SECONDS_PER_DAY;
    if (days < -MAX_DAYS || days > MAX_DAYS)
        return refuse(decoding, "a date in range");
    value->as.datetime =
        kind == ENCODING_DAYS ? datetime_from_days(days) : datetime_from_seconds(whole, (uint32_t)(rest * tick));
    return true;
}

static bool as_datetime_text(const struct decoding *decoding)
{
    struct bytes text = decoding->json->text;
    struct value *value = decoding->value;
    struct parsed_datetime parsed;
    bool local = decoding->encoding.kind == ENCODING_LOCAL;
    text.size -= local && text.size > 0 && text.data[text.size - 1] == 'Z';
    if (!datetime_parse(text, &parsed))
        return refuse(decoding, "a date or a time");
    *value = (struct value){!local            ? TYPE_INSTANT
                            : parsed.has_time ? TYPE_TIMESTAMP
                                              : TYPE_DATE,
                            {.datetime = parsed.when}};
    if (local && !parsed.has_date && parsed.has_time)
        *value = (struct value){TYPE_TIME, {.integer = datetime_nanos_of_day(&parsed.when)}};
    else if (!local && datetime_is_real(&parsed.when))
        datetime_shift(&value->as.datetime, -parsed.offset);
    return true;
}

/* Appends the label that comes next in "'a','it''s')" to `out`, unless that is NULL. False after the last. */
static bool take_label(struct bytes *labels, struct buf *out)
{
    const char *end = labels->data + labels->size,
               *at = labels->size > 0 ? memchr(labels->data, '\'', labels->size) : NULL;
    if (!at)
        return false;
    for (at++; at < end; at++) {
        if (*at == '\'' && (++at == end || *at != '\''))
            break;
        at += *at == '\\' && at + 1 < end && at[1] == '\\';
        if (out)
            buf_add_char(out, *at);
    }
    *labels = bytes_between(at, end);
    return true;
}

static bool as_labels(const struct decoding *decoding)
{
    const struct json *json = decoding->json;
    struct bytes labels = decoding->encoding.labels;
    AUTO_BUF text = {0};
    uint64_t number;
    int64_t signed_number;
    for (size_t i = 0; i < json->count; i++) {
        buf_add(&text, ",", i > 0);
        buf_add_bytes(&text, json->items[i].text);
    }
    if (json->kind == JSON_ARRAY)
        return keep(decoding, TYPE_TEXT, &text);
    if (labels.size == 0 || !(uint_parse(json->text, &number) || int_parse(json->text, &signed_number)))
        return as_plain(decoding);
    if (json->text.data[0] == '-' && int_parse(json->text, &signed_number))
        number = (uint64_t)signed_number; /* Java's long, for the last of 64 members. */
    for (bool is_set = decoding->encoding.kind == ENCODING_SET; number > 0; number = is_set ? number / 2 : number - 1) {
        bool chosen = is_set ? number % 2 : number == 1;
        if (!take_label(&labels, chosen ? &text : NULL))
            return refuse(decoding, "among the column's labels");
        buf_add(&text, ",", chosen && number > 1);
    }
    return keep(decoding, TYPE_TEXT, &text);
}

bool encoding_decode(struct value_encoding encoding, const struct json *json, struct arena *arena, struct value *value,
                     struct err *err)
{
    const struct decoding decoding = {encoding, json, arena, value, err};
    bool is_text = json->kind == JSON_STRING;
    *value = (struct value){.type = TYPE_NULL};
    if (json->kind == JSON_NULL)
        return true;
    switch (encoding.kind) {
    case ENCODING_NUMBER:
        return is_text ? as_number(&decoding) : as_plain(&decoding);
    case ENCODING_SCALED:
        return is_text ? as_scaled(&decoding, json, encoding.size) : as_plain(&decoding);
    case ENCODING_VARIABLE_SCALE:
        if (json->kind != JSON_OBJECT)
            return as_plain(&decoding);
        return as_scaled(&decoding, json_get(json, "value"), json_get_int(json, "scale", INT64_MAX));
    case ENCODING_BASE64:
    case ENCODING_HEX:
    case ENCODING_LATIN1:
        value->type = TYPE_BYTES;
        return is_text ? read_octets(&decoding, encoding.kind, json, 0, &value->as.bytes) : refuse(&decoding, "bytes");
    case ENCODING_BITS:
        return is_text ? as_bits(&decoding) : as_plain(&decoding);
    case ENCODING_GEOMETRY:
        return as_geometry(&decoding);
    case ENCODING_GEOMETRY_TEXT:
        return as_geometry_text(&decoding);
    case ENCODING_DAYS:
    case ENCODING_TIME:
    case ENCODING_TIMESTAMP:
        return as_count(&decoding);
    case ENCODING_LOCAL:
    case ENCODING_UTC:
        return as_datetime_text(&decoding);
    case ENCODING_JSON:
        return as_json(&decoding);
    case ENCODING_ENUM:
    case ENCODING_SET:
        return as_labels(&decoding);
    default:
        return as_plain(&decoding);
    }
}
