/* compression.h: reads and writes compressed files on any store. An unpacker gives the plain streams that a file holds:
 * the file itself, its decompressed content, or the entries of an archive. The other files of this folder are the
 * framings. */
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
    COMPRESSION_FRAMED_SNAPPY, /* The kinds from here on can only be read. */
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
/* The compression that the file turned out to have. It is never COMPRESSION_UNSTATED. */
enum compression unpacker_compression(const struct unpacker *unpacker);
/* Gives the next stream, or NULL after the last. The unpacker owns it, until the next call. */
MUST_USE bool unpacker_next(struct unpacker *unpacker, struct input **content, struct err *err);
void unpacker_close(struct unpacker *unpacker); /* Accepts NULL. */

/* For a compression after COMPRESSION_NONE. Borrows `file`, and leaves it unfinished. `name` names a zip's entry. */
struct output *compression_output(enum compression compression, struct output *file, const char *name, struct err *err);

#endif
