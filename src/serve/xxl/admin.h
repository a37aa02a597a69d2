/* admin.h: the calls to XXL-JOB's admin. A thread keeps the executor registered, and reports each run's result until an
 * admin has taken it. The history says which results are still owed, so they survive a restart.
 *
 * The client's lock guards only its flags. The thread holds no lock during a call. */
#ifndef SERVE_XXL_ADMIN_H
#define SERVE_XXL_ADMIN_H

#include "serve/config/config.h"
#include "serve/history/history.h"

struct xxl_admin;

/* `executor_url` is copied. NULL when memory runs out. */
struct xxl_admin *xxl_admin_new(const struct serve_config *config, struct history *history, const char *executor_url);
MUST_USE bool xxl_admin_start(struct xxl_admin *admin, struct err *err);
/* The thread then removes the registration, and tries once more to report what is owed. Accepts NULL. */
void xxl_admin_stop(struct xxl_admin *admin);
void xxl_admin_free(struct xxl_admin *admin); /* After xxl_admin_stop. Accepts NULL. */

/* Any thread. Says that the history has a new result to report. */
void xxl_admin_note_result(struct xxl_admin *admin);
/* Any thread. Whether the admin took the latest registration. */
bool xxl_admin_is_registered(struct xxl_admin *admin);

#endif
