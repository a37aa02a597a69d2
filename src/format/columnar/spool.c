#include "format/columnar/spool.h"

#include "format/columnar/huge_pages.h"

static char **blocks(const struct spool *spool)
{
    return (char **)spool->blocks.data;
}

static size_t block_count(const struct spool *spool)
{
    return spool->blocks.size / sizeof(char *);
}

static bool add_block(struct spool *spool)
{
    char *block = buf_reserve(&spool->blocks, sizeof block) ? huge_pages_map(HUGE_PAGE, block_count(spool) > 0) : NULL;
    if (!block)
        return false;
    buf_add(&spool->blocks, (const void *)&block, sizeof block);
    return true;
}

bool spool_add(struct spool *spool, struct spooled *to, struct bytes data, struct err *err)
{
    for (size_t done = 0, step; done < data.size; done += step) {
        size_t index = spool->used / HUGE_PAGE, offset = spool->used % HUGE_PAGE;
        if (index == block_count(spool) && !add_block(spool))
            return err_no_memory(err);
        step = MIN_OF(data.size - done, HUGE_PAGE - offset);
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
        huge_pages_unmap(blocks(spool)[i], HUGE_PAGE);
    buf_free(&spool->blocks);
    spool->used = 0;
}
