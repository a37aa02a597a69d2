/* splitter.h: cuts the tables into splits, which the channels share. splitter.c decides how many splits a table gets
 * and by which key, and ranges.h finds their bounds. A split's JSON is {"range": CONDITION}, or {} for a whole table.
 * Planning thread. */
#ifndef SQL_READ_SPLIT_SPLITTER_H
#define SQL_READ_SPLIT_SPLITTER_H

#include "sql/read/increment/increment.h"

/* What splitting has learned about one table. */
struct split_table {
    size_t split_count;
    uint64_t size; /* Roughly, in rows. */
    bool measured; /* `size` is known. */
};

struct splitter;

/* It lives in the plan's arena. NULL when memory runs out. */
struct splitter *splitter_new(struct read_plan *plan, const struct increments *increments);
/* May be repeated. Each split lies within its table's window. */
MUST_USE bool splitter_split(struct splitter *splitter, struct splits *splits, struct err *err);
/* The result stays valid, and is zeroed until the first splitter_split. */
const struct split_table *splitter_table(const struct splitter *splitter, size_t table);

#endif
