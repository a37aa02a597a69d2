/* backfill.h: runs a job for each day of --as-of, and stops at the first that fails. The days share the run's counters,
 * reject file and report. Planning thread only. */
#ifndef ENGINE_BACKFILL_H
#define ENGINE_BACKFILL_H

#include "engine/life_cycle.h"

/* As life_cycle_run, for a run that has `options.backfill`. `*days_done` counts those that need not be run again. */
enum life_state backfill_run(const struct run_context *run, struct run_effects *effects, size_t *days_done,
                             struct err *err);

#endif
