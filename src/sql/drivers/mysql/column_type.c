/* What a column can hold. A table's column is known by its type as SHOW COLUMNS spells it, such as "decimal(12,2)
 * unsigned", and a result's column by the protocol's description. */
#include <stdlib.h>

#include "sql/drivers/mysql/labels.h"
#include "sql/stored_text.h"

#define YEAR_0_SECONDS INT64_C(-62167219200)
#define YEAR_9999_LAST_SECOND UINT64_C(253402300799)
#define LONGEST_TIME_SECONDS (838 * 3600 + 59 * 60 + 59)

enum { BINARY_CHARSET = 63 };

/* A declared type, taken apart. */
struct declared_type {
    char name[24];
    const char *arguments; /* After the bracket; NULL without one. */
    int size, scale;
    bool has_scale, is_unsigned;
};

static struct declared_type parse_declared_type(const char *declared)
{
    struct declared_type type = {0};
    size_t size = 0;
    for (; is_word(declared[size]) && size < sizeof type.name - 1; size++)
        type.name[size] = declared[size];
    const char *close = strrchr(declared, ')');
    type.is_unsigned = strstr(close ? close : declared, "unsigned") != NULL;
    if (declared[size] == '(') {
        char *end;
        type.arguments = declared + size + 1;
        type.size = (int)strtol(type.arguments, &end, 10);
        type.has_scale = *end == ',';
        type.scale = type.has_scale ? (int)strtol(end + 1, NULL, 10) : 0;
    }
    return type;
}

static void set_range(struct field *field, int64_t min, uint64_t max)
{
    field->flags |= FIELD_RANGED;
    field->min = min;
    field->max = max;
}

static bool read_number(struct field *field, const struct declared_type *type)
{
    static const int integer_bits[] = {8, 16, 24, 32, 64};
    int integer = url_word_index("tinyint smallint mediumint int bigint", type->name);
    int real = url_word_index("float double decimal", type->name);
    if (integer >= 0) {
        uint64_t all = UINT64_MAX >> (64 - integer_bits[integer]);
        field->type = type->is_unsigned && all == UINT64_MAX ? TYPE_UINT : TYPE_INT;
        set_range(field, type->is_unsigned ? 0 : -(int64_t)(all / 2) - 1, type->is_unsigned ? all : all / 2);
    } else if (real >= 0) {
        field->type = (enum type)(TYPE_FLOAT + real);
        field->flags |= FIELD_FINITE | (type->has_scale ? FIELD_SCALED : 0);
        field->precision = type->has_scale ? type->size : 0;
        field->scale = type->scale;
        if (type->is_unsigned)
            set_range(field, 0, UINT64_MAX);
    } else if (strcmp(type->name, "year") == 0) {
        field->type = TYPE_INT;
        field->native = MY_YEAR;
        field->flags |= FIELD_OR_ZERO;
        set_range(field, 1901, 2155);
    } else if (strcmp(type->name, "bit") == 0) {
        field->type = type->size > 1 ? TYPE_BITS : TYPE_BOOL;
        field->native = MY_BIT;
        field->flags |= FIELD_PADDED;
        field->length = (uint64_t)type->size;
    }
    return field->type != TYPE_NULL;
}

static bool read_time(const struct my_conn *conn, struct field *field, const struct declared_type *type)
{
    static const enum type types[] = {TYPE_DATE, TYPE_TIMESTAMP, TYPE_INSTANT, TYPE_DURATION};
    int index = url_word_index("date datetime timestamp time", type->name);
    if (index < 0)
        return false;
    field->type = types[index];
    field->flags |= FIELD_FINITE | FIELD_SCALED;
    field->scale = type->size;
    field->rounding = conn->rounding;
    if (field->type == TYPE_DURATION) {
        set_range(field, -LONGEST_TIME_SECONDS, LONGEST_TIME_SECONDS);
    } else if (field->type == TYPE_INSTANT) {
        bool wide = conn->mariadb && mysql_get_server_version(conn->mysql) >= 110500;
        field->flags |= conn->date_flags & FIELD_ZERO_DATE;
        set_range(field, 0, wide ? UINT32_MAX : INT32_MAX);
    } else {
        field->flags |= conn->date_flags;
        set_range(field, YEAR_0_SECONDS, YEAR_9999_LAST_SECOND);
    }
    return true;
}

static bool read_string(struct field *field, const struct declared_type *type, const char *collation)
{
    static const uint64_t large_sizes[] = {UINT8_MAX, UINT16_MAX, (1U << 24) - 1, UINT32_MAX};
    int sized = url_word_index("char binary varchar varbinary", type->name);
    int large = url_word_index("tinytext tinyblob text blob mediumtext mediumblob longtext longblob", type->name);
    if (sized < 0 && large < 0)
        return false;
    bool binary = MAX_OF(sized, large) % 2;
    bool utf8 = collation && starts_with(collation, "utf8");
    field->type = binary ? TYPE_BYTES : TYPE_TEXT;
    field->native = binary || utf8 ? MY_RAW : MY_CONVERTED;
    field->flags |= sized == 0 || sized == 1 ? FIELD_PADDED : 0;
    field->length = sized >= 0 ? (uint64_t)type->size : large_sizes[large / 2];
    field->max_bytes = large >= 0 && utf8 ? field->length : 0;
    return true;
}

static bool read_labels(struct field *field, const char *at, struct arena *arena, struct err *err)
{
    const char **labels;
    if (!my_parse_labels(at, &labels, &field->label_count, arena, err))
        return false;
    /* The catalogue shows an emoji as "?". The server's own check is then all there is. */
    field->labels = strchr(at, '?') ? NULL : labels;
    return true;
}

static bool note_charset(struct my_conn *conn, struct field *field, const char *collation, struct err *err)
{
    struct arena *arena = conn->base.login->arena;
    if (starts_with(collation, "utf8"))
        return true;
    const char *charset = arena_copy(arena, collation, strcspn(collation, "_"));
    field->stored_text = charset ? ARENA_NEW(arena, struct sql_stored_text, 1) : NULL;
    if (field->stored_text)
        field->stored_text->charset = charset;
    return field->stored_text || err_no_memory(err);
}

bool my_read_column_type(struct my_conn *conn, struct field *field, const char *collation, struct err *err)
{
    struct declared_type type = parse_declared_type(field->declared);
    if (collation && !note_charset(conn, field, collation, err))
        return false;
    if (read_number(field, &type) || read_string(field, &type, collation))
        return true;
    if (read_time(conn, field, &type)) {
        if (field->type != TYPE_INSTANT)
            return true;
        field->zone = my_session_zone(&conn->base, err);
        return field->zone != NULL;
    }
    if (url_word_index("geometry point linestring polygon multipoint multilinestring multipolygon geometrycollection "
                       "geomcollection vector",
                       type.name) >= 0) {
        field->type = TYPE_BYTES;
        return true;
    }
    int labelled = url_word_index("enum set", type.name);
    if (labelled >= 0 && type.arguments) {
        field->type = TYPE_TEXT;
        field->native = MY_LABELS;
        field->flags |= labelled ? FIELD_LABEL_SET : 0;
        return read_labels(field, type.arguments, conn->base.login->arena, err);
    }
    field->native = MY_CONVERTED;
    field->type = strcmp(type.name, "json") == 0 ? TYPE_JSON : strcmp(type.name, "uuid") == 0 ? TYPE_UUID : TYPE_NAMED;
    field->flags |= field->type == TYPE_JSON ? FIELD_BINARY_NUMBER : 0;
    return true;
}

static bool has_attribute(const MYSQL_FIELD *field, enum mariadb_field_attr_t attribute, const char *value)
{
    MARIADB_CONST_STRING text;
    return mariadb_field_attr(&text, field, attribute) == 0 && bytes_is((struct bytes){text.str, text.length}, value);
}

enum type my_result_type(const MYSQL_FIELD *field)
{
    switch (field->type) {
    case MYSQL_TYPE_NULL:
        return TYPE_NULL;
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_YEAR:
        return TYPE_INT;
    case MYSQL_TYPE_LONGLONG:
        return field->flags & UNSIGNED_FLAG ? TYPE_UINT : TYPE_INT;
    case MYSQL_TYPE_FLOAT:
        return TYPE_FLOAT;
    case MYSQL_TYPE_DOUBLE:
        return TYPE_DOUBLE;
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL:
        return TYPE_DECIMAL;
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_NEWDATE:
        return TYPE_DATE;
    case MYSQL_TYPE_DATETIME:
        return TYPE_TIMESTAMP;
    case MYSQL_TYPE_TIMESTAMP:
        return TYPE_INSTANT;
    case MYSQL_TYPE_TIME:
        return TYPE_DURATION;
    case MYSQL_TYPE_BIT:
        return field->length == 1 ? TYPE_BOOL : TYPE_BITS;
    case MYSQL_TYPE_JSON:
        return TYPE_JSON;
    default:
        if (has_attribute(field, MARIADB_FIELD_ATTR_DATA_TYPE_NAME, "uuid"))
            return TYPE_UUID;
        if (field->charsetnr == BINARY_CHARSET)
            return TYPE_BYTES;
        return has_attribute(field, MARIADB_FIELD_ATTR_FORMAT_NAME, "json") ? TYPE_JSON : TYPE_TEXT;
    }
}
