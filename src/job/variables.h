/* variables.h: `-D` variables in a job's raw text, and `${env:NAME}` and `${file:PATH}` in its parsed strings.
 * What either step inserts is never expanded again, except for a date variable. */
#ifndef JOB_VARIABLES_H
#define JOB_VARIABLES_H

#include "job/job.h"

/* NULL for a blank value too, as in DataX. */
const char *variables_find(struct job_variables variables, struct bytes name);

/* Appends `text` with the variables replaced, for a parser and then variables_expand. *undefined is the first
 * `${name}` that has no value, or has no data. */
void variables_substitute(struct job_variables variables, struct bytes text, struct buf *out, struct bytes *undefined);

/* Replaces the references, and warns of each `${name}` that is left. With `references` false it does neither, and only
 * finishes the work of variables_substitute. */
MUST_USE bool variables_expand(const struct job_input *input, struct json *root, bool references, struct arena *arena,
                               struct err *err);

#endif
