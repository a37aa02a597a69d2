/* load.h: the part of the writer that moves rows. Each split has a task, on its channel's writer thread:
 *
 *   task.h         screens a batch, has its session write it, and records progress at each commit
 *   session.h      one connection and its transaction; finds the rows that the server refuses
 *   repeats.h      rows of one run that have the same key
 *   postponed.h    rows that must wait for the others
 *   second_pass.h  writes those at the end
 *
 * `struct load` is what the tasks of one writer have in common. The writer owns it. No lock of this folder is taken
 * while another is held. */
#ifndef SQL_WRITE_LOAD_LOAD_H
#define SQL_WRITE_LOAD_LOAD_H

#include "sql/apply/misses.h"
#include "sql/write/links/waiting.h"
#include "sql/write/load/postponed.h"
#include "sql/write/load/repeats.h"
#include "sql/write/swap/swap.h"

struct load {
    struct write_plan *plan;
    struct swap *swap;
    struct waiting *waiting;
    struct repeats *repeats;
    struct postponed *postponed;
    bool skips_syncs;            /* Set before any task starts: see steps/sync.h. */
    struct miss_counters misses; /* Belongs to the one task that applies changes. */
};

/* load_destroy follows even a failure, and also accepts a load that is all zero. */
MUST_USE bool load_init(struct load *load, struct write_plan *plan, struct swap *swap, struct waiting *waiting,
                        struct err *err);
void load_destroy(struct load *load);

#endif
