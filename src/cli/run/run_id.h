/* run_id.h: the text of `--run-id`, with its variables and dates filled. */
#ifndef CLI_RUN_RUN_ID_H
#define CLI_RUN_RUN_ID_H

#include "cli/run/launch.h"

/* Appends the id. One that was meant to change from run to run and would not is ERR_CONFIG, since every run after the
 * first would copy nothing. */
MUST_USE bool run_id_fill(const struct launch *launch, const struct job *job, struct buf *id, struct err *err);

#endif
