/* formats.h: the file formats that `copy` knows, and the endings of names that stand for them. */
#ifndef PLUGINS_FILE_ENDPOINT_FORMATS_H
#define PLUGINS_FILE_ENDPOINT_FORMATS_H

#include "rowferry/draft.h"

/* The values of --format, in the order of the enum. */
#define COPY_FORMAT_NAMES "csv tsv jsonl parquet orc"

enum copy_format { COPY_UNKNOWN = -1, COPY_CSV, COPY_TSV, COPY_JSONL, COPY_PARQUET, COPY_ORC };

/* What a file's name says. */
struct file_name {
    struct bytes stem;
    enum copy_format format;
    const char *compression; /* May be NULL. */
};

struct file_name copy_read_name(const char *path);
/* The format that --format or --source-format names. COPY_UNKNOWN for a NULL `text`. */
enum copy_format copy_parse_format(const char *text);
/* As --format takes it. */
const char *copy_format_name(struct draft *draft, enum copy_format format);
/* The format's name in a plugin's `fileFormat`. */
const char *copy_format_option(struct draft *draft, enum copy_format format);
/* A file's ending, such as ".csv.gz". `compression` may be NULL. */
const char *copy_format_ending(struct draft *draft, enum copy_format format, const char *compression);

#endif
