/* renames.h: notices that a source column was renamed, since its values would otherwise be split over two columns of
 * the target, or dropped. Most producers send no change of schema beside the rows, so the rows themselves are compared:
 * a column is gone, and one that the target has no place for has come. */
#ifndef CHANGE_RENAMES_H
#define CHANGE_RENAMES_H

#include "change/routing.h"
#include "change/source.h"

/* Compares the change's columns with those that its table had before, also in an earlier run, and notes them. `source`
 * must be bound to a table. The call is cheap while the columns stay the same. */
MUST_USE bool renames_check(const struct routing *routing, struct notes *notes, struct change_source *source,
                            const struct change *change, struct err *err);

#endif
