/* hudi.h: the reader and the writer of Apache Hudi tables, version 6.
 *
 * Each folder uses only those below it:
 *   write/     hudiwriter: decides each key, and makes the job's one commit
 *   buffer/    takes the tasks' rows into external sorts
 *   plan/      checks the job against the table, and maps its columns
 *   services/  compaction, cleaning, archiving and recovery
 *   commit/    locks, transactions, and the writers of data files
 *   read/      hudireader
 *   table/     the format: properties, timeline, file groups, logs, and the scan that merges them */
#ifndef PLUGINS_HUDI_HUDI_H
#define PLUGINS_HUDI_HUDI_H

#include "base/buf.h"
#include "plugins/hudi/read/reader.h"
#include "plugins/hudi/write/writer.h"

/* Appends the Hive statements that register a table and its partitions. `parameters` are hudireader's. `database` may
 * be NULL. */
MUST_USE bool hudi_write_ddl(const struct json *parameters, const char *database, const struct host *host,
                             struct buf *out, struct err *err);

#endif
