/* write_buffer.h: holds a job's rows until its commit, in external sorts, so that memory stays bounded.
 *
 * Rows are not written as they come. task.h turns each row of an upsert into an event (events.h), and notes its key
 * (incoming_keys.h). The rows of an insert need no decision, and go straight to the sort of writes. partitions.h has
 * the partitions and file groups that rows go to.
 *
 * The job owns the buffer. Tasks fill it at the same time: each part has a lock of its own, and no thread holds two.
 * When all tasks have ended, the commit empties it. */
#ifndef PLUGINS_HUDI_BUFFER_WRITE_BUFFER_H
#define PLUGINS_HUDI_BUFFER_WRITE_BUFFER_H

#include <stdatomic.h>

#include "plugins/hudi/buffer/events.h"
#include "plugins/hudi/buffer/incoming_keys.h"
#include "plugins/hudi/buffer/partitions.h"

struct reload;

struct write_buffer {
    struct partitions partitions;
    struct incoming_keys *keys; /* Only where keys are decided, as in an upsert. */
    struct truncates truncates;
    struct sorter *events; /* The same, and until the keys are resolved. */
    /* What goes into files. A bucket is the address of a target_group, for changes as scan.h describes them, or of a
     * target_partition, for new packed rows. */
    struct sorter *writes;
    atomic_bool has_rows;
    const struct reload *replaces; /* NULL, or the partitions whose stored rows give way to the new ones. */
    /* An event leaves columns out, or a truncate tests some, so stored rows are read whole. */
    atomic_bool needs_whole_rows;
};

void write_buffer_init(struct write_buffer *buffer);
/* Makes the sorts, whose memory is shared among so many `threads`. */
MUST_USE bool write_buffer_open(struct write_buffer *buffer, bool decides_keys, size_t threads, struct err *err);
/* After the commit: gives back the sorts' memory and scratch files. The buffer then has no rows. */
void write_buffer_drop_rows(struct write_buffer *buffer);
void write_buffer_free(struct write_buffer *buffer);

#endif
