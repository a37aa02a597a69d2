/* column_writer.h: one column of the stripe that is being written, held as compressed streams. */
#ifndef FORMAT_ORC_COLUMN_WRITER_H
#define FORMAT_ORC_COLUMN_WRITER_H

#include "format/columnar/bounds.h"
#include "format/columnar/dictionary.h"
#include "format/columnar/gather.h"
#include "format/orc/layout.h"

struct out_stream {
    struct buf plain, packed;
};

/* Compresses the whole blocks of `plain`, or with `all` the rest too. */
MUST_USE bool out_stream_pack(struct out_stream *stream, struct block_coder *coder, bool all, struct err *err);
void out_stream_free(struct out_stream *stream);

struct column_statistics {
    uint64_t values, nulls;
    uint64_t sum; /* Of bytes, or of true values. */
    struct bounds bounds;
};

/* What a file's columns share. */
struct stripe_tools {
    struct block_coder coder;
    struct buf made;
    struct gathered step;
};

struct column_writer {
    const struct field *field;
    struct stripe_tools *tools;
    enum orc_kind kind;
    enum bounds_order order;
    struct column_statistics in_stripe, in_file;

    struct out_stream streams[STREAM_KINDS];
    struct buf present, small; /* Bits for each row, and booleans or bytes: they are coded when the stripe ends. */
    enum { STRINGS_UNDECIDED, STRINGS_DIRECT, STRINGS_INDEXED } strings;
    struct dictionary dictionary;
    struct buf undecided; /* A uint32_t index for each value. */
};

void column_writer_init(struct column_writer *self, const struct field *field, struct stripe_tools *tools);
void column_writer_free(struct column_writer *self);

/* At most GATHER_STEP rows. */
MUST_USE bool column_writer_add(struct column_writer *self, const struct column *column, size_t first, size_t rows,
                                struct err *err);
size_t column_writer_memory(const struct column_writer *self);

/* Makes each stream's `packed` whole. */
MUST_USE bool column_writer_end_stripe(struct column_writer *self, struct err *err);
/* Readers want each stream of the type to be listed, even an empty one. */
bool column_writer_has_stream(const struct column_writer *self, enum stream_kind kind);
/* Adds the stripe's statistics to the file's, and empties all else. */
void column_writer_next_stripe(struct column_writer *self);

/* Both append the fields of a message. `column` is NULL for the root. */
void column_writer_put_encoding(const struct column_writer *self, struct buf *out);
void orc_put_statistics(const struct column_writer *column, const struct column_statistics *statistics,
                        struct buf *out);

#endif
