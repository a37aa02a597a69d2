#include "sql/drivers/mysql/binlog/payload.h"

#if HAVE_ZSTD
#include <zstd.h>
#endif

#include "sql/drivers/mysql/binlog/events.h"
#include "sql/drivers/mysql/binlog/numbers.h"

enum { PIECE = 128 * 1024, SIZE_AT = 9 };

void payload_open(struct payload *payload, struct bytes input, bool compressed)
{
    payload->input = input;
    payload->compressed = compressed;
    payload->is_open = true;
    payload->taken = 0;
    buf_clear(&payload->output);
}

static bool inflate_piece(struct payload *payload, struct err *err)
{
#if HAVE_ZSTD
    if (!payload->inflater)
        payload->inflater = ZSTD_createDStream();
    ZSTD_inBuffer in = {payload->input.data, payload->input.size, 0};
    ZSTD_outBuffer out = {buf_reserve(&payload->output, PIECE), PIECE, 0};
    if (!payload->inflater || !out.dst)
        return err_no_memory(err);
    do {
        if (ZSTD_isError(ZSTD_decompressStream(payload->inflater, &out, &in)))
            return refuse_damaged("compressed transaction", err);
    } while (out.pos == 0 && in.pos < in.size);
    payload->input = (struct bytes){payload->input.data + in.pos, in.size - in.pos};
    payload->output.size += out.pos;
    if (out.pos == 0)
        ZSTD_DCtx_reset(payload->inflater, ZSTD_reset_session_only);
    return true;
#else
    (void)payload;
    return err_set(err, ERR_FATAL, "the binary log is compressed, and this build lacks libzstd");
#endif
}

static bool read_piece(struct payload *payload, struct err *err)
{
    if (payload->compressed)
        return inflate_piece(payload, err);
    buf_add_bytes(&payload->output, payload->input);
    payload->input.size = 0;
    return buf_ok(&payload->output, err);
}

bool payload_next(struct payload *payload, struct bytes *event, struct err *err)
{
    struct buf *output = &payload->output;
    for (;;) {
        size_t held = output->size - payload->taken;
        size_t size = held >= BINLOG_HEADER_SIZE ? load_le32(output->data + payload->taken + SIZE_AT) : SIZE_MAX;
        if (size <= held) {
            *event = (struct bytes){output->data + payload->taken, size};
            payload->taken += size;
            return true;
        }
        if (payload->taken > 0)
            memmove(output->data, output->data + payload->taken, held);
        output->size = held;
        payload->taken = 0;
        if (!read_piece(payload, err))
            return false;
        if (output->size == held) {
            payload->is_open = false;
            return held == 0 || refuse_damaged("compressed transaction", err);
        }
    }
}

void payload_free(struct payload *payload)
{
#if HAVE_ZSTD
    ZSTD_freeDStream(payload->inflater);
#endif
    buf_free(&payload->output);
}
