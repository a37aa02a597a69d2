/* scan.h: one statement that reads a table's rows, for one split or for all of them. */
#ifndef SQL_READ_SCAN_H
#define SQL_READ_SCAN_H

#include "sql/read/job.h"

/* It belongs to one thread at a time. A zeroed one is closed. */
struct table_scan {
    struct sql_reader *reader;
    const struct source_table *table;
    struct arena arena;
    struct sql_scan request;
    struct sql_conn *conn;
    struct sql_cursor *cursor;
    uint64_t rows;
    bool finished;
};

/* `condition` may be NULL. Follow it with table_scan_close, whatever it returns. */
MUST_USE bool table_scan_open(struct table_scan *scan, struct sql_reader *reader, const struct source_table *table,
                              const char *condition, struct err *err);
MUST_USE bool table_scan_fetch(struct table_scan *scan, struct batch *batch, bool *end, struct err *err);
void table_scan_close(struct table_scan *scan);

/* Where a table's splits cannot be read side by side at one instant, one scan reads it all, and its batches go to
 * whichever channel asks next. So the writers still work side by side. Any thread may call. */
struct shared_scan;

struct shared_scan *shared_scan_new(struct sql_reader *reader, const struct source_table *table, struct err *err);
void shared_scan_free(struct shared_scan *shared); /* Accepts NULL. */
/* Whether the table is read this way. The first call decides for all its splits. */
bool shared_scan_decide(struct shared_scan *shared, bool wanted);
MUST_USE bool shared_scan_fetch(struct shared_scan *shared, struct batch *batch, bool *end, struct err *err);
/* A channel leaves before the end, so the table cannot be completed. */
void shared_scan_abandon(struct shared_scan *shared);

#endif
