/* heartbeat.h: the file in .hoodie/.heartbeat that tells Hudi's writers that a pending instant is alive. Its content
 * tells later runs of Rowferry that the instant was ours. The caller holds the table lock. */
#ifndef PLUGINS_HUDI_COMMIT_HEARTBEAT_H
#define PLUGINS_HUDI_COMMIT_HEARTBEAT_H

#include "plugins/hudi/table/table.h"

/* Creates or refreshes the heartbeat of the instant at `time`. */
MUST_USE bool heartbeat_write(const struct hudi_table *table, const char *time, struct err *err);
/* Removes the instant's markers, and then its heartbeat. */
MUST_USE bool heartbeat_remove(const struct hudi_table *table, const char *time, struct err *err);

MUST_USE bool heartbeat_list(const struct hudi_table *table, struct arena *arena, struct file_list *heartbeats,
                             struct err *err);
bool heartbeat_is_ours(const struct file_info *heartbeat);

#endif
