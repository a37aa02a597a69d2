#include "format/parquet/node.h"

#include "format/columnar/scaled.h"
#include "format/columnar/stored.h"

/* By ConvertedType. */
static const struct {
    const char *name;
    struct annotation as;
} converted_types[] = {
    {"UTF8", {.logical = LOGICAL_STRING}},
    {"MAP", {.logical = LOGICAL_MAP}},
    {"MAP_KEY_VALUE", {.logical = LOGICAL_MAP}},
    {"LIST", {.logical = LOGICAL_LIST}},
    {"ENUM", {.logical = LOGICAL_ENUM}},
    {"DECIMAL", {.logical = LOGICAL_DECIMAL}},
    {"DATE", {.logical = LOGICAL_DATE}},
    {"TIME_MILLIS", {LOGICAL_TIME, .utc = true, .scale = 3}},
    {"TIME_MICROS", {LOGICAL_TIME, .utc = true, .scale = 6}},
    {"TIMESTAMP_MILLIS", {LOGICAL_TIMESTAMP, .utc = true, .scale = 3}},
    {"TIMESTAMP_MICROS", {LOGICAL_TIMESTAMP, .utc = true, .scale = 6}},
    {"UINT_8", {LOGICAL_INTEGER, .bits = 8, .is_unsigned = true}},
    {"UINT_16", {LOGICAL_INTEGER, .bits = 16, .is_unsigned = true}},
    {"UINT_32", {LOGICAL_INTEGER, .bits = 32, .is_unsigned = true}},
    {"UINT_64", {LOGICAL_INTEGER, .bits = 64, .is_unsigned = true}},
    {"INT_8", {LOGICAL_INTEGER, .bits = 8}},
    {"INT_16", {LOGICAL_INTEGER, .bits = 16}},
    {"INT_32", {LOGICAL_INTEGER, .bits = 32}},
    {"INT_64", {LOGICAL_INTEGER, .bits = 64}},
    {"JSON", {.logical = LOGICAL_JSON}},
    {"BSON", {.logical = LOGICAL_NONE}},
    {"INTERVAL", {.logical = LOGICAL_INTERVAL}},
};

bool annotation_named(struct bytes name, struct annotation *annotation)
{
    for (size_t i = 0; i < COUNT_OF(converted_types); i++) {
        if (bytes_is_any_case(name, converted_types[i].name)) {
            *annotation = converted_types[i].as;
            return true;
        }
    }
    return false;
}

size_t node_width(const struct parquet_node *node)
{
    static const size_t widths[PHYSICAL_GROUP + 1] = {0, 4, 8, 12, 4, 8};
    return node->physical == PHYSICAL_FIXED ? (size_t)node->length : widths[node->physical];
}

static bool annotation_suits(const struct parquet_node *node)
{
    enum physical physical = node->physical;
    bool integer = physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64;
    int fixed = physical == PHYSICAL_FIXED ? node->length : 0;
    switch (node->as.logical) {
    case LOGICAL_STRING:
    case LOGICAL_ENUM:
    case LOGICAL_JSON:
        return physical >= PHYSICAL_BINARY;
    case LOGICAL_DECIMAL:
        return integer || physical >= PHYSICAL_BINARY;
    case LOGICAL_DATE:
        return physical == PHYSICAL_INT32;
    case LOGICAL_TIME:
    case LOGICAL_TIMESTAMP:
        return integer && node->as.scale > 0;
    case LOGICAL_INTEGER:
        return integer && node->as.bits >= 8 && node->as.bits <= 8 * (int)node_width(node);
    default:
        return (node->as.logical == LOGICAL_INTERVAL && fixed == 12) ||
               (node->as.logical == LOGICAL_UUID && fixed == 16) || (node->as.logical == LOGICAL_FLOAT16 && fixed == 2);
    }
}

struct field node_to_field(struct parquet_node *node)
{
    static const enum type by_physical[] = {TYPE_BOOL,  TYPE_INT,    TYPE_INT,   TYPE_TIMESTAMP,
                                            TYPE_FLOAT, TYPE_DOUBLE, TYPE_BYTES, TYPE_BYTES};
    static const enum type by_logical[LOGICAL_FLOAT16 + 1] = {
        [LOGICAL_STRING] = TYPE_TEXT,         [LOGICAL_ENUM] = TYPE_TEXT,     [LOGICAL_DECIMAL] = TYPE_DECIMAL,
        [LOGICAL_DATE] = TYPE_DATE,           [LOGICAL_TIME] = TYPE_TIME,     [LOGICAL_INTERVAL] = TYPE_NAMED,
        [LOGICAL_TIMESTAMP] = TYPE_TIMESTAMP, [LOGICAL_INTEGER] = TYPE_INT,   [LOGICAL_JSON] = TYPE_JSON,
        [LOGICAL_UUID] = TYPE_UUID,           [LOGICAL_FLOAT16] = TYPE_FLOAT,
    };
    if (!annotation_suits(node))
        node->as = (struct annotation){0};
    const struct annotation *as = &node->as;
    struct field field = {.type = as->logical ? by_logical[as->logical] : by_physical[node->physical],
                          .flags = node->repetition == REQUIRED ? FIELD_NOT_NULL : 0};
    if (field.type == TYPE_INT)
        stored_set_bits(&field, as->logical ? as->bits : 8 * (int)node_width(node), !as->is_unsigned);
    if (as->logical == LOGICAL_TIMESTAMP && as->utc)
        field.type = TYPE_INSTANT;
    if (as->logical == LOGICAL_DECIMAL || as->logical == LOGICAL_TIME || as->logical == LOGICAL_TIMESTAMP) {
        field.flags |= FIELD_SCALED;
        field.scale = as->scale;
        field.precision = as->logical == LOGICAL_DECIMAL ? as->precision : 0;
    }
    if (node->physical == PHYSICAL_INT96) {
        field.native = STORED_INT96;
    } else if (node->physical == PHYSICAL_FIXED &&
               (as->logical == LOGICAL_DECIMAL || as->logical == LOGICAL_UUID || !as->logical)) {
        field.native = STORED_FIXED;
        field.length = as->logical == LOGICAL_UUID ? 0 : (uint64_t)node->length;
        field.flags |= as->logical ? 0 : FIELD_PADDED;
    } else if (as->logical != LOGICAL_DECIMAL && as->scale == 3) {
        field.native = STORED_MILLIS;
    }
    return field;
}

static void set_integer(struct parquet_node *node, const struct field *field)
{
    int bits = field->type == TYPE_UINT ? 64 : stored_bits(field);
    bool half = field->type == TYPE_INT && bits > 8 && (field->flags & FIELD_RANGED) && field->min == 0 &&
                field->max == (UINT64_C(1) << bits / 2) - 1;
    node->as = (struct annotation){LOGICAL_INTEGER, .bits = half ? bits / 2 : bits,
                                   .is_unsigned = half || field->type == TYPE_UINT};
    node->physical = node->as.bits == 64 ? PHYSICAL_INT64 : PHYSICAL_INT32;
    if (node->as.bits >= 32 && !node->as.is_unsigned)
        node->as = (struct annotation){0};
}

static void set_decimal(struct parquet_node *node, const struct field *field)
{
    node->as = (struct annotation){LOGICAL_DECIMAL, .precision = field->precision, .scale = field->scale};
    node->physical = field->precision <= 9 ? PHYSICAL_INT32 : PHYSICAL_INT64;
    if (field->native == STORED_FIXED || field->precision > 18) {
        node->physical = PHYSICAL_FIXED;
        node->length = (int)MAX_OF(scaled_size(field->precision), MIN_OF(field->length, SCALED_MAX_BYTES));
    }
}

static void set_time(struct parquet_node *node, const struct field *field)
{
    bool time = field->type == TYPE_TIME;
    node->physical = field->native == STORED_INT96 && !time   ? PHYSICAL_INT96
                     : time && field->native == STORED_MILLIS ? PHYSICAL_INT32
                                                              : PHYSICAL_INT64;
    if (node->physical != PHYSICAL_INT96)
        node->as = (struct annotation){time ? LOGICAL_TIME : LOGICAL_TIMESTAMP, .utc = field->type == TYPE_INSTANT,
                                       .scale = field->native == STORED_MILLIS ? 3
                                                : field->scale > 6             ? 9
                                                                               : 6};
}

struct parquet_node node_of_field(const struct field *field)
{
    struct parquet_node node = {bytes_of(field->name), PHYSICAL_BINARY,
                                .repetition = field->flags & FIELD_NOT_NULL ? REQUIRED : OPTIONAL};
    enum type type = field->type;
    if (type == TYPE_BOOL || type == TYPE_FLOAT || type == TYPE_DOUBLE) {
        node.physical = type == TYPE_BOOL ? PHYSICAL_BOOLEAN : type == TYPE_FLOAT ? PHYSICAL_FLOAT : PHYSICAL_DOUBLE;
    } else if (type == TYPE_INT || type == TYPE_UINT) {
        set_integer(&node, field);
    } else if (type == TYPE_DECIMAL) {
        set_decimal(&node, field);
    } else if (type == TYPE_DATE) {
        node.physical = PHYSICAL_INT32;
        node.as.logical = LOGICAL_DATE;
    } else if (type == TYPE_TIME || type_holds_datetime(type)) {
        set_time(&node, field);
    } else if (field->native == STORED_FIXED && (type == TYPE_UUID || type == TYPE_BYTES)) {
        node.physical = PHYSICAL_FIXED;
        node.length = type == TYPE_UUID ? 16 : (int)field->length;
        node.as.logical = type == TYPE_UUID ? LOGICAL_UUID : LOGICAL_NONE;
    } else if (type != TYPE_BYTES) {
        node.as.logical = type == TYPE_JSON ? LOGICAL_JSON : LOGICAL_STRING;
    }
    return node;
}

static void read_logical(struct thrift_in choice, struct annotation *as)
{
    while (thrift_next(&choice)) {
        enum logical logical = as->logical =
            choice.id > 0 && choice.id <= LOGICAL_FLOAT16 ? (enum logical)choice.id : LOGICAL_NONE;
        bool time = logical == LOGICAL_TIME || logical == LOGICAL_TIMESTAMP;
        for (struct thrift_in in = thrift_struct(&choice); thrift_next(&in);) {
            if (logical == LOGICAL_DECIMAL && in.id <= 2) {
                *(in.id == 1 ? &as->scale : &as->precision) = thrift_count(&in);
            } else if (logical == LOGICAL_INTEGER && in.id == 1) {
                as->bits = thrift_count(&in);
            } else if (logical == LOGICAL_INTEGER && in.id == 2) {
                as->is_unsigned = !thrift_bool(&in);
            } else if (time && in.id == 1) {
                as->utc = thrift_bool(&in);
            } else if (time && in.id == 2) {
                for (struct thrift_in unit = thrift_struct(&in); thrift_next(&unit); thrift_skip(&unit))
                    as->scale = unit.id >= 1 && unit.id <= 3 ? 3 * unit.id : 0;
            } else {
                thrift_skip(&in);
            }
        }
        if (time && as->scale != 3 && as->scale != 6 && as->scale != 9)
            as->scale = 0;
    }
}

void node_read(struct wire *wire, struct parquet_node *node)
{
    enum { TYPE = 1, LENGTH, REPETITION, NAME, CHILDREN, CONVERTED, SCALE, PRECISION, LOGICAL = 10 };
    int64_t numbers[PRECISION + 1] = {[TYPE] = PHYSICAL_GROUP, [CONVERTED] = -1};
    *node = (struct parquet_node){.name = {"", 0}};
    for (struct thrift_in in = thrift_start(wire); thrift_next(&in);) {
        if (in.id == NAME)
            node->name = thrift_binary(&in);
        else if (in.id == LOGICAL)
            read_logical(thrift_struct(&in), &node->as);
        else if (in.id >= TYPE && in.id <= PRECISION)
            numbers[in.id] = thrift_int(&in);
        else
            thrift_skip(&in);
    }
    if (!node->as.logical && (uint64_t)numbers[CONVERTED] < COUNT_OF(converted_types)) {
        node->as = converted_types[numbers[CONVERTED]].as;
        if (node->as.logical == LOGICAL_DECIMAL) {
            node->as.scale = (int)numbers[SCALE];
            node->as.precision = (int)numbers[PRECISION];
        }
    }
    if ((uint64_t)numbers[TYPE] > PHYSICAL_GROUP || (uint64_t)numbers[REPETITION] > REPEATED ||
        (uint64_t)numbers[CHILDREN] > INT32_MAX || (unsigned)node->as.scale > SCALED_MAX_SCALE ||
        node->as.precision < 0 ||
        (numbers[TYPE] == PHYSICAL_FIXED && (numbers[LENGTH] <= 0 || numbers[LENGTH] > INT32_MAX))) {
        wire_fail(wire);
        return;
    }
    node->child_count = (size_t)numbers[CHILDREN];
    node->physical = node->child_count > 0 ? PHYSICAL_GROUP : (enum physical)numbers[TYPE];
    node->repetition = (enum repetition)numbers[REPETITION];
    node->length = (int)numbers[LENGTH];
}

/* -1 if the older scheme has no name for it. Wall-clock timestamps get one too, so that old readers see a time. */
static int converted_type(const struct annotation *as)
{
    for (int i = 0; as->logical && i < (int)COUNT_OF(converted_types); i++) {
        const struct annotation *known = &converted_types[i].as;
        if (known->logical == as->logical && known->bits == as->bits && known->is_unsigned == as->is_unsigned &&
            (known->scale == as->scale || as->logical == LOGICAL_DECIMAL))
            return i;
    }
    return -1;
}

static void write_logical(struct thrift_out choice, const struct annotation *as)
{
    struct thrift_out out = thrift_put_struct(&choice, (int)as->logical);
    if (as->logical == LOGICAL_DECIMAL) {
        thrift_put_int(&out, 1, THRIFT_I32, as->scale);
        thrift_put_int(&out, 2, THRIFT_I32, as->precision);
    } else if (as->logical == LOGICAL_INTEGER) {
        thrift_put_int(&out, 1, THRIFT_BYTE, as->bits);
        thrift_put_bool(&out, 2, !as->is_unsigned);
    } else if (as->logical == LOGICAL_TIME || as->logical == LOGICAL_TIMESTAMP) {
        thrift_put_bool(&out, 1, as->utc);
        struct thrift_out unit = thrift_put_struct(&out, 2);
        thrift_end(thrift_put_struct(&unit, as->scale / 3));
        thrift_end(unit);
    }
    thrift_end(out);
    thrift_end(choice);
}

void node_write(struct buf *buf, const struct parquet_node *node)
{
    struct thrift_out out = {buf, 0};
    if (node->physical != PHYSICAL_GROUP) {
        thrift_put_int(&out, 1, THRIFT_I32, node->physical);
        if (node->physical == PHYSICAL_FIXED)
            thrift_put_int(&out, 2, THRIFT_I32, node->length);
        thrift_put_int(&out, 3, THRIFT_I32, node->repetition);
    }
    thrift_put_binary(&out, 4, node->name);
    if (node->physical == PHYSICAL_GROUP)
        thrift_put_int(&out, 5, THRIFT_I32, (int64_t)node->child_count);
    if (converted_type(&node->as) >= 0)
        thrift_put_int(&out, 6, THRIFT_I32, converted_type(&node->as));
    if (node->as.logical == LOGICAL_DECIMAL) {
        thrift_put_int(&out, 7, THRIFT_I32, node->as.scale);
        thrift_put_int(&out, 8, THRIFT_I32, node->as.precision);
    }
    if (node->as.logical)
        write_logical(thrift_put_struct(&out, 10), &node->as);
    thrift_end(out);
}
