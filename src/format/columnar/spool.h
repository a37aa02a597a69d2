/* spool.h: holds the finished pages of all columns until their row group is written. It never moves them, and reuses
 * its memory, since fresh memory costs more than encoding does. A zeroed spool is ready for use. */
#ifndef FORMAT_COLUMNAR_SPOOL_H
#define FORMAT_COLUMNAR_SPOOL_H

#include "base/buf.h"
#include "storage/store.h"

struct spool {
    struct buf blocks; /* The address of each block. */
    size_t used;
};

/* One column's bytes in a spool. */
struct spooled {
    struct buf spans; /* A struct bytes for each. */
    size_t size;
};

MUST_USE bool spool_add(struct spool *spool, struct spooled *to, struct bytes data, struct err *err);
MUST_USE bool spooled_write(const struct spooled *spooled, struct output *output, struct err *err);

/* Forgets all that was spooled, and keeps the memory. */
void spool_rewind(struct spool *spool);
void spool_free(struct spool *spool);

#endif
