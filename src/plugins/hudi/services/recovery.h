/* recovery.h: tells live writers from dead ones, and deals with the instants that the dead have left pending. */
#ifndef PLUGINS_HUDI_SERVICES_RECOVERY_H
#define PLUGINS_HUDI_SERVICES_RECOVERY_H

#include "plugins/hudi/commit/transaction.h"

/* ERR_HELD if another program is still writing after the lock's `wait_ms`. */
MUST_USE bool await_other_writers(const struct table_lock *lock, struct err *err);
/* Rolls dead writes back, and finishes what a killed run had planned. ERR_HELD while another program is writing. */
MUST_USE bool recover_table(const struct table_lock *lock, struct write_settings settings, struct err *err);

#endif
