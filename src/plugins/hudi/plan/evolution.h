/* evolution.h: makes a table's columns follow its source's, in memory: it promotes types, applies the renames that the
 * job names, and stops at a column that the source has lost. The commit that stores such a schema rewrites every file
 * group, so no engine has to read files of two schemas together. Planning thread only. */
#ifndef PLUGINS_HUDI_PLAN_EVOLUTION_H
#define PLUGINS_HUDI_PLAN_EVOLUTION_H

#include "plugins/hudi/plan/binding.h"

/* Follows binding_load, and comes before new columns are added. `source` has the tables that go into this one. */
MUST_USE bool evolution_plan(struct binding *binding, const struct source *source, bool verbose, struct err *err);

/* Follows binding_find_keys. Sets `*whole` if an incremental job must read its source again, for the values that the
 * stored rows lack, and fails if that would double them. */
MUST_USE bool evolution_check_old_rows(const struct binding *binding, bool *whole, struct err *err);

#endif
