/* report.h: writes one difference in words or as JSON. report.c also writes the verdict, for verify.h. */
#ifndef TOOLS_VERIFY_REPORT_H
#define TOOLS_VERIFY_REPORT_H

#include "tools/verify/verify.h"

enum difference_kind { DIFFERENCE_MISSING, DIFFERENCE_EXTRA, DIFFERENCE_VALUES };

struct difference {
    enum difference_kind kind;
    uint64_t count;
    struct bytes records[SIDES]; /* Only those of the sides that have the row are valid. */
};

void difference_write_text(struct buf *out, const struct verified_table *table, const struct difference *difference);
void difference_write_json(struct buf *out, const struct verified_table *table, const struct difference *difference);

#endif
