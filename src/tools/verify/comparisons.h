/* comparisons.h: the sums and counters of each target table, which the tasks of both sides add to.
 * The list's lock guards what any thread may add to a comparison. Between passes only the verifier's thread runs,
 * and it needs no lock. */
#ifndef TOOLS_VERIFY_COMPARISONS_H
#define TOOLS_VERIFY_COMPARISONS_H

#include "tools/verify/record.h"
#include "tools/verify/record_spool.h"
#include "tools/verify/verify.h"

enum { BUCKET_BITS = 10, BUCKETS = 1 << BUCKET_BITS };

/* One target table, and all the source tables that fill it. */
struct comparison {
    /* Set when the comparison is made. */
    size_t index;         /* In the list. */
    const char *location; /* Tells the target from all others: the `place` of its read_back. */
    size_t width;         /* The target's columns, with those that are not compared. */
    size_t *positions;    /* Where the compared columns are in the first source table. */

    /* Read-only during a pass. */
    bool finished; /* The first pass was enough for this table, so the second skips it. */
    bool *wanted;  /* In the second pass: the buckets whose records are kept. */

    /* Under the list's lock. */
    struct verified_table result;
    uint64_t sums[BUCKETS]; /* The source's hashes, less the target's. */

    struct record_chain records; /* Under the spool's lock. */
    bool target_queued;          /* Atomic. This pass has asked for the target already. */
};

/* One source table and its target. It is read-only once planned, and lives as long as its entry's writer. */
struct table_pair {
    size_t entry, table; /* Where its source table is in the job. */
    struct comparison *comparison;
    struct read_back back;
    struct record_layout layout;
    const struct schema *from;    /* The source's columns. */
    const struct schema *written; /* What the job casts them to; NULL where values keep their own types. */
    struct fit_rules fit;
    const char *path; /* The JSON path of the writer's parameters. */
};

struct comparisons;

struct comparisons *comparisons_new(void);       /* NULL if memory runs out. */
void comparisons_free(struct comparisons *list); /* Accepts NULL. */

/* These three are for the verifier's thread, which also plans the source's run. */
/* Borrows the comparison. False if memory runs out. */
MUST_USE bool comparisons_add(struct comparisons *list, struct comparison *comparison);
size_t comparisons_count(const struct comparisons *list);
struct comparison *comparisons_at(const struct comparisons *list, size_t index);

/* The rest are for any thread. */
void comparisons_count_rows(struct comparisons *list, struct comparison *comparison, enum side side, uint64_t rows);
void comparisons_count_rejects(struct comparisons *list, struct comparison *comparison, enum side side, uint64_t rows);
void comparisons_add_sums(struct comparisons *list, struct comparison *comparison, enum side side,
                          const uint64_t sums[BUCKETS]);
void comparisons_add_adjustment(struct comparisons *list, struct comparison *comparison,
                                const struct adjustment_report *adjustment);
/* Records why the target could not be read. */
void comparisons_set_error(struct comparisons *list, struct comparison *comparison, const char *text);
/* The rows read so far, of all tables. */
void comparisons_total_rows(struct comparisons *list, uint64_t rows[SIDES]);

#endif
