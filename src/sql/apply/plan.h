/* plan.h: merges a run of changes into a set with one entry for each key. Applying the entries in any order gives
 * the same table as applying the changes one by one. It asks no server, and keeps no state. */
#ifndef SQL_APPLY_PLAN_H
#define SQL_APPLY_PLAN_H

#include "sql/apply/misses.h"
#include "sql/apply/table.h"

#define NO_ROW UINT32_MAX

/* The net effect of one key's changes. */
struct set_entry {
    uint64_t rank; /* Entries are applied in its order. */
    uint32_t first_row;
    uint32_t early_updates; /* Updates before any insert or delete: they miss if the row is missing now. */
    uint8_t operation;      /* ROW_INSERT, ROW_UPDATE or ROW_DELETE; ROW_REKEY only keeps a key out of the set. */
    bool delete_first;      /* The insert follows a delete, so the stored row's other columns must not survive. */
    uint32_t *sources;      /* By field: the row that has its value, or NO_ROW. */
};

struct change_set {
    size_t end; /* The row after its last. */
    struct set_entry *entries;
    size_t count;
    uint32_t *rekeys; /* The ROW_REKEY changes, which are applied one by one after the entries. */
    size_t rekey_count;
    struct misses misses; /* Updates after a delete, which are sure to find no row. */
};

/* Takes as many rows from `first` up to `end` as can be applied together. If row `first` can be in no set, as with a
 * truncate, the set ends after it and has no entry. The set lives in `arena`. False when memory runs out. */
MUST_USE bool sql_plan_set(const struct batch *batch, size_t first, size_t end, struct arena *arena,
                           struct change_set *set);

#endif
