/* task.h: writes one split, and records its progress with or after its rows. These are the task calls of `struct
 * writer_plugin`, and one thread makes them all. */
#ifndef SQL_WRITE_LOAD_TASK_H
#define SQL_WRITE_LOAD_TASK_H

#include "sql/write/load/load.h"

struct load_task;
struct load_task *load_task_open(struct load *load, const struct write_task *request, struct err *err);
MUST_USE bool load_task_write(struct load_task *task, struct batch *batch, struct err *err);
MUST_USE bool load_task_commit(struct load_task *task, const struct progress *progress, enum durability *durability,
                               struct err *err);
void load_task_close(struct load_task *task);

#endif
