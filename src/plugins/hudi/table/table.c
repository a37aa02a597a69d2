#include "plugins/hudi/table/table.h"

#include <limits.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/log.h"
#include "base/time/zone.h"
#include "net/uri.h"

#define PROPERTIES_FILE "hoodie.properties"
#define VERSION_KEY "hoodie.table.version"
#define METADATA_KEY "hoodie.table.metadata.partitions"
#define PAYLOAD_KEY "hoodie.compaction.payload.class"
#define GENERATOR_KEY "hoodie.table.keygenerator.class"
#define HIVE_PATHS_KEY "hoodie.datasource.write.hive_style_partitioning"
#define ESCAPED_PATHS_KEY "hoodie.datasource.write.partitionpath.urlencode"
#define DROPS_COLUMNS_KEY "hoodie.datasource.write.drop.partition.columns"
#define MERGER_KEY "hoodie.compaction.record.merger.strategy"
#define USUAL_MERGER "eeb8d96f-b1e4-49fd-bbf8-28ac514178e5"
#define COMMIT_TIME_MERGER "ce9acb64-bde0-424c-9b91-f6ebba25356d"
#define MERGE_MODE_KEY "hoodie.record.merge.mode"
/* Hudi 1.x has new names for some properties, and writes them at version 6 too. */
#define NEW_MERGER_KEY "hoodie.record.merge.strategy.id"
#define NEW_ORDERING_KEY "hoodie.table.ordering.fields"
#define COPIED_KEY "rowferry.copied"
#define MODEL "org.apache.hudi.common.model."
#define KEYGEN "org.apache.hudi.keygen."
#define LATEST_WINS MODEL "OverwriteWithLatestAvroPayload"
#define GREATEST_WINS MODEL "DefaultHoodieRecordPayload"

#define STORAGE(member) .offset = offsetof(struct hudi_storage, member)
/* clang-format off */
const struct opt hudi_storage_options[] = {
    {.name = "tablePath", .type = OPT_STRING, STORAGE(uri), .flags = OPT_REQUIRED | OPT_ADDRESS, .example = "\"hdfs://namenode:9000/lake/orders\"",
     .help = "The table's folder: a plain path, or a URI of file, hdfs, webhdfs, swebhdfs, s3, s3a or oss."},
    {.type = OPT_INCLUDE, STORAGE(hadoop), .nested = hadoop_options},
    {0},
};
/* clang-format on */

bool hudi_table_open(struct hudi_table *table, const struct hudi_storage *storage, struct store *store,
                     const struct host *host, struct err *err)
{
    struct bytes scheme, authority;
    const char *path;
    *table = (struct hudi_table){storage, host, store, .owns_store = !store};
    if (store)
        uri_split(storage->uri, &scheme, &authority, &path);
    else if (!(table->store = store_open_uri(storage->uri, "tablePath", &storage->hadoop, host, &path, err)))
        return false;
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    table->base = arena_copy(&table->arena, path, size);
    table->timeline.store = table->store;
    table->timeline.folder = table->base ? path_join(&table->arena, table->base, ".hoodie") : NULL;
    return table->timeline.folder || err_no_memory(err);
}

void hudi_table_close(struct hudi_table *table)
{
    store_close(table->owns_store ? table->store : NULL);
    arena_free(&table->timeline.arena);
    arena_free(&table->arena);
}

const char *hudi_path(const struct hudi_table *table, const char *partition, const char *name, struct arena *arena)
{
    const char *folder = *partition ? path_join(arena, table->base, partition) : table->base;
    return folder && name ? path_join(arena, folder, name) : folder;
}

const char *hudi_table_location(const struct hudi_table *table, struct arena *arena)
{
    struct bytes scheme, authority;
    const char *path;
    char real[PATH_MAX];
    uri_split(table->storage->uri, &scheme, &authority, &path);
    if (scheme.size > 0)
        return arena_printf(arena, "%.*s://%.*s%s", BYTES_ARGS(scheme), BYTES_ARGS(authority), table->base);
    return arena_printf(arena, "file://%s", *table->base != '/' && realpath(table->base, real) ? real : table->base);
}

bool hudi_split_names(const char *list, struct arena *arena, struct strings *names)
{
    const char **items = NULL;
    size_t count = 0;
    for (struct bytes rest = bytes_of(list ? list : ""), part; bytes_next_part(&rest, ',', &part);) {
        part = bytes_trim(part);
        if (part.size == 0)
            continue;
        const char *name = arena_copy(arena, part.data, part.size);
        items = arena_grow(arena, items, count, sizeof *items);
        if (!name || !items)
            return false;
        items[count++] = name;
    }
    *names = (struct strings){items, count};
    return true;
}

/* Hudi changes the file by way of a backup, which counts while the file is missing or unfinished. */
static bool read_properties(const struct hudi_table *table, struct arena *arena, struct json **properties, bool *found,
                            struct err *err)
{
    static const char *const names[] = {PROPERTIES_FILE, PROPERTIES_FILE ".backup"};
    *found = false;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct bytes text;
        if (!files_read(table->store, path_join(arena, table->timeline.folder, names[i]), arena, &text, err))
            return false;
        if (!(*properties = properties_parse(arena, text.data ? text : bytes_of(""))))
            return err_no_memory(err);
        *found |= text.data != NULL;
        if (properties_get(*properties, "hoodie.table.name"))
            return true;
    }
    return !*found || err_set(err, ERR_FATAL, "%s/" PROPERTIES_FILE " is damaged", table->timeline.folder);
}

static const char *property(const struct hudi_table *table, const char *key, const char *usual)
{
    const char *value = properties_get(table->properties, key);
    return value ? value : usual;
}

static bool is_among(const char *word, const char *const *words)
{
    while (*words && strcmp(word, *words) != 0)
        words++;
    return *words != NULL;
}

static bool check_merging(const struct hudi_table *table, struct err *err)
{
    static const char *const payloads[] = {LATEST_WINS, GREATEST_WINS, MODEL "HoodieAvroPayload", NULL};
    static const char *const mergers[] = {USUAL_MERGER, "00000000-0000-0000-0000-000000000000", COMMIT_TIME_MERGER,
                                          NULL};
    const char *payload = property(table, PAYLOAD_KEY, LATEST_WINS),
               *merger = property(table, NEW_MERGER_KEY, property(table, MERGER_KEY, USUAL_MERGER));
    const char *ordering = table->config.precombine;
    if (ordering && strchr(ordering, ','))
        return err_set(err, ERR_CONFIG,
                       "its records are ordered by several fields, %s, and Rowferry knows only one; leave it to Spark",
                       ordering);
    if (!property(table, PAYLOAD_KEY, NULL) && strcmp(property(table, MERGE_MODE_KEY, ""), "CUSTOM") == 0)
        payload = MERGE_MODE_KEY "=CUSTOM";
    return (is_among(payload, payloads) && is_among(merger, mergers)) ||
           err_set(err, ERR_CONFIG,
                   "its records are merged by %s, whose rules Rowferry does not know; leave it to Spark, or use a "
                   "table with " LATEST_WINS " or " GREATEST_WINS,
                   is_among(payload, payloads) ? merger : payload);
}

static bool check_readable(const struct hudi_table *table, struct err *err)
{
    const char *version = property(table, VERSION_KEY, "0");
    if (strlen(version) == 1 && *version < '6')
        return err_set(err, ERR_CONFIG,
                       "it has table version %s, and Rowferry knows 6; one write with Hudi 0.14 or 0.15 upgrades it",
                       version);
    if (strcmp(version, "6") != 0)
        return err_set(err, ERR_CONFIG,
                       "it has table version %s, and Rowferry knows 6; downgrade it with Hudi's downgrade_table, and "
                       "give Spark hoodie.write.table.version=6 and hoodie.write.auto.upgrade=false",
                       version);
    AUTO_ARENA arena = {0};
    struct file_list schemas;
    if (!files_list(table->store, path_join(&arena, table->timeline.folder, ".schema"), &arena, &schemas, err))
        return false;
    const char *feature = NULL;
    for (size_t i = 0; i < schemas.count; i++)
        feature = is_digit(*path_name(schemas.items[i].path)) ? "schema on read" : feature;
    if (strcasecmp(property(table, "hoodie.table.base.file.format", "PARQUET"), "PARQUET") != 0)
        feature = "base files other than Parquet";
    if (property(table, "hoodie.bootstrap.base.path", NULL))
        feature = "a bootstrap from other files";
    if (properties_flag(table->properties, DROPS_COLUMNS_KEY, false))
        feature = DROPS_COLUMNS_KEY "=true";
    if (feature)
        return err_set(err, ERR_CONFIG, "it uses %s, which Rowferry lacks; have Spark copy it into a table without",
                       feature);
    return !table->config.merge_on_read || check_merging(table, err);
}

static bool orders_by_event_time(const struct hudi_table *table)
{
    const char *payload = property(table, PAYLOAD_KEY, NULL), *mode = property(table, MERGE_MODE_KEY, NULL);
    if (payload)
        return strcmp(payload, GREATEST_WINS) == 0;
    if (mode)
        return strcmp(mode, "EVENT_TIME_ORDERING") == 0;
    /* With neither, Hudi 1.x goes by the strategy, and then by whether there is an ordering field. */
    const char *merger = property(table, NEW_MERGER_KEY, NULL);
    return merger ? strcmp(merger, USUAL_MERGER) == 0 : property(table, NEW_ORDERING_KEY, NULL) != NULL;
}

static bool read_config(struct hudi_table *table, struct err *err)
{
    const char *payload = property(table, PAYLOAD_KEY, "");
    struct table_config *config = &table->config;
    *config = (struct table_config){
        .name = property(table, "hoodie.table.name", ""),
        .database = property(table, "hoodie.database.name", NULL),
        .precombine = strstr(payload, ".HoodieAvroPayload")
                          ? NULL
                          : property(table, NEW_ORDERING_KEY, property(table, "hoodie.table.precombine.field", NULL)),
        .merge_on_read = strcmp(property(table, "hoodie.table.type", ""), "MERGE_ON_READ") == 0,
        .hive_paths = properties_flag(table->properties, HIVE_PATHS_KEY, false),
        .escaped_paths = properties_flag(table->properties, ESCAPED_PATHS_KEY, false),
        .event_time = orders_by_event_time(table),
        .complex_keys = strstr(property(table, GENERATOR_KEY, ""), ".Complex") ||
                        starts_with(property(table, "hoodie.table.keygenerator.type", ""), "COMPLEX"),
        .copied = properties_flag(table->properties, COPIED_KEY, false),
    };
    const char *key = property(table, "hoodie.table.recordkey.fields", "");
    const char *partitions = property(table, "hoodie.table.partition.fields", "");
    if (!hudi_split_names(key, &table->arena, &config->key) ||
        !hudi_split_names(partitions, &table->arena, &config->partitions))
        return err_no_memory(err);
    return true;
}

/* Takes the schema from the newest commit that has one. A compaction or a clustering carries the schema of the time at
 * which it was planned, so those count only in a second pass. */
static bool read_columns(const struct hudi_table *table, const struct timeline *timeline, struct hudi_columns *columns,
                         struct arena *kept, struct err *err)
{
    for (int pass = 0; pass < 2; pass++) {
        const struct instant *commit;
        for (size_t back = 0; !columns->record && (commit = timeline_commit_from_end(timeline, back)); back++) {
            AUTO_ARENA arena = {0};
            const struct json *content = timeline_read(timeline, commit, COMPLETED, &arena, err);
            const char *schema = json_get_string(json_get(content, "extraMetadata"), "schema");
            const char *operation = json_get_string(content, "operationType");
            bool service = operation && (strstr(operation, "COMPACT") || strcmp(operation, "CLUSTER") == 0);
            if (!content ||
                (!is_blank(schema) && (pass > 0 || !service) && !columns_parse(columns, bytes_of(schema), kept, err)))
                return err_wrap(err, "the commit %s", commit->time);
        }
    }
    const char *first = property(table, "hoodie.table.create.schema", NULL);
    return columns->record || !first || columns_parse(columns, bytes_of(first), kept, err);
}

static bool read_table(struct hudi_table *table, struct err *err)
{
    if (!read_properties(table, &table->arena, &table->properties, &table->exists, err) || !read_config(table, err))
        return false;
    if (table->exists && !check_readable(table, err))
        return false;
    if (!timeline_load(&table->timeline, err))
        return false;
    if (!read_columns(table, &table->timeline, &table->columns, &table->arena, err))
        return false;
    if (!table->exists && table->timeline.count > 0)
        return err_set(err, ERR_FATAL, "it has instants but no " PROPERTIES_FILE "; put that file back");
    return true;
}

bool hudi_table_load(struct hudi_table *table, struct err *err)
{
    table->columns = (struct hudi_columns){0};
    if (!read_table(table, err))
        return err_wrap(err, "the Hudi table %s", table->storage->uri);
    bool utc = strcmp(property(table, "hoodie.table.timeline.timezone", ""), "UTC") == 0;
    table->zone = utc ? zone_open(&table->arena, "UTC", err) : zone_of_machine(&table->arena, err);
    return table->zone != NULL;
}

bool hudi_table_load_existing(struct hudi_table *table, struct err *err)
{
    if (!hudi_table_load(table, err))
        return false;
    return table->exists ||
           err_set(err, ERR_FATAL, "%s is not a Hudi table: it has no .hoodie/" PROPERTIES_FILE, table->storage->uri);
}

static bool names_metadata_table(const struct json *properties)
{
    return properties_get(properties, METADATA_KEY) || properties_get(properties, METADATA_KEY ".inflight");
}

bool hudi_table_has_metadata_table(const struct hudi_table *table)
{
    return names_metadata_table(table->properties);
}

bool hudi_table_check_writable(const struct hudi_table *table, struct err *err)
{
    static const char *const generators[] = {
        KEYGEN "SimpleKeyGenerator",
        KEYGEN "ComplexKeyGenerator",
        KEYGEN "NonpartitionedKeyGenerator",
        KEYGEN "SimpleAvroKeyGenerator",
        KEYGEN "ComplexAvroKeyGenerator",
        KEYGEN "NonpartitionedAvroKeyGenerator",
        "SIMPLE",
        "COMPLEX",
        "NON_PARTITION",
        "SIMPLE_AVRO",
        "COMPLEX_AVRO",
        "NON_PARTITION_AVRO",
        NULL,
    };
    const char *generator = property(table, GENERATOR_KEY, property(table, "hoodie.table.keygenerator.type", "SIMPLE"));
    const char *feature = is_among(generator, generators) ? NULL : generator;
    if (table->config.key.count == 0)
        feature = "keys that Hudi makes up";
    if (!properties_flag(table->properties, "hoodie.populate.meta.fields", true))
        feature = "hoodie.populate.meta.fields=false";
    if (properties_flag(table->properties, "hoodie.table.cdc.enabled", false))
        feature = "hoodie.table.cdc.enabled=true";
    if (feature)
        return err_set(
            err, ERR_CONFIG,
            "it uses %s, which Rowferry cannot write; write to a table of its own, and merge that with Spark", feature);
    for (const struct instant *at = table->timeline.items; at < table->timeline.items + table->timeline.count; at++)
        if (!at->reached[COMPLETED] && (at->action >= ACTION_RESTORE || at->action == ACTION_LOGCOMPACTION))
            return err_set(err, ERR_CONFIG, "its %s %s is unfinished; let Spark finish it",
                           instant_action_name(at, REQUESTED), at->time);
    return check_merging(table, err) && columns_check_writable(&table->columns, err);
}

bool hudi_table_check_unchanged(const struct hudi_table *table, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct json *now;
    bool found;
    if (!read_properties(table, &arena, &now, &found, err))
        return false;
    const char *version = properties_get(now, VERSION_KEY);
    return (version && strcmp(version, "6") == 0 && !names_metadata_table(now)) ||
           err_set(err, ERR_HELD, "another writer has just changed %s/" PROPERTIES_FILE, table->timeline.folder);
}

bool hudi_table_check_columns(const struct hudi_table *table, const struct timeline *now, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct hudi_columns stored = {0};
    if (!read_columns(table, now, &stored, &arena, err))
        return false;
    return columns_begin_with(&table->columns, &stored) ||
           err_set(err, ERR_HELD, "another writer has just changed the table's columns; run the job again");
}

static bool write_properties(struct hudi_table *table, struct err *err)
{
    AUTO_BUF text = {0};
    const char *path = path_join(&table->arena, table->timeline.folder, PROPERTIES_FILE);
    properties_write(&text, table->properties);
    if (!buf_ok(&text, err))
        return false;
    return (table->exists ? files_replace : files_put_new)(table->store, path, buf_bytes(&text), err);
}

bool hudi_table_drop_metadata_table(struct hudi_table *table, struct err *err)
{
    log_warn("removing the metadata table of %s", table->storage->uri);
    if (!json_set_string(table->properties, METADATA_KEY, "", &table->arena) ||
        !json_set_string(table->properties, METADATA_KEY ".inflight", "", &table->arena))
        return err_no_memory(err);
    if (!write_properties(table, err))
        return false;
    return files_remove_tree(table->store, path_join(&table->arena, table->timeline.folder, "metadata"), err);
}

static const char *join_names(struct strings names, struct arena *arena)
{
    const char *list = "";
    for (size_t i = 0; list && i < names.count; i++)
        list = arena_printf(arena, "%s%s%s", list, i > 0 ? "," : "", names.items[i]);
    return list;
}

bool hudi_table_create(struct hudi_table *table, struct err *err)
{
    const struct table_config *config = &table->config;
    struct arena *arena = &table->arena;
    const char *database = config->database ? config->database : "";
    const char *dotted = arena_printf(arena, "%s.%s", database, config->name);
    const char *generator = config->complex_keys ? KEYGEN "ComplexKeyGenerator" : KEYGEN "SimpleKeyGenerator";
    const struct property {
        const char *key, *value;
    } all[] = {
        {"hoodie.table.name", config->name},
        {"hoodie.database.name", database},
        {"hoodie.table.type", config->merge_on_read ? "MERGE_ON_READ" : "COPY_ON_WRITE"},
        {VERSION_KEY, "6"},
        {"hoodie.timeline.layout.version", "1"},
        {"hoodie.table.checksum",
         dotted ? arena_printf(arena, "%lu", crc32_z(0, (const Bytef *)dotted, strlen(dotted))) : NULL},
        {"hoodie.table.recordkey.fields", join_names(config->key, arena)},
        {"hoodie.table.partition.fields", join_names(config->partitions, arena)},
        {"hoodie.table.precombine.field", config->precombine},
        {GENERATOR_KEY, config->partitions.count > 0 ? generator : KEYGEN "NonpartitionedKeyGenerator"},
        {HIVE_PATHS_KEY, config->hive_paths ? "true" : "false"},
        {ESCAPED_PATHS_KEY, config->escaped_paths ? "true" : "false"},
        {DROPS_COLUMNS_KEY, "false"},
        {PAYLOAD_KEY, config->event_time ? GREATEST_WINS : LATEST_WINS},
        {MERGER_KEY, USUAL_MERGER},
        {"hoodie.archivelog.folder", "archived"},
        {"hoodie.table.create.schema", table->columns.avro_of_data},
        {COPIED_KEY, config->copied ? "true" : ""},
    };
    for (const struct property *at = all; at < all + COUNT_OF(all); at++)
        if (!at->value || (*at->value && !json_set_string(table->properties, at->key, at->value, arena)))
            return err_no_memory(err);
    table->exists = write_properties(table, err);
    return table->exists;
}
