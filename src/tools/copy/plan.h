/* plan.h: the state that the files which build a copy's job share. */
#ifndef TOOLS_COPY_PLAN_H
#define TOOLS_COPY_PLAN_H

#include "tools/copy/copy.h"
#include "tools/copy/endpoint.h"

enum copy_mode { COPY_INTO_EMPTY, COPY_APPEND, COPY_UPSERT, COPY_REPLACE };
enum copy_format { COPY_UNKNOWN = -1, COPY_CSV, COPY_TSV, COPY_JSONL, COPY_PARQUET, COPY_ORC };

struct copy_plan {
    const struct copy_request *request;
    struct draft draft;
    struct endpoint source, target;
    enum copy_mode mode;
    struct json content;
    const char *stream_name; /* Of a pipe that was saved; NULL for other sources. */
    bool reads_text;         /* Then the options for text are the source's. */
};

/* What a file's name says. */
struct file_name {
    struct bytes stem;
    enum copy_format format;
    const char *compression; /* May be NULL. */
};

/* copy_formats.c */
struct file_name copy_read_name(const char *path);
/* COPY_UNKNOWN for a NULL `text`. */
MUST_USE bool copy_parse_format(const char *text, const char *flag, enum copy_format *format, struct err *err);
/* As a plugin's `fileFormat` has it. */
const char *copy_format_option(enum copy_format format);
/* With its dot, and the ending of a compression, which may be NULL. */
const char *copy_format_ending(struct draft *draft, enum copy_format format, const char *compression);

/* copy.c: appends an entry. `table` names its target, and may hold "@table". */
MUST_USE bool copy_add_entry(struct copy_plan *plan, const char *reader_family, const struct json *reader,
                             const char *table, struct err *err);

/* A table's name as the writer wants it. */
const char *copy_spell_table(struct copy_plan *plan, const char *name);

/* copy_from_files.c: an entry for each table that the files make. */
MUST_USE bool copy_add_files(struct copy_plan *plan, struct err *err);

/* copy_to_files.c */
bool copy_target_is_one_file(const struct copy_plan *plan);
MUST_USE bool copy_write_files(struct copy_plan *plan, const char *table, struct json *writer, struct err *err);
/* Once all entries are there: fails if one would replace a file that the copy reads. */
MUST_USE bool copy_spare_source_files(struct copy_plan *plan, struct err *err);

#endif
