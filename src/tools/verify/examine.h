/* examine.h: names the rows that differ. It sorts the records of the buckets whose sum is not zero, which brings
 * equal rows together and, around them, the rows of one key. For the verifier's thread, between passes. */
#ifndef TOOLS_VERIFY_EXAMINE_H
#define TOOLS_VERIFY_EXAMINE_H

#include "tools/verify/comparisons.h"
#include "tools/verify/pass.h"

/* Adds the differences to the comparison's result. The examples live in `arena`. */
MUST_USE bool verify_examine(const struct verify_pass *pass, struct comparison *comparison, struct arena *arena,
                             struct err *err);

#endif
