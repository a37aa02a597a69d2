/* stream.h: the bytes of an ORC stream, decompressed block by block, and the run-length codings on top of them. A fault
 * is recorded in the source, and what is taken after it is zeros, so a caller checks once for many values. */
#ifndef FORMAT_ORC_STREAM_H
#define FORMAT_ORC_STREAM_H

#include "format/columnar/ranges.h"
#include "format/orc/layout.h"

#define STREAM_STEP 1024 /* The most values that one call takes. */

/* What a file's streams share. */
struct stream_source {
    struct ranges *ranges;
    struct block_coder coder;
    size_t block_size;
    struct room block;
    bool failed;
    struct err fault;
};

void source_damaged(struct stream_source *source, const char *what);
/* Moves the fault, if there is one, to `err`. */
MUST_USE bool source_ok(const struct stream_source *source, struct err *err);

struct stream {
    struct stream_source *source;
    struct range range;
    struct room plain;
    const char *at, *end;
};

/* As ranges_plan. */
MUST_USE bool stream_plan(struct stream *stream, struct stream_source *source, uint64_t offset, uint64_t size,
                          struct err *err);
void stream_free(struct stream *stream);

/* Whether another byte can be taken. */
bool stream_more(struct stream *stream);
void stream_copy(struct stream *stream, char *out, size_t size);

static inline uint8_t stream_byte(struct stream *stream)
{
    if (stream->at != stream->end)
        return (uint8_t)*stream->at++;
    char byte = 0;
    stream_copy(stream, &byte, 1);
    return (uint8_t)byte;
}

/* Of up to 128 bits. */
unsigned __int128 stream_varint(struct stream *stream);

/* All that is left, in `room`. */
MUST_USE bool stream_read_all(struct stream *stream, struct room *room, struct bytes *content, struct err *err);

/* Both kinds of runs start zeroed, except for the members that the caller sets. */
struct byte_runs {
    struct stream *stream; /* The caller sets it. */
    size_t left;
    bool repeats;
    uint8_t value;
    uint8_t bits; /* For booleans: the byte in use. */
    int bits_left;
};

void byte_runs_take(struct byte_runs *runs, uint8_t *out, size_t count);
/* Returns how many are 1. */
size_t byte_runs_take_bits(struct byte_runs *runs, uint8_t *out, size_t count);

struct integer_runs {
    struct stream *stream;          /* The caller sets it. */
    bool is_signed, second_version; /* The caller sets these. */
    size_t first, end;
    uint64_t values[STREAM_STEP + ORC_LONGEST_RUN];
};

/* Decodes until `count` values wait from `values[first]` on, or the stream ends. Returns how many wait. */
size_t integer_runs_fill(struct integer_runs *runs, size_t count);
/* The values stay valid until the next call. */
const uint64_t *integer_runs_take(struct integer_runs *runs, size_t count);

#endif
