/* misses.h: a miss is a change that found no row: an update, or a delete from a table without a key. */
#ifndef SQL_APPLY_MISSES_H
#define SQL_APPLY_MISSES_H

#include <stddef.h>
#include <stdint.h>

/* The misses of one attempt, which may yet be undone. */
struct misses {
    size_t count;
    size_t first_row;
};

static inline void misses_add(struct misses *misses, size_t row, size_t count)
{
    if (count > 0 && (misses->count == 0 || row < misses->first_row))
        misses->first_row = row;
    misses->count += count;
}

/* These outlive an applier, which ends with its connection. */
struct miss_counters {
    uint64_t in_transaction;
    uint64_t logged; /* How many warnings the run has logged. */
};

#endif
