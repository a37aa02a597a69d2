/* undefined.h: finds the variables that a job uses and that have no value. */
#ifndef JOB_LOAD_UNDEFINED_H
#define JOB_LOAD_UNDEFINED_H

#include "job/load/load.h"

/* Looks at a tree between variables_substitute and variables_expand. A `${name}` that nothing fills later is
 * ERR_CONFIG, unless `input->undefined` collects the names. A `$name` may be plain text, so it is only a slip. */
MUST_USE bool undefined_check(const struct job_input *input, const struct json *root, struct err *err);

#endif
