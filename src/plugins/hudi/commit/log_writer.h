/* log_writer.h: writes one file group's changes as a new log file. Any worker of a transaction may call it. */
#ifndef PLUGINS_HUDI_COMMIT_LOG_WRITER_H
#define PLUGINS_HUDI_COMMIT_LOG_WRITER_H

#include "data/sorter.h"
#include "plugins/hudi/commit/transaction.h"

/* `changes` are as scan.h describes them, and the file's statistics count them. */
MUST_USE bool log_write_changes(struct transaction *transaction, const struct file_group *group,
                                struct sort_cursor *changes, struct err *err);

#endif
