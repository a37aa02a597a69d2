/* environment.h: `job.preHandler` with `-Denv.conf.name`: variables from a configuration database. */
#ifndef JOB_LOAD_ENVIRONMENT_H
#define JOB_LOAD_ENVIRONMENT_H

#include "job/load/load.h"

/* Fills the variables in the strings of `root`, if the job and the launch line ask for it; variables_expand must
 * follow. When the job is only checked, it does not connect, and sets `*unfilled` instead. */
MUST_USE bool environment_fill(const struct job_input *input, struct json *root, bool *unfilled, struct arena *arena,
                               struct err *err);

#endif
