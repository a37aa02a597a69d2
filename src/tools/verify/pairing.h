/* pairing.h: decides which comparison a source table joins, on which columns, and by which key.
 * It owns the comparisons that it makes. Only the verifier's thread uses it, so it has no lock. */
#ifndef TOOLS_VERIFY_PAIRING_H
#define TOOLS_VERIFY_PAIRING_H

#include "tools/verify/comparisons.h"

struct pairing;

/* NULL if memory runs out. */
struct pairing *pairing_new(const struct verify_options *options, struct comparisons *comparisons);
void pairing_free(struct pairing *pairing); /* Accepts NULL. */

/* Gives the pair its comparison, which may be new, and its layout, which lives in `arena`. */
MUST_USE bool pairing_add(struct pairing *pairing, struct table_pair *pair, const struct table *source,
                          struct arena *arena, struct err *err);
/* Once all tables are paired: fails if --ignore names a column that none of them has. */
MUST_USE bool pairing_check_ignored(const struct pairing *pairing, struct err *err);

#endif
