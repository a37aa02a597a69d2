/* table_format.h: the read format of Parquet and ORC: a job's columns, matched with those of each file. */
#ifndef FORMAT_COLUMNAR_TABLE_FORMAT_H
#define FORMAT_COLUMNAR_TABLE_FORMAT_H

#include "format/columnar/table_file.h"
#include "format/columns/picks.h"

struct table_format_config {
    table_open_fn *open;
    struct table_read_options options;
    struct picks picks;
    struct strings names; /* If given: the columns that positions and "*" refer to, in place of the file's. */
    bool absent_as_null;  /* Otherwise a file that lacks a column is an error. */
    bool merges;          /* With "*": the schema has the columns of all files, in types that hold all. */
    bool by_name;         /* An entry with both a name and an index is found by its name. */
    const char *ignored;  /* Positions that are read as NULL, joined with commas. May be NULL. */
};

/* The format lives in `arena`. */
struct read_format *table_read_format(const struct table_format_config *config, const struct host *host,
                                      struct arena *arena, struct err *err);

#endif
