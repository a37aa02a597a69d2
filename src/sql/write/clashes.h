/* clashes.h: the upserts of `copy` and of increments, in which distinct source rows never merge.
 *
 * A row is matched on one key. If its value in another unique key belongs to a row that the run has yet to update, it
 * is postponed, and written after all the others. */
#ifndef SQL_WRITE_CLASHES_H
#define SQL_WRITE_CLASHES_H

#include <pthread.h>

#include "data/key_log.h"
#include "rowferry/plugin.h"

struct sql_writer;
struct target_table;
struct route;

/* What becomes of two rows of one source table that have the same key. Those of two tables are always a clash, unless
 * they are files. */
enum key_repeats {
    REPEATS_IMPOSSIBLE, /* Among all the rows for the target. */
    REPEATS_ONLY_ACROSS_TABLES,
    REPEATS_COUNTED, /* The later row wins. */
    REPEATS_REJECTED,
};

struct postponed_rows {
    struct batch batch;
    size_t split;
    size_t memory; /* As counted in `postponed_bytes`. */
    struct postponed_rows *next;
};

struct clashes {
    pthread_mutex_t lock;
    /* Repeats that are only counted can wait for the end. Their keys go to `log` until one has to be looked up; then
     * they all move to `keys`. */
    struct key_log log;
    struct key_set keys;
    bool looks_up;
    size_t postponed_bytes;
};

void clashes_init(struct clashes *clashes);
void clashes_destroy(struct sql_writer *writer);

/* writer_keys.c. The first two are for planning. */
MUST_USE bool clashes_choose_match(struct sql_writer *writer, struct target_table *table, struct err *err);
void clashes_plan_route(const struct sql_writer *writer, struct route *route, const struct schema *source, bool shared);
/* Any thread. Rejects or counts the rows whose key an earlier row of the run had. */
MUST_USE bool clashes_screen(struct sql_writer *writer, const struct route *route, size_t split, struct batch *batch,
                             struct err *err);
/* Once every task has ended: counts the repeats that clashes_screen has left for then. */
MUST_USE bool clashes_count_repeats(struct sql_writer *writer, struct err *err);
/* Any thread. Filters out the rows whose key a later row of the run had. */
MUST_USE bool clashes_drop_overtaken(struct sql_writer *writer, const struct route *route, size_t split,
                                     struct batch *batch, struct err *err);

/* writer_postponed.c. Any thread. Adds a copy of the row to a task's own list, unless too many are waiting. */
bool clashes_postpone(struct sql_writer *writer, const struct route *route, size_t split, const struct batch *batch,
                      size_t row, struct postponed_rows **list);
/* The transaction that postponed them has committed, or was rolled back. Both empty the list. */
void clashes_keep(struct sql_writer *writer, struct route *route, struct postponed_rows **list);
void clashes_forget(struct sql_writer *writer, struct postponed_rows **list);
/* Writes or rejects the postponed rows: those of a list, and those of all routes. */
MUST_USE bool clashes_settle_rows(struct sql_writer *writer, struct route *route, struct postponed_rows **list,
                                  struct err *err);
MUST_USE bool clashes_settle(struct sql_writer *writer, struct err *err);

/* writer_task.c: a task that postpones nothing and records no progress. sql_writer_close_task rolls it back. */
void *sql_writer_open_plain(struct sql_writer *writer, struct route *route, struct err *err);
MUST_USE bool sql_writer_commit_plain(void *task, struct err *err);

#endif
