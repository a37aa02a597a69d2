/* old_plan.h: a run that saves nothing, and the plan that a `--resume` run of its job has left unfinished.
 *
 * The plan says which rows the target has. Once another run has written there it is wrong, and going on with it would
 * double or lose rows. So that run first forgets the plan, if it does all that the plan had left to do, or stops. */
#ifndef ENGINE_OLD_PLAN_H
#define ENGINE_OLD_PLAN_H

#include "engine/saved.h"

/* After the target is described, and before it is touched. With `forgets` false, it only checks. */
MUST_USE bool old_plan_clear(struct transfer *transfer, bool forgets, struct err *err);

#endif
