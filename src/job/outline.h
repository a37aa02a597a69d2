/* outline.h: what the plugin on the other side is told about a reader or a writer. */
#ifndef JOB_OUTLINE_H
#define JOB_OUTLINE_H

#include "job/job.h"

/* Fills `step->outline` from its plugin's option table and its config. The outline lives in `arena`. */
MUST_USE bool outline_step(struct job_step *step, struct arena *arena, struct err *err);

#endif
