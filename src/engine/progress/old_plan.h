/* old_plan.h: a run that saves nothing, and the plan that a `--resume` run of its job has left unfinished. Planning
 * thread only.
 *
 * The plan says which rows the target has. Once another run has written there it is wrong, and going on with it would
 * double or lose rows. So the new run first forgets the plan, if it does all that the plan had left to do. Otherwise it
 * stops. */
#ifndef ENGINE_PROGRESS_OLD_PLAN_H
#define ENGINE_PROGRESS_OLD_PLAN_H

#include "engine/progress/saved.h"

/* After the target is described, and before it is touched. With `forgets` false, it only checks. */
MUST_USE bool old_plan_clear(const struct saved *saved, bool forgets, struct err *err);

#endif
