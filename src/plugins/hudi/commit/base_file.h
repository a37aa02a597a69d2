/* base_file.h: a base file that is being written. It belongs to one thread. */
#ifndef PLUGINS_HUDI_COMMIT_BASE_FILE_H
#define PLUGINS_HUDI_COMMIT_BASE_FILE_H

#include "plugins/hudi/commit/transaction.h"
#include "plugins/hudi/table/bloom.h"

struct base_file {
    const struct transaction *transaction;
    struct written_file *file;
    struct output *output;
    struct parquet_writer *writer;
    struct key_summary keys;
    uint64_t stamped; /* Rows that got this transaction's commit time. */
};

/* A NULL `group` starts a new file group. base_file_close must follow, even after a failure. */
MUST_USE bool base_file_open(struct base_file *base, struct transaction *transaction, const char *partition,
                             const struct file_group *group, struct err *err);
/* A scan_take_fn. It fills the meta columns in; a row without a commit time gets the transaction's. */
MUST_USE bool base_file_write(void *base, struct batch *batch, struct err *err);
MUST_USE bool base_file_finish(struct base_file *base, struct err *err);
void base_file_close(struct base_file *base);

/* Room for a row's _hoodie_commit_seqno. */
#define SEQUENCE_TEXT_MAX 96

/* Writes a row's _hoodie_commit_seqno, and returns its end. */
char *sequence_format(char *out, const struct transaction *transaction, const struct written_file *file, uint64_t row);

#endif
