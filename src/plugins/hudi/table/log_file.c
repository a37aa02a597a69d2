#include "plugins/hudi/table/log_file.h"

#include <inttypes.h>

#define MAGIC "#HUDI#"

enum {
    MAGIC_SIZE = 6,
    LEAD_SIZE = MAGIC_SIZE + 8,
    FIRST_READ = 16 << 10,
    MAX_HEAD_BYTES = 64 << 20,
    SEARCH_STEP = 1 << 20
};

static uint64_t wire_be64(struct wire *in)
{
    uint64_t high = wire_be32(in);
    return high << 32 | wire_be32(in);
}

static void buf_add_be64(struct buf *out, uint64_t value)
{
    buf_add_be32(out, (uint32_t)(value >> 32));
    buf_add_be32(out, (uint32_t)value);
}

static bool read_range(struct input *input, uint64_t offset, size_t size, struct buf *out, struct err *err)
{
    out->size = 0;
    char *start = buf_reserve(out, size + ARENA_SLACK);
    if (!start)
        return err_no_memory(err);
    out->size = size;
    return input_read_range(input, offset, start, size, err);
}

/* `in` fails if the head is longer than it. `*total` stays 0 unless this is the start of a block. */
static bool parse_head(struct wire *in, struct log_block *block, uint64_t *total, struct arena *arena, struct err *err)
{
    const char *start = in->at;
    if (!bytes_is(wire_take(in, MAGIC_SIZE), MAGIC))
        return true;
    uint64_t length = wire_be64(in);
    uint32_t version = wire_be32(in), type = wire_be32(in);
    if (version != 1 || length > UINT64_MAX / 2)
        return true;
    *total = length + LEAD_SIZE;
    block->type = type <= LOG_CDC ? (enum log_block_type)type : LOG_HFILE;
    for (uint32_t left = wire_be32(in); left > 0 && !in->failed; left--) {
        uint32_t key = wire_be32(in);
        struct bytes value = wire_take(in, wire_be32(in));
        if (key < HEADER_COUNT && !in->failed && !(block->headers[key] = arena_copy(arena, value.data, value.size)))
            return err_no_memory(err);
    }
    block->size = wire_be64(in);
    block->offset += (uint64_t)(in->at - start);
    return true;
}

/* `*end` is 0 if the block is torn. */
static bool read_block(struct input *input, uint64_t offset, uint64_t file_size, struct arena *arena,
                       struct log_block *block, uint64_t *end, struct err *err)
{
    AUTO_BUF held = {0};
    uint64_t left = file_size - offset, total = 0;
    struct wire in = {.failed = true};
    *end = 0;
    for (size_t size = FIRST_READ; in.failed; size *= 16) {
        *block = (struct log_block){.offset = offset};
        if (!read_range(input, offset, MIN_OF(size, left), &held, err))
            return false;
        in = wire_of(buf_bytes(&held));
        if (!parse_head(&in, block, &total, arena, err))
            return false;
        if (total == 0 || (in.failed && (size >= left || size >= MAX_HEAD_BYTES)))
            return true;
    }
    if (total > left || block->size > total || block->offset - offset + block->size + sizeof(uint64_t) > total)
        return true;
    if (total > held.size && !read_range(input, offset + total - sizeof(uint64_t), sizeof(uint64_t), &held, err))
        return false;
    if (load_be64(held.data + MIN_OF(total, held.size) - sizeof(uint64_t)) == total - sizeof(uint64_t))
        *end = offset + total;
    return true;
}

static bool find_next_block(struct input *input, uint64_t *offset, uint64_t file_size, struct err *err)
{
    AUTO_BUF held = {0};
    for (++*offset; *offset + MAGIC_SIZE <= file_size; *offset += held.size - MAGIC_SIZE + 1) {
        if (!read_range(input, *offset, MIN_OF(file_size - *offset, (uint64_t)SEARCH_STEP), &held, err))
            return false;
        const char *found = memmem(held.data, held.size, MAGIC, MAGIC_SIZE);
        if (found) {
            *offset += (uint64_t)(found - held.data);
            return true;
        }
    }
    *offset = file_size;
    return true;
}

bool log_list_blocks(struct input *input, uint64_t size, struct arena *arena, struct log_blocks *blocks,
                     struct err *err)
{
    *blocks = (struct log_blocks){0};
    for (uint64_t offset = 0, end; offset < size;) {
        if (!(blocks->items = arena_grow(arena, blocks->items, blocks->count, sizeof *blocks->items)))
            return err_no_memory(err);
        struct log_block *block = &blocks->items[blocks->count++];
        if (!read_block(input, offset, size, arena, block, &end, err))
            return false;
        if (end > 0) {
            offset = end;
            continue;
        }
        block->type = LOG_CORRUPT;
        if (!find_next_block(input, &offset, size, err))
            return false;
    }
    return true;
}

bool log_list_file(struct store *store, const char *path, uint64_t size, struct arena *arena, struct log_blocks *blocks,
                   struct err *err)
{
    struct input *input = store->calls->open(store, path, 0, err);
    bool ok = input && log_list_blocks(input, size, arena, blocks, err);
    input_close(input);
    return ok;
}

bool log_read_content(struct input *input, const struct log_block *block, struct buf *content, struct err *err)
{
    if (block->size > LOG_MAX_BLOCK_BYTES)
        return err_set(err, ERR_FATAL, "a block has more than %" PRIu64 " MiB", LOG_MAX_BLOCK_BYTES >> 20);
    return read_range(input, block->offset, block->size, content, err);
}

void log_add_block(struct buf *out, enum log_block_type type, const char *const headers[HEADER_COUNT], uint32_t count,
                   struct bytes content)
{
    uint64_t content_size = type == LOG_COMMAND ? 0 : 2 * sizeof(uint32_t) + content.size;
    uint64_t total = LEAD_SIZE + 4 * sizeof(uint32_t) + 2 * sizeof(uint64_t) + content_size;
    uint32_t header_count = 0;
    for (size_t key = 0; key < HEADER_COUNT; key++) {
        header_count += headers[key] != NULL;
        total += headers[key] ? 2 * sizeof(uint32_t) + strlen(headers[key]) : 0;
    }
    buf_add_text(out, MAGIC);
    buf_add_be64(out, total - LEAD_SIZE);
    buf_add_be32(out, 1);
    buf_add_be32(out, type);
    buf_add_be32(out, header_count);
    for (uint32_t key = 0; key < HEADER_COUNT; key++) {
        if (!headers[key])
            continue;
        buf_add_be32(out, key);
        buf_add_be32(out, (uint32_t)strlen(headers[key]));
        buf_add_text(out, headers[key]);
    }
    buf_add_be64(out, content_size);
    if (type != LOG_COMMAND) {
        buf_add_be32(out, LOG_CONTENT_VERSION);
        buf_add_be32(out, count);
        buf_add_bytes(out, content);
    }
    buf_add_be32(out, 0);
    buf_add_be64(out, total - sizeof(uint64_t));
}
