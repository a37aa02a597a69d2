/* writes.h: holds the rows that one round writes and deletes, and gives them to the job's own writer. It does that by
 * running each entry again, with a reader of these rows in place of the entry's own. */
#ifndef TOOLS_REPAIR_WRITES_H
#define TOOLS_REPAIR_WRITES_H

#include "tools/repair/tables.h"

/* In the order in which they are done. Upserts come first, so that no row refers to one that is deleted. */
enum write_step { STEP_UPSERT, STEP_DELETE, STEP_INSERT, STEPS };

struct writes;

struct writes *writes_new(const struct repair_tables *tables, struct err *err);
void writes_free(struct writes *writes); /* Accepts NULL. */

/* `table` is the number of a source table in the whole job, or for a delete that of a target table. `values` is a
 * packed row of that table. */
MUST_USE bool writes_add(struct writes *writes, enum write_step step, size_t table, struct bytes key,
                         struct bytes values, struct err *err);
/* Call it once. A row that the target refuses is logged, and is no failure. */
MUST_USE bool writes_apply(struct writes *writes, struct verifier *verifier, const struct job *job, struct err *err);

#endif
