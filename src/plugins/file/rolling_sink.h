/* rolling_sink.h: the tasks of a file sink, which write one file each, or several, or share one. A plugin makes the job
 * as for file_sink.h, calls rolling_sink_init, and takes ROLLING_SINK_CALLS. */
#ifndef PLUGINS_FILE_ROLLING_SINK_H
#define PLUGINS_FILE_ROLLING_SINK_H

#include "plugins/file/file_sink.h"

struct rolling_rules {
    bool skips_empty;     /* A task with no rows leaves no file. */
    bool single;          /* All tasks write one file, or with "@table" one for each table. */
    uint64_t max_size;    /* The first batch that finds its file this large starts another; 0 is never. */
    size_t label_columns; /* The last columns of a file's first row go into its name. */
};

MUST_USE bool rolling_sink_init(struct file_sink *job, struct rolling_rules rules, struct err *err);

bool rolling_sink_prepare(void *self, struct err *err);
bool rolling_sink_finish(void *self, const char *state, struct err *err);
void rolling_sink_abort(void *self);
void *rolling_sink_open(void *job, const struct write_task *task, struct err *err);
bool rolling_sink_write(void *task, struct batch *batch, struct err *err);
bool rolling_sink_commit(void *task, const struct progress *progress, enum durability *durability, struct err *err);
void rolling_sink_close_task(void *task);

#define ROLLING_SINK_CALLS                                                                                        \
    FILE_SINK_CALLS, .prepare = rolling_sink_prepare, .finish = rolling_sink_finish, .abort = rolling_sink_abort, \
                     .close = file_sink_close, .open = rolling_sink_open, .write = rolling_sink_write,            \
                     .commit = rolling_sink_commit, .close_task = rolling_sink_close_task

#endif
