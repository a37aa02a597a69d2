/* encoded_file.h: one output file, from batches through its format and compression to a store. It belongs to one
 * thread at a time.
 *
 * This folder writes a table's rows into staged files. partition_writer.h does so for a table with partitions. */
#ifndef PLUGINS_FILE_OUTPUT_ENCODED_FILE_H
#define PLUGINS_FILE_OUTPUT_ENCODED_FILE_H

#include "format/format.h"
#include "storage/archive/compression.h"
#include "storage/staging.h"

/* How one table's files are made. */
struct file_maker {
    const struct host *host;
    const struct write_format *format;
    enum compression compression;
    struct staging *staging; /* NULL for standard output. */
    struct staged_set *set;
    const char *entry; /* The name of the file inside a zip archive. */
};

struct encoded_file;

/* It borrows `schema`. */
struct encoded_file *encoded_file_open(const struct file_maker *maker, struct output_name name,
                                       const struct schema *schema, struct err *err);
/* As a writer's `write`. */
MUST_USE bool encoded_file_write(struct encoded_file *file, struct batch *batch, struct err *err);
/* Adds bytes that are already in the format. */
MUST_USE bool encoded_file_add(struct encoded_file *file, struct bytes data, struct err *err);
/* The bytes that have gone to the store so far. */
uint64_t encoded_file_size(const struct encoded_file *file);

/* Both do nothing if `*file` is NULL, and leave it so. Only encoded_file_finish makes the file whole. */
MUST_USE bool encoded_file_finish(struct encoded_file **file, struct err *err);
void encoded_file_drop(struct encoded_file **file);

#endif
