/* alerts.h: tells people of runs that failed. Any thread may raise an alert. It waits in a queue, under the alerts' own
 * lock, until their thread sends it to each receiver; delivery.h knows the form that each kind of receiver takes. */
#ifndef SERVE_ALERTS_ALERTS_H
#define SERVE_ALERTS_ALERTS_H

#include "serve/config/config.h"

struct alerts;

struct alerts *alerts_new(const struct serve_config *config); /* NULL when memory runs out. */
/* Starts the thread, if there are receivers. Alerts may be raised before. */
MUST_USE bool alerts_start(struct alerts *alerts, struct err *err);
/* Alerts that still wait get one short attempt each, until one fails. Accepts NULL. */
void alerts_stop(struct alerts *alerts);
void alerts_free(struct alerts *alerts); /* After alerts_stop. Accepts NULL. */

/* `run` is 0 if no run was made. `status` is a literal; the other texts are copied. */
void alerts_raise(struct alerts *alerts, const char *job, int64_t run, const char *status, const char *message);
/* How many alerts were dropped, or were not taken by a receiver. */
int64_t alerts_failure_count(struct alerts *alerts);

#endif
