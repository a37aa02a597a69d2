/* options.h: hudiwriter's parameters, as its option table in write/writer.c fills them in. They are read-only. */
#ifndef PLUGINS_HUDI_PLAN_OPTIONS_H
#define PLUGINS_HUDI_PLAN_OPTIONS_H

#include "plugins/hudi/table/table.h"

enum hudi_table_type { COPY_ON_WRITE, MERGE_ON_READ };
enum write_option { WRITE_INSERT, WRITE_BULK_INSERT, WRITE_UPSERT, WRITE_REPLACE };

struct hudi_write_options {
    struct hudi_storage storage;
    const char *name, *database, *ordering, *replace_where;
    int type, write_option, codec;
    struct strings key, partitions;
    const struct json *columns;
    bool global_key, hive_paths, bare_key, drop_metadata_table, exact, shared, unique_keys, require_empty;
    bool add_columns, widen;
    const struct json *renamed;
    struct strings dropped;
    int64_t file_mib, small_file_mib, keep_commits, compact_after, wait_ms;
};

#endif
