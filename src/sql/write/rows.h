/* rows.h: the writer's calls for a job whose reading depends on the rows that its target has. */
#ifndef SQL_WRITE_ROWS_H
#define SQL_WRITE_ROWS_H

#include "rowferry/plugin.h"

bool sql_writer_find_empty(void *job, size_t table_count, bool *empty, struct err *err);
const char *sql_writer_own_cursor(void *job);

#endif
