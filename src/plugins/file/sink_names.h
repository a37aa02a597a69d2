/* sink_names.h: a file sink whose `fileName` holds "@table", and so names each source table's files after it. */
#ifndef PLUGINS_FILE_SINK_NAMES_H
#define PLUGINS_FILE_SINK_NAMES_H

#include "plugins/file/file_sink.h"

/* Refuses "@table" wherever else the options have it. */
MUST_USE bool sink_names_check(const struct file_sink_config *config, const struct host *host, struct err *err);

bool sink_names_follow_tables(const struct file_sink *job);
/* Sets the destination's `prefixes`, and gives up the tables whose files are in the way. */
MUST_USE bool sink_names_choose(struct file_sink *job, const struct source *source, struct err *err);
/* Before publishing: a table that was given up keeps its old files, and gets no new ones. */
MUST_USE bool sink_names_keep_failed(struct file_sink *job, struct err *err);
/* Where one source table's files go. */
struct destination sink_names_destination(const struct file_sink *job, size_t table);
/* Tells the engine which tables have files already, whole or appended. */
MUST_USE bool sink_names_find_filled(struct file_sink *job, size_t table_count, struct target *target, struct err *err);

#endif
