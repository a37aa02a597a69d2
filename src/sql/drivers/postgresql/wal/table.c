#include "sql/drivers/postgresql/wal/table.h"

#include "base/number/number.h"
#include "sql/drivers/postgresql/wal/obstacles.h"

/* A column and a part are lists in JSON, which keeps the position of thousands of tables small. */
enum { NAME, NUMBER, TYPE, MODIFIER, KEY_PLACE, NOT_NULL, GENERATED, VERSION, LABELS, FILLED };
enum { PART_OID, PART_FILE, PART_BORN_ATTACHED };

/* Each partition keeps its own value for the rows that are older than a column. */
static const char columns_sql[] =
    "(SELECT pg_catalog.json_agg(pg_catalog.json_build_array(a.attname, a.attnum, a.atttypid::bigint, a.atttypmod, "
    "pg_catalog.array_position(key_columns, a.attnum), a.attnotnull::int, (a.attgenerated <> '')::int, "
    "a.xmin::text::bigint, CASE WHEN a.atttypid >= 16384 THEN (SELECT pg_catalog.string_agg("
    "pg_catalog.quote_literal(enumlabel), ',' ORDER BY e.oid) FROM pg_catalog.pg_type t JOIN pg_catalog.pg_enum e ON "
    "enumtypid IN (t.oid, typelem, typbasetype) WHERE t.oid = a.atttypid) END, "
    "(a.atthasmissing OR a.attgenerated <> '' OR c.relkind = 'p' AND EXISTS (" WITH_PARTS "SELECT FROM part JOIN "
    "pg_catalog.pg_attribute b ON b.attrelid = id AND b.attname = a.attname AND b.atthasmissing))::int) ORDER BY "
    "a.attnum) FROM pg_catalog.pg_attribute a LEFT JOIN (SELECT (indkey::int2[])[0:indnkeyatts - 1] AS key_columns "
    "FROM "
    "pg_catalog.pg_index WHERE indrelid = c.oid AND indimmediate AND (indisprimary OR indisreplident) ORDER BY "
    "indisprimary DESC LIMIT 1) k ON true WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped)";

/* A table's row type is written once, when the table is made. */
static const char parts_sql[] =
    "(" WITH_PARTS
    "SELECT pg_catalog.json_agg(pg_catalog.json_build_array(id::bigint, p.relfilenode::bigint, CASE WHEN "
    "t.xmin = attached THEN attached::text::bigint END) ORDER BY id) FROM part JOIN pg_catalog.pg_class p ON p.oid = "
    "id "
    "JOIN pg_catalog.pg_type t ON t.oid = p.reltype WHERE p.relkind = 'r')";

bool wal_list_tables(struct sql_conn *conn, const char *publication, uint32_t oid, struct sql_rows *rows,
                     struct err *err)
{
    return sql_runf(
        conn, rows, err,
        BY_INDEXES
        "SELECT c.oid, nspname, c.relname, CASE WHEN r.oid IS NOT NULL OR c.oid = %1$u THEN "
        "pg_catalog.json_build_object('schema', nspname, 'name', c.relname, 'oid', c.oid::bigint, 'published', "
        "r.oid::bigint, 'partitioned', c.relkind = 'p', 'partition', c.relispartition, 'columns', %2$s, 'parts', %3$s) "
        "END, CASE WHEN r.oid IS NOT NULL AND %4$s IS NOT NULL THEN c.oid::pg_catalog.regclass END "
        "FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace LEFT JOIN "
        "pg_catalog.pg_publication_rel r ON prrelid = c.oid AND prpubid = (SELECT oid FROM pg_catalog.pg_publication "
        "WHERE pubname = '%5$s') WHERE c.relkind IN ('r', 'p') AND (c.oid = %1$u OR %1$u = 0 AND (r.oid IS NOT NULL OR "
        "NOT c.relispartition AND nspname !~ '^pg_' AND nspname <> 'information_schema' AND NOT EXISTS (SELECT FROM "
        "pg_catalog.pg_depend WHERE classid = 'pg_catalog.pg_class'::pg_catalog.regclass AND objid = c.oid AND deptype "
        "= 'e'))) ORDER BY c.oid",
        oid, columns_sql, parts_sql, obstacle_sql, publication);
}

static int64_t number_at(const struct json *list, size_t index)
{
    int64_t number = 0;
    return index < list->count && list->items[index].kind == JSON_NUMBER && int_parse(list->items[index].text, &number)
               ? number
               : 0;
}

static const char *text_at(const struct json *list, size_t index)
{
    return index < list->count && list->items[index].kind == JSON_STRING ? list->items[index].text.data : NULL;
}

bool wal_table_parse(const char *text, struct wal_table *table, struct arena *arena, struct err *err)
{
    const struct json *tree = json_parse(arena, bytes_of(text), JSON_STRICT, err);
    const struct json *columns = json_get(tree, "columns"), *parts = json_get(tree, "parts");
    if (!tree)
        return false;
    *table = (struct wal_table){.schema = json_get_string(tree, "schema"),
                                .name = json_get_string(tree, "name"),
                                .oid = (uint32_t)json_get_int(tree, "oid", 0),
                                .published = json_get_int(tree, "published", 0),
                                .partitioned = json_get_bool(tree, "partitioned"),
                                .is_partition = json_get_bool(tree, "partition"),
                                .uncertain = json_get_bool(tree, "uncertain"),
                                .column_count = columns ? columns->count : 0,
                                .part_count = parts ? parts->count : 0};
    table->columns = ARENA_NEW(arena, struct wal_column, table->column_count);
    table->parts = ARENA_NEW(arena, struct wal_part, table->part_count);
    if (!table->columns || !table->parts)
        return err_no_memory(err);
    bool whole = table->schema && table->name && table->oid;
    for (size_t i = 0; columns && i < columns->count; i++) {
        const struct json *item = &columns->items[i];
        table->columns[i] = (struct wal_column){text_at(item, NAME),
                                                number_at(item, NUMBER),
                                                (uint32_t)number_at(item, TYPE),
                                                (int32_t)number_at(item, MODIFIER),
                                                number_at(item, KEY_PLACE),
                                                number_at(item, NOT_NULL),
                                                number_at(item, GENERATED),
                                                number_at(item, VERSION),
                                                text_at(item, LABELS),
                                                number_at(item, FILLED)};
        whole &= table->columns[i].name != NULL;
    }
    for (size_t i = 0; parts && i < parts->count; i++) {
        const struct json *item = &parts->items[i];
        table->parts[i] = (struct wal_part){number_at(item, PART_OID), number_at(item, PART_FILE),
                                            number_at(item, PART_BORN_ATTACHED)};
    }
    return whole || err_set(err, ERR_FATAL, "the saved position has a damaged description of a table");
}

static void put_column(struct json_writer *json, const struct wal_column *column)
{
    const int64_t numbers[] = {column->number,   column->type,      column->modifier, column->key_place,
                               column->not_null, column->generated, column->version};
    json_begin_array(json, NULL);
    json_put_string(json, NULL, column->name);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        json_put_int(json, NULL, numbers[i]);
    if (column->labels)
        json_put_string(json, NULL, column->labels);
    json_end_array(json);
}

const char *wal_table_format(const struct wal_table *table, struct arena *arena, struct err *err)
{
    AUTO_BUF text = {0};
    struct json_writer json = json_compact(&text);
    json_begin_object(&json, NULL);
    json_put_string(&json, "schema", table->schema);
    json_put_string(&json, "name", table->name);
    json_put_int(&json, "oid", table->oid);
    json_put_int(&json, "published", table->published);
    if (table->partitioned)
        json_put_bool(&json, "partitioned", true);
    if (table->is_partition)
        json_put_bool(&json, "partition", true);
    if (table->uncertain)
        json_put_bool(&json, "uncertain", true);
    json_begin_array(&json, "columns");
    for (size_t i = 0; i < table->column_count; i++)
        put_column(&json, &table->columns[i]);
    json_end_array(&json);
    json_begin_array(&json, "parts");
    for (size_t i = 0; i < table->part_count; i++) {
        json_begin_array(&json, NULL);
        json_put_int(&json, NULL, table->parts[i].oid);
        json_put_int(&json, NULL, table->parts[i].file);
        json_end_array(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    return buf_keep(&text, arena, err);
}
