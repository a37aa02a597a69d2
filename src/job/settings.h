/* settings.h: `job.setting`, `core` and `common`. */
#ifndef JOB_SETTINGS_H
#define JOB_SETTINGS_H

#include "job/job.h"

/* These fill the job's `rules` and `settings` from its root. */
MUST_USE bool settings_read_rules(struct job *job, struct err *err);
MUST_USE bool settings_read(struct job *job, struct err *err);

#endif
