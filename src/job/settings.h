/* settings.h: `job.setting`, `core` and `common`. */
#ifndef JOB_SETTINGS_H
#define JOB_SETTINGS_H

#include "job/job.h"

/* Fills the job's `settings` and `rules` from its root. */
MUST_USE bool settings_read(struct job *job, struct err *err);

#endif
