/* feeds.h: two readers that give a sorter's packed rows to a writer: as rows, and as deletes. Private to writes.c. */
#ifndef TOOLS_REPAIR_FEEDS_H
#define TOOLS_REPAIR_FEEDS_H

#include "data/sorter.h"
#include "tools/repair/tables.h"

/* The rows of one table. */
struct repair_part {
    size_t table; /* An index into the source's tables, or for deletes into the target tables. */
    uint64_t bucket, rows;
};

/* The config of both readers. */
struct repair_feed {
    const struct repair_tables *tables;
    struct sorter *sorter;
    const struct source *source; /* All the entry's tables, so that the writer pairs them as the job does. */
    struct repair_part *parts;   /* The reader of deletes puts them in its own order. */
    size_t part_count;
};

extern const struct reader_plugin repair_row_reader, repair_delete_reader;

#endif
