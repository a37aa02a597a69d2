/* slot.h: the replication slot and the publication that a job has on its source. Both have the job's name. */
#ifndef SQL_DRIVERS_POSTGRESQL_WAL_SLOT_H
#define SQL_DRIVERS_POSTGRESQL_WAL_SLOT_H

#include "sql/capture/log.h"
#include "sql/drivers/postgresql/wal/place.h"

struct slot_state {
    bool exists, lost, active;
    uint64_t confirmed, oldest_held;
    bool published;       /* The publication exists, */
    bool publishes_whole; /* and leaves no kind of change out. */
    struct wal_place present;
};

MUST_USE bool slot_read(struct sql_conn *conn, const char *name, struct slot_state *slot, struct err *err);
/* Why a stream from that place would lack changes, or NULL. */
const char *slot_find_gap(const struct slot_state *slot, struct wal_place place);
/* Fails with that reason. It first waits a little for the slot to be free of an earlier run's connection. */
MUST_USE bool slot_check(struct sql_conn *conn, const char *name, struct wal_place place, struct err *err);
/* Makes the error for a slot that another connection has a transient one. Gives false. */
bool slot_explain_use(struct err *err);

/* For a job with no position: makes both, or keeps those of an earlier start. The publication has no tables yet. */
MUST_USE bool slot_create(struct sql_conn *conn, const char *name, struct err *err);
MUST_USE bool slot_drop(struct sql_conn *conn, const char *name, struct err *err);

#endif
