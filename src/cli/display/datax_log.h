/* datax_log.h: DataX's log: its line layout, on stdout and in a file under the home folder. */
#ifndef CLI_DISPLAY_DATAX_LOG_H
#define CLI_DISPLAY_DATAX_LOG_H

#include "cli/run/launch.h"

/* Takes over the log. Until datax_log_open there is no file. */
void datax_log_start(void);

/* Applies the launch's level and job id, and starts the file. Returns its folder, or NULL if it cannot be written. */
const char *datax_log_open(const struct launch *launch);

/* A line under the name of one of DataX's classes. It is NOT masked, so that no password can garble a figure that a
 * scheduler reads: mask any text that is not our own first. */
void datax_log(enum log_level level, const char *logger, const char *message);

#endif
