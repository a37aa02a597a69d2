/* spool.h: holds a transaction's rows until it is known whether it commits. Beyond a few megabytes they go to a file.
 */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_FOLLOW_SPOOL_H
#define SQL_DRIVERS_MYSQL_BINLOG_FOLLOW_SPOOL_H

#include "sql/drivers/mysql/binlog/rows.h"

/* A zeroed spool is empty. */
struct row_spool {
    struct buf tail; /* What follows the file. */
    bool has_file;
    int file;
    uint64_t file_size;
    uint64_t taken;
    struct buf loaded; /* The last record that was taken from the file. */
};

struct spooled_rows {
    const struct row_plan *plan;
    uint64_t offset; /* In the binary log. */
    struct binlog_rows rows;
};

MUST_USE bool binlog_spool_add(struct row_spool *spool, const struct spooled_rows *rows, struct err *err);

static inline uint64_t binlog_spool_size(const struct row_spool *spool)
{
    return spool->file_size + spool->tail.size;
}

/* Forgets all that was added since it had that size. */
void binlog_spool_cut(struct row_spool *spool, uint64_t size);

static inline bool binlog_spool_remains(const struct row_spool *spool)
{
    return spool->taken < binlog_spool_size(spool);
}

/* What it gives lasts until the next call. */
MUST_USE bool binlog_spool_take(struct row_spool *spool, struct spooled_rows *rows, struct err *err);
void binlog_spool_free(struct row_spool *spool);

#endif
