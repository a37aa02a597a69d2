/* repair.h: verifies a copy, and then writes only the rows that differ.
 *
 * The verification names the suspects. Then come rounds, each of which reads the suspects again on both sides. A row
 * is written only if it still differs and the target's copy has not changed since the reading before, so neither a
 * source that moves nor another writer of the target causes a false repair. The last round finds nothing to write.
 *
 *   tables.h    what is known of each target table, and of each entry of the job
 *   suspects.h  the rows to read again, and what the two sides now have for them
 *   judge.h     decides what to do about each suspect
 *   writes.h    holds the rows to write and to delete, and gives them to the job's own writer through feeds.h
 *
 * All runs on the caller's thread, except where a header says otherwise. */
#ifndef TOOLS_REPAIR_REPAIR_H
#define TOOLS_REPAIR_REPAIR_H

#include "tools/verify/verify.h"

#define REPAIR_USUAL_DELETES (-1)

struct repair_options {
    bool dry_run;
    int64_t max_deletes; /* For each table. REPAIR_USUAL_DELETES allows up to half of its rows. */
};

struct repair;

/* Sets `verifying->watcher`, so that a verifier with those options tells the repair what it finds. All three arguments
 * must outlive the repair. */
struct repair *repair_new(const struct job *job, struct verify_options *verifying, const struct repair_options *options,
                          struct err *err);
/* Follows verifier_run, and completes its verdict. */
void repair_run(struct repair *repair, struct verifier *verifier, struct verdict *verdict);
void repair_free(struct repair *repair); /* Accepts NULL. The verdict's repairs go with it. */

#endif
