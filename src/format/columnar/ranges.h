/* ranges.h: a file's byte ranges in few requests and bounded memory, since on a remote store each read is a request.
 * Ranges that are planned together and lie close share one read. One that is too large is read in windows. */
#ifndef FORMAT_COLUMNAR_RANGES_H
#define FORMAT_COLUMNAR_RANGES_H

#include "format/columnar/allowance.h"
#include "storage/store.h"

/* Read from front to back. ARENA_SLACK bytes after `held` may be read. */
struct range {
    uint64_t offset, end; /* The offsets in the file of the bytes that have not been taken. */
    struct bytes held;    /* The first of those bytes, as far as they are in memory. */
    size_t window;
    struct room room;
};

struct ranges {
    struct input *input;
    uint64_t file_size;
    struct allowance *allowance;
    struct room tail, shared, planned;
    size_t tail_size, planned_count;
};

/* The file's last `size` bytes, or all of a smaller file; maybe more. They stay until the next call. */
MUST_USE bool ranges_tail(struct ranges *ranges, uint64_t size, struct bytes *tail, struct err *err);

/* Points `range` at these bytes, which can be read after the next ranges_fetch. That fetch ends all earlier ranges. */
MUST_USE bool ranges_plan(struct ranges *ranges, struct range *range, uint64_t offset, uint64_t size, struct err *err);
MUST_USE bool ranges_fetch(struct ranges *ranges, struct err *err);
void ranges_free(struct ranges *ranges);

/* Makes `held` at least `size` bytes, or all that is left. Bytes that were taken earlier may move. */
MUST_USE bool range_hold(struct ranges *ranges, struct range *range, uint64_t size, struct err *err);

static inline uint64_t range_left(const struct range *range)
{
    return range->end - range->offset;
}

/* Takes `size` of the bytes that are held. */
static inline struct bytes range_take(struct range *range, size_t size)
{
    struct bytes taken = {range->held.data, size};
    range->held = (struct bytes){taken.data + size, range->held.size - size};
    range->offset += size;
    return taken;
}

#endif
