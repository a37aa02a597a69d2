/* runs_write.h: ORC's run-length codings, for writing. Each call ends its last run. */
#ifndef FORMAT_ORC_RUNS_WRITE_H
#define FORMAT_ORC_RUNS_WRITE_H

#include "base/buf.h"

void runs_write_bytes(struct buf *out, struct bytes bytes);
/* In the second version. Values without a sign are below 2^63. */
void runs_write_integers(struct buf *out, const uint64_t *values, size_t count, bool is_signed);

#endif
