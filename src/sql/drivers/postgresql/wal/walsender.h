/* walsender.h: a connection on which the server streams a slot's changes.
 *
 * A thread of its own tells the server every second how far the target is, since the server drops a reader that is
 * silent, and ours may wait long for its target. One other thread reads. */
#ifndef SQL_DRIVERS_POSTGRESQL_WAL_WALSENDER_H
#define SQL_DRIVERS_POSTGRESQL_WAL_WALSENDER_H

#include "sql/capture/log.h"

struct walsender;

/* `lsn` must be durable in the target. */
struct walsender *walsender_open(const struct log_job *job, uint64_t lsn, struct err *err);
/* Gives the next message, which lasts until the next call, or no `data` if none has come within `wait_ms`. */
MUST_USE bool walsender_next(struct walsender *sender, int wait_ms, struct bytes *message, struct err *err);
/* Any thread: the server may let go of the log before `lsn`. */
void walsender_confirm(struct walsender *sender, uint64_t lsn);
void walsender_close(struct walsender *sender); /* Accepts NULL. */

#endif
