#include "sql/read/increment/advance.h"

#include "base/time/datetime.h"

#define HOUR (3600 * MICROS_PER_SECOND)

enum { MAX_HOURS_MOVED = 48 };

int64_t point_minus(int64_t point, int64_t amount)
{
    return point < NO_POINT + amount ? NO_POINT : point - amount;
}

int64_t advance_exact_bound(const struct advance *advance, int64_t point, int direction)
{
    AUTO_BUF unused = {0};
    for (int hours = 0; point != NO_POINT && hours < MAX_HOURS_MOVED &&
                        !cursor_type_add_literal(&unused, &advance->type, advance->conn->driver, point);
         hours++)
        point += direction * HOUR;
    return point;
}

int64_t advance_step_back(const struct advance *advance, int64_t point, int64_t amount)
{
    return advance_exact_bound(advance, cursor_type_floor(&advance->type, point_minus(point, amount)), -1);
}

void advance_add_range(const struct advance *advance, struct buf *out, int64_t from, int64_t to)
{
    const int64_t ends[] = {from, to};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (ends[i] == NO_POINT)
            continue;
        buf_printf(out, "%s%s %s ", out->size > 0 ? " AND " : "", advance->column, i == 0 ? ">=" : "<");
        out->failed |= !cursor_type_add_literal(out, &advance->type, advance->conn->driver, ends[i]);
    }
}
