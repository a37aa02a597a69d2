/* partition_writer.h: writes one table's rows into Hive's name=value folders.
 *
 * Tasks put their rows into an external sort, by partition. Once the table's last task has ended, each partition is
 * written in one go. So it gets one file, and memory and open files depend neither on the number of partitions nor on
 * the order of the rows. The writer holds no memory or file while none of its tasks has begun, or after they have all
 * ended.
 *
 * Any thread may open a task, which then belongs to it. The other functions are for the planning thread. */
#ifndef PLUGINS_FILE_OUTPUT_PARTITION_WRITER_H
#define PLUGINS_FILE_OUTPUT_PARTITION_WRITER_H

#include "hive/partition_layout.h"
#include "plugins/file/output/encoded_file.h"
#include "sql/partitions/reload.h"

/* All is borrowed. */
struct partition_plan {
    const struct file_maker *maker;
    const struct partition_layout *layout;
    const struct reload *reload;
    const struct source *source;
    const struct schema *declared; /* The job's own columns, or NULL. */
    uint64_t max_size;             /* A file of this size takes no more rows; 0 is no limit. */
    bool alone;                    /* No other table's tasks come between its own. */
};

struct partition_writer;
struct partition_task;

struct partition_writer *partition_writer_new(const struct partition_plan *plan, struct err *err);
/* Writes the rows that are waiting. No task may be open. It also fails if partition_task_close has. */
MUST_USE bool partition_writer_flush(struct partition_writer *writer, struct err *err);
/* Whether the partition got rows. It is asked only about those that the filter may or may not cover. */
bool partition_writer_got_rows(const struct partition_writer *writer, const char *partition);
void partition_writer_free(struct partition_writer *writer); /* Accepts NULL. */

/* `total` is the number of the table's tasks. */
struct partition_task *partition_task_open(struct partition_writer *writer, const struct write_task *given,
                                           size_t total, struct err *err);
MUST_USE bool partition_task_write(struct partition_task *task, struct batch *batch, struct err *err);
/* Closing the last task writes the files, if all were `committed`. That cannot be done in the commit, since rows that
 * the format refuses can be rejected only once the engine has counted them. */
MUST_USE bool partition_task_close(struct partition_task *task, bool committed, struct err *err);

#endif
