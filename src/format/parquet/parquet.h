/* parquet.h: Parquet files, for the file plugins and for table formats that are built on them.
 * A file that is read or written belongs to one thread. */
#ifndef FORMAT_PARQUET_PARQUET_H
#define FORMAT_PARQUET_PARQUET_H

#include "codec/compress/block.h"
#include "format/columnar/table_file.h"
#include "rowferry/options.h"

/* Reading. Columns are chosen, and rows are read, through table_file.h. A part is a row group. */

table_open_fn parquet_open;

/* The footer's value for a key; `data` is NULL if it has none. It lives as long as the file. */
struct bytes parquet_metadata(const struct table_file *file, const char *key);

struct parquet_statistics {
    int64_t nulls; /* -1 if the file does not say. */
    /* Both are NULL if the file has no bounds that can be trusted. A bound need not be one of the values. */
    struct value least, most;
};

/* Gives the statistics of one column in one row group. New values go into `arena`. */
MUST_USE bool parquet_statistics(struct table_file *file, size_t part, size_t column, struct arena *arena,
                                 struct parquet_statistics *statistics, struct err *err);

/* Writing. The schema is flat. See format/columnar/stored.h for a field's `native`. */

/* Makes a field the nearest one that Parquet holds exactly. */
void parquet_store_as(struct field *field);

struct parquet_write_options {
    enum block_codec codec;
    const char *root_name; /* NULL is "schema". */
    size_t group_size;     /* Bytes that are held before a row group is written; 0 is 48 MiB. */
};

struct parquet_writer;

/* Borrows `output` and `schema`, whose fields have been through parquet_store_as. */
struct parquet_writer *parquet_writer_open(struct output *output, const struct schema *schema,
                                           struct parquet_write_options options, struct err *err);
/* Takes all the rows, which must have been cast to the schema (data/coerce/cast.h). */
MUST_USE bool parquet_write(struct parquet_writer *writer, const struct batch *batch, struct err *err);
/* Copies a pair into the footer. Any time before parquet_finish. */
void parquet_add_metadata(struct parquet_writer *writer, const char *key, struct bytes value);
/* About the size that the file would have if it ended now: up to 2 MiB for each column is not yet compressed, and is
 * counted at the ratio so far. After parquet_finish, exactly its size. */
uint64_t parquet_written(const struct parquet_writer *writer);
/* Writes the last row group and the footer, and leaves the output unfinished. */
MUST_USE bool parquet_finish(struct parquet_writer *writer, struct err *err);
void parquet_writer_close(struct parquet_writer *writer); /* Accepts NULL. */

/* A schema as parquet-mr prints it: "message m { optional int64 id; ... }". A nested field is TYPE_NULL, and INT96 is
 * TYPE_TIMESTAMP. Text that is not understood is ERR_CONFIG. */
MUST_USE bool parquet_parse_message(const char *text, struct arena *arena, struct schema *schema,
                                    const char **root_name, struct err *err);

#endif
