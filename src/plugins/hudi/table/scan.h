/* scan.h: a file group's rows: its base file, merged with its logs and with changes that are not yet written.
 * Rows that nothing changes come first. Memory is bounded, since the other rows meet their changes in an external sort.
 * A scan belongs to one thread. */
#ifndef PLUGINS_HUDI_TABLE_SCAN_H
#define PLUGINS_HUDI_TABLE_SCAN_H

#include "data/sorter.h"
#include "plugins/hudi/table/groups.h"

#define DELETED_COLUMN "_hoodie_is_deleted"

/* A change is a sort record whose key is the record key. Its payload is this byte, and then a packed row. BASE_ROW is
 * used only inside a scan. */
enum change_kind { PUT_ROW, DELETE_ROW, BASE_ROW };

struct scan_request {
    const struct data_file *base; /* May be NULL. */
    struct data_files logs;
    const bool *wanted;          /* For each column, whether to read it. NULL reads all that a rewrite keeps. */
    struct sort_cursor *changes; /* Optional. They win over all that is stored. */
    /* If set, a key that the logs have deleted comes too, marked as filtered, with its greatest precombine value. */
    bool with_deleted;
    /* Optional: false if no row of the base file can matter. */
    bool (*needs_base)(const void *context, const struct table_file *file);
    const void *context;
};

struct scan;

struct scan *scan_open(const struct hudi_table *table, const struct scan_request *request, struct err *err);
/* Empties `batch`, and fills it with at most `max_rows` in the table's columns. It may stay empty before the end.
 * A row with a value that is not valid is marked as rejected. */
MUST_USE bool scan_next(struct scan *scan, struct batch *batch, size_t max_rows, bool *end, struct err *err);
void scan_close(struct scan *scan); /* Accepts NULL. */

/* Gives each batch to `take`, and fails at a rejected row. */
typedef bool scan_take_fn(void *context, struct batch *batch, struct err *err);
MUST_USE bool scan_all(const struct hudi_table *table, const struct scan_request *request, scan_take_fn *take,
                       void *context, struct err *err);

#endif
