#include "format/columnar/spool.h"

#include <sys/mman.h>

enum { BLOCK_SIZE = 2 * 1024 * 1024 /* A huge page. */ };

static char **blocks(const struct spool *spool)
{
    return (char **)spool->blocks.data;
}

static size_t block_count(const struct spool *spool)
{
    return spool->blocks.size / sizeof(char *);
}

/* Straight from the system: aligned blocks that come and go leave holes in the heap. */
static char *map_block(void)
{
    char *wide = mmap(NULL, 2 * (size_t)BLOCK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (wide == MAP_FAILED)
        return NULL;
    size_t before = -(uintptr_t)wide % BLOCK_SIZE;
    if (before > 0)
        (void)munmap(wide, before);
    (void)munmap(wide + before + BLOCK_SIZE, BLOCK_SIZE - before);
    return wide + before;
}

static bool add_block(struct spool *spool)
{
    char *block = buf_reserve(&spool->blocks, sizeof block) ? map_block() : NULL;
    if (!block)
        return false;
    /* A small file should not pay for clearing a huge page. */
    if (block_count(spool) > 0)
        (void)madvise(block, BLOCK_SIZE, MADV_HUGEPAGE);
    buf_add(&spool->blocks, (const void *)&block, sizeof block);
    return true;
}

bool spool_add(struct spool *spool, struct spooled *to, struct bytes data, struct err *err)
{
    for (size_t done = 0, step; done < data.size; done += step) {
        size_t index = spool->used / BLOCK_SIZE, offset = spool->used % BLOCK_SIZE;
        if (index == block_count(spool) && !add_block(spool))
            return err_no_memory(err);
        step = MIN_OF(data.size - done, BLOCK_SIZE - offset);
        struct bytes span = {memcpy(blocks(spool)[index] + offset, data.data + done, step), step};
        buf_add(&to->spans, &span, sizeof span);
        spool->used += step;
    }
    to->size += data.size;
    return buf_ok(&to->spans, err);
}

bool spooled_write(const struct spooled *spooled, struct output *output, struct err *err)
{
    const struct bytes *spans = (const struct bytes *)spooled->spans.data;
    for (size_t i = 0; i < spooled->spans.size / sizeof *spans; i++)
        if (!output->calls->write(output, spans[i], err))
            return false;
    return true;
}

void spool_rewind(struct spool *spool)
{
    spool->used = 0;
}

void spool_free(struct spool *spool)
{
    for (size_t i = 0; i < block_count(spool); i++)
        (void)munmap(blocks(spool)[i], BLOCK_SIZE);
    buf_free(&spool->blocks);
    spool->used = 0;
}
