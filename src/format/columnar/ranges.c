#include "format/columnar/ranges.h"

#include <stdlib.h>

#include "base/bytes.h"

enum {
    FIRST_TAIL = 256 * 1024,
    MAX_HELD = 24 * 1024 * 1024,
    MAX_HELD_LOCALLY = 2 * 1024 * 1024,
    MIN_WINDOW = 16 * 1024,
    WIDEST_GAP = 128 * 1024, /* Bytes that cost less to read and drop than another request does. */
};

bool ranges_tail(struct ranges *ranges, uint64_t size, struct bytes *tail, struct err *err)
{
    size = MIN_OF(MAX_OF(size, (uint64_t)FIRST_TAIL), ranges->file_size);
    if (size > ranges->tail_size || !ranges->tail.data) {
        size_t more = size - ranges->tail_size;
        if (!room_reserve(&ranges->tail, size, ranges->allowance, err))
            return false;
        memmove(ranges->tail.data + more, ranges->tail.data, ranges->tail_size);
        ranges->tail_size = size;
        if (!input_read_range(ranges->input, ranges->file_size - size, ranges->tail.data, more, err))
            return false;
    }
    *tail = (struct bytes){ranges->tail.data, ranges->tail_size};
    return true;
}

static struct range **planned(const struct ranges *ranges)
{
    return (struct range **)ranges->planned.data;
}

bool ranges_plan(struct ranges *ranges, struct range *range, uint64_t offset, uint64_t size, struct err *err)
{
    if (offset > ranges->file_size || size > ranges->file_size - offset)
        return err_set(err, ERR_FATAL, "data is said to lie beyond the end of the file, which is damaged");
    if (range->room.capacity > size)
        room_free(&range->room, ranges->allowance);
    *range = (struct range){.offset = offset, .end = offset + size, .held = {"", 0}, .room = range->room};
    uint64_t tail_offset = ranges->file_size - ranges->tail_size;
    if (size > 0 && offset >= tail_offset)
        range->held = (struct bytes){ranges->tail.data + (offset - tail_offset), size};
    if (range->held.size == size)
        return true;
    size_t needed = (ranges->planned_count + 1) * sizeof(struct range *);
    if (needed > ranges->planned.capacity && !room_reserve(&ranges->planned, 2 * needed, ranges->allowance, err))
        return false;
    planned(ranges)[ranges->planned_count++] = range;
    return true;
}

static int by_offset(const void *left, const void *right)
{
    uint64_t a = (*(struct range *const *)left)->offset, b = (*(struct range *const *)right)->offset;
    return (a > b) - (a < b);
}

/* Takes the ranges from `*next` on that one read should cover, and returns where that read ends. */
static uint64_t take_neighbours(struct range *const *list, size_t count, size_t *next, uint64_t widest_gap)
{
    uint64_t end = list[*next]->offset;
    for (; *next < count && list[*next]->offset <= end + widest_gap; ++*next)
        end = MAX_OF(end, list[*next]->end);
    return end;
}

static uint64_t size_when_joined(struct range *const *list, size_t count, uint64_t widest_gap)
{
    uint64_t total = 0;
    for (size_t next = 0; next < count;) {
        uint64_t start = list[next]->offset;
        total += take_neighbours(list, count, &next, widest_gap) - start;
    }
    return total;
}

static bool fetch_whole(struct ranges *ranges, size_t count, uint64_t budget, struct err *err)
{
    struct range **list = planned(ranges);
    uint64_t gap = size_when_joined(list, count, WIDEST_GAP) <= budget ? WIDEST_GAP : 0;
    if (!room_reserve(&ranges->shared, size_when_joined(list, count, gap), ranges->allowance, err))
        return false;
    char *out = ranges->shared.data;
    for (size_t next = 0; next < count;) {
        size_t first = next;
        uint64_t start = list[first]->offset, size = take_neighbours(list, count, &next, gap) - start;
        if (!input_read_range(ranges->input, start, out, size, err))
            return false;
        for (size_t i = first; i < next; i++)
            list[i]->held = (struct bytes){out + (list[i]->offset - start), range_left(list[i])};
        out += size;
    }
    return true;
}

bool ranges_fetch(struct ranges *ranges, struct err *err)
{
    struct range **list = planned(ranges);
    size_t count = ranges->planned_count, whole = 0;
    ranges->planned_count = 0;
    if (count == 0)
        return true;
    qsort((void *)list, count, sizeof(struct range *), by_offset);
    size_t most = ranges->input->local ? MAX_HELD_LOCALLY : MAX_HELD;
    uint64_t budget = MIN_OF(most, ranges->allowance->limit / 4), total = size_when_joined(list, count, 0);
    /* Rows use up all ranges at much the same pace, so each gets a window in proportion to its size. */
    uint64_t rounds = MAX_OF((total + budget - 1) / budget, 1);
    for (size_t i = 0; i < count; i++) {
        list[i]->window = range_left(list[i]) / rounds + MIN_WINDOW;
        if (list[i]->window < range_left(list[i]))
            continue;
        room_free(&list[i]->room, ranges->allowance);
        list[whole++] = list[i];
    }
    if (whole < count)
        room_free(&ranges->shared, ranges->allowance);
    return fetch_whole(ranges, whole, whole < count ? budget / 8 : budget, err);
}

bool range_hold(struct ranges *ranges, struct range *range, uint64_t size, struct err *err)
{
    size_t kept = range->held.size;
    if (kept >= MIN_OF(size, range_left(range)))
        return true;
    if (kept > 0)
        memmove(range->room.data, range->held.data, kept);
    size = MIN_OF(MAX_OF(size, range->window), range_left(range));
    if (!room_reserve(&range->room, size, ranges->allowance, err))
        return false;
    range->held = (struct bytes){range->room.data, size};
    return input_read_range(ranges->input, range->offset + kept, range->room.data + kept, size - kept, err);
}

void ranges_free(struct ranges *ranges)
{
    room_free(&ranges->tail, ranges->allowance);
    room_free(&ranges->shared, ranges->allowance);
    room_free(&ranges->planned, ranges->allowance);
}
