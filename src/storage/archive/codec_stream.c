#include "storage/archive/codec_stream.h"

#include <stdlib.h>

#include "base/bytes.h"

enum { BUFFER_SIZE = 128 * 1024 };

struct decompressor {
    struct input input;
    struct input *inner;
    const struct codec *codec;
    void *state; /* NULL between members. */
    struct bytes pending;
    bool drained, padded;
    char buffer[BUFFER_SIZE];
};

struct compressor {
    struct output output;
    struct output *inner;
    const struct codec *codec;
    void *state;
    size_t size;
    char buffer[BUFFER_SIZE];
};

static bool refill(struct decompressor *self, struct err *err)
{
    if (self->pending.size > 0 || self->drained)
        return true;
    self->pending.data = self->buffer;
    if (!self->inner->calls->read(self->inner, self->buffer, BUFFER_SIZE, &self->pending.size, err))
        return false;
    self->drained = self->pending.size == 0;
    return true;
}

static bool damaged(const struct decompressor *self, const char *why, struct err *err)
{
    return err_set(err, ERR_FATAL, "%s: the %s data is damaged: %s", self->input.name, self->codec->name, why);
}

/* Starts the next member if there is one. Zero bytes may pad the last, as tapes and some uploaders leave them. */
static bool next_member(struct decompressor *self, struct err *err)
{
    for (; self->pending.size > 0 && self->pending.data[0] == '\0'; self->pending.size--) {
        self->pending.data++;
        self->padded = true;
    }
    if (self->pending.size == 0)
        return true;
    if (self->padded)
        return damaged(self, "zero bytes stand between its members", err);
    self->state = self->codec->start(CODEC_DECOMPRESS);
    return self->state ? true : err_no_memory(err);
}

static bool read_decompressed(struct input *input, char *out, size_t size, size_t *got, struct err *err)
{
    struct decompressor *self = (struct decompressor *)input;
    for (*got = 0; *got == 0;) {
        if (!refill(self, err) || (!self->state && !next_member(self, err)))
            return false;
        if (!self->state && self->drained)
            return true;
        if (!self->state)
            continue;
        struct codec_flow flow = {.in = self->pending, .room = MIN_OF(size, CODEC_STEP_MAX)};
        flow.out = out;
        enum codec_status status = self->codec->step(self->state, CODEC_DECOMPRESS, &flow);
        self->pending = flow.in;
        *got = (size_t)(flow.out - out);
        if (status == CODEC_FAILED)
            return damaged(self, flow.why, err);
        if (status == CODEC_ENDED) {
            self->codec->stop(self->state, CODEC_DECOMPRESS);
            self->state = NULL;
        } else if (*got == 0 && self->drained) {
            return err_set(err, ERR_FATAL, "%s: the %s data ends too early: the file is truncated", input->name,
                           self->codec->name);
        }
    }
    return true;
}

static void close_decompressor(struct input *input)
{
    struct decompressor *self = (struct decompressor *)input;
    if (self->state)
        self->codec->stop(self->state, CODEC_DECOMPRESS);
    free(self);
}

struct input *codec_input(const struct codec *codec, struct input *inner, struct err *err)
{
    static const struct input_calls calls = {.read = read_decompressed, .close = close_decompressor};
    if (!codec_available(codec, err)) {
        (void)err_wrap(err, "%s", inner->name);
        return NULL;
    }
    struct decompressor *self = calloc(1, sizeof *self);
    if (!self || !(self->state = codec->start(CODEC_DECOMPRESS))) {
        free(self);
        (void)err_no_memory(err);
        return NULL;
    }
    self->input = (struct input){&calls, .name = inner->name};
    self->inner = inner;
    self->codec = codec;
    return &self->input;
}

static bool compress_into_inner(struct compressor *self, struct bytes data, bool last, struct err *err)
{
    enum codec_status status = CODEC_GOING;
    while (last ? status != CODEC_ENDED : data.size > 0) {
        struct codec_flow flow = {.in = {data.data, MIN_OF(data.size, CODEC_STEP_MAX)},
                                  .out = self->buffer + self->size,
                                  .room = BUFFER_SIZE - self->size,
                                  .last = last};
        status = self->codec->step(self->state, CODEC_COMPRESS, &flow);
        if (status == CODEC_FAILED)
            return err_set(err, ERR_FATAL, "%s compression failed: %s", self->codec->name, flow.why);
        data = bytes_between(flow.in.data, data.data + data.size);
        self->size = BUFFER_SIZE - flow.room;
        if (flow.room > 0 && status != CODEC_ENDED)
            continue;
        if (!self->inner->calls->write(self->inner, (struct bytes){self->buffer, self->size}, err))
            return false;
        self->size = 0;
    }
    return true;
}

static bool write_compressed(struct output *output, struct bytes data, struct err *err)
{
    return compress_into_inner((struct compressor *)output, data, false, err);
}

static bool finish_compressed(struct output *output, struct err *err)
{
    return compress_into_inner((struct compressor *)output, bytes_of(""), true, err);
}

static void close_compressor(struct output *output)
{
    struct compressor *self = (struct compressor *)output;
    self->codec->stop(self->state, CODEC_COMPRESS);
    free(self);
}

struct output *codec_output(const struct codec *codec, struct output *inner, struct err *err)
{
    static const struct output_calls calls = {write_compressed, finish_compressed, close_compressor};
    if (!codec_available(codec, err))
        return NULL;
    struct compressor *self = calloc(1, sizeof *self);
    if (!self || !(self->state = codec->start(CODEC_COMPRESS))) {
        free(self);
        (void)err_no_memory(err);
        return NULL;
    }
    self->output.calls = &calls;
    self->inner = inner;
    self->codec = codec;
    return &self->output;
}
