/* unpack.h: all that a file in memory holds. */
#ifndef TESTS_STORAGE_UNPACK_H
#define TESTS_STORAGE_UNPACK_H

#include "../in_memory.h"
#include "storage/archive/compression.h"

enum { MAX_UNPACKED = 4 << 20 };

/* Appends every stream of the file, up to about MAX_UNPACKED bytes. Each read moves at most `step` bytes. */
static inline bool unpack(struct bytes file, enum compression compression, size_t step, struct buf *out,
                          struct err *err)
{
    struct memory_input input = memory_input(file, 0, step);
    struct unpacker *unpacker = unpacker_open(&input.input, file.size, compression, err);
    struct input *content = NULL;
    bool ok = unpacker != NULL;
    while (ok && out->size < MAX_UNPACKED && (ok = unpacker_next(unpacker, &content, err)) && content) {
        for (size_t got = 1; ok && got > 0 && out->size < MAX_UNPACKED;) {
            char block[4096];
            ok = content->calls->read(content, block, sizeof block, &got, err);
            buf_add(out, block, ok ? got : 0);
        }
    }
    unpacker_close(unpacker);
    return ok;
}

static inline bool pack(struct bytes content, enum compression compression, struct buf *file, struct err *err)
{
    struct memory_output sink = memory_output(file);
    struct output *output = compression_output(compression, &sink.output, "entry", err);
    bool ok = output && output->calls->write(output, content, err) && output->calls->finish(output, err);
    output_close(output);
    return ok;
}

#endif
