/* copy.h: the job that copies SOURCE to TARGET. */
#ifndef TOOLS_COPY_COPY_H
#define TOOLS_COPY_COPY_H

#include "base/buf.h"
#include "rowferry/options.h"
#include "tools/sniff/sniff.h"

/* As the user typed it. NULL is the default. */
struct copy_request {
    const char *source, *target;
    struct strings tables, excluded;
    const char *to, *key, *format, *source_format, *compress, *where, *mode, *incremental, *channels, *zone, *name,
        *error_limit, *epoch_unit;
    bool resume, add_columns, staging;
    struct sniff_options text;
};

/* The flags that say which rows go where. */
#define COPY_SELECTION_HELP                                                                                        \
    "  --table PATTERN    Only these tables or files; * is any text and ? one character. May be repeated.\n"       \
    "  --exclude PATTERN  Not these. May be repeated.\n"                                                           \
    "  --to NAME          The target's table. @table stands for the source's name, as in ods_@table.\n"            \
    "  --where CONDITION  Only the rows for which this SQL is true.\n"                                             \
    "  --format FORMAT    csv, tsv, jsonl, parquet or orc, where a name's ending does not tell.\n"                 \
    "  --source-format FORMAT  The source's, where both sides are files.\n"                                        \
    "  --time-zone ZONE   Between instants and wall-clock times. By default the source's session's, or else the\n" \
    "                     target's, or else this machine's.\n"                                                     \
    "  --epoch-unit UNIT  s, ms, us or ns: what integers count since 1970 where the target takes times.\n"         \
    "  --channels N       Tables, or parts of large ones, at one time. 4 by default.\n"

/* If words[*at] is SOURCE, TARGET or one of the request's flags, takes it and its value, moves *at past them and sets
 * *taken. No message quotes a value. SOURCE and TARGET are copied, and then blanked where they may hold a password. */
MUST_USE bool copy_take_word(struct copy_request *request, char **words, int count, int *at, bool *taken,
                             struct arena *arena, struct err *err);

struct copy_job {
    const char *text; /* JSON, for job_load. It holds no secret. */
    /* The environment variables that it refers to and that were set for this process alone; "" if none. */
    const char *variables;
};

/* Connects to no database, but lists and reads the source's files. A wrong request is ERR_CONFIG.
 * A database is one entry of `content`, whose reader finds the tables and whose writer names them "@table";
 * their `describe` gives the names. Files are one entry for each table. */
MUST_USE bool copy_build_job(const struct copy_request *request, struct copy_job *job, struct arena *arena,
                             struct err *err);

/* For secret_mask_reword: messages then name the command's options in place of the keys of its job. */
size_t copy_reword(struct buf *out, const char *at);

#endif
