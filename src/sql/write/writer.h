/* writer.h: the writer that every database shares, in the shape of `struct writer_plugin`.
 *
 * writer.c owns the parts, and calls them in the order of a run. Each part has its own state. Each folder uses only
 * those above it in this list:
 *   target/  the plan: options, target tables and routes, which tasks only read
 *   steps/   the work around the rows: run locks, preSql and postSql
 *   swap/    staging tables, and the swap at the end
 *   tables/  examining and creating target tables
 *   load/    the tasks that write rows, and that hand changes to sql/apply/
 * Beside this file are the calls that need no state: describe.h (with overlap.h), pushdown.h, increment.h and
 * read_back.h.
 *
 * The last four calls come on a task's thread, `find_table` on the reader's, and all others on the planning thread. */
#ifndef SQL_WRITE_WRITER_H
#define SQL_WRITE_WRITER_H

#include "sql/write/target/config.h"

void *sql_writer_create(const struct sql_driver *driver, const void *config, const struct host *host, struct err *err);
void sql_writer_inspect(void *job);
struct state_store *sql_writer_open_state(void *job, const char *name, struct err *err);
bool sql_writer_use_state(void *job, struct state_store *store, bool resumable, struct err *err);
bool sql_writer_ask_for_pushdown(void *job, const char **filters, struct err *err);
bool sql_writer_describe(void *job, const struct source *source, struct target *target, struct err *err);
bool sql_writer_find_table(void *job, const struct table_request *request, struct change_table **table,
                           struct err *err);
bool sql_writer_read_back(void *job, const struct read_back_request *request, struct read_back *back, struct err *err);
bool sql_writer_session_zone(void *job, const struct zone **zone, struct err *err);
bool sql_writer_find_empty(void *job, size_t table_count, bool *empty, struct err *err);
const char *sql_writer_own_cursor(void *job);
bool sql_writer_prepare(void *job, struct err *err);
bool sql_writer_end_stage(void *job, size_t stage, struct err *err);
bool sql_writer_finish(void *job, const char *state, struct err *err);
void sql_writer_abort(void *job);
void sql_writer_close(void *job);

void *sql_writer_open(void *job, const struct write_task *request, struct err *err);
bool sql_writer_write(void *task, struct batch *batch, struct err *err);
bool sql_writer_commit(void *task, const struct progress *progress, enum durability *durability, struct err *err);
void sql_writer_close_task(void *task);

#endif
