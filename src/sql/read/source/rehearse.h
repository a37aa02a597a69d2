/* rehearse.h: looks for the first row of each table, to find the faults that show only once a query runs. It takes
 * about two seconds, and skips the tables that it has not reached by then. Planning thread. */
#ifndef SQL_READ_SOURCE_REHEARSE_H
#define SQL_READ_SOURCE_REHEARSE_H

#include "sql/read/source/plan.h"

MUST_USE bool read_rehearse(struct read_plan *plan, struct err *err);

#endif
