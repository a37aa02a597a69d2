#include "tools/verify/record_spool.h"

#include "base/assert.h"
#include "base/scratch.h"
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

struct record_spool {
    uint64_t max_bytes;
    pthread_mutex_t lock; /* Guards the rest. It is not held while a block is written. */
    bool keeps_all;
    int file; /* -1 until the first block. */
    uint64_t size;
};

struct record_spool *record_spool_new(uint64_t max_bytes)
{
    struct record_spool *spool = malloc(sizeof *spool);
    if (spool)
        *spool = (struct record_spool){.max_bytes = max_bytes, .lock = PTHREAD_MUTEX_INITIALIZER, .file = -1};
    return spool;
}

void record_spool_clear(struct record_spool *spool)
{
    if (spool->file >= 0)
        (void)close(spool->file);
    spool->file = -1;
    spool->size = 0;
}

void record_spool_free(struct record_spool *spool)
{
    if (!spool)
        return;
    record_spool_clear(spool);
    pthread_mutex_destroy(&spool->lock);
    free(spool);
}

void record_spool_keep_all(struct record_spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    spool->keeps_all = true;
    pthread_mutex_unlock(&spool->lock);
}

bool record_spool_keeps_all(struct record_spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    bool keeps_all = spool->keeps_all;
    pthread_mutex_unlock(&spool->lock);
    return keeps_all;
}

/* Links a block of `size` bytes into the chain, and gives its offset. False if it is not to be kept. */
static bool reserve(struct record_spool *spool, struct record_chain *chain, size_t size, uint64_t *offset,
                    struct err *err)
{
    ASSERT_HOLDS(&spool->lock);
    if (chain->incomplete || (!spool->keeps_all && spool->size + size > spool->max_bytes))
        return false;
    if (spool->file < 0)
        spool->file = scratch_open(err);
    *offset = spool->size;
    chain->last_block = spool->size + 1;
    spool->size += size;
    return true;
}

bool record_spool_add(struct record_spool *spool, struct record_chain *chain, enum side side, struct buf *block,
                      struct err *err)
{
    struct block_head head = {.size = (uint32_t)(block->size - sizeof head), .side = side};
    if (head.size == 0)
        return true;
    uint64_t offset = 0;
    pthread_mutex_lock(&spool->lock);
    head.previous = chain->last_block;
    bool reserved = reserve(spool, chain, block->size, &offset, err);
    chain->incomplete |= !reserved;
    bool required = spool->keeps_all;
    int file = spool->file;
    pthread_mutex_unlock(&spool->lock);
    if (!reserved)
        return true;

    memcpy(block->data, &head, sizeof head);
    if (file >= 0 && scratch_write(file, offset, buf_bytes(block), err))
        return true;
    /* With a full disk, a first pass goes on without its records. Tables that differ are then read again. */
    pthread_mutex_lock(&spool->lock);
    chain->incomplete = true;
    pthread_mutex_unlock(&spool->lock);
    return !required;
}

bool record_spool_each_suspect(const struct record_spool *spool, const struct record_chain *chain, const uint64_t *sums,
                               record_visitor *visit, void *context, struct err *err)
{
    AUTO_BUF block = {0};
    struct block_head head;
    for (uint64_t link = chain->last_block; link > 0; link = head.previous) {
        if (!scratch_read(spool->file, link - 1, &head, sizeof head, err))
            return false;
        const char *at = buf_reserve(&block, head.size);
        if (!at)
            return err_no_memory(err);
        if (!scratch_read(spool->file, link - 1 + sizeof head, block.data, head.size, err))
            return false;
        for (struct record_head record; at < block.data + head.size; at += record.size) {
            memcpy(&record, at, sizeof record);
            at += sizeof record;
            if (sums[record.bucket] != 0 && !visit(context, (enum side)head.side, (struct bytes){at, record.size}, err))
                return false;
        }
    }
    return true;
}
