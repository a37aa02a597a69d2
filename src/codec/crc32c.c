#include "codec/crc32c.h"

#include <pthread.h>

#include "base/bytes.h"

static uint32_t table[256];

static void fill_table(void)
{
    for (uint32_t i = 0; i < COUNT_OF(table); i++) {
        uint32_t crc = i;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? UINT32_C(0x82F63B78) : 0);
        table[i] = crc;
    }
}

uint32_t crc32c(struct bytes data)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, fill_table);
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < data.size; i++)
        crc = crc >> 8 ^ table[(crc ^ (uint8_t)data.data[i]) & 0xFF];
    return ~crc;
}
