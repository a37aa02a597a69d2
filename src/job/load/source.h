/* source.h: where a job's text comes from: a file, "-" for standard input, or an http or https URL. */
#ifndef JOB_LOAD_SOURCE_H
#define JOB_LOAD_SOURCE_H

#include "job/load/load.h"

/* Reads the job at `location`, and loads it with the rest of `input`. Errors name the location. */
struct job *job_load_from(const char *location, struct job_input input, struct err *err);

/* Appends the location as it may be shown: a URL loses its credentials and its query. */
void job_location_describe(const char *location, struct buf *out);

/* Whether the name ends in .yaml or .yml. */
bool job_location_is_yaml(const char *location);

#endif
