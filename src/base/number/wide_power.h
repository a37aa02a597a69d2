/* wide_power.h: powers of ten to 128 bits, for converting between binary floating point and decimal digits. */
#ifndef BASE_NUMBER_WIDE_POWER_H
#define BASE_NUMBER_WIDE_POWER_H

#include <stdint.h>

typedef unsigned __int128 uint128;

enum { WIDE_POWER_MIN = -292, WIDE_POWER_MAX = 324 };

/* The highest 128 bits of ten to the `power`, rounded up. The first call works the table out. Thread-safe. */
uint128 wide_power(int power);

/* The place of that power's highest bit. */
static inline int floor_log2_of_power(int power)
{
    return power * 1741647 >> 19;
}

/* The highest 128 bits of the 192-bit product. */
static inline uint128 wide_multiply(uint128 wide, uint64_t factor)
{
    return (wide >> 64) * factor + ((uint128)(uint64_t)wide * factor >> 64);
}

#endif
