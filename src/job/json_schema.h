/* json_schema.h: a JSON Schema (draft 7) for job files, made from the option tables. As far as the tables tell, it
 * accepts just the jobs that load without a warning. */
#ifndef JOB_JSON_SCHEMA_H
#define JOB_JSON_SCHEMA_H

#include "job/job.h"

MUST_USE bool json_schema_write(struct buf *out, const struct plugin *const *plugins, struct err *err);

/* The option tables of a job's own parts. Each is defined in the file that reads that part. */
extern const struct opt job_root_options[], job_setting_options[], job_core_options[], job_common_options[],
    job_schedule_options[];

#endif
