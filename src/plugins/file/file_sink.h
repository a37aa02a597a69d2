/* file_sink.h: a writer's life cycle for any format on any store. All its files appear in `finish`. A plugin's `create`
 * makes the job and gives it a store and a format. FILE_SINK_CALLS are the job's other calls, and rolling_sink.h has
 * those of its tasks. sink_targets.h says where each table goes. */
#ifndef PLUGINS_FILE_FILE_SINK_H
#define PLUGINS_FILE_FILE_SINK_H

#include "format/format.h"
#include "plugins/file/file_read_back.h"
#include "plugins/file/sink_lock.h"
#include "plugins/file/sink_targets.h"

struct file_sink_config {
    const char *folder, *prefix, *suffix, *compress;
    int mode;
};

extern const struct opt file_sink_options[];

struct format_write_config;

struct file_sink {
    const struct host *host;
    struct arena arena;
    struct destination destination; /* As the job names it, perhaps with "@table". The job owns its store. */
    struct write_format *format;
    const struct format_write_config *content; /* The options that the format was made from. */
    const struct schema *declared;             /* The job's own columns, which values are coerced to. May be NULL. */
    struct strings names; /* Without `declared`: the job's column names, for a format that stores names. */
    struct fit_rules fit;
    enum compression compression;
    struct rolling *rolling; /* Only for rolling_sink.h. */
    bool to_stdout;          /* Standard output has no staging. */
    const char *root;        /* See sink_targets_root. */
    const struct source *source;
    struct sink_target *targets;
    size_t target_count;
    struct folder_listing listing; /* Only for file_read_back.h. */
    struct staging *staging;
    struct sink_lock lock;
    struct state_store *manifest; /* NULL unless progress is saved beside the files. The engine owns it. */
};

struct file_sink *file_sink_new(const struct file_sink_config *config, const struct host *host, struct err *err);

void file_sink_inspect(void *self);
struct state_store *file_sink_open_state(void *self, const char *name, struct err *err);
bool file_sink_describe(void *self, const struct source *source, struct target *target, struct err *err);
bool file_sink_find_empty(void *self, size_t table_count, bool *empty, struct err *err);
bool file_sink_prepare(void *self, struct err *err);
bool file_sink_finish(void *self, const char *state, struct err *err);
void file_sink_abort(void *self);
void file_sink_close(void *self);

/* From `prepare` on: lets a target that is not among the job's own take files. */
MUST_USE bool file_sink_stage(struct file_sink *job, struct sink_target *target, size_t table, struct err *err);
/* Publishes the files that tasks have finished, together with `state`. It may be called again, for later files. */
MUST_USE bool file_sink_publish(struct file_sink *job, const char *state, struct err *err);

#define FILE_SINK_CALLS                                                                                   \
    .find_empty = file_sink_find_empty, .inspect = file_sink_inspect, .open_state = file_sink_open_state, \
    .describe = file_sink_describe, .read_back = file_sink_read_back

#endif
