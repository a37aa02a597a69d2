/* judge.h: decides what to do about a suspect that has been read again. It keeps no state. */
#ifndef TOOLS_REPAIR_JUDGE_H
#define TOOLS_REPAIR_JUDGE_H

#include "tools/repair/suspects.h"

/* What may be done to a table. */
struct repair_rules {
    bool keyed;
    bool upserts; /* Writing a row replaces the one with its key. Otherwise that must be deleted. */
    bool ignores_extra;
};

struct judgement {
    enum finding finding;
    uint64_t rows;            /* How many differ. */
    uint64_t writes, deletes; /* How often to write the source's row, and to delete the target's. */
    struct suspect next;      /* For the next reading, once that is done. It points into this one. */
};

struct judgement judge(const struct reading *reading, struct repair_rules rules);

#endif
