/* key_check.h: finds out whether a table's record key identifies its rows. Hudi's inserts may repeat a key, and so may
 * two partitions. */
#ifndef PLUGINS_HUDI_READ_KEY_CHECK_H
#define PLUGINS_HUDI_READ_KEY_CHECK_H

#include "plugins/hudi/table/groups.h"

/* Reads all keys, in bounded memory. `*unique` is false if one repeats, is missing, or has a field that is NULL. */
MUST_USE bool key_check_unique(const struct hudi_table *table, struct file_groups groups, bool *unique,
                               struct err *err);

#endif
