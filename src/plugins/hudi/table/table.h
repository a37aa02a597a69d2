/* table.h: a Hudi table of version 6, as its .hoodie folder describes it. */
#ifndef PLUGINS_HUDI_TABLE_TABLE_H
#define PLUGINS_HUDI_TABLE_TABLE_H

#include "base/json/properties.h"
#include "plugins/hudi/table/columns.h"
#include "plugins/hudi/table/timeline.h"
#include "storage/stores/stores.h"

struct hudi_place {
    const char *uri;
    struct hadoop_config hadoop;
};

extern const struct opt hudi_place_options[];

struct hudi_read_config {
    struct hudi_place place;
    struct strings columns;
};

struct table_design {
    const char *name, *database, *precombine;
    struct strings key, partitions;
    bool merge_on_read, hive_paths, escaped_paths;
    bool event_time;   /* A stored row outlives a record whose precombine value is less. */
    bool complex_keys; /* A key of one field may carry that field's name. */
};

struct hudi_table {
    const struct hudi_place *place;
    const struct host *host;
    struct store *store;
    const char *base;
    struct arena arena;

    /* From hudi_table_load. */
    bool exists;
    struct json *properties;
    struct table_design design;
    const struct zone *zone; /* Of its instants. */
    struct timeline timeline;
    struct hudi_columns columns;
};

/* Checks the options, and touches nothing. hudi_table_close follows it even after a failure. */
MUST_USE bool hudi_table_open(struct hudi_table *table, const struct hudi_place *place, const struct host *host,
                              struct err *err);
void hudi_table_close(struct hudi_table *table);

/* Reads the properties, the timeline and the schema. A table that we cannot read is ERR_CONFIG. */
MUST_USE bool hudi_table_load(struct hudi_table *table, struct err *err);
/* As that, but the table must exist. */
MUST_USE bool hudi_table_load_existing(struct hudi_table *table, struct err *err);

/* ERR_CONFIG, with the way out, unless we can write it safely once it has no metadata table. */
MUST_USE bool hudi_table_check_writable(const struct hudi_table *table, struct err *err);
bool hudi_table_has_metadata_table(const struct hudi_table *table);
MUST_USE bool hudi_table_drop_metadata_table(struct hudi_table *table, struct err *err);
/* ERR_HELD if another writer has upgraded it, or given it a metadata table, since it was loaded. */
MUST_USE bool hudi_table_check_unchanged(const struct hudi_table *table, struct err *err);
/* ERR_HELD if files written with `columns` would lack something of the schema that this timeline gives. */
MUST_USE bool hudi_table_check_columns(const struct hudi_table *table, const struct timeline *now, struct err *err);

/* From `design` and `columns`. */
MUST_USE bool hudi_table_create(struct hudi_table *table, struct err *err);

/* The parts of a list with commas, each trimmed. False when memory runs out. */
MUST_USE bool hudi_split_names(const char *list, struct arena *arena, struct strings *names);

/* Of a partition's folder, or of a file in it. NULL when memory runs out. */
const char *hudi_path(const struct hudi_table *table, const char *partition, const char *name, struct arena *arena);

/* The table's URI as other programs need it: with a scheme, and absolute. NULL when memory runs out. */
const char *hudi_table_location(const struct hudi_table *table, struct arena *arena);

/* ERR_CANCELLED once the job is stopping. */
static inline bool hudi_goes_on(const struct hudi_table *table, struct err *err)
{
    return !host_stopping(table->host) || err_set(err, ERR_CANCELLED, "the job was stopped");
}

#endif
