/* tables.h: lists the tables of one side of a copy, or their columns. It builds the reading half of that copy's job,
 * and questions its readers on the calling thread. */
#ifndef TOOLS_TABLES_TABLES_H
#define TOOLS_TABLES_TABLES_H

#include "job/load/load.h"
#include "tools/copy/copy.h"

struct listed_column {
    const char *name, *type;
    const char *default_value, *comment; /* Each may be NULL. */
    bool not_null;
    size_t key_place; /* From 1; 0 if it is no part of the key. */
};

struct listed_table {
    const char *name;
    const char *format;         /* Of a table that is files, or NULL. */
    int64_t rows, bytes, files; /* Estimates; -1 is unknown. */
    struct strings key;
    const struct listed_column *columns; /* Only where they were asked for. */
    size_t column_count;
};

struct table_listing {
    struct listed_table *tables; /* Sorted by name. */
    size_t count;
};

/* `input` is for the job's loader, and needs no text. The listing lives in `arena`. */
MUST_USE bool tables_list(const struct copy_request *request, bool with_columns, struct job_input input,
                          struct table_listing *listing, struct arena *arena, struct err *err);

void tables_write_json(struct buf *out, const struct table_listing *listing);

#endif
