/* from_files.h: the readers of a copy from files, or from standard input. */
#ifndef TOOLS_COPY_FROM_FILES_H
#define TOOLS_COPY_FROM_FILES_H

#include "tools/copy/plan.h"

/* Lists the source's files, and appends an entry for each table that they make. */
MUST_USE bool copy_add_files(struct copy_plan *plan, struct err *err);

#endif
