/* lake.h: hudiwriter with "@table", where each source table has a Hudi table of its own.
 *
 * The tables share one connection to the store, and only one is open at a time. So the rows of all wait in one external
 * sort, and each table then gets its commit in turn. */
#ifndef PLUGINS_HUDI_JOB_LAKE_H
#define PLUGINS_HUDI_JOB_LAKE_H

#include "plugins/hudi/plan/options.h"
#include "rowferry/plugin.h"

extern const struct writer_plugin lake_calls;

#endif
