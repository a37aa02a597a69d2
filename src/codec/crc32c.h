/* crc32c.h: Castagnoli's checksum. zlib has the other CRC-32, and Adler-32. */
#ifndef CODEC_CRC32C_H
#define CODEC_CRC32C_H

#include "rowferry/value.h"

uint32_t crc32c(struct bytes data);

#endif
