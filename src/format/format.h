/* format.h: turns batches into bytes and back. Any format works on any store.
 *
 * A format holds a job's settings and is shared by its tasks. A decoder or an encoder works on one file, and belongs to
 * one thread. Each format has a folder. columnar/ has what Parquet and ORC share, and columns/ how a job picks named
 * columns. */
#ifndef FORMAT_FORMAT_H
#define FORMAT_FORMAT_H

#include "rowferry/batch.h"
#include "storage/store.h"

/* A run of whole rows in an uncompressed file. */
struct piece {
    uint64_t offset, size;
    uint64_t first_ordinal; /* The number of its first row, such as its line. */
    uint64_t file_size;     /* Given to `open`; `cut` need not set it. */
    bool survey;            /* Only `describe` is called, and it may use the input up. */
    bool rehearsal;         /* It is read only as a trial, so adjustments of its values are not counted. */
};
#define WHOLE_FILE ((struct piece){.size = UINT64_MAX, .first_ordinal = 1})

struct pieces {
    struct piece *items;
    size_t count;
};

struct decoder {
    const struct decoder_calls *calls;
};

struct decoder_calls {
    /* Takes the format's schema from this file. It is called on the planning thread, before `next`, which still gives
     * every row. `*known` is false if the file is too empty to tell, so that a later file should be asked. */
    bool (*describe)(struct decoder *decoder, bool *known, struct err *err);
    /* As a reader's `next`. */
    bool (*next)(struct decoder *decoder, struct batch *batch, bool *end, struct err *err);
    void (*close)(struct decoder *decoder);
};

struct read_format {
    const struct read_format_calls *calls;
    struct schema schema; /* Of every file. */
    bool merges;          /* Each file's `describe` adds to the schema, so all files are asked. */
    bool needs_sample;    /* The schema is final only after a decoder's `describe`. */
    /* The file is a table in parts that its footer lists. It is read only by ranges, `open` checks it, and its parts
     * are shared among the channels by default. */
    bool ranged;
};

struct read_format_calls {
    /* Borrows `input`, which is at the piece's offset. */
    struct decoder *(*open)(struct read_format *format, struct input *input, struct piece piece, struct err *err);
    /* Cuts a file of `size` bytes, with `input` at its start, into pieces of at least about `piece_size`. */
    bool (*cut)(struct read_format *format, struct input *input, uint64_t size, uint64_t piece_size,
                struct arena *arena, struct pieces *pieces, struct err *err);
};

struct encoder {
    const struct encoder_calls *calls;
};

struct encoder_calls {
    /* As a writer's `write`. */
    bool (*write)(struct encoder *encoder, struct batch *batch, struct err *err);
    /* Writes what is left, and leaves the output unfinished. */
    bool (*finish)(struct encoder *encoder, struct err *err);
    void (*close)(struct encoder *encoder);
};

struct write_format {
    const struct write_format_calls *calls;
    bool takes_ragged;
    bool named; /* The file holds the names of the columns. */
    /* NULL if values may come in their own types. Otherwise it changes a field to the nearest one that the format holds
     * exactly. */
    void (*store_as)(struct field *field);
};

struct write_format_calls {
    /* Whether rows of this schema can be written. */
    bool (*check)(const struct write_format *format, const struct schema *schema, struct err *err);
    /* Borrows `output` and `schema`. */
    struct encoder *(*open)(const struct write_format *format, struct output *output, const struct schema *schema,
                            struct err *err);
};

#endif
