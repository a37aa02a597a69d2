/* task.h: a writer's task, which puts one split's rows or changes into the write buffer. It belongs to one thread. */
#ifndef PLUGINS_HUDI_BUFFER_TASK_H
#define PLUGINS_HUDI_BUFFER_TASK_H

#include "plugins/hudi/buffer/write_buffer.h"
#include "plugins/hudi/plan/column_mapping.h"

struct hudi_task;

/* `mapping` serves the batches that name no change table. `split` orders this task's rows among those of the others. */
struct hudi_task *hudi_task_open(const struct binding *binding, struct write_buffer *buffer,
                                 const struct column_mapping *mapping, size_t split, struct err *err);
/* Marks the rows that the table cannot take as rejected. */
MUST_USE bool hudi_task_write(struct hudi_task *task, struct batch *batch, struct err *err);
void hudi_task_close(struct hudi_task *task);

#endif
