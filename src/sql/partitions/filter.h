/* filter.h: an SQL condition on partition columns, evaluated on a partition's values.
 *
 * A reload of a partitioned table replaces the partitions that its filter covers, and so deletes files by it. Only
 * conditions that mean the same in every database are taken. reload.h chooses the condition. A filter never changes,
 * so any thread may use it. */
#ifndef SQL_PARTITIONS_FILTER_H
#define SQL_PARTITIONS_FILTER_H

#include "rowferry/arena.h"
#include "rowferry/value.h"

struct filter_column {
    const char *name;
    enum type type;
    bool inexact;       /* The source may take texts for equal that differ in case, accents or trailing spaces. */
    bool null_or_empty; /* The partition for NULL also has the rows with empty text. */
};

enum coverage {
    NOT_COVERED,
    COVERED,
    MAYBE_COVERED,  /* Only the source knows: it gives either all of the partition's rows, or none. */
    PARTLY_COVERED, /* The filter passes some of the partition's rows. */
};

struct partition_filter;

/* ERR_CONFIG if the condition is not one that we can evaluate. It borrows `columns`. */
const struct partition_filter *partition_filter_parse(const char *sql, const struct filter_column *columns,
                                                      size_t count, struct arena *arena, struct err *err);

/* `values` has the text of each column. NULL has a NULL `data`. */
enum coverage partition_filter_test(const struct partition_filter *filter, const struct bytes *values);

#endif
