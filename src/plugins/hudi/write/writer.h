/* writer.h: hudiwriter. A job is one commit, which is made when all its rows are in the write buffer.
 *
 * writer.c has the plugin's calls, and owns all the parts. commit.h takes the steps of the commit:
 *   1. lookup.h adds the stored rows that may have the job's keys to the sort of events.
 *   2. resolve.h goes through the events key by key, and key_state.h decides what each key needs written.
 *   3. apply.h writes those rows, sorted by file group, in one transaction.
 * progress.h keeps saved progress in the commits, and progress_store.h offers it to the engine. read_back.h serves
 * `verify`.
 *
 * The thread that drives the job calls all of these. Each of the three steps starts workers, and waits for them. */
#ifndef PLUGINS_HUDI_WRITE_WRITER_H
#define PLUGINS_HUDI_WRITE_WRITER_H

#include "rowferry/plugin.h"

extern const struct writer_plugin hudi_writer;

#endif
