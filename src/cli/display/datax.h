/* datax.h: shows a run in DataX's words, which schedulers and people's scripts search for. */
#ifndef CLI_DISPLAY_DATAX_H
#define CLI_DISPLAY_DATAX_H

#include "cli/display/display.h"

/* The log must be open. `reject_folder` may be NULL. */
struct display datax_display_open(int64_t job_id, const char *reject_folder);

void datax_display_failure(const struct report *report);

#endif
