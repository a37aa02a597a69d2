#include "codec/compress/lzo.h"

#include <string.h>

enum { END_DISTANCE = 16384, LONG_LITERALS = 4 };

struct decompression {
    const uint8_t *in, *in_end;
    char *start, *out, *out_end;
    /* How many literals the last instruction copied, up to LONG_LITERALS. It decides what a small code means. */
    size_t literals;
    bool failed;
};

static size_t take(struct decompression *self)
{
    self->failed |= self->in == self->in_end;
    return self->failed ? 1 : *self->in++;
}

/* A count of zero goes on in the next bytes, where each zero adds 255. */
static size_t take_count(struct decompression *self, size_t code, size_t mask)
{
    if (code & mask)
        return code & mask;
    size_t count = mask, byte;
    while ((byte = take(self)) == 0)
        count += 255;
    return count + byte;
}

static void copy_literals(struct decompression *self, size_t count)
{
    self->failed |= count > (size_t)(self->in_end - self->in) || count > (size_t)(self->out_end - self->out);
    if (self->failed)
        return;
    self->out = mempcpy(self->out, self->in, count);
    self->in += count;
    self->literals = count < LONG_LITERALS ? count : LONG_LITERALS;
}

static void copy_match(struct decompression *self, size_t distance, size_t count)
{
    self->failed |= distance > (size_t)(self->out - self->start) || count > (size_t)(self->out_end - self->out);
    for (; !self->failed && count > 0; count--, self->out++)
        *self->out = *(self->out - distance);
}

/* False at the end mark. */
static bool run_instruction(struct decompression *self)
{
    size_t code = take(self), trailer = code;
    if (code >= 64) {
        copy_match(self, (take(self) << 3) + (code >> 2 & 7) + 1, (code >> 5) + 1);
    } else if (code >= 16) {
        size_t count = take_count(self, code, code >= 32 ? 31 : 7) + 2;
        trailer = take(self);
        size_t distance = (trailer >> 2 | take(self) << 6) + (code >= 32 ? 1 : END_DISTANCE + ((code & 8) << 11));
        if (code < 32 && distance == END_DISTANCE)
            return false;
        copy_match(self, distance, count);
    } else if (self->literals == 0) {
        copy_literals(self, take_count(self, code, 15) + 3);
        return true;
    } else {
        bool far = self->literals == LONG_LITERALS;
        copy_match(self, (take(self) << 2) + (code >> 2) + (far ? 2049 : 1), far ? 3 : 2);
    }
    copy_literals(self, trailer & 3);
    return true;
}

bool lzo_decompress(struct bytes packed, char *out, size_t room, size_t *size)
{
    const uint8_t *in = (const uint8_t *)packed.data;
    struct decompression self = {.in = in, .in_end = in + packed.size, .start = out, .out = out, .out_end = out + room};
    /* Some writers join several streams in one block. */
    while (!self.failed && self.in < self.in_end) {
        self.literals = 0;
        if (*self.in > 17)
            copy_literals(&self, take(&self) - 17);
        while (!self.failed && run_instruction(&self))
            continue;
    }
    *size = (size_t)(self.out - out);
    return !self.failed;
}
