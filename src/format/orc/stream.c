#include "format/orc/stream.h"

#include "format/columnar/cells.h"

enum { BLOCK_HEAD = 3 };

void source_damaged(struct stream_source *source, const char *what)
{
    if (!source->failed)
        source->failed = !table_damaged(&source->fault, what);
}

bool source_ok(const struct stream_source *source, struct err *err)
{
    if (source->failed)
        *err = source->fault;
    return !source->failed;
}

bool stream_plan(struct stream *stream, struct stream_source *source, uint64_t offset, uint64_t size, struct err *err)
{
    stream->source = source;
    stream->at = stream->end = NULL;
    return ranges_plan(source->ranges, &stream->range, offset, size, err);
}

void stream_free(struct stream *stream)
{
    if (!stream->source)
        return;
    room_free(&stream->range.room, stream->source->ranges->allowance);
    room_free(&stream->plain, stream->source->ranges->allowance);
}

static bool take_held(struct stream *stream, size_t size, struct bytes *taken, struct err *err)
{
    if (size > range_left(&stream->range))
        return table_damaged(err, "a compressed block is larger than its stream");
    if (!range_hold(stream->source->ranges, &stream->range, size, err))
        return false;
    *taken = range_take(&stream->range, size);
    return true;
}

static bool next_block(struct stream *stream, struct bytes *block, struct err *err)
{
    struct stream_source *source = stream->source;
    struct allowance *allowance = source->ranges->allowance;
    if (source->coder.codec == BLOCK_NONE)
        return range_hold(source->ranges, &stream->range, 1, err) &&
               take_held(stream, stream->range.held.size, block, err);
    if (!take_held(stream, BLOCK_HEAD, block, err))
        return false;
    const uint8_t *head = (const uint8_t *)block->data;
    bool stored = head[0] & 1;
    if (!take_held(stream, (size_t)(head[0] >> 1 | head[1] << 7 | head[2] << 15), block, err))
        return false;
    if (stored)
        return true;
    /* A block does not say how large it becomes, so it is decompressed into a shared buffer first. Most streams of a
     * wide table need far less than a whole block. */
    size_t size;
    if (!room_reserve(&source->block, source->block_size, allowance, err))
        return false;
    if (!block_decompress(&source->coder, *block, source->block.data, source->block_size, &size, err))
        return false;
    if (!room_reserve(&stream->plain, size, allowance, err))
        return false;
    *block = (struct bytes){memcpy(stream->plain.data, source->block.data, size), size};
    return true;
}

bool stream_more(struct stream *stream)
{
    struct stream_source *source = stream->source;
    while (stream->at == stream->end && range_left(&stream->range) > 0 && !source->failed) {
        struct bytes block;
        source->failed = !next_block(stream, &block, &source->fault);
        if (!source->failed) {
            stream->at = block.data;
            stream->end = block.data + block.size;
        }
    }
    return stream->at != stream->end;
}

void stream_copy(struct stream *stream, char *out, size_t size)
{
    while (size > 0 && stream_more(stream)) {
        size_t step = MIN_OF(size, (size_t)(stream->end - stream->at));
        out = mempcpy(out, stream->at, step);
        stream->at += step;
        size -= step;
    }
    if (size > 0) {
        memset(out, 0, size);
        source_damaged(stream->source, "a stream has fewer values than there are rows");
    }
}

unsigned __int128 stream_varint(struct stream *stream)
{
    unsigned __int128 value = 0;
    for (int shift = 0; shift < 128; shift += 7) {
        uint8_t byte = stream_byte(stream);
        if (shift == 126 && byte > 3)
            break;
        value |= (unsigned __int128)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
    source_damaged(stream->source, "a number has more than 128 bits");
    return 0;
}

bool stream_read_all(struct stream *stream, struct room *room, struct bytes *content, struct err *err)
{
    *content = bytes_of("");
    while (stream_more(stream)) {
        size_t step = (size_t)(stream->end - stream->at), needed = content->size + step;
        if (needed > room->capacity &&
            !room_reserve(room, needed + content->size / 4, stream->source->ranges->allowance, err))
            return false;
        stream_copy(stream, room->data + content->size, step);
        *content = (struct bytes){room->data, needed};
    }
    return source_ok(stream->source, err);
}
