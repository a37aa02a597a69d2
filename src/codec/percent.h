/* percent.h: the %XX escapes of URLs, and of Hive's partition folders. */
#ifndef CODEC_PERCENT_H
#define CODEC_PERCENT_H

#include "base/buf.h"

/* In the query of a URL a plus sign stands for a space. In a path or a password it is itself. */
enum plus_sign { PLUS_KEPT, PLUS_IS_SPACE };

/* Decodes in place, and gives the new size. A "%" that no two hexadecimal digits follow stays as it is. */
size_t percent_decode(char *text, size_t size, enum plus_sign plus);

/* A decoded copy with a zero byte after it. NULL when memory runs out. */
char *percent_decoded(struct arena *arena, struct bytes text, enum plus_sign plus);

/* Appends `text`, escaping all but letters, digits, "-._~" and the characters of `kept`. */
void percent_encode(struct buf *out, const char *text, const char *kept);

#endif
