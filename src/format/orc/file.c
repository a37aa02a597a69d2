#include "format/orc/file.h"

#include "codec/protobuf.h"
#include "format/columnar/scaled.h"
#include "format/columnar/stored.h"

enum { LARGEST_BLOCK = 64 * 1024 * 1024 };

static bool read_message(struct orc_file *file, uint64_t offset, uint64_t size, struct room *room,
                         struct bytes *message, struct err *err)
{
    if (!stream_plan(&file->stream, &file->source, offset, size, err))
        return false;
    if (!ranges_fetch(&file->table.ranges, err))
        return false;
    return stream_read_all(&file->stream, room, message, err);
}

static bool check_version(struct bytes script, struct err *err)
{
    struct wire version = wire_of(proto_bytes(script, SCRIPT_VERSION));
    uint64_t major = wire_varint(&version), minor = wire_varint(&version);
    return major == 0 ||
           err_set(err, ERR_FATAL, "it is in version %u.%u of the ORC format; only 0.11 and 0.12 can be read",
                   (unsigned)major, (unsigned)minor);
}

/* The oldest files have the magic word only at their start. */
static bool has_magic(struct ranges *ranges, struct bytes script)
{
    char start[sizeof ORC_MAGIC] = "";
    struct err ignored;
    return bytes_is(proto_bytes(script, SCRIPT_MAGIC), ORC_MAGIC) ||
           (input_read_range(ranges->input, 0, start, strlen(ORC_MAGIC), &ignored) && strcmp(start, ORC_MAGIC) == 0);
}

static bool find_footer(struct orc_file *file, struct bytes *footer, struct err *err)
{
    struct ranges *ranges = &file->table.ranges;
    struct bytes tail;
    if (!ranges_tail(ranges, 0, &tail, err))
        return false;
    size_t size = MIN_OF((uint8_t)tail.data[tail.size - 1], tail.size - 1);
    struct bytes script = {tail.data + tail.size - 1 - size, size};
    uint64_t numbers[SCRIPT_BLOCK_SIZE + 1] = {0}, end = ranges->file_size - 1 - size;
    if (!proto_numbers(script, numbers, COUNT_OF(numbers)) || numbers[SCRIPT_FOOTER_SIZE] - 1 >= end ||
        !has_magic(ranges, script))
        return err_set(err, ERR_FATAL, "it is not an ORC file, or it is cut short: it does not end with a postscript");
    if (numbers[SCRIPT_CODEC] >= COUNT_OF(orc_codecs))
        return err_set(err, ERR_FATAL, "compression codec %u is not known", (unsigned)numbers[SCRIPT_CODEC]);
    file->source.coder.codec = orc_codecs[numbers[SCRIPT_CODEC]];
    file->source.block_size =
        numbers[SCRIPT_BLOCK_SIZE] ? MIN_OF(numbers[SCRIPT_BLOCK_SIZE], (size_t)LARGEST_BLOCK) : ORC_USUAL_BLOCK;
    return check_version(script, err) && read_message(file, end - numbers[SCRIPT_FOOTER_SIZE],
                                                      numbers[SCRIPT_FOOTER_SIZE], &file->footer, footer, err);
}

/* Spark keeps a timestamp without a zone as microseconds in a long. */
static bool is_spark_timestamp(struct bytes message)
{
    struct wire in = wire_of(message);
    for (struct proto_field pair; proto_find(&in, TYPE_FIELD_ATTRIBUTES, &pair);)
        if (bytes_is(proto_bytes(pair.bytes, 1), "spark.sql.catalyst.type") &&
            bytes_is(proto_bytes(pair.bytes, 2), "timestamp_ntz"))
            return true;
    return false;
}

static struct field field_of(enum orc_kind kind, const uint64_t *numbers, struct bytes message)
{
    static const enum type types[KIND_COUNT] = {
        TYPE_BOOL,    TYPE_INT,   TYPE_INT,       TYPE_INT,  TYPE_INT,     TYPE_FLOAT, TYPE_DOUBLE,
        TYPE_TEXT,    TYPE_BYTES, TYPE_TIMESTAMP, TYPE_JSON, TYPE_JSON,    TYPE_JSON,  TYPE_JSON,
        TYPE_DECIMAL, TYPE_DATE,  TYPE_TEXT,      TYPE_TEXT, TYPE_INSTANT, TYPE_BYTES, TYPE_BYTES,
    };
    struct field field = {.type = types[kind]};
    if (kind == KIND_LONG && is_spark_timestamp(message)) {
        field.type = TYPE_TIMESTAMP;
    } else if (field.type == TYPE_INT) {
        stored_set_bits(&field, 8 << (kind - KIND_BYTE), true);
    } else if (kind == KIND_DECIMAL) {
        /* Hive 0.11 had no precision, and a scale for each value. */
        field.declared = "decimal";
        field.precision = (int)numbers[TYPE_FIELD_PRECISION];
        field.scale = (int)numbers[TYPE_FIELD_SCALE];
        field.flags = field.precision > 0 ? FIELD_SCALED : 0;
    } else if (kind == KIND_VARCHAR || kind == KIND_CHAR) {
        field.length = numbers[TYPE_FIELD_LENGTH];
        field.flags = kind == KIND_CHAR ? FIELD_PADDED : 0;
    }
    return field;
}

static bool child_count_suits(const struct orc_type *type)
{
    if (type->kind == KIND_LIST || type->kind == KIND_MAP)
        return type->child_count == (type->kind == KIND_LIST ? 1 : 2);
    return type->kind == KIND_STRUCT || type->kind == KIND_UNION || type->child_count == 0;
}

/* Takes a type, and its descendants, which must be the next ones. */
static bool take_type(struct orc_file *file, struct wire *footer, int depth)
{
    struct proto_field message, field;
    uint64_t numbers[TYPE_FIELD_SCALE + 1] = {0};
    if (depth > TABLE_MAX_DEPTH || !proto_find(footer, FOOTER_TYPES, &message) ||
        !proto_numbers(message.bytes, numbers, COUNT_OF(numbers)) || numbers[TYPE_FIELD_KIND] >= KIND_COUNT ||
        numbers[TYPE_FIELD_PRECISION] > SCALED_MAX_SCALE || numbers[TYPE_FIELD_SCALE] > SCALED_MAX_SCALE)
        return false;
    size_t id = file->type_count++;
    struct orc_type *type = &file->types[id];
    type->kind = (enum orc_kind)numbers[TYPE_FIELD_KIND];
    type->name = bytes_of("");
    type->field = field_of(type->kind, numbers, message.bytes);
    struct wire names = wire_of(message.bytes);
    for (struct wire in = wire_of(message.bytes); proto_find(&in, TYPE_FIELD_CHILDREN, &field);) {
        struct wire packed = wire_of(field.bytes);
        for (bool single = field.kind == PROTO_VARINT; single || wire_left(&packed) > 0; single = false) {
            size_t child = file->type_count;
            struct proto_field name = {.bytes = {"", 0}};
            if ((single ? field.number : wire_varint(&packed)) != child || !take_type(file, footer, depth + 1) ||
                (type->kind == KIND_STRUCT && !proto_find(&names, TYPE_FIELD_NAMES, &name)))
                return false;
            file->types[child].name = name.bytes;
            type->child_count++;
        }
    }
    type->descendants = file->type_count - id - 1;
    return child_count_suits(type);
}

static bool build_schema(struct orc_file *file, struct err *err)
{
    struct table_file *table = &file->table;
    bool is_struct = file->types->kind == KIND_STRUCT;
    size_t count = is_struct ? file->types->child_count : 1;
    table->schema = (struct schema){TABLE_NEW(table, struct field, count, err), count, .named = true};
    if (!table->schema.fields || !(file->column_types = TABLE_NEW(table, size_t, count, err)))
        return false;
    for (size_t i = 0, id = is_struct; i < count; i++, id += 1 + file->types[id].descendants) {
        file->column_types[i] = id;
        table->schema.fields[i] = file->types[id].field;
        if (!(table->schema.fields[i].name = is_struct ? table_keep_name(table, file->types[id].name, err) : "value"))
            return false;
    }
    if (count == 6 && table_find(&table->schema, "originalTransaction") == 1 && table_find(&table->schema, "row") == 5)
        return err_set(err, ERR_FATAL,
                       "it belongs to a transactional Hive table, whose files hold changes and not rows; "
                       "copy the table into one that is not transactional, and read that");
    return true;
}

static bool read_stripes(struct orc_file *file, struct bytes footer, uint64_t rows, struct err *err)
{
    struct table_file *table = &file->table;
    size_t count = proto_count(footer, FOOTER_STRIPES);
    if (!(table->parts = TABLE_NEW(table, struct table_part, count, err)) ||
        !(file->footer_sizes = TABLE_NEW(table, uint64_t, count, err)))
        return false;
    struct wire in = wire_of(footer);
    uint64_t found = 0, size = table->ranges.file_size;
    for (struct proto_field stripe; proto_find(&in, FOOTER_STRIPES, &stripe); table->part_count++) {
        uint64_t numbers[STRIPE_ROWS + 1] = {0};
        bool valid = proto_numbers(stripe.bytes, numbers, COUNT_OF(numbers));
        for (int id = STRIPE_OFFSET; id <= STRIPE_FOOTER_SIZE; id++)
            valid = valid && numbers[id] <= size;
        if (!valid)
            return table_damaged(err, "a stripe lies beyond the end of the file");
        table->parts[table->part_count] = (struct table_part){
            numbers[STRIPE_OFFSET],
            numbers[STRIPE_INDEX_SIZE] + numbers[STRIPE_DATA_SIZE] + numbers[STRIPE_FOOTER_SIZE], numbers[STRIPE_ROWS]};
        file->footer_sizes[table->part_count] = numbers[STRIPE_FOOTER_SIZE];
        found += numbers[STRIPE_ROWS];
    }
    return rows == 0 || rows == found || table_damaged(err, "the stripes do not add up to the footer's count of rows");
}

bool orc_read_footer(struct orc_file *file, struct err *err)
{
    struct bytes footer;
    uint64_t numbers[FOOTER_CALENDAR + 1] = {0};
    if (!find_footer(file, &footer, err))
        return false;
    if (!proto_numbers(footer, numbers, COUNT_OF(numbers)))
        return table_damaged(err, "the footer is not valid");
    /* Without its keys, an encrypted column reads as masked values. */
    if (proto_bytes(footer, FOOTER_ENCRYPTION).size > 0)
        return err_set(err, ERR_FATAL, "it is encrypted, which is not supported");
    file->java_writer = numbers[FOOTER_WRITER] == 0;
    file->hybrid_calendar = numbers[FOOTER_CALENDAR] == CALENDAR_HYBRID ||
                            (numbers[FOOTER_CALENDAR] == CALENDAR_UNKNOWN && file->java_writer);
    size_t count = proto_count(footer, FOOTER_TYPES);
    struct wire types = wire_of(footer);
    if (!(file->types = TABLE_NEW(&file->table, struct orc_type, count, err)))
        return false;
    if (!take_type(file, &types, 0) || file->type_count != count)
        return table_damaged(err,
                             "the schema is not valid, has a type that is not known, or is more than 100 levels deep");
    return build_schema(file, err) && read_stripes(file, footer, numbers[FOOTER_ROWS], err);
}

static bool place_stream(struct orc_file *file, struct bytes message, uint64_t *offset, uint64_t end)
{
    uint64_t numbers[STREAM_FIELD_SIZE + 1] = {0};
    if (!proto_numbers(message, numbers, COUNT_OF(numbers)) || numbers[STREAM_FIELD_SIZE] > end - *offset ||
        numbers[STREAM_FIELD_COLUMN] >= file->type_count)
        return false;
    if (numbers[STREAM_FIELD_KIND] < STREAM_KINDS) {
        struct orc_type *type = &file->types[numbers[STREAM_FIELD_COLUMN]];
        type->streams[numbers[STREAM_FIELD_KIND]].offset = *offset;
        type->streams[numbers[STREAM_FIELD_KIND]].size = numbers[STREAM_FIELD_SIZE];
    }
    *offset += numbers[STREAM_FIELD_SIZE];
    return true;
}

static bool set_encoding(struct orc_type *type, struct bytes message)
{
    uint64_t numbers[ENCODING_FIELD_DICTIONARY_SIZE + 1] = {0};
    bool valid = proto_numbers(message, numbers, COUNT_OF(numbers));
    type->encoding = (enum column_encoding)numbers[ENCODING_FIELD_KIND];
    type->dictionary_count = numbers[ENCODING_FIELD_DICTIONARY_SIZE];
    return valid && numbers[ENCODING_FIELD_KIND] <= DICTIONARY_V2 && type->dictionary_count <= UINT32_MAX;
}

bool orc_enter_stripe(struct table_file *table, size_t part, struct err *err)
{
    struct orc_file *file = (struct orc_file *)table;
    uint64_t offset = table->parts[part].offset, end = offset + table->parts[part].size - file->footer_sizes[part];
    struct bytes footer;
    if (!read_message(file, end, file->footer_sizes[part], &file->stripe_footer, &footer, err))
        return false;
    for (size_t id = 0; id < file->type_count; id++)
        memset(file->types[id].streams, 0, sizeof file->types[id].streams);
    file->stripe_zone = bytes_of("");
    struct wire in = wire_of(footer);
    size_t encodings = 0;
    bool valid = true;
    for (struct proto_field field; valid && proto_next(&in, &field);) {
        if (field.id == STRIPE_STREAMS)
            valid = place_stream(file, field.bytes, &offset, end);
        else if (field.id == STRIPE_ENCODINGS)
            valid = encodings < file->type_count && set_encoding(&file->types[encodings++], field.bytes);
        else if (field.id == STRIPE_ZONE)
            file->stripe_zone = field.bytes;
    }
    return (valid && !in.failed && encodings == file->type_count) ||
           table_damaged(err, "the stripe's footer is not valid");
}
