/* outputs.h: keeps a command's own files, such as its report, from taking the place of what it reads or of each
 * other. */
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

/* Checks each of several outputs, which must also differ from each other. */
MUST_USE bool outputs_check(const struct command_output *outputs, size_t count, const struct job *job, struct err *err);

/* Whether a report can go to `path` with nothing lost: it is absent, empty or an earlier report. For use when no job
 * has loaded to say what is read. */
bool output_may_be_replaced(const char *path);

#endif
