/* sink_targets.h: the targets of a file sink. There is one for all source tables, unless `path` or `fileName` has
 * "@table". Planning thread only, but for sink_target_of. */
#ifndef PLUGINS_FILE_SINK_TARGETS_H
#define PLUGINS_FILE_SINK_TARGETS_H

#include "plugins/file/output/partition_writer.h"

struct file_sink;

struct sink_target {
    struct destination to;
    struct partition_layout layout;
    struct reload reload;

    /* From `prepare` on. */
    struct file_maker maker;
    struct partition_writer *partitions; /* NULL for a table without any. */
};

/* Refuses "@table" where it cannot keep the tables' files apart. */
MUST_USE bool sink_targets_check_names(const struct file_sink *job, struct err *err);
bool sink_targets_follow_tables(const struct file_sink *job);
/* The folder that all targets are in or below. NULL when memory runs out. */
const char *sink_targets_root(struct file_sink *job);

/* Makes the job's targets. */
MUST_USE bool sink_targets_name(struct file_sink *job, const struct source *source, struct err *err);
/* Makes one more, for a table that a stream of changes has brought. */
MUST_USE bool sink_target_name(struct file_sink *job, const char *table, struct sink_target *target, struct err *err);
struct sink_target *sink_target_of(const struct file_sink *job, size_t table);

/* Checks a target against the files that it has. It changes nothing. */
MUST_USE bool sink_target_check(const struct file_sink *job, const struct sink_target *target,
                                struct folder_listing *listing, struct err *err);
/* Whether it has files already, whole or appended. */
MUST_USE bool sink_target_is_filled(const struct sink_target *target, struct folder_listing *listing, bool *filled,
                                    struct err *err);
/* Whether it has lost all its files. A `fileName` may differ from run to run, so any file counts, unless the table
 * shares its folder with others. */
MUST_USE bool sink_target_is_empty(const struct file_sink *job, const struct sink_target *target,
                                   struct folder_listing *listing, bool *empty, struct err *err);

#endif
