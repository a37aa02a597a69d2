/* hudi.h: the reader and the writer of Apache Hudi tables, version 6.
 *
 * Each folder uses only those below it:
 *   job/       hudiwriter: its options, and a job for one table or for many
 *   write/     decides each key, and makes a table's one commit
 *   buffer/    takes the tasks' rows into external sorts
 *   plan/      checks the job against the table, and maps its columns
 *   services/  compaction, cleaning, archiving and recovery
 *   commit/    locks, transactions, and the writers of data files
 *   read/      hudireader
 *   endpoint/  a table as a side of `copy`
 *   table/     the format: properties, timeline, file groups, logs, and the scan that merges them */
#ifndef PLUGINS_HUDI_HUDI_H
#define PLUGINS_HUDI_HUDI_H

#include "base/buf.h"
#include "plugins/hudi/job/writer.h"
#include "plugins/hudi/read/reader.h"

/* Appends the Hive statements that register a table and its partitions. `parameters` are hudireader's. `database` may
 * be NULL. */
MUST_USE bool hudi_write_ddl(const struct json *parameters, const char *database, const struct host *host,
                             struct buf *out, struct err *err);

#endif
