/* A Parquet file as a table_file. */
#include "base/time/zone.h"
#include "format/parquet/assemble.h"

static bool is_nested(const struct parquet_node *node)
{
    return node->physical == PHYSICAL_GROUP || node->repetition == REPEATED;
}

static void *open_column(struct table_file *table, size_t index, struct err *err)
{
    struct parquet_file *file = (struct parquet_file *)table;
    struct parquet_node *node = &file->nodes[file->column_nodes[index]];
    struct parquet_column *self = TABLE_NEW(table, struct parquet_column, 1, err);
    if (!self || !(self->leaves = TABLE_NEW(table, struct leaf, node->leaf_count, err)))
        return NULL;
    self->node = node;
    self->is_nested = is_nested(node);
    for (struct parquet_node *below = node; below <= node + node->descendants; below++)
        if (below->physical != PHYSICAL_GROUP)
            leaf_init(&self->leaves[below->first_leaf - node->first_leaf], file, below);
    return self;
}

static bool plan(void *column, size_t part, struct err *err)
{
    struct parquet_column *self = column;
    for (size_t i = 0; i < self->node->leaf_count; i++)
        if (!leaf_plan(&self->leaves[i], part, err))
            return false;
    return true;
}

static bool ready(void *column, size_t budget, size_t *rows, struct err *err)
{
    struct parquet_column *self = column;
    if (self->is_nested) {
        nested_ready(&self->nested, budget, rows);
        return true;
    }
    if (!leaf_load(self->leaves, err))
        return false;
    size_t fitting = budget / (leaf_value_size(self->leaves) + 1) + 1;
    *rows = MIN_OF(MIN_OF(*rows, fitting), MIN_OF(self->leaves->left, (size_t)LEAF_STEP));
    return true;
}

static bool read_rows(void *column, size_t rows, struct cells *out, struct err *err)
{
    struct parquet_column *self = column;
    struct leaf *leaf = self->leaves;
    if (self->is_nested)
        return nested_read(&self->nested, assemble_row, self, rows, out, err);
    leaf->left -= rows;
    if (self->node->repetition == REQUIRED || hybrid_take_run(&leaf->definitions, 1, rows))
        return leaf_take_values(leaf, rows, out, err);
    uint32_t levels[LEAF_STEP], all = 0;
    uint8_t present[LEAF_STEP];
    size_t count = 0;
    if (!hybrid_take(&leaf->definitions, levels, rows))
        return table_damaged(err, "a page's levels are cut short");
    for (size_t row = 0; row < rows; row++) {
        all |= levels[row];
        count += present[row] = (uint8_t)levels[row];
    }
    if (all > 1)
        return table_damaged(err, "a page's levels are not valid");
    if (!leaf_take_values(leaf, count, out, err))
        return false;
    cells_spread(out, present, count, rows);
    return true;
}

static bool ended(void *column)
{
    const struct parquet_column *self = column;
    for (size_t i = 0; i < self->node->leaf_count; i++)
        if (!leaf_ended(&self->leaves[i]))
            return false;
    return true;
}

static void close_column(void *column)
{
    struct parquet_column *self = column;
    for (size_t i = 0; i < self->node->leaf_count; i++)
        leaf_free(&self->leaves[i]);
    nested_free(&self->nested);
}

static void close_file(struct table_file *table)
{
    struct parquet_file *file = (struct parquet_file *)table;
    for (size_t i = 0; i < CODEC_COUNT; i++)
        block_coder_free(&file->coders[i]);
    room_free(&file->scratch, &table->allowance);
}

struct bytes parquet_metadata(const struct table_file *file, const char *key)
{
    const struct parquet_file *self = (const struct parquet_file *)file;
    for (size_t i = self->metadata_count; i-- > 0;)
        if (bytes_is(self->metadata[i].key, key))
            return self->metadata[i].value;
    return (struct bytes){0};
}

static bool open_zone(struct table_file *table, const char *key, const struct zone **zone, struct err *err)
{
    struct bytes name = parquet_metadata(table, key);
    const char *kept = name.size > 0 ? table_keep_name(table, name, err) : NULL;
    return name.size == 0 || (kept && (*zone = zone_open(&table->arena, kept, err))) || err_wrap(err, "%s", key);
}

static bool is_before(struct bytes version, const char *other)
{
    return version.size >= strlen(other) && version.data[1] == '.' && memcmp(version.data, other, strlen(other)) < 0;
}

static bool read_time_rules(struct parquet_file *file, bool wall_clock_int96, struct err *err)
{
    struct table_file *table = &file->table;
    struct time_rules *times = &file->times;
    struct bytes spark = parquet_metadata(table, "org.apache.spark.version");
    times->hybrid_timestamps =
        is_before(spark, "3.0") || parquet_metadata(table, "org.apache.spark.legacyDateTime").data;
    times->hybrid_int96 = is_before(spark, "3.1") || parquet_metadata(table, "org.apache.spark.legacyINT96").data;
    times->hybrid_dates =
        times->hybrid_timestamps || bytes_is(parquet_metadata(table, "writer.date.proleptic"), "false");
    bool has_int96 = false;
    for (size_t i = 0; i < file->node_count; i++)
        has_int96 |= file->nodes[i].physical == PHYSICAL_INT96;
    if (has_int96 && !wall_clock_int96 && !open_zone(table, "writer.time.zone", &times->int96_zone, err))
        return false;
    times->int96_type = wall_clock_int96 || times->int96_zone ? TYPE_TIMESTAMP : TYPE_INSTANT;
    return !(times->hybrid_timestamps || times->hybrid_int96) ||
           open_zone(table, "org.apache.spark.timeZone", &times->hybrid_zone, err);
}

static bool build_schema(struct parquet_file *file, struct err *err)
{
    struct table_file *table = &file->table;
    size_t count = file->nodes->child_count;
    table->schema = (struct schema){TABLE_NEW(table, struct field, count, err), count, .named = true};
    if (!table->schema.fields || !(file->column_nodes = TABLE_NEW(table, size_t, count, err)))
        return false;
    for (size_t i = 0, index = 1; i < count; i++, index += 1 + file->nodes[index].descendants) {
        struct parquet_node *node = &file->nodes[index];
        struct field *field = &table->schema.fields[i];
        *field = is_nested(node) ? (struct field){.type = TYPE_JSON} : values_field(node, &file->times);
        file->column_nodes[i] = index;
        if (!(field->name = table_keep_name(table, node->name, err)))
            return false;
    }
    return true;
}

struct table_file *parquet_open(struct input *input, uint64_t size, struct table_read_options options, struct err *err)
{
    static const struct table_file_calls calls = {"row group", open_column, NULL,         plan,      ready,
                                                  read_rows,   ended,       close_column, close_file};
    static const enum block_codec codecs[CODEC_COUNT] = {BLOCK_NONE,   BLOCK_SNAPPY, BLOCK_GZIP, BLOCK_LZO,
                                                         BLOCK_BROTLI, BLOCK_LZ4,    BLOCK_ZSTD, BLOCK_LZ4};
    struct parquet_file *file = table_new(sizeof *file, &calls, input, size, options, err);
    if (!file)
        return NULL;
    for (size_t i = 0; i < CODEC_COUNT; i++)
        file->coders[i].codec = codecs[i];
    if (!footer_read(file, err) || !read_time_rules(file, options.wall_clock_int96, err))
        return table_abandon(&file->table, err);
    if (build_schema(file, err))
        return &file->table;
    return table_abandon(&file->table, err);
}

/* Leaves the value NULL unless the bound is one of the column's type. */
static bool read_bound(const struct value_rules *rules, struct bytes bound, struct arena *arena, struct value *value,
                       struct err *err)
{
    bool binary = rules->node->physical == PHYSICAL_BINARY;
    if (rules->type == TYPE_BOOL && bound.size == 1)
        *value = (struct value){TYPE_BOOL, {.integer = *bound.data & 1}};
    if (!bound.data || rules->type == TYPE_BOOL || (!binary && bound.size != node_width(rules->node)))
        return true;
    char *plain = arena_bytes(arena, 4 + bound.size);
    if (!plain)
        return err_no_memory(err);
    char *end = mempcpy(binary ? put_le32(plain, (uint32_t)bound.size) : plain, bound.data, bound.size);
    struct wire in = wire_of(bytes_between(plain, end));
    uint8_t type = TYPE_NULL;
    struct cells out = {&type, &value->as, arena, false};
    if (!values_take(rules, &in, 1, true, &out, err))
        return false;
    bool not_a_number = (type == TYPE_FLOAT || type == TYPE_DOUBLE) && value->as.real != value->as.real;
    value->type = out.out_of_range || not_a_number ? TYPE_NULL : (enum type)type;
    return true;
}

bool parquet_statistics(struct table_file *file, size_t part, size_t column, struct arena *arena,
                        struct parquet_statistics *statistics, struct err *err)
{
    enum { OLD_MOST = 1, OLD_LEAST, NULLS, MOST = 5, LEAST };
    const struct parquet_file *self = (struct parquet_file *)file;
    const struct parquet_node *node = &self->nodes[self->column_nodes[column]];
    struct bytes encoded = self->chunks[part][node->first_leaf].statistics, bounds[LEAST + 1] = {0};
    *statistics = (struct parquet_statistics){.nulls = -1};
    if (is_nested(node) || encoded.size == 0)
        return true;
    struct wire wire = wire_of(encoded);
    for (struct thrift_in in = thrift_start(&wire); thrift_next(&in);) {
        if (in.id == NULLS)
            statistics->nulls = thrift_int(&in);
        else if (in.id >= OLD_MOST && in.id <= LEAST && in.type == THRIFT_BINARY)
            bounds[in.id] = thrift_binary(&in);
        else
            thrift_skip(&in);
    }
    if (wire.failed)
        return table_damaged(err, "statistics are not valid") || err_wrap(err, "%s", file->ranges.input->name);
    /* INT96 and intervals have no order, and the older pair of bounds compared everything as signed. */
    if (node->physical == PHYSICAL_INT96 || node->as.logical == LOGICAL_INTERVAL)
        return true;
    bool old = !bounds[LEAST].data && node->physical < PHYSICAL_BINARY && !node->as.is_unsigned;
    struct value_rules rules = {node, file->schema.fields[column].type, &self->times};
    if (!read_bound(&rules, bounds[old ? OLD_LEAST : LEAST], arena, &statistics->least, err) ||
        !read_bound(&rules, bounds[old ? OLD_MOST : MOST], arena, &statistics->most, err))
        return err_wrap(err, "%s", file->ranges.input->name);
    if (statistics->least.type == TYPE_NULL || statistics->most.type == TYPE_NULL)
        statistics->least.type = statistics->most.type = TYPE_NULL;
    return true;
}
