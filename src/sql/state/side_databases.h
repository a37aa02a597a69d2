/* side_databases.h: the databases that a job names besides its source and target. */
#ifndef SQL_STATE_SIDE_DATABASES_H
#define SQL_STATE_SIDE_DATABASES_H

#include "job/job.h"

extern const struct side_databases sql_side_databases;

#endif
