/* reader.h: the reader that every database shares, in the shape of `struct reader_plugin`.
 *
 * reader.c owns the parts, and calls them in the order of a run. Each part has its own state. Each folder uses only
 * those above it in this list:
 *   source/     the plan: options, databases, and tables with their columns and keys
 *   increment/  the window of each table that an incremental run reads, and its next cursor
 *   split/      the splits of each table
 *   scan/       snapshots, positions, and the tasks that read rows
 * Beside this file is what writers may ask about their source: define.h, origin.h and source_identity.h.
 *
 * The last three calls come on a channel's reader thread, and all others on the planning thread. */
#ifndef SQL_READ_READER_H
#define SQL_READ_READER_H

#include "sql/read/source/config.h"

void *sql_reader_create(const struct sql_driver *driver, const void *config, const struct host *host, struct err *err);
void sql_reader_inspect(void *job);
bool sql_reader_push_down(void *job, const struct json *filters, struct err *err);
bool sql_reader_describe(void *job, struct source *source, struct err *err);
bool sql_reader_define(void *job, size_t table, unsigned risks, struct table_definition *definition, struct err *err);
bool sql_reader_advance(void *job, size_t table, const struct increment *increment, const struct json *cursor,
                        const char **next_cursor, struct err *err);
bool sql_reader_track_positions(void *job, bool required, struct err *err);
bool sql_reader_session_zone(void *job, const struct zone **zone, struct err *err);
void sql_reader_name_table(void *job, size_t table, struct table_name *name);
bool sql_reader_filter(void *job, size_t table, const char *condition, struct err *err);
bool sql_reader_summarize(void *job, const struct table_summary **tables, size_t *count, struct err *err);
bool sql_reader_rehearse(void *job, struct err *err);
bool sql_reader_want_rows(void *job, size_t table, const struct wanted_rows *wanted, struct err *err);
bool sql_reader_split(void *job, struct splits *splits, struct err *err);
void sql_reader_rest(void *job);
void sql_reader_close(void *job);

void *sql_reader_open(void *job, const struct read_task *request, struct err *err);
bool sql_reader_next(void *task, struct batch *batch, bool *end, struct err *err);
void sql_reader_close_task(void *task);

#endif
