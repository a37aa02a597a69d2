/* table.h: what a swap keeps for each target table. Private to this folder. */
#ifndef SQL_WRITE_SWAP_TABLE_H
#define SQL_WRITE_SWAP_TABLE_H

#include <stdatomic.h>

#include "sql/write/swap/filter.h"

struct swap_table {
    const struct target_table *planned;
    struct swap_filter filter;
    const char *staging; /* The table that takes the rows. NULL before swap_lock, and where none is needed. */
    bool holds_staging;  /* It creates and drops that table. Not so for a second mention of one target. */
    atomic_uint_least64_t rows_staged; /* The only member that tasks write. */
};

#endif
