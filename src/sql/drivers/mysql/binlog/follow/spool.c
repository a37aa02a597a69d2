#include "sql/drivers/mysql/binlog/follow/spool.h"

#include <unistd.h>

#include "base/scratch.h"

enum { MEMORY_LIMIT = 4 << 20 };

static bool spill(struct row_spool *spool, struct err *err)
{
    if (!spool->has_file)
        spool->file = scratch_open(err);
    spool->has_file = spool->file >= 0;
    if (!spool->has_file || !scratch_write(spool->file, spool->file_size, buf_bytes(&spool->tail), err))
        return err_wrap(err, "keeping a large transaction");
    spool->file_size += spool->tail.size;
    spool->tail.size = 0;
    return true;
}

bool binlog_spool_add(struct row_spool *spool, const struct spooled_rows *rows, struct err *err)
{
    if (spool->tail.size >= MEMORY_LIMIT && !spill(spool, err))
        return false;
    buf_add(&spool->tail, rows, sizeof *rows);
    buf_add_bytes(&spool->tail, rows->rows.present[0]);
    buf_add_bytes(&spool->tail, rows->rows.present[1]);
    buf_add_bytes(&spool->tail, rows->rows.images);
    return buf_ok(&spool->tail, err);
}

void binlog_spool_cut(struct row_spool *spool, uint64_t size)
{
    spool->file_size = MIN_OF(spool->file_size, size);
    spool->tail.size = size - spool->file_size;
    spool->taken = 0;
    if (size == 0 && spool->has_file) {
        close(spool->file);
        spool->has_file = false;
    }
}

/* No record is partly in the file. */
static const char *take_bytes(struct row_spool *spool, size_t size, struct err *err)
{
    uint64_t start = spool->taken;
    spool->taken += size;
    if (start >= spool->file_size)
        return buf_bytes(&spool->tail).data + (start - spool->file_size);
    char *room = buf_reserve(&spool->loaded, size);
    if (!room)
        err_no_memory(err);
    return room && scratch_read(spool->file, start, room, size, err) ? room : NULL;
}

bool binlog_spool_take(struct row_spool *spool, struct spooled_rows *rows, struct err *err)
{
    const char *at = take_bytes(spool, sizeof *rows, err);
    if (!at)
        return false;
    memcpy(rows, at, sizeof *rows);
    struct bytes *present = rows->rows.present;
    at = take_bytes(spool, present[0].size + present[1].size + rows->rows.images.size, err);
    if (!at)
        return false;
    present[0].data = at;
    present[1].data = at + present[0].size;
    rows->rows.images.data = present[1].data + present[1].size;
    return true;
}

void binlog_spool_free(struct row_spool *spool)
{
    binlog_spool_cut(spool, 0);
    buf_free(&spool->tail);
    buf_free(&spool->loaded);
}
