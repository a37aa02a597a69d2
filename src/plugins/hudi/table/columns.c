#include "plugins/hudi/table/columns.h"

#include <math.h>

#include "base/json/write.h"
#include "base/number/decimal.h"
#include "base/time/datetime.h"
#include "format/columnar/scaled.h"
#include "format/columnar/stored.h"
#include "format/parquet/parquet.h"

static const char *const meta_names[META_COUNT] = {"_hoodie_commit_time", "_hoodie_commit_seqno", "_hoodie_record_key",
                                                   "_hoodie_partition_path", "_hoodie_file_name"};

static bool is_meta(const char *name)
{
    for (size_t i = 0; i < META_COUNT; i++)
        if (strcasecmp(name, meta_names[i]) == 0)
            return true;
    return false;
}

/* The text of a schema is compared with that of earlier commits, so its form must not change. */
static void begin_record(struct json_writer *json, const char *full_name)
{
    const char *dot = strrchr(full_name, '.');
    json_begin_object(json, NULL);
    json_put_string(json, "type", "record");
    json_put_string(json, "name", dot ? dot + 1 : full_name);
    if (dot)
        json_put_bytes(json, "namespace", bytes_between(full_name, dot));
    json_begin_array(json, "fields");
}

static void end_record(struct json_writer *json, struct buf *fields)
{
    if (fields->size > 0)
        json_put_raw(json, NULL, buf_text(fields));
    json_end_array(json);
    json_end_object(json);
}

static void put_meta_field(struct json_writer *json, const char *name)
{
    json_begin_object(json, NULL);
    json_put_string(json, "name", name);
    json_put_raw(json, "type", "[\"null\",\"string\"]");
    json_put_string(json, "doc", "");
    json_put_null(json, "default");
    json_end_object(json);
}

static void put_data_fields(struct json_writer *json, const struct avro_type *record)
{
    for (size_t i = 0; record && i < record->count; i++)
        if (!is_meta(record->members[i].name))
            json_put_tree(json, NULL, record->members[i].json);
}

/* `fields` has the JSON of the data columns, with commas between them. */
static bool assemble(struct hudi_columns *columns, const char *full_name, struct buf *fields, struct arena *arena,
                     struct err *err)
{
    AUTO_BUF data = {0};
    AUTO_BUF all = {0};
    struct json_writer data_json = json_compact(&data), all_json = json_compact(&all);
    begin_record(&data_json, full_name);
    end_record(&data_json, fields);
    begin_record(&all_json, full_name);
    for (size_t i = 0; i < META_COUNT; i++)
        put_meta_field(&all_json, meta_names[i]);
    end_record(&all_json, fields);
    if (!buf_ok(fields, err))
        return false;

    struct hudi_columns made = *columns;
    made.schema = (struct schema){.named = true};
    made.avro_of_data = buf_keep(&data, arena, err);
    made.avro = buf_keep(&all, arena, err);
    if (!made.avro_of_data || !made.avro)
        return false;
    made.record = avro_parse_schema(buf_bytes(&all), arena, err);
    if (!made.record)
        return false;
    if (!(made.schema.fields = ARENA_NEW(arena, struct field, made.record->count)))
        return err_no_memory(err);
    for (struct field *field = made.schema.fields; made.schema.count < made.record->count; field++) {
        *field = avro_member_field(&made.record->members[made.schema.count++]);
        if (field->type != TYPE_DECIMAL || field->precision <= HUDI_MAX_DIGITS)
            parquet_store_as(field);
    }
    *columns = made;
    return true;
}

bool columns_parse(struct hudi_columns *columns, struct bytes avro, struct arena *arena, struct err *err)
{
    AUTO_ARENA scratch = {0};
    AUTO_BUF fields = {0};
    const struct avro_type *record = avro_parse_schema(avro, &scratch, err);
    if (!record)
        return false;
    if (record->kind != AVRO_RECORD)
        return true;
    struct json_writer json = json_compact(&fields);
    put_data_fields(&json, record);
    return assemble(columns, record->name, &fields, arena, err);
}

struct field columns_nearest_storable(struct field field)
{
    stored_unsigned_as_decimal(&field);
    stored_adapt(&field, HUDI_MAX_DIGITS);
    if (field.type == TYPE_TIMESTAMP)
        field.type = TYPE_INSTANT; /* Spark's writer refuses a table with a wall-clock timestamp. */
    else if (field.type == TYPE_TIME || field.type >= TYPE_JSON)
        field.type = TYPE_TEXT;
    return field;
}

static void put_decimal_type(struct json_writer *json, const char *key, const struct field *field,
                             const char *record_name)
{
    json_begin_object(json, key);
    json_put_string(json, "type", "fixed");
    json_put_string(json, "name", "fixed");
    json_put_printf(json, "namespace", "%s.%s", record_name, field->name);
    json_put_uint(json, "size", scaled_size(field->precision));
    json_put_string(json, "logicalType", "decimal");
    json_put_int(json, "precision", field->precision);
    json_put_int(json, "scale", field->scale);
    json_end_object(json);
}

static void put_plain_type(struct json_writer *json, const char *key, const struct field *field,
                           const char *record_name)
{
    static const char *const plain[] = {
        [TYPE_BOOL] = "boolean", [TYPE_FLOAT] = "float", [TYPE_DOUBLE] = "double",
        [TYPE_TEXT] = "string",  [TYPE_BYTES] = "bytes",
    };
    if (field->type == TYPE_INT)
        json_put_string(json, key, stored_bits(field) <= 32 ? "int" : "long");
    else if (field->type == TYPE_DATE)
        json_put_raw(json, key, "{\"type\":\"int\",\"logicalType\":\"date\"}");
    else if (field->type == TYPE_INSTANT)
        json_put_raw(json, key, "{\"type\":\"long\",\"logicalType\":\"timestamp-micros\"}");
    else if (field->type == TYPE_DECIMAL)
        put_decimal_type(json, key, field, record_name);
    else
        json_put_string(json, key, plain[field->type]);
}

static void put_nullable_type(struct json_writer *json, const struct field *field, const char *record_name)
{
    json_begin_array(json, "type");
    json_put_string(json, NULL, "null");
    put_plain_type(json, NULL, field, record_name);
    json_end_array(json);
    json_put_null(json, "default");
}

static void put_nullable_field(struct json_writer *json, const struct field *field, const char *record_name)
{
    json_begin_object(json, NULL);
    json_put_string(json, "name", field->name);
    put_nullable_type(json, field, record_name);
    json_end_object(json);
}

static size_t avro_name_size(const char *name)
{
    size_t size = 0;
    while (is_word(name[size]) && !is_digit(*name))
        size++;
    return size;
}

static bool check_name(const char *name, struct err *err)
{
    return (*name && !name[avro_name_size(name)] && !is_meta(name)) ||
           err_set(
               err, ERR_CONFIG,
               "\"%s\" cannot be the name of a Hudi column, which has ASCII letters, digits and _ and is not one of "
               "Hudi's own; give it another in the query or in column",
               name);
}

static const char *new_record_name(const char *table_name, struct arena *arena)
{
    char *name = arena_printf(arena, "%s%s", is_digit(*table_name) ? "_" : "", table_name);
    for (char *at = name; at && *at; at++)
        *at = (char)(is_word(*at) ? *at : '_');
    return name ? arena_printf(arena, "hoodie.%s.%s_record", name, name) : NULL;
}

bool columns_add(struct hudi_columns *columns, const char *table_name, const struct field *fields, size_t count,
                 struct arena *arena, struct err *err)
{
    const char *record_name = columns->record ? columns->record->name : new_record_name(table_name, arena);
    AUTO_BUF text = {0};
    if (!record_name)
        return err_no_memory(err);
    struct json_writer json = json_compact(&text);
    put_data_fields(&json, columns->record);
    for (const struct field *field = fields; field < fields + count; field++) {
        if (!check_name(field->name, err))
            return false;
        put_nullable_field(&json, field, record_name);
    }
    return count == 0 || assemble(columns, record_name, &text, arena, err);
}

/* Without `field`, the column keeps its type. */
static void put_changed_field(struct json_writer *json, const struct hudi_columns *columns, size_t column,
                              const char *name, const struct field *field)
{
    const struct json *old = columns->record->members[column].json;
    bool required = columns->schema.fields[column].flags & FIELD_NOT_NULL;
    json_begin_object(json, NULL);
    json_put_string(json, "name", name);
    if (field && required)
        put_plain_type(json, "type", field, columns->record->name);
    else if (field)
        put_nullable_type(json, field, columns->record->name);
    for (const struct json *member = old->items; member < old->items + old->count; member++)
        if (!word_is_in(member->key.data, field ? "name type default" : "name"))
            json_put_tree(json, member->key.data, member);
    json_end_object(json);
}

static bool change_column(struct hudi_columns *columns, size_t column, const char *name, const struct field *field,
                          struct arena *arena, struct err *err)
{
    AUTO_BUF text = {0};
    struct json_writer json = json_compact(&text);
    for (size_t i = META_COUNT; i < columns->record->count; i++) {
        if (i == column)
            put_changed_field(&json, columns, column, name, field);
        else
            json_put_tree(&json, NULL, columns->record->members[i].json);
    }
    if (!columns->altered_from)
        columns->altered_from = columns->avro;
    return assemble(columns, columns->record->name, &text, arena, err);
}

bool columns_rename(struct hudi_columns *columns, size_t column, const char *name, struct arena *arena, struct err *err)
{
    const char **former = ARENA_NEW(arena, const char *, columns->schema.count);
    if (!former)
        return err_no_memory(err);
    if (!check_name(name, err))
        return false;
    for (size_t i = 0; i < columns->schema.count; i++)
        former[i] = i == column ? columns->schema.fields[i].name : columns_former_name(columns, i);
    columns->former = former;
    columns->former_count = columns->schema.count;
    return change_column(columns, column, name, NULL, arena, err);
}

bool columns_retype(struct hudi_columns *columns, size_t column, const struct field *field, struct arena *arena,
                    struct err *err)
{
    struct field named = *field;
    named.name = columns->schema.fields[column].name;
    return change_column(columns, column, named.name, &named, arena, err);
}

const char *columns_former_name(const struct hudi_columns *columns, size_t column)
{
    return column < columns->former_count ? columns->former[column] : NULL;
}

bool columns_check_writable(const struct hudi_columns *columns, struct err *err)
{
    for (size_t i = META_COUNT; i < columns->schema.count; i++) {
        bool nullable;
        const struct avro_type *type = avro_sole_type(columns->record->members[i].type, &nullable);
        if (!type || type->values == TYPE_JSON || type->kind == AVRO_NULL || type->kind == AVRO_ENUM ||
            (type->values == TYPE_DECIMAL && (type->kind != AVRO_FIXED || type->precision > HUDI_MAX_DIGITS)))
            return err_set(err, ERR_CONFIG,
                           "its column %s is nested, or of a type that Spark does not make, and Rowferry writes only "
                           "flat tables; write to a table of its own, and merge that with Spark",
                           columns->schema.fields[i].name);
    }
    return true;
}

bool columns_begin_with(const struct hudi_columns *all, const struct hudi_columns *first)
{
    if (all->altered_from && first->avro && strcmp(all->altered_from, first->avro) == 0)
        return true;
    return !first->avro || (all->avro && strncmp(all->avro, first->avro, strlen(first->avro) - strlen("]}")) == 0);
}

size_t columns_find(const struct hudi_columns *columns, const char *name)
{
    return name ? table_find(&columns->schema, name) : ABSENT_COLUMN;
}

#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))

int hudi_compare_text(struct bytes a, struct bytes b)
{
    enum { FIRST_ABOVE_SURROGATES = 0xEE, FIRST_OF_FOUR_BYTES = 0xF0 };
    for (size_t i = 0, shared = MIN_OF(a.size, b.size); i < shared; i++) {
        uint8_t x = (uint8_t)a.data[i], y = (uint8_t)b.data[i];
        if (x == y)
            continue;
        bool turned =
            MIN_OF(x, y) >= FIRST_ABOVE_SURROGATES && (x >= FIRST_OF_FOUR_BYTES) != (y >= FIRST_OF_FOUR_BYTES);
        return turned ? ORDER_OF(y, x) : ORDER_OF(x, y);
    }
    return ORDER_OF(a.size, b.size);
}

/* Compares as Java does: -0 is below 0, and NaN above all. */
static int compare_reals(double a, double b)
{
    if (isnan(a) || isnan(b))
        return ORDER_OF(!!isnan(a), !!isnan(b));
    return a != b ? ORDER_OF(a, b) : ORDER_OF(!signbit(a), !signbit(b));
}

int hudi_compare(struct value a, struct value b)
{
    struct decimal x, y;
    if (a.type == TYPE_NULL || b.type == TYPE_NULL)
        return ORDER_OF(a.type, b.type);
    if (type_holds_bytes(a.type) != type_holds_bytes(b.type) ||
        type_holds_datetime(a.type) != type_holds_datetime(b.type))
        return 0; /* The column's type has changed, and the later record wins. */
    if (a.type == TYPE_FLOAT || a.type == TYPE_DOUBLE)
        return compare_reals(a.as.real, b.type == TYPE_INT ? (double)b.as.integer : b.as.real);
    if (b.type == TYPE_FLOAT || b.type == TYPE_DOUBLE)
        return compare_reals((double)a.as.integer, b.as.real);
    if (type_holds_datetime(a.type)) {
        int64_t first = datetime_seconds(&a.as.datetime), second = datetime_seconds(&b.as.datetime);
        return first != second ? ORDER_OF(first, second) : ORDER_OF(a.as.datetime.nanos, b.as.datetime.nanos);
    }
    if (a.type == TYPE_DECIMAL && decimal_parse(a.as.bytes, &x) && decimal_parse(b.as.bytes, &y))
        return decimal_compare(&x, &y);
    return type_holds_bytes(a.type) ? hudi_compare_text(a.as.bytes, b.as.bytes) : ORDER_OF(a.as.integer, b.as.integer);
}
