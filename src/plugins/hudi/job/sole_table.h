/* sole_table.h: hudiwriter for a job whose rows all go into one table. The table is locked for the whole job, and its
 * commit holds all of the job's progress. */
#ifndef PLUGINS_HUDI_JOB_SOLE_TABLE_H
#define PLUGINS_HUDI_JOB_SOLE_TABLE_H

#include "rowferry/plugin.h"

extern const struct writer_plugin sole_table_calls;

#endif
