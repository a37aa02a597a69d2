/* base64.h: RFC 4648's standard alphabet. */
#ifndef CODEC_BASE64_H
#define CODEC_BASE64_H

#include "base/buf.h"

void base64_encode(struct buf *out, struct bytes bytes);

/* `out` has room for `text.size` bytes. Padding is optional; anything else outside the alphabet gives false. */
MUST_USE bool base64_decode(struct bytes text, char *out, size_t *size);

#endif
