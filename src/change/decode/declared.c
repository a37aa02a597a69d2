#include "change/decode/declared.h"

#include "base/bytes.h"
#include "base/number/number.h"

enum { MILLI = 1000000, MICRO = 1000, NANO = 1, MAX_SCALE = 16383 };

struct named_encoding {
    const char *name;
    enum encoding_kind kind;
    int size;
    enum type type;
};

static bool look_up(const struct named_encoding *table, struct bytes name, struct value_encoding *encoding)
{
    for (; table->name; table++) {
        if (name.size > 0 && (name.data[0] | 0x20) == (table->name[0] | 0x20) && bytes_is_any_case(name, table->name)) {
            *encoding = (struct value_encoding){.kind = table->kind, .size = table->size, .type = table->type};
            return true;
        }
    }
    return false;
}

const char encoding_names[] = "plain, number, decimal(SCALE), base64, hex, latin1, bits, days, millis, micros, nanos, "
                              "time-millis, time-micros, time-nanos, local, utc, json or set";

bool encoding_named(const char *name, struct value_encoding *encoding)
{
    static const struct named_encoding table[] = {
        {"plain", ENCODING_PLAIN, 0, TYPE_NULL},
        {"number", ENCODING_NUMBER, 0, TYPE_DECIMAL},
        {"base64", ENCODING_BASE64, 0, TYPE_BYTES},
        {"hex", ENCODING_HEX, 0, TYPE_BYTES},
        {"latin1", ENCODING_LATIN1, 0, TYPE_BYTES},
        {"bits", ENCODING_BITS, 0, TYPE_DECIMAL},
        {"days", ENCODING_DAYS, 0, TYPE_DATE},
        {"millis", ENCODING_TIMESTAMP, MILLI, TYPE_TIMESTAMP},
        {"micros", ENCODING_TIMESTAMP, MICRO, TYPE_TIMESTAMP},
        {"nanos", ENCODING_TIMESTAMP, NANO, TYPE_TIMESTAMP},
        {"time-millis", ENCODING_TIME, MILLI, TYPE_DURATION},
        {"time-micros", ENCODING_TIME, MICRO, TYPE_DURATION},
        {"time-nanos", ENCODING_TIME, NANO, TYPE_DURATION},
        {"local", ENCODING_LOCAL, 0, TYPE_TIMESTAMP},
        {"utc", ENCODING_UTC, 0, TYPE_INSTANT},
        {"json", ENCODING_JSON, 0, TYPE_JSON},
        {"set", ENCODING_SET, 0, TYPE_TEXT},
        {0},
    };
    const char *close = strchr(name, ')');
    *encoding = (struct value_encoding){.kind = ENCODING_SCALED, .type = TYPE_DECIMAL};
    if (!starts_with_any_case(name, "decimal("))
        return look_up(table, bytes_of(name), encoding);
    return close && !close[1] && int_parse(bytes_between(name + strlen("decimal("), close), &encoding->size) &&
           encoding->size >= -MAX_SCALE && encoding->size <= MAX_SCALE;
}

static struct value_encoding from_mysql_type(struct bytes declared)
{
#define NUMBER(name, type)             \
    {                                  \
        name, ENCODING_NUMBER, 0, type \
    }
#define BINARY(name)                         \
    {                                        \
        name, ENCODING_LATIN1, 0, TYPE_BYTES \
    }
    static const struct named_encoding table[] = {
        {"varchar", ENCODING_PLAIN, 0, TYPE_TEXT},
        NUMBER("int", TYPE_INT),
        NUMBER("bigint", TYPE_INT),
        NUMBER("decimal", TYPE_DECIMAL),
        {"datetime", ENCODING_PLAIN, 0, TYPE_TIMESTAMP},
        {"timestamp", ENCODING_PLAIN, 0, TYPE_TIMESTAMP},
        {"date", ENCODING_PLAIN, 0, TYPE_DATE},
        {"time", ENCODING_PLAIN, 0, TYPE_DURATION},
        {"json", ENCODING_PLAIN, 0, TYPE_JSON},
        NUMBER("tinyint", TYPE_INT),
        NUMBER("smallint", TYPE_INT),
        NUMBER("mediumint", TYPE_INT),
        NUMBER("integer", TYPE_INT),
        NUMBER("year", TYPE_INT),
        NUMBER("bool", TYPE_INT),
        NUMBER("boolean", TYPE_INT),
        NUMBER("serial", TYPE_DECIMAL),
        NUMBER("bit", TYPE_DECIMAL),
        NUMBER("numeric", TYPE_DECIMAL),
        NUMBER("fixed", TYPE_DECIMAL),
        NUMBER("dec", TYPE_DECIMAL),
        NUMBER("float", TYPE_DOUBLE),
        NUMBER("double", TYPE_DOUBLE),
        NUMBER("real", TYPE_DOUBLE),
        {"enum", ENCODING_ENUM, 0, TYPE_TEXT},
        {"set", ENCODING_SET, 0, TYPE_TEXT},
        BINARY("binary"),
        BINARY("varbinary"),
        BINARY("tinyblob"),
        BINARY("blob"),
        BINARY("mediumblob"),
        BINARY("longblob"),
        BINARY("geometry"),
        BINARY("point"),
        BINARY("linestring"),
        BINARY("polygon"),
        BINARY("multipoint"),
        BINARY("multilinestring"),
        BINARY("multipolygon"),
        BINARY("geometrycollection"),
        BINARY("geomcollection"),
        {0},
    };
    size_t size = strcspn(declared.data, "( ");
    struct value_encoding encoding = {.kind = ENCODING_PLAIN, .type = TYPE_TEXT};
    if (look_up(table, (struct bytes){declared.data, size}, &encoding) && declared.data[size] == '(')
        encoding.labels = bytes_between(declared.data + size + 1, declared.data + declared.size);
    if (declared.size > strlen("bigint(20)") && starts_with_any_case(declared.data, "bigint") &&
        strcasestr(declared.data, "unsigned"))
        encoding.type = TYPE_UINT;
    return encoding;
}

static int64_t parameter(const struct json *field, const char *name)
{
    const struct json *given = json_get(json_get(field, "parameters"), name);
    int64_t number;
    return given && int_parse(given->text, &number) && number >= -MAX_SCALE && number <= MAX_SCALE ? number : 0;
}

static struct value_encoding from_connect_field(const struct json *field)
{
    static const struct named_encoding logical[] = {
        {"Decimal", ENCODING_SCALED, 0, TYPE_DECIMAL},
        {"VariableScaleDecimal", ENCODING_VARIABLE_SCALE, 0, TYPE_DECIMAL},
        {"Date", ENCODING_DAYS, 0, TYPE_DATE},
        {"Time", ENCODING_TIME, MILLI, TYPE_DURATION},
        {"MicroTime", ENCODING_TIME, MICRO, TYPE_DURATION},
        {"NanoTime", ENCODING_TIME, NANO, TYPE_DURATION},
        {"MicroDuration", ENCODING_TIME, MICRO, TYPE_DURATION},
        {"NanoDuration", ENCODING_TIME, NANO, TYPE_DURATION},
        {"Timestamp", ENCODING_TIMESTAMP, MILLI, TYPE_TIMESTAMP},
        {"MicroTimestamp", ENCODING_TIMESTAMP, MICRO, TYPE_TIMESTAMP},
        {"NanoTimestamp", ENCODING_TIMESTAMP, NANO, TYPE_TIMESTAMP},
        {"ZonedTimestamp", ENCODING_UTC, 0, TYPE_INSTANT},
        {"IsoDate", ENCODING_LOCAL, 0, TYPE_DATE},
        {"IsoTime", ENCODING_LOCAL, 0, TYPE_DURATION},
        {"IsoTimestamp", ENCODING_LOCAL, 0, TYPE_TIMESTAMP},
        {"Bits", ENCODING_BITS, 0, TYPE_DECIMAL},
        {"Json", ENCODING_PLAIN, 0, TYPE_JSON},
        {"Geometry", ENCODING_GEOMETRY, 0, TYPE_BYTES},
        {"Geography", ENCODING_GEOMETRY, 0, TYPE_BYTES},
        {"Point", ENCODING_GEOMETRY, 0, TYPE_BYTES},
        {0},
    };
    static const struct named_encoding plain[] = {
        {"string", ENCODING_PLAIN, 0, TYPE_TEXT},   {"bytes", ENCODING_BASE64, 0, TYPE_BYTES},
        {"boolean", ENCODING_PLAIN, 0, TYPE_BOOL},  {"double", ENCODING_NUMBER, 0, TYPE_DOUBLE},
        {"float", ENCODING_NUMBER, 0, TYPE_DOUBLE}, {0},
    };
    const char *name = json_get_string(field, "name"), *type = json_get_string(field, "type");
    const char *dot = name ? strrchr(name, '.') : NULL;
    struct value_encoding encoding = {.kind = ENCODING_PLAIN,
                                      .type = type && starts_with(type, "int") ? TYPE_INT : TYPE_JSON};
    if (!(dot && look_up(logical, bytes_of(dot + 1), &encoding)) && type)
        (void)look_up(plain, bytes_of(type), &encoding);
    if (encoding.kind == ENCODING_SCALED || encoding.kind == ENCODING_BITS)
        encoding.size = parameter(field, encoding.kind == ENCODING_SCALED ? "scale" : "length");
    return encoding;
}

struct value_encoding encoding_declared(const struct image *image, struct bytes column, size_t place)
{
    const struct json *types = image->types;
    if (types && types->kind == JSON_OBJECT) {
        const struct json *declared = image_member(types, column, place);
        if (declared && declared->kind == JSON_STRING)
            return from_mysql_type(declared->text);
    }
    for (size_t i = 0; types && types->kind == JSON_ARRAY && i < types->count; i++) {
        const struct json *field = &types->items[(place + i) % types->count], *name = json_get(field, "field");
        if (name && bytes_equal(name->text, column))
            return from_connect_field(field);
    }
    return (struct value_encoding){.kind = ENCODING_UNKNOWN};
}

/* One value cannot tell how wide the next will be, so all that is not declared is text, which loses nothing. */
enum type encoding_type(struct value_encoding encoding, const struct json *value)
{
    if (encoding.type != TYPE_NULL)
        return encoding.type;
    return value->kind == JSON_BOOL ? TYPE_BOOL : TYPE_TEXT;
}
