/* table_lines.h: puts an entry's tables into the report, one line each. Planning thread only, while no channel runs. */
#ifndef ENGINE_TABLE_LINES_H
#define ENGINE_TABLE_LINES_H

#include "engine/core/transfer.h"

/* Where an entry's lines are in the report. It starts zeroed. */
struct table_lines {
    bool added;
    size_t first;
};

/* Closes the tables' counters, and adds their lines. Unless the entry has `finished`, its deferred rows are lost. */
void table_lines_add(struct table_lines *lines, const struct transfer *transfer, bool finished);
/* Gives the entry's error to the lines that it concerns. An entry that has no line gets one. */
void table_lines_fail(struct table_lines *lines, const struct transfer *transfer, const struct err *why);

#endif
