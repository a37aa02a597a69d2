#include "data/key_log.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/scratch.h"

enum { CHUNK_KEYS = 5600, KEYS_AHEAD = 4 };

struct logged_key {
    uint64_t hash;
    uint32_t check, table;
    uint64_t row;
};

/* A part's chunks form a list in the file. Each has its place before it is full, so that the one before can name it. */
struct chunk {
    uint64_t next;
    struct logged_key keys[CHUNK_KEYS];
};

struct key_log_part {
    struct chunk *last; /* The chunk that is being filled, which is not yet in the file. */
    size_t last_count, chunks_in_file;
};

/* The file begins with the first chunk of each part. */
static uint64_t first_offset(size_t part)
{
    return part * sizeof(struct chunk);
}

static bool write_chunk(struct key_log *log, struct key_log_part *part, struct err *err)
{
    if (log->file_size == 0) {
        log->file = scratch_open(err);
        if (log->file < 0)
            return false;
        log->file_size = first_offset(KEY_LOG_PARTS);
    }
    uint64_t offset = part->last->next;
    part->last->next = log->file_size;
    if (!scratch_write(log->file, offset, (struct bytes){(const char *)part->last, sizeof *part->last}, err)) {
        part->last->next = offset;
        return false;
    }
    log->file_size += sizeof *part->last;
    part->chunks_in_file++;
    part->last_count = 0;
    return true;
}

bool key_log_add(struct key_log *log, struct key_digest key, struct key_holder holder, struct err *err)
{
    if (!log->parts && !(log->parts = calloc(KEY_LOG_PARTS, sizeof *log->parts)))
        return err_no_memory(err);
    /* A key_set places keys by other bits, so it stays evenly filled with the keys of one part. */
    size_t index = (key.check >> 24) % KEY_LOG_PARTS;
    struct key_log_part *part = &log->parts[index];
    if (!part->last) {
        part->last = malloc(sizeof *part->last);
        if (!part->last)
            return err_no_memory(err);
        part->last->next = first_offset(index);
    }
    if (part->last_count == CHUNK_KEYS && !write_chunk(log, part, err))
        return false;
    part->last->keys[part->last_count++] = (struct logged_key){key.hash, key.check, holder.table, holder.row};
    /* There are more parts than the processor's prefetcher can follow. */
    __builtin_prefetch(&part->last->keys[MIN_OF(part->last_count + KEYS_AHEAD, (size_t)CHUNK_KEYS)], 1);
    return true;
}

static bool visit_chunk(const struct chunk *chunk, size_t count, key_log_visitor *visit, void *context, struct err *err)
{
    for (const struct logged_key *key = chunk->keys; key < chunk->keys + count; key++)
        if (!visit(context, (struct key_digest){key->hash, key->check}, (struct key_holder){key->table, key->row}, err))
            return false;
    return true;
}

bool key_log_visit(const struct key_log *log, size_t part, key_log_visitor *visit, void *context, struct err *err)
{
    if (!log->parts || !log->parts[part].last)
        return true;
    const struct key_log_part *from = &log->parts[part];
    struct chunk *chunk = malloc(sizeof *chunk);
    if (!chunk)
        return err_no_memory(err);
    chunk->next = first_offset(part);
    bool ok = true;
    for (size_t i = 0; ok && i < from->chunks_in_file; i++) {
        ok = scratch_read(log->file, chunk->next, chunk, sizeof *chunk, err);
        if (ok)
            ok = visit_chunk(chunk, CHUNK_KEYS, visit, context, err);
    }
    free(chunk);
    if (!ok)
        return false;
    return visit_chunk(from->last, from->last_count, visit, context, err);
}

void key_log_free(struct key_log *log)
{
    for (size_t i = 0; log->parts && i < KEY_LOG_PARTS; i++)
        free(log->parts[i].last);
    free(log->parts);
    if (log->file_size > 0)
        (void)close(log->file);
    *log = (struct key_log){0};
}
