/* suspects.h: the rows that one round reads again, and what the two sides then have for them. All goes through an
 * external sort, so memory does not grow with the differences.
 *
 * The suspects are added first. While the sides are read, any thread may ask about them and add rows. */
#ifndef TOOLS_REPAIR_SUSPECTS_H
#define TOOLS_REPAIR_SUSPECTS_H

#include "tools/verify/watcher.h"

enum finding {
    FOUND_EQUAL,
    FOUND_MOVING,   /* The target's row is not as the last reading expected, so it is left for now. */
    FOUND_REPEATED, /* The key names several rows, so there is no telling which to write. */
    FOUND_MISSING,
    FOUND_EXTRA,
    FOUND_DIFFERENT,
};

/* A row that differed in the last reading. */
struct suspect {
    struct bytes key;
    struct bytes target;  /* With a key: the record that the target should have now; empty for none. */
    int64_t surplus;      /* Without one: how many more copies of the row the source had than the target. */
    enum finding mending; /* What an earlier round has tried to mend; FOUND_EQUAL if none has. */
    uint64_t mended_rows;
};

/* What one side has under a suspect's key. */
struct side_rows {
    uint64_t count;
    /* Of the first. `source_table` is its number among those of the whole job. */
    struct bytes record, values;
    size_t source_table;
};

struct reading {
    struct suspect suspect;
    uint64_t differences; /* How many the last reading had under this key. */
    struct side_rows sides[SIDES];
};

struct suspects;

struct suspects *suspects_new(struct err *err);
void suspects_free(struct suspects *suspects); /* Accepts NULL. */

/* `table` is a comparison's index, and `keyed` says whether that has a key. */
MUST_USE bool suspects_add(struct suspects *suspects, size_t table, bool keyed, const struct suspect *suspect,
                           struct err *err);
uint64_t suspects_total(const struct suspects *suspects);
bool suspects_has_table(const struct suspects *suspects, size_t table);
/* The first values of the table's keys, if those are few and all integers; otherwise NULL. */
const int64_t *suspects_ids(const struct suspects *suspects, size_t table, size_t *count);
/* True for every suspect, and for a few other keys. */
bool suspects_may_have(const struct suspects *suspects, size_t table, struct bytes key);
MUST_USE bool suspects_add_row(struct suspects *suspects, size_t table, size_t source_table,
                               const struct watched_row *row, struct err *err);

/* After the reading: visits each of the table's suspects. The reading lasts only for the call. */
typedef bool reading_visitor(void *context, const struct reading *reading, struct err *err);
MUST_USE bool suspects_each(struct suspects *suspects, size_t table, reading_visitor *visit, void *context,
                            struct err *err);

#endif
