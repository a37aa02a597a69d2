/* executor.h: an executor for XXL-JOB 2.2 to 3.4. Where the versions spell a thing differently, it takes and sends
 * both.
 *
 * The executor answers the admin's calls on its HTTP server's thread: trigger.h queues a run, and log.h reads a run's
 * log. Every reply has HTTP status 200, and says in `code` whether the call succeeded. The executor's own state is
 * read-only once it has started. The calls in the other direction, to the admin, are in admin.h. */
#ifndef SERVE_XXL_EXECUTOR_H
#define SERVE_XXL_EXECUTOR_H

#include "serve/runs/runs.h"
#include "serve/scheduler/catalog.h"

struct xxl_executor;

/* Listens, but answers only after xxl_executor_start. */
struct xxl_executor *xxl_executor_open(const struct serve_config *config, struct err *err);
MUST_USE bool xxl_executor_start(struct xxl_executor *executor, struct runs *runs, struct history *history,
                                 struct catalog *catalog, struct err *err);
void xxl_executor_close(struct xxl_executor *executor); /* Accepts NULL. */

/* The address at which the admin reaches the executor. It lives as long as the executor. */
const char *xxl_executor_url(const struct xxl_executor *executor);

#endif
