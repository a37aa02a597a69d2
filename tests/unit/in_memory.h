/* in_memory.h: a host, an input and an output with nothing behind them, for unit tests and fuzz targets. */
#ifndef TESTS_IN_MEMORY_H
#define TESTS_IN_MEMORY_H

#include "base/buf.h"
#include "fake_host.h"
#include "storage/store.h"

static inline const struct host *quiet_host(struct arena *arena)
{
    return &fake_host_new(arena, "reader")->host;
}

struct memory_input {
    struct input input;
    struct bytes content;
    size_t offset, most; /* `most` bytes come from each read. */
};

static inline bool memory_read_at(struct input *input, uint64_t offset, char *out, size_t size, size_t *got,
                                  struct err *err)
{
    (void)err;
    const struct memory_input *self = (struct memory_input *)input;
    *got = offset < self->content.size ? MIN_OF(MIN_OF(size, self->most), self->content.size - offset) : 0;
    if (*got > 0)
        memcpy(out, self->content.data + offset, *got);
    return true;
}

static inline bool memory_read(struct input *input, char *out, size_t size, size_t *got, struct err *err)
{
    struct memory_input *self = (struct memory_input *)input;
    (void)memory_read_at(input, self->offset, out, size, got, err);
    self->offset += *got;
    return true;
}

static inline struct memory_input memory_input(struct bytes content, size_t offset, size_t most)
{
    static const struct input_calls calls = {.read = memory_read, .read_at = memory_read_at};
    return (struct memory_input){{&calls, .name = "memory"}, content, offset, most};
}

struct memory_output {
    struct output output;
    struct buf *content;
};

static inline bool memory_write(struct output *output, struct bytes data, struct err *err)
{
    struct buf *content = ((struct memory_output *)output)->content;
    buf_add_bytes(content, data);
    return buf_ok(content, err);
}

static inline struct memory_output memory_output(struct buf *content)
{
    static const struct output_calls calls = {.write = memory_write};
    return (struct memory_output){{&calls}, content};
}

#endif
