/* hive_files.h: what the plugins for HDFS and for object stores share, since all of them serve Hive's tables. */
#ifndef PLUGINS_FILE_HIVE_FILES_H
#define PLUGINS_FILE_HIVE_FILES_H

#include "plugins/file/formats.h"

struct hive_read_config {
    const struct json *partitions;
    bool skip_hidden, allow_none;
};

extern const struct opt hive_read_options[];

/* Sets the job's search rules besides their style, and adds the partition columns. */
MUST_USE bool hive_source_init(struct file_source *job, const struct hive_read_config *config, struct err *err);

/* A path may be a whole URI, if it is on the store that `root` names. NULL after an error. */
const char *path_within(const char *root, const char *path, const struct host *host, struct err *err);
/* Gives the job a copy of its options in which each of `paths` has been through path_within. */
MUST_USE bool source_paths_within(struct file_source *job, const char *root, struct strings paths, struct err *err);

/* Adds the ending by which Hadoop knows the codec, unless the suffix has it already. */
MUST_USE bool add_hive_ending(struct file_sink *job, int format, const char *compress, struct err *err);

/* The choices of `writeMode`. set_write_mode applies the chosen one, and turns overwrite into a truncate of the folder.
 */
extern const char *const hive_write_modes[];
void set_write_mode(struct destination *destination, int choice);

#endif
