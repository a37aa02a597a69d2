/* keys.h: a row's record key and partition path, formatted as by Hudi's key generators. */
#ifndef PLUGINS_HUDI_TABLE_KEYS_H
#define PLUGINS_HUDI_TABLE_KEYS_H

#include "hive/partition_path.h"
#include "plugins/hudi/table/table.h"

struct key_rules {
    const struct table_config *config;
    const struct field *fields; /* The table's. */
    size_t *key, *partitions;   /* The columns of the key's and the partition's fields. */
    bool named;                 /* A key carries its fields' names: "id:1", not "1". */
};

/* ERR_CONFIG if the table lacks one of the columns. */
MUST_USE bool key_rules_init(struct key_rules *rules, const struct hudi_table *table, bool bare_key,
                             struct arena *arena, struct err *err);

/* The column at `index`, counting the key's columns and then the partition's. */
static inline size_t key_rules_column(const struct key_rules *rules, size_t index)
{
    size_t in_key = rules->config->key.count;
    return index < in_key ? rules->key[index] : rules->partitions[index - in_key];
}

/* Both take a value for each of the table's columns, and replace what `out` has. A row that can have no key or no
 * partition path is ERR_DIRTY_ROW, and `*column` is the one at fault. */
MUST_USE bool key_of_row(const struct key_rules *rules, const struct value *values, struct buf *out, size_t *column,
                         struct err *err);
MUST_USE bool partition_of_row(const struct key_rules *rules, const struct value *values, struct buf *out,
                               size_t *column, struct err *err);

#endif
