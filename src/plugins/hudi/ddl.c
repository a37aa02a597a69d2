/* The statements that register a table in Hive's metastore, as Hudi's own sync tool would. */
#include "base/json/write.h"
#include "codec/percent.h"
#include "job/config/options.h"
#include "plugins/hudi/hudi.h"
#include "plugins/hudi/table/groups.h"
#include "plugins/hudi/table/keys.h"

#define HIVE_PARQUET "org.apache.hadoop.hive.ql.io.parquet."
#define BASE_FORMAT "org.apache.hudi.hadoop.HoodieParquetInputFormat"
#define REALTIME_FORMAT "org.apache.hudi.hadoop.realtime.HoodieParquetRealtimeInputFormat"

/* A metastore's column for a property holds 4,000 characters. */
enum { PART_SIZE = 4000 };

struct ddl {
    struct hudi_table table;
    const char *database, *location;
    struct strings partitions;
    size_t *order;      /* The columns, with those of the partitions last. */
    size_t plain_count; /* The columns that are not partition fields. */
    struct buf *out;
};

static void add_literal(struct buf *out, struct bytes text)
{
    buf_add_char(out, '\'');
    for (const char *at = text.data; at < text.data + text.size; at++) {
        if ((uint8_t)*at < ' ' || *at == ';' || *at == '$')
            buf_printf(out, "\\%03o", *at);
        else
            buf_printf(out, "%s%c", *at == '\'' || *at == '\\' ? "\\" : "", *at);
    }
    buf_add_char(out, '\'');
}

static const char *scalar_name(const struct avro_type *type, bool spark)
{
    static const char *const names[] = {
        [TYPE_NULL] = "string",   [TYPE_BOOL] = "boolean",      [TYPE_FLOAT] = "float",
        [TYPE_DOUBLE] = "double", [TYPE_TEXT] = "string",       [TYPE_BYTES] = "binary",
        [TYPE_DATE] = "date",     [TYPE_INSTANT] = "timestamp", [TYPE_TIMESTAMP] = "timestamp",
    };
    if (type->values != TYPE_INT && type->values != TYPE_TIME)
        return names[type->values];
    if (type->kind == AVRO_INT)
        return spark ? "integer" : "int";
    return spark ? "long" : "bigint";
}

static void add_hive_member(struct buf *out, const struct avro_member *member, int depth);

static void add_hive_type(struct buf *out, const struct avro_type *given, int depth)
{
    bool nullable;
    const struct avro_type *type = avro_sole_type(given, &nullable);
    if (!type || depth > AVRO_MAX_DEPTH) {
        buf_add_text(out, "string");
    } else if (type->values == TYPE_DECIMAL) {
        buf_printf(out, "decimal(%d,%d)", type->precision, type->scale);
    } else if (type->values != TYPE_JSON) {
        buf_add_text(out, scalar_name(type, false));
    } else if (type->kind == AVRO_RECORD) {
        buf_add_text(out, "struct<");
        for (size_t i = 0; i < type->count; i++) {
            buf_add(out, ",", i > 0);
            add_hive_member(out, &type->members[i], depth + 1);
        }
        buf_add_char(out, '>');
    } else {
        buf_add_text(out, type->kind == AVRO_MAP ? "map<string," : "array<");
        add_hive_type(out, type->members->type, depth + 1);
        buf_add_char(out, '>');
    }
}

static void add_hive_member(struct buf *out, const struct avro_member *member, int depth)
{
    buf_add_quoted(out, bytes_of(member->name), '`');
    buf_add_char(out, depth > 0 ? ':' : ' ');
    add_hive_type(out, member->type, depth);
}

static void put_spark_member(struct json_writer *json, const struct avro_member *member, int depth);

static void put_spark_type(struct json_writer *json, const char *key, const struct avro_type *given, int depth)
{
    bool nullable;
    const struct avro_type *type = avro_sole_type(given, &nullable);
    if (!type || depth > AVRO_MAX_DEPTH) {
        json_put_string(json, key, "string");
    } else if (type->values == TYPE_DECIMAL) {
        json_put_printf(json, key, "decimal(%d,%d)", type->precision, type->scale);
    } else if (type->values != TYPE_JSON) {
        json_put_string(json, key, scalar_name(type, true));
    } else if (type->kind == AVRO_RECORD) {
        json_begin_object(json, key);
        json_put_string(json, "type", "struct");
        json_begin_array(json, "fields");
        for (size_t i = 0; i < type->count; i++)
            put_spark_member(json, &type->members[i], depth + 1);
        json_end_array(json);
        json_end_object(json);
    } else {
        bool is_map = type->kind == AVRO_MAP;
        json_begin_object(json, key);
        json_put_string(json, "type", is_map ? "map" : "array");
        if (is_map)
            json_put_string(json, "keyType", "string");
        json_put_bool(json, is_map ? "valueContainsNull" : "containsNull", true);
        put_spark_type(json, is_map ? "valueType" : "elementType", type->members->type, depth + 1);
        json_end_object(json);
    }
}

static void put_spark_member(struct json_writer *json, const struct avro_member *member, int depth)
{
    json_begin_object(json, NULL);
    json_put_bool(json, "nullable", true);
    json_put_raw(json, "metadata", "{}");
    json_put_string(json, "name", member->name);
    put_spark_type(json, "type", member->type, depth);
    json_end_object(json);
}

static void add_columns(const struct ddl *ddl, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        buf_add_text(ddl->out, i > first ? ",\n  " : "\n  ");
        add_hive_member(ddl->out, &ddl->table.columns.record->members[ddl->order[i]], 0);
    }
}

static void write_spark_schema(const struct ddl *ddl, struct buf *out)
{
    struct json_writer json = json_compact(out);
    json_begin_object(&json, NULL);
    json_put_string(&json, "type", "struct");
    json_begin_array(&json, "fields");
    for (size_t i = 0; i < ddl->table.columns.schema.count; i++)
        put_spark_member(&json, &ddl->table.columns.record->members[ddl->order[i]], 0);
    json_end_array(&json);
    json_end_object(&json);
}

static void add_table_name(const struct ddl *ddl, const char *suffix)
{
    AUTO_BUF name = {0};
    buf_printf(&name, "%s%s", ddl->table.config.name, suffix);
    if (ddl->database) {
        buf_add_quoted(ddl->out, bytes_of(ddl->database), '`');
        buf_add_char(ddl->out, '.');
    }
    buf_add_quoted(ddl->out, buf_bytes(&name), '`');
    ddl->out->failed |= name.failed;
}

static void add_spark_properties(const struct ddl *ddl)
{
    const struct schema *schema = &ddl->table.columns.schema;
    AUTO_BUF json = {0};
    write_spark_schema(ddl, &json);
    ddl->out->failed |= json.failed;
    buf_printf(ddl->out, "  'spark.sql.sources.provider'='hudi',\n  'spark.sql.sources.schema.numParts'='%zu'",
               (json.size + PART_SIZE - 1) / PART_SIZE);
    for (size_t at = 0; at < json.size; at += PART_SIZE) {
        buf_printf(ddl->out, ",\n  'spark.sql.sources.schema.part.%zu'=", at / PART_SIZE);
        add_literal(ddl->out, (struct bytes){json.data + at, MIN_OF(json.size - at, (size_t)PART_SIZE)});
    }
    if (ddl->plain_count < schema->count)
        buf_printf(ddl->out, ",\n  'spark.sql.sources.schema.numPartCols'='%zu'", schema->count - ddl->plain_count);
    for (size_t i = ddl->plain_count; i < schema->count; i++) {
        buf_printf(ddl->out, ",\n  'spark.sql.sources.schema.partCol.%zu'=", i - ddl->plain_count);
        add_literal(ddl->out, bytes_of(schema->fields[ddl->order[i]].name));
    }
}

static void add_partition_value(const struct ddl *ddl, const char *field, struct bytes segment)
{
    AUTO_BUF value = {0};
    size_t size = strlen(field);
    bool named = segment.size > size && segment.data[size] == '=' && memcmp(segment.data, field, size) == 0;
    buf_add_bytes(&value, bytes_between(segment.data + (named ? size + 1 : 0), segment.data + segment.size));
    if (ddl->table.config.escaped_paths)
        value.size = percent_decode(value.data, value.size, PLUS_KEPT);
    ddl->out->failed |= value.failed;
    buf_add_quoted(ddl->out, bytes_of(field), '`');
    buf_add_char(ddl->out, '=');
    add_literal(ddl->out, buf_bytes(&value));
}

/* The last field takes all that is left of the path, since a value may hold a slash. */
static void add_partition(const struct ddl *ddl, const char *suffix, const char *path)
{
    struct strings fields = ddl->table.config.partitions;
    struct bytes rest = bytes_of(path), segment = rest;
    AUTO_BUF location = {0};
    buf_add_text(ddl->out, "ALTER TABLE ");
    add_table_name(ddl, suffix);
    buf_add_text(ddl->out, " ADD IF NOT EXISTS PARTITION (");
    for (size_t i = 0; i < fields.count; i++) {
        if (i + 1 == fields.count || !bytes_next_part(&rest, '/', &segment))
            segment = rest.data ? rest : bytes_of(HIVE_DEFAULT_PARTITION);
        buf_add(ddl->out, ", ", i > 0 ? 2 : 0);
        add_partition_value(ddl, fields.items[i], segment);
    }
    buf_printf(&location, "%s/%s", ddl->location, path);
    ddl->out->failed |= location.failed;
    buf_add_text(ddl->out, ") LOCATION ");
    add_literal(ddl->out, buf_bytes(&location));
    buf_add_text(ddl->out, ";\n");
}

static void add_table(const struct ddl *ddl, const char *suffix, const char *format, bool read_optimized)
{
    struct buf *out = ddl->out;
    size_t count = ddl->table.columns.schema.count;
    buf_printf(out, "%sCREATE EXTERNAL TABLE IF NOT EXISTS ", out->size > 0 ? "\n" : "");
    add_table_name(ddl, suffix);
    buf_add_text(out, " (");
    add_columns(ddl, 0, ddl->plain_count);
    buf_add_text(out, ddl->plain_count < count ? ")\nPARTITIONED BY (" : "");
    add_columns(ddl, ddl->plain_count, count);
    buf_printf(out,
               ")\nROW FORMAT SERDE '" HIVE_PARQUET "serde.ParquetHiveSerDe'\n"
               "WITH SERDEPROPERTIES ('hoodie.query.as.ro.table'='%s', 'path'=",
               read_optimized ? "true" : "false");
    add_literal(out, bytes_of(ddl->location));
    buf_printf(out,
               ")\nSTORED AS INPUTFORMAT '%s'\nOUTPUTFORMAT '" HIVE_PARQUET "MapredParquetOutputFormat'\nLOCATION ",
               format);
    add_literal(out, bytes_of(ddl->location));
    buf_add_text(out, "\nTBLPROPERTIES (\n");
    add_spark_properties(ddl);
    buf_add_text(out, ");\n");
    for (size_t i = 0; ddl->plain_count < count && i < ddl->partitions.count; i++)
        add_partition(ddl, suffix, ddl->partitions.items[i]);
}

static bool order_columns(struct ddl *ddl, struct err *err)
{
    struct hudi_table *table = &ddl->table;
    size_t count = table->columns.schema.count, partitions = table->config.partitions.count;
    if (count == 0)
        return err_set(err, ERR_FATAL, "%s has no columns yet", table->storage->uri);
    struct key_rules rules;
    if (!(ddl->order = ARENA_NEW(&table->arena, size_t, count + partitions)))
        return err_no_memory(err);
    if (!key_rules_init(&rules, table, false, &table->arena, err))
        return false;
    for (size_t column = 0; column < count; column++) {
        bool plain = true;
        for (size_t i = 0; i < partitions; i++)
            plain &= rules.partitions[i] != column;
        if (plain)
            ddl->order[ddl->plain_count++] = column;
    }
    memcpy(ddl->order + ddl->plain_count, rules.partitions, partitions * sizeof *ddl->order);
    return true;
}

static bool load_table(struct ddl *ddl, struct arena *arena, struct err *err)
{
    if (!hudi_table_load_existing(&ddl->table, err) || !order_columns(ddl, err))
        return false;
    if (!groups_list_partitions(&ddl->table, arena, &ddl->partitions, err))
        return false;
    ddl->location = hudi_table_location(&ddl->table, arena);
    return ddl->location || err_no_memory(err);
}

bool hudi_write_ddl(const struct json *parameters, const char *database, const struct host *host, struct buf *out,
                    struct err *err)
{
    AUTO_ARENA arena = {0};
    struct hudi_storage storage = {0};
    struct ddl ddl = {.out = out};
    if (!options_fill(hudi_storage_options, parameters, &storage, host->path, &arena, err))
        return false;
    bool ok = hudi_table_open(&ddl.table, &storage, NULL, host, err);
    ok = ok && load_table(&ddl, &arena, err);
    ddl.database = database ? database : ddl.table.config.database;
    if (ok && ddl.table.config.merge_on_read) {
        add_table(&ddl, "_ro", BASE_FORMAT, true);
        add_table(&ddl, "_rt", REALTIME_FORMAT, false);
    } else if (ok) {
        add_table(&ddl, "", BASE_FORMAT, false);
    }
    hudi_table_close(&ddl.table);
    return ok && buf_ok(out, err);
}
