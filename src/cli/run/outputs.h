/* outputs.h: keeps a command's own files, such as its report, from taking the place of what it reads or of each other.
 */
#ifndef CLI_RUN_OUTPUTS_H
#define CLI_RUN_OUTPUTS_H

#include "job/job.h"

struct command_output {
    const char *option; /* "--report" */
    const char *path;   /* May be NULL. */
};

/* ERR_CONFIG if the output is a file that the process has read, its standard input, or one that `job` reads or writes.
 */
MUST_USE bool output_check(struct command_output output, const struct job *job, struct err *err);

/* The same for each of several, which must also differ from each other. */
MUST_USE bool outputs_check(const struct command_output *outputs, size_t count, const struct job *job, struct err *err);

/* For where no job says what is read: whether nothing is lost by writing a report to `path`. */
bool output_is_spare(const char *path);

#endif
