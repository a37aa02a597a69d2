/* clean.h: removes the file slices that no query as of the last commits needs: Hudi's policy KEEP_LATEST_COMMITS. */
#ifndef PLUGINS_HUDI_SERVICES_CLEAN_H
#define PLUGINS_HUDI_SERVICES_CLEAN_H

#include "plugins/hudi/commit/table_lock.h"

MUST_USE bool clean_if_due(const struct table_lock *lock, size_t keep_commits, struct err *err);
/* Carries out the plan of a pending clean. */
MUST_USE bool clean_as_planned(const struct table_lock *lock, struct instant instant, struct err *err);

#endif
