/* source.h: runs the job with a stand-in for each writer, which hashes the rows in place of writing them.
 * The real writer only describes the target and names the reader that reads it back. */
#ifndef TOOLS_VERIFY_SOURCE_H
#define TOOLS_VERIFY_SOURCE_H

#include "tools/verify/pass.h"

/* Makes one pass: reads every entry's source, and meanwhile its targets. For the verifier's thread. */
MUST_USE bool verify_read_sides(const struct verify_pass *pass, struct err *err);

#endif
