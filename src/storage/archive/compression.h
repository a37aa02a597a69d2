/* compression.h: a file as the plain streams that it holds: itself, its expansion, or the entries of an archive. */
#ifndef STORAGE_ARCHIVE_COMPRESSION_H
#define STORAGE_ARCHIVE_COMPRESSION_H

#include "storage/store.h"

enum compression {
    COMPRESSION_UNSTATED, /* Reading goes by the file's first bytes; writing does not compress. */
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_BZIP2,
    COMPRESSION_ZSTD,
    COMPRESSION_ZIP,
    COMPRESSION_DEFLATE, /* The rest are Hadoop's. */
    COMPRESSION_SNAPPY,
    COMPRESSION_LZ4,
    COMPRESSION_FRAMED_SNAPPY, /* These can only be read. */
    COMPRESSION_LZOP,
    COMPRESSION_LZO,
};

/* A job's `compress`; NULL and blank are unstated. An unknown name, or a library that is missing, is ERR_CONFIG. */
MUST_USE bool compression_parse(const char *name, enum compression *compression, struct err *err);
const char *compression_name(enum compression compression);
/* The ending by which Hadoop knows it, such as ".gz"; empty for none. */
const char *compression_ending(enum compression compression);
bool compression_can_write(enum compression compression);

struct unpacker;

/* Borrows `file`, which is at its start; `size` is its size, unless it is a stream. */
struct unpacker *unpacker_open(struct input *file, uint64_t size, enum compression compression, struct err *err);
/* What the file proved to be; never unstated. */
enum compression unpacker_compression(const struct unpacker *unpacker);
/* The next stream, or NULL after the last. It is the unpacker's, and lives until the next call. */
MUST_USE bool unpacker_next(struct unpacker *unpacker, struct input **content, struct err *err);
void unpacker_close(struct unpacker *unpacker); /* Accepts NULL. */

/* For a compression after COMPRESSION_NONE. Borrows `file`, and leaves it unfinished. `name` names a zip's entry. */
struct output *compression_output(enum compression compression, struct output *file, const char *name, struct err *err);

#endif
