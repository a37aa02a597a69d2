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

static void begin_record(struct buf *out, const char *full_name)
{
    const char *dot = strrchr(full_name, '.');
    buf_add_text(out, "{\"type\":\"record\",\"name\":");
    json_write_string(out, bytes_of(dot ? dot + 1 : full_name));
    if (dot) {
        buf_add_text(out, ",\"namespace\":");
        json_write_string(out, bytes_between(full_name, dot));
    }
    buf_add_text(out, ",\"fields\":[");
}

static void add_data_fields(struct buf *out, const struct avro_type *record)
{
    for (size_t i = 0; record && i < record->count; i++) {
        if (is_meta(record->members[i].name))
            continue;
        buf_add(out, ",", out->size > 0);
        json_write(out, record->members[i].json, 0);
    }
}

static bool assemble(struct hudi_columns *columns, const char *full_name, struct buf *fields, struct arena *arena,
                     struct err *err)
{
    AUTO_BUF data = {0};
    AUTO_BUF all = {0};
    begin_record(&data, full_name);
    begin_record(&all, full_name);
    for (size_t i = 0; i < META_COUNT; i++)
        buf_printf(&all, "{\"name\":\"%s\",\"type\":[\"null\",\"string\"],\"doc\":\"\",\"default\":null}%s",
                   meta_names[i], i + 1 < META_COUNT || fields->size > 0 ? "," : "");
    buf_printf(&data, "%s]}", buf_text(fields));
    buf_printf(&all, "%s]}", buf_text(fields));
    struct hudi_columns made = {.schema.named = true};
    if (!buf_ok(fields, err) || !(made.avro_of_data = buf_keep(&data, arena, err)) ||
        !(made.avro = buf_keep(&all, arena, err)) || !(made.record = avro_parse_schema(buf_bytes(&all), arena, err)))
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
    add_data_fields(&fields, record);
    return assemble(columns, record->name, &fields, arena, err);
}

struct field columns_settle(struct field field)
{
    stored_unsigned_as_decimal(&field);
    stored_settle(&field, HUDI_MAX_DIGITS);
    if (field.type == TYPE_TIMESTAMP)
        field.type = TYPE_INSTANT; /* Spark's writer refuses a table with a wall-clock timestamp. */
    else if (field.type == TYPE_TIME || field.type >= TYPE_JSON)
        field.type = TYPE_TEXT;
    return field;
}

static void add_type(struct buf *out, const struct field *field, const char *record_name)
{
    static const char *const plain[] = {
        [TYPE_BOOL] = "boolean", [TYPE_FLOAT] = "float", [TYPE_DOUBLE] = "double",
        [TYPE_TEXT] = "string",  [TYPE_BYTES] = "bytes",
    };
    if (field->type == TYPE_INT)
        buf_add_text(out, stored_bits(field) <= 32 ? "\"int\"" : "\"long\"");
    else if (field->type == TYPE_DATE)
        buf_add_text(out, "{\"type\":\"int\",\"logicalType\":\"date\"}");
    else if (field->type == TYPE_INSTANT)
        buf_add_text(out, "{\"type\":\"long\",\"logicalType\":\"timestamp-micros\"}");
    else if (field->type == TYPE_DECIMAL)
        buf_printf(out,
                   "{\"type\":\"fixed\",\"name\":\"fixed\",\"namespace\":\"%s.%s\",\"size\":%zu,"
                   "\"logicalType\":\"decimal\",\"precision\":%d,\"scale\":%d}",
                   record_name, field->name, scaled_size(field->precision), field->precision, field->scale);
    else
        buf_printf(out, "\"%s\"", plain[field->type]);
}

static size_t avro_name_size(const char *name)
{
    size_t size = 0;
    while (is_word(name[size]) && !is_digit(*name))
        size++;
    return size;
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
    add_data_fields(&text, columns->record);
    for (const struct field *field = fields; field < fields + count; field++) {
        if (!*field->name || field->name[avro_name_size(field->name)] || is_meta(field->name))
            return err_set(err, ERR_CONFIG,
                           "\"%s\" cannot be the name of a Hudi column, which has ASCII letters, digits and _ and is "
                           "not one of Hudi's own; give it another in the query or in column",
                           field->name);
        buf_printf(&text, "%s{\"name\":\"%s\",\"type\":[\"null\",", text.size > 0 ? "," : "", field->name);
        add_type(&text, field, record_name);
        buf_add_text(&text, "],\"default\":null}");
    }
    return count == 0 || assemble(columns, record_name, &text, arena, err);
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

/* As Java's: -0 is below 0, and NaN above all. */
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
