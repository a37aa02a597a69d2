/* reload.h: which partitions a run covers: those that pass the writer's `replaceWhere`, or else the filter by which the
 * source table is read. Planning thread only, but for reload_covers. */
#ifndef SQL_PARTITIONS_RELOAD_H
#define SQL_PARTITIONS_RELOAD_H

#include "rowferry/plugin.h"
#include "sql/partitions/filter.h"

struct reload_request {
    const struct host *host;
    const char *replace_where; /* May be NULL. */
    const struct source *source;
    size_t table;
    const struct schema *stored; /* The table's columns as they are written. */
    const size_t *columns;       /* The positions of the partition columns in both. */
    size_t column_count;
    bool empty_as_null; /* Empty text goes to the partition for NULL. */
};

struct reload {
    const struct partition_filter *filter; /* NULL if the run covers all of the table. */
    const char *condition;
};

/* ERR_CONFIG if the source gives some rows, and they are not known to be whole partitions. */
MUST_USE bool reload_plan(struct reload *reload, const struct reload_request *request, struct arena *arena,
                          struct err *err);

/* Source tables that share a target must cover the same partitions, or one would replace the other's rows. */
MUST_USE bool reload_check_same(const struct reload *first, const struct reload *other, const char *table,
                                struct err *err);

/* Decides on one partition, by its `values`. It fails where replacing it, or leaving it, could be wrong. */
MUST_USE bool reload_covers(const struct reload *reload, const char *partition, const struct bytes *values,
                            bool got_rows, bool *covered, struct err *err);

#endif
