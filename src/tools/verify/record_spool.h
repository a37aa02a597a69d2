/* record_spool.h: keeps the records of both sides in one temporary file, in case a bucket's sum is not zero.
 * Any thread may add to it. The spool's lock guards its state and every `struct record_chain`. */
#ifndef TOOLS_VERIFY_RECORD_SPOOL_H
#define TOOLS_VERIFY_RECORD_SPOOL_H

#include "base/buf.h"
#include "tools/verify/verify.h"

struct record_spool;

/* The blocks of one comparison. It starts zeroed. */
struct record_chain {
    uint64_t last_block; /* The block's offset plus one; 0 if there is none. */
    bool incomplete;     /* Some records were not kept. */
};

/* A block holds the records of one batch: a block_head, and then each record behind a record_head. */
struct block_head {
    uint64_t previous; /* The chain's `last_block` before this one. */
    uint32_t size, side;
};

struct __attribute__((packed)) record_head {
    uint32_t size;
    uint16_t bucket;
};

/* Blocks that would take the file beyond `max_bytes` are dropped. NULL if memory runs out. */
struct record_spool *record_spool_new(uint64_t max_bytes);
void record_spool_free(struct record_spool *spool); /* Accepts NULL. */

/* For rows that will not be read again: lifts the limit, and makes a block that cannot be written an error. */
void record_spool_keep_all(struct record_spool *spool);
bool record_spool_keeps_all(struct record_spool *spool);

/* `block` starts with room for its block_head, which this fills. */
MUST_USE bool record_spool_add(struct record_spool *spool, struct record_chain *chain, enum side side,
                               struct buf *block, struct err *err);

/* The last two are for the time between passes, when nothing is added. */
typedef bool record_visitor(void *context, enum side side, struct bytes record, struct err *err);
/* Visits the chain's records of the buckets whose entry in `sums` is not zero. */
MUST_USE bool record_spool_each_suspect(const struct record_spool *spool, const struct record_chain *chain,
                                        const uint64_t *sums, record_visitor *visit, void *context, struct err *err);
/* Drops the file, after which no chain may be read. */
void record_spool_clear(struct record_spool *spool);

#endif
