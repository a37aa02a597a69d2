/* home.h: the files under conf/ in DataX's home folder. */
#ifndef JOB_LOAD_HOME_H
#define JOB_LOAD_HOME_H

#include "job/load/load.h"

/* Reads conf/core.json. Both functions give NULL, and succeed, when there is no home or no such file. */
MUST_USE bool home_read_core(const struct job_input *input, struct arena *arena, struct json **core, struct err *err);
/* conf/.secret.properties, as an object of strings. */
MUST_USE bool home_read_secrets(const char *home, struct arena *arena, struct json **secrets, struct err *err);

#endif
