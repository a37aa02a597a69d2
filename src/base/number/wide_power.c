#include "base/number/wide_power.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Room for 10^325 above two empty limbs, and for 128 bits of 2^1279 / 10^292. */
enum { LIMBS = 20 };

static uint128 table[WIDE_POWER_MAX - WIDE_POWER_MIN + 1];
static atomic_bool table_ready;

static uint128 highest_bits(const uint64_t *limbs, bool inexact)
{
    int top = LIMBS - 1;
    while (top > 2 && limbs[top] == 0)
        top--;
    int shift = __builtin_clzll(limbs[top]);
    uint128 low = (uint128)limbs[top - 2] << shift;
    uint128 bits = ((uint128)limbs[top] << 64 | limbs[top - 1]) << shift | low >> 64;
    inexact |= (uint64_t)low != 0;
    for (int i = 0; i < top - 2; i++)
        inexact |= limbs[i] != 0;
    return bits + inexact;
}

static void fill_table(void)
{
    uint64_t rising[LIMBS] = {[2] = 1};
    for (int power = 0; power <= WIDE_POWER_MAX; power++) {
        table[power - WIDE_POWER_MIN] = highest_bits(rising, false);
        uint128 carry = 0;
        for (int i = 0; i < LIMBS; i++) {
            carry = (carry >> 64) + (uint128)rising[i] * 10;
            rising[i] = (uint64_t)carry;
        }
    }
    uint64_t falling[LIMBS] = {[LIMBS - 1] = UINT64_C(1) << 63};
    for (int power = -1; power >= WIDE_POWER_MIN; power--) {
        uint128 rest = 0;
        for (int i = LIMBS - 1; i >= 0; i--) {
            rest = rest << 64 | falling[i];
            falling[i] = (uint64_t)(rest / 10);
            rest -= (uint128)falling[i] * 10;
        }
        table[power - WIDE_POWER_MIN] = highest_bits(falling, true);
    }
    atomic_store_explicit(&table_ready, true, memory_order_release);
}

uint128 wide_power(int power)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!atomic_load_explicit(&table_ready, memory_order_acquire))
        (void)pthread_once(&once, fill_table);
    return table[power - WIDE_POWER_MIN];
}
