/* table.h: a Hudi table of version 6, as its .hoodie folder describes it.
 *
 * This folder is the table format, for the reader and the writer alike. timeline.h says what is committed, columns.h
 * has the schema, and keys.h formats record keys and partition paths. groups.h lists the data files, log_file.h and
 * log_records.h read the logs, and scan.h merges a group's files into rows. bloom.h and key_filter.h rule keys out, and
 * files.h has the steps on small files.
 *
 * One thread loads and changes a table. Other threads may read it between such calls. */
#ifndef PLUGINS_HUDI_TABLE_TABLE_H
#define PLUGINS_HUDI_TABLE_TABLE_H

#include "base/json/properties.h"
#include "plugins/hudi/table/columns.h"
#include "plugins/hudi/table/timeline.h"
#include "storage/stores/stores.h"

/* Where a table is, and how to reach it. */
struct hudi_storage {
    const char *uri;
    struct hadoop_config hadoop;
};

extern const struct opt hudi_storage_options[];

/* What hoodie.properties says, or will say once the table is created. */
struct table_config {
    const char *name, *database, *precombine;
    struct strings key, partitions;
    bool merge_on_read, hive_paths, escaped_paths;
    bool event_time;   /* A stored row outlives a record whose precombine value is less. */
    bool complex_keys; /* A key of one field may carry that field's name. */
    bool copied;       /* Rowferry has made it, with the columns of a source. */
};

struct hudi_table {
    const struct hudi_storage *storage;
    const struct host *host;
    struct store *store;
    bool owns_store;
    const char *base;
    struct arena arena;

    /* From hudi_table_load. */
    bool exists;
    struct json *properties;
    struct table_config config;
    const struct zone *zone; /* The time zone of its instants. */
    struct timeline timeline;
    struct hudi_columns columns;
};

/* Checks the options, and touches nothing. It borrows `store`, or if that is NULL opens one. hudi_table_close must
 * follow, even after a failure. */
MUST_USE bool hudi_table_open(struct hudi_table *table, const struct hudi_storage *storage, struct store *store,
                              const struct host *host, struct err *err);
void hudi_table_close(struct hudi_table *table);

/* Reads the properties, the timeline and the schema. A table that we cannot read is ERR_CONFIG. */
MUST_USE bool hudi_table_load(struct hudi_table *table, struct err *err);
/* As hudi_table_load, but the table must exist. */
MUST_USE bool hudi_table_load_existing(struct hudi_table *table, struct err *err);

/* ERR_CONFIG, with the way out, if we cannot write the table safely. A metadata table is not checked here. */
MUST_USE bool hudi_table_check_writable(const struct hudi_table *table, struct err *err);
bool hudi_table_has_metadata_table(const struct hudi_table *table);
MUST_USE bool hudi_table_drop_metadata_table(struct hudi_table *table, struct err *err);
/* ERR_HELD if another writer has upgraded the table, or given it a metadata table, since it was loaded. */
MUST_USE bool hudi_table_check_unchanged(const struct hudi_table *table, struct err *err);
/* ERR_HELD if files written with `columns` would lack something of the schema that this timeline gives. */
MUST_USE bool hudi_table_check_columns(const struct hudi_table *table, const struct timeline *now, struct err *err);

/* Writes hoodie.properties from `config` and `columns`. */
MUST_USE bool hudi_table_create(struct hudi_table *table, struct err *err);

/* The parts of a list with commas, each trimmed. False when memory runs out. */
MUST_USE bool hudi_split_names(const char *list, struct arena *arena, struct strings *names);

/* The path of a file in a partition, or with a NULL `name` of the partition's folder. NULL when memory runs out. */
const char *hudi_path(const struct hudi_table *table, const char *partition, const char *name, struct arena *arena);

/* The table's URI as other programs need it: with a scheme, and absolute. NULL when memory runs out. */
const char *hudi_table_location(const struct hudi_table *table, struct arena *arena);

/* ERR_CANCELLED once the job is stopping. */
static inline bool hudi_check_cancel(const struct hudi_table *table, struct err *err)
{
    return !host_stopping(table->host) || err_set(err, ERR_CANCELLED, "the job was stopped");
}

#endif
