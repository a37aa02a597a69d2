/* settings.h: `job.setting`, `core` and `common`. */
#ifndef JOB_SETTINGS_H
#define JOB_SETTINGS_H

#include "job/job.h"

#define DEFAULT_LOCALE "zh_CN"

/* These fill the job's `rules` and `settings` from its root. */
MUST_USE bool settings_read_rules(struct job *job, struct err *err);
MUST_USE bool settings_read(struct job *job, struct err *err);

/* The keys that describe one cursor, and their reading: `*increment` keeps what `object` does not say. */
extern const struct opt settings_cursor_options[];
MUST_USE bool settings_read_cursor(const struct json *object, const char *path, struct increment *increment,
                                   struct arena *arena, struct err *err);

#endif
