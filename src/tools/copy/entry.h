/* entry.h: joins a reader with the writer for the copy's target, as one entry of the job's `content`. */
#ifndef TOOLS_COPY_ENTRY_H
#define TOOLS_COPY_ENTRY_H

#include "tools/copy/plan.h"

/* `table` names the entry's target, and may hold "@table". */
MUST_USE bool copy_add_entry(struct copy_plan *plan, const char *reader_family, const struct json *reader,
                             const char *table, struct err *err);

#endif
