/* lzo.h: decompresses LZO1X blocks. The usual library is under the GPL, so it is not linked. */
#ifndef CODEC_COMPRESS_LZO_H
#define CODEC_COMPRESS_LZO_H

#include "rowferry/err.h"
#include "rowferry/value.h"

/* False if the block is damaged, or larger than `room`. */
MUST_USE bool lzo_decompress(struct bytes packed, char *out, size_t room, size_t *size);

#endif
