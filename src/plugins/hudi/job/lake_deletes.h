/* lake_deletes.h: hudiwriter with "@table", for the deletes of `verify --repair`. They come as changes, table after
 * table, and each table that has some gets a commit. */
#ifndef PLUGINS_HUDI_JOB_LAKE_DELETES_H
#define PLUGINS_HUDI_JOB_LAKE_DELETES_H

#include "rowferry/plugin.h"

extern const struct writer_plugin lake_delete_calls;

#endif
