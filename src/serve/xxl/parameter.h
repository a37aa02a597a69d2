/* parameter.h: reads the parameter of an XXL-JOB job, such as: orders -Dday=2025-01-31 --resume
 * It is split into words as a shell would, but no shell ever sees it. */
#ifndef SERVE_XXL_PARAMETER_H
#define SERVE_XXL_PARAMETER_H

#include "rowferry/arena.h"
#include "serve/runs/request.h"

/* Gives the job's name, and fills the request's variables and flags. No message quotes a value. */
MUST_USE bool xxl_parameter_read(const char *text, const char **job, struct run_request *request, struct arena *arena,
                                 struct err *err);

#endif
