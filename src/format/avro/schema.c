#include "format/avro/avro.h"
#include "format/columnar/scaled.h"
#include "format/columnar/stored.h"

enum { MAX_NAMED_TYPES = 20000 };

static const char *const kind_names[] = {"null",   "boolean", "int",  "long",  "float", "double", "bytes",
                                         "string", "record",  "enum", "fixed", "array", "map"};
static const enum type kind_values[] = {TYPE_NULL,   TYPE_BOOL,  TYPE_INT,  TYPE_INT,  TYPE_FLOAT,
                                        TYPE_DOUBLE, TYPE_BYTES, TYPE_TEXT, TYPE_JSON, TYPE_TEXT,
                                        TYPE_BYTES,  TYPE_JSON,  TYPE_JSON, TYPE_JSON};

static const struct {
    const char *name;
    enum avro_kind kind;
    enum type values;
    int scale;
} time_types[] = {
    {"date", AVRO_INT, TYPE_DATE, 0},
    {"time-millis", AVRO_INT, TYPE_TIME, 3},
    {"time-micros", AVRO_LONG, TYPE_TIME, 6},
    {"timestamp-millis", AVRO_LONG, TYPE_INSTANT, 3},
    {"timestamp-micros", AVRO_LONG, TYPE_INSTANT, 6},
    {"local-timestamp-millis", AVRO_LONG, TYPE_TIMESTAMP, 3},
    {"local-timestamp-micros", AVRO_LONG, TYPE_TIMESTAMP, 6},
};

struct parser {
    struct arena *arena;
    const struct avro_type **named;
    size_t named_count;
    struct err *err;
};

static const struct avro_type *parse_type(struct parser *parser, const struct json *json, struct bytes space);

static const struct avro_type *refuse(struct parser *parser, const char *what)
{
    err_record(parser->err, ERR_FATAL, "the Avro schema is not valid: %s", what);
    return NULL;
}

static const char *full_name(struct parser *parser, const char *name, struct bytes space)
{
    return strchr(name, '.') || space.size == 0 ? name
                                                : arena_printf(parser->arena, "%.*s.%s", BYTES_ARGS(space), name);
}

static const struct avro_type *find_named(struct parser *parser, const char *name, struct bytes space)
{
    const char *full = full_name(parser, name, space);
    for (size_t i = 0; full && i < parser->named_count; i++)
        if (strcmp(parser->named[i]->name, full) == 0 || strcmp(parser->named[i]->name, name) == 0)
            return parser->named[i];
    err_record(parser->err, ERR_FATAL, "the Avro schema is not valid: it has no type \"%.100s\"", name);
    return NULL;
}

/* Gives the type its full name, and changes `space` to the type's own namespace. */
static bool give_name(struct parser *parser, struct avro_type *type, struct bytes *space)
{
    const char *name = json_get_string(type->json, "name"), *given = json_get_string(type->json, "namespace");
    if (!name || parser->named_count == MAX_NAMED_TYPES)
        return refuse(parser, name ? "it names too many types" : "a record, enum or fixed has no name");
    type->name = full_name(parser, name, given ? bytes_of(given) : *space);
    parser->named = arena_grow(parser->arena, parser->named, parser->named_count, sizeof(void *));
    if (!type->name || !parser->named)
        return err_no_memory(parser->err);
    parser->named[parser->named_count++] = type;
    const char *dot = strrchr(type->name, '.');
    *space = bytes_between(type->name, dot ? dot : type->name);
    return true;
}

/* A logical type that does not suit is ignored, as the format asks. */
static void read_logical_type(struct avro_type *type)
{
    const char *name = json_get_string(type->json, "logicalType");
    for (size_t i = 0; name && i < COUNT_OF(time_types); i++) {
        if (strcmp(name, time_types[i].name) == 0 && type->kind == time_types[i].kind) {
            type->values = time_types[i].values;
            type->scale = time_types[i].scale;
        }
    }
    int64_t precision = json_get_int(type->json, "precision", 0), scale = json_get_int(type->json, "scale", 0);
    if (name && strcmp(name, "decimal") == 0 && type->values == TYPE_BYTES && scale >= 0 && scale <= precision &&
        precision > 0 && precision <= SCALED_MAX_SCALE &&
        (type->kind == AVRO_BYTES || (scaled_size((int)precision) <= type->size && type->size <= SCALED_MAX_BYTES))) {
        type->values = TYPE_DECIMAL;
        type->precision = (int)precision;
        type->scale = (int)scale;
    }
}

static bool parse_members(struct parser *parser, struct avro_type *type, const struct json *items, size_t count,
                          struct bytes space)
{
    if (!(type->members = ARENA_NEW(parser->arena, struct avro_member, count)))
        return err_no_memory(parser->err);
    type->count = count;
    for (size_t i = 0; i < count; i++) {
        struct avro_member *member = &type->members[i];
        member->json = &items[i];
        if (type->kind == AVRO_RECORD && !(member->name = json_get_string(member->json, "name")))
            return refuse(parser, "a field has no name");
        if (!(member->type = parse_type(parser, member->name ? json_get(member->json, "type") : member->json, space)))
            return false;
        if (type->kind == AVRO_UNION && member->type->kind == AVRO_UNION)
            return refuse(parser, "a union holds a union");
    }
    return true;
}

static bool parse_details(struct parser *parser, struct avro_type *type, struct bytes space)
{
    const struct json *json = type->json;
    enum avro_kind kind = type->kind;
    if (kind == AVRO_UNION)
        return parse_members(parser, type, json->items, json->count, space);
    if (kind >= AVRO_RECORD && kind <= AVRO_FIXED && !give_name(parser, type, &space))
        return false;
    const struct json *items = json_get(json, kind == AVRO_MAP ? "values" : "items");
    if (kind == AVRO_ARRAY || kind == AVRO_MAP)
        return items ? parse_members(parser, type, items, 1, space) : refuse(parser, "a type is missing") != NULL;
    const struct json *list = json_get(json, kind == AVRO_ENUM ? "symbols" : "fields");
    if ((kind == AVRO_RECORD || kind == AVRO_ENUM) && (!list || list->kind != JSON_ARRAY))
        return refuse(parser, "a record has no fields, or an enum no symbols");
    if (kind == AVRO_RECORD)
        return parse_members(parser, type, list->items, list->count, space);
    if (kind == AVRO_FIXED && (type->size = (size_t)json_get_int(json, "size", -1)) > INT32_MAX)
        return refuse(parser, "a fixed has no size");
    read_logical_type(type);
    return true;
}

/* The JSON parser has limited the depth. */
static const struct avro_type *parse_type(struct parser *parser, const struct json *json, struct bytes space)
{
    const struct json *word = json && json->kind == JSON_OBJECT ? json_get(json, "type") : json;
    if (!word || (word == json && word->kind != JSON_STRING && word->kind != JSON_ARRAY))
        return refuse(parser, "a type is missing");
    if (word != json && word->kind != JSON_STRING)
        return parse_type(parser, word, space);
    size_t kind = word->kind == JSON_ARRAY ? AVRO_UNION : 0;
    while (kind < AVRO_UNION && !bytes_is(word->text, kind_names[kind]))
        kind++;
    /* Hudi calls every decimal's type "fixed". */
    if (word->kind == JSON_STRING && (kind == AVRO_UNION || (kind >= AVRO_RECORD && word == json)))
        return find_named(parser, word->text.data, space);
    struct avro_type *type = ARENA_NEW(parser->arena, struct avro_type, 1);
    if (!type) {
        (void)err_no_memory(parser->err);
        return NULL;
    }
    *type = (struct avro_type){(enum avro_kind)kind, kind_values[kind], .json = json};
    return parse_details(parser, type, space) ? type : NULL;
}

const struct avro_type *avro_parse_schema(struct bytes text, struct arena *arena, struct err *err)
{
    struct parser parser = {.arena = arena, .err = err};
    const struct json *json = json_parse(arena, text, JSON_STRICT, err);
    return json ? parse_type(&parser, json, bytes_of("")) : refuse(&parser, "it is not JSON");
}

const struct avro_type *avro_sole_type(const struct avro_type *type, bool *nullable)
{
    *nullable = type->kind == AVRO_NULL;
    if (type->kind != AVRO_UNION)
        return type;
    const struct avro_type *sole = NULL;
    size_t others = 0;
    for (size_t i = 0; i < type->count; i++) {
        const struct avro_type *branch = type->members[i].type;
        *nullable |= branch->kind == AVRO_NULL;
        others += branch->kind != AVRO_NULL;
        sole = branch->kind != AVRO_NULL ? branch : sole;
    }
    return others == 1 ? sole : NULL;
}

struct field avro_member_field(const struct avro_member *member)
{
    bool nullable;
    const struct avro_type *type = avro_sole_type(member->type, &nullable);
    struct field field = {member->name, type ? type->values : TYPE_JSON, .flags = nullable ? 0 : FIELD_NOT_NULL};
    if (!type)
        return field;
    if (field.type == TYPE_INT)
        stored_set_bits(&field, type->kind == AVRO_INT ? 32 : 64, true);
    if (type->kind == AVRO_FIXED) {
        field.native = STORED_FIXED;
        field.length = type->size;
        field.flags |= field.type == TYPE_BYTES ? FIELD_PADDED : 0;
    }
    field.precision = type->precision;
    field.scale = type->scale;
    field.flags |= field.type == TYPE_DECIMAL || type->scale > 0 ? FIELD_SCALED : 0;
    if (field.type == TYPE_DECIMAL)
        field.declared = "decimal";
    else if (type->scale == 3)
        field.native = STORED_MILLIS;
    return field;
}
