/* postponed.h: rows that wait for the end of the run. A strict upsert matches a row on one key. If the row's value
 * in another unique key still belongs to a row that the run has yet to update, the server refuses it. It is then
 * kept here, and second_pass.h writes it after all the others.
 *
 * Any thread. A list belongs to one task until postponed_commit takes it over. There is one lock, under which no
 * other is taken. */
#ifndef SQL_WRITE_LOAD_POSTPONED_H
#define SQL_WRITE_LOAD_POSTPONED_H

#include "sql/write/target/plan.h"

enum { POSTPONED_BATCH_ROWS = 256, POSTPONED_BATCH_BYTES = 1 << 18 };

/* An item of a list; NULL is the empty list. */
struct postponed_rows {
    struct batch batch;
    size_t split;
    size_t memory; /* What it counts for against the limit on all lists. */
    struct postponed_rows *next;
};

struct postponed;
struct postponed *postponed_new(struct write_plan *plan); /* In the plan's arena; NULL when memory runs out. */
void postponed_free(struct postponed *postponed);         /* Accepts NULL. */

/* Adds a copy of the row to the list. False if too many rows are waiting already, or memory runs out. */
bool postponed_add(struct postponed *postponed, const struct route *route, size_t split, const struct batch *batch,
                   size_t row, struct postponed_rows **list);
/* Takes over the list of a transaction that has committed, and leaves it empty. */
void postponed_commit(struct postponed *postponed, const struct route *route, struct postponed_rows **list);
/* Hands the route's committed rows to the caller. */
struct postponed_rows *postponed_take(struct postponed *postponed, const struct route *route);
/* Frees the list's rows, and leaves it empty. */
void postponed_discard(struct postponed *postponed, struct postponed_rows **list);

void postponed_move(struct postponed_rows **to, struct postponed_rows **from);
/* Copies the row, and its values as they were read, which the reject file needs. `to` must have room. */
MUST_USE bool postponed_copy_row(struct batch *to, const struct batch *from, size_t row);

#endif
