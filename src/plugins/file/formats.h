/* formats.h: the one place that turns a file plugin's options into a job with a format.
 * A plugin includes the option table, adds its own row for `format` with the list of names, and gives the job a store.
 * For Parquet and ORC, `compress` names the codec inside the file. */
#ifndef PLUGINS_FILE_FORMATS_H
#define PLUGINS_FILE_FORMATS_H

#include "format/text/text.h"
#include "plugins/file/file_sink.h"
#include "plugins/file/file_source.h"

enum file_format { FORMAT_TEXT, FORMAT_CSV, FORMAT_PARQUET, FORMAT_ORC, FORMAT_JSONL, FORMAT_SQL };

/* The `choices` of an OPT_CHOICE that fills `format`. */
extern const char *const readable_formats[];
extern const char *const writable_formats[];

struct format_read_config {
    int format;
    struct text_read_config text; /* Its `columns` and `null_text` serve every format. */
    const char *parquet_schema, *ignored_indexes;
    bool utc_timestamps, absent_as_null;
    int64_t memory_limit;
};

/* The defaults that a writer follows. Hive's are no compression, and in Parquet INT96 and decimals of fixed length. */
enum format_defaults {
    DEFAULTS_OWN,
    DEFAULTS_DATAX_HIVE, /* A bare `decimal` is (10,2). */
    DEFAULTS_ADDAX_HIVE, /* A bare `decimal` is (38,18). */
};

struct format_write_config {
    bool exact_name, require_empty;
    struct strings partition_by;
    const char *replace_where;
    int format;
    struct text_write_config text; /* Its `style` is set from `format`. */
    const struct json *columns;    /* Names and Hive types, to which the values are coerced in every format. */
    const char *parquet_schema;
    bool utc_timestamps, exact, empty_as_null;
    int64_t group_size;
};

extern const struct opt format_read_options[], format_write_options[];

/* Borrows `config`. */
struct read_format *formats_read_format(const struct format_read_config *config, const struct host *host,
                                        struct arena *arena, struct err *err);

/* `files` must outlive the job. `config` is copied, so a plugin may pass a copy with its own defaults. */
struct file_source *formats_new_source(const struct file_source_config *files, const struct format_read_config *config,
                                       const struct host *host, struct err *err);
struct file_sink *formats_new_sink(const struct file_sink_config *files, const struct format_write_config *config,
                                   enum format_defaults defaults, const struct host *host, struct err *err);

#endif
