/* rollback.h: removes what a dead write has left in the table. A rollback finds the files by listing the table, so it
 * does not depend on markers, and can be repeated after a crash. */
#ifndef PLUGINS_HUDI_SERVICES_ROLLBACK_H
#define PLUGINS_HUDI_SERVICES_ROLLBACK_H

#include "plugins/hudi/commit/table_lock.h"

/* Rolls the pending write back, under a new instant. */
MUST_USE bool rollback_write(const struct table_lock *lock, struct instant dead, struct err *err);
/* Finishes a pending rollback. */
MUST_USE bool rollback_as_planned(const struct table_lock *lock, struct instant own, struct err *err);

#endif
