/* table_writer.h: writes one Hudi table. It owns the table's parts, and no other file sees them all.
 *
 * commit.h takes the steps of the commit:
 *   1. lookup.h adds the stored rows that may have the job's keys to the sort of events.
 *   2. resolve.h goes through the events key by key, and key_state.h decides what each key needs written.
 *   3. replace.h chooses the partitions whose stored rows give way, if the job asks for that.
 *   4. apply.h writes the rows, sorted by file group, in one transaction.
 * progress.h keeps saved progress in the commits, and read_back.h serves `verify`.
 *
 * Tasks may be open on any thread. The thread that drives the job makes the other calls, and waits for the workers that
 * the steps start. */
#ifndef PLUGINS_HUDI_WRITE_TABLE_WRITER_H
#define PLUGINS_HUDI_WRITE_TABLE_WRITER_H

#include "plugins/hudi/buffer/task.h"
#include "plugins/hudi/plan/upstream.h"
#include "plugins/hudi/write/commit.h"

struct table_writer;

/* Touches nothing. It borrows `options`, and `store` unless that is NULL. */
struct table_writer *table_writer_new(const struct hudi_write_options *options, struct store *store,
                                      const struct host *host, struct err *err);
void table_writer_free(struct table_writer *writer); /* Accepts NULL. */

const struct committer *table_writer_committer(const struct table_writer *writer);

/* Checks the upstream against the table, and changes nothing. It completes the upstream, for which it uses `arena`. */
MUST_USE bool table_writer_describe(struct table_writer *writer, struct upstream *upstream, struct arena *arena,
                                    struct err *err);
/* Takes the table's lock, and readies it for the rows of an upstream that this writer or another has described. */
MUST_USE bool table_writer_prepare(struct table_writer *writer, const struct upstream *upstream, struct err *err);

/* `table` counts within the upstream. */
struct hudi_task *table_writer_open(struct table_writer *writer, size_t table, size_t split, struct err *err);
MUST_USE bool table_writer_find_table(struct table_writer *writer, const struct table_request *request,
                                      struct change_table **found, struct err *err);
MUST_USE bool table_writer_read_back(struct table_writer *writer, size_t table, struct read_back *back,
                                     struct err *err);

#endif
