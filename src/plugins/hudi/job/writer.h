/* writer.h: hudiwriter. A job is one commit for each table, which is made when all its rows are in the write buffer.
 *
 * writer.c has the plugin's options, and passes its calls on to sole_table.h, or with "@table" to lake.h or
 * lake_deletes.h. progress_store.h and lake_progress.h offer the progress in the commits to the engine. */
#ifndef PLUGINS_HUDI_JOB_WRITER_H
#define PLUGINS_HUDI_JOB_WRITER_H

#include "rowferry/plugin.h"

extern const struct writer_plugin hudi_writer;

#endif
