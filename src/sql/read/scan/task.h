/* task.h: reads one split, and rejects the rows whose text is not valid. A task belongs to its channel's reader
 * thread. */
#ifndef SQL_READ_SCAN_TASK_H
#define SQL_READ_SCAN_TASK_H

#include "sql/read/scan/shared_scan.h"

struct split_task;

/* `planned` is copied. `shared` is the table's shared scan, or NULL. */
struct split_task *split_task_open(const struct scan_plan *planned, struct shared_scan *shared,
                                   const struct read_task *request, struct err *err);
/* As `next` in `struct reader_plugin`. */
MUST_USE bool split_task_next(struct split_task *task, struct batch *batch, bool *end, struct err *err);
void split_task_close(struct split_task *task);

#endif
