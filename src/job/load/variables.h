/* variables.h: `-D` variables in a job's raw text, and `${env:NAME}` and `${file:PATH}` in its parsed strings.
 * What either step inserts is never expanded again, except for a date variable. */
#ifndef JOB_LOAD_VARIABLES_H
#define JOB_LOAD_VARIABLES_H

#include "job/load/load.h"

/* Stands for a dollar sign that starts no variable, so that `${$}{name}` is the text `${name}`. */
#define LITERAL_DOLLAR "${$}"

/* A variable's value. NULL if it is undefined or, as in DataX, blank. */
const char *variables_find(struct job_variables variables, struct bytes name);

/* The name in the `${name}` or `${name:...}` that starts at `dollar`. Empty for other text, a reference or a date. */
struct bytes variables_name_at(const char *dollar);

/* Appends `text` with the variables replaced. The result goes to a parser, and then to variables_expand. `*undefined`
 * is the first `${name}` without a value; its `data` is NULL if there is none. */
void variables_substitute(struct job_variables variables, struct bytes text, struct buf *out, struct bytes *undefined);

/* Appends a variable's value as variables_substitute would. */
void variables_add_value(struct buf *out, const char *value);

/* In text from variables_substitute: what follows the first dollar sign that a value brought, or NULL. */
const char *variables_after_inserted_dollar(const char *text);

/* Appends the text of a generated job so that no `${name}` or `$name` in it is a variable. References and dates stay.
 */
void variables_escape(struct buf *out, const char *text);

/* Replaces the references. With `references` false it only finishes the work of variables_substitute. */
MUST_USE bool variables_expand(const struct job_input *input, struct json *root, bool references, struct arena *arena,
                               struct err *err);

#endif
