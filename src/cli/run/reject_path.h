/* reject_path.h: where a run's rejected rows go. There is always a place, so that none is lost. */
#ifndef CLI_RUN_REJECT_PATH_H
#define CLI_RUN_REJECT_PATH_H

#include "cli/run/launch.h"

/* Appends the file that the launch or the job names, or else a new name in `preferred_folder` (which may be NULL) or
 * another folder that can be written. Makes nothing. A named file that could not be written is ERR_CONFIG. */
MUST_USE bool reject_path_choose(const struct launch *launch, const struct job *job, const char *preferred_folder,
                                 struct buf *path, struct err *err);

#endif
