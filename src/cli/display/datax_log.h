/* datax_log.h: DataX's log: its line layout, on stdout and in a file under the home folder. */
#ifndef CLI_DISPLAY_DATAX_LOG_H
#define CLI_DISPLAY_DATAX_LOG_H

#include <stdint.h>

#include "base/log.h"

/* Takes over the log. Until datax_log_open there is no file. */
void datax_log_start(void);

/* Sets the level and the job id, and opens a log file under `home`, named after the location `job`. Returns the file's
 * folder, or NULL if `home` is NULL or the file cannot be written. */
const char *datax_log_open(enum log_level level, int64_t job_id, const char *home, const char *job);

/* Logs a line under the name of one of DataX's classes. It is NOT masked, so that no password can garble a figure that
 * a scheduler reads: mask any text that is not our own first. */
void datax_log(enum log_level level, const char *logger, const char *message);

#endif
