/* to_files.h: the writer of a copy to files, or to standard output. */
#ifndef TOOLS_COPY_TO_FILES_H
#define TOOLS_COPY_TO_FILES_H

#include "tools/copy/plan.h"

/* True for a pipe too. False for a folder and for a database. */
bool copy_target_is_one_file(const struct copy_plan *plan);
/* Adds the writer's parameters for `table` to `writer`. */
MUST_USE bool copy_write_files(struct copy_plan *plan, const char *table, struct json *writer, struct err *err);
/* Once all entries are there: fails if one would replace a file that the copy reads. */
MUST_USE bool copy_check_source_is_safe(struct copy_plan *plan, struct err *err);

#endif
