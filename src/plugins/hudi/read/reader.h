/* reader.h: hudireader, which reads a snapshot of a table with one split for each file group. The job's state is
 * read-only once the splits are made, and each task has a scan of its own. */
#ifndef PLUGINS_HUDI_READ_READER_H
#define PLUGINS_HUDI_READ_READER_H

#include "plugins/hudi/table/table.h"
#include "rowferry/plugin.h"

struct hudi_read_config {
    struct hudi_storage storage;
    struct strings columns;
};

extern const struct reader_plugin hudi_reader;

#endif
