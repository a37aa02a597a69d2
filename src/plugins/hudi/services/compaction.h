/* compaction.h: folds the logs of a merge-on-read table into new base files. */
#ifndef PLUGINS_HUDI_SERVICES_COMPACTION_H
#define PLUGINS_HUDI_SERVICES_COMPACTION_H

#include "plugins/hudi/commit/transaction.h"

MUST_USE bool compact_if_due(const struct table_lock *lock, struct write_settings settings, size_t compact_after,
                             struct err *err);
/* Carries out the plan of a pending compaction, unless another program made that plan. */
MUST_USE bool compact_as_planned(const struct table_lock *lock, struct write_settings settings, struct instant instant,
                                 struct err *err);

#endif
