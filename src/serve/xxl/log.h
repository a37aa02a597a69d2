/* log.h: answers the admin's /log, which asks for a run's log from a line on. It keeps no state. */
#ifndef SERVE_XXL_LOG_H
#define SERVE_XXL_LOG_H

#include "serve/config/config.h"
#include "serve/history/history.h"

/* Appends the JSON object of the answer. `log` is the admin's logId. Takes the history's lock. */
void xxl_log_read(const struct serve_config *config, struct history *history, int64_t log, int64_t first_line,
                  struct buf *out);

#endif
