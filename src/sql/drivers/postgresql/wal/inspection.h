/* inspection.h: looks in the catalogue for what the log does not tell: new and dropped tables, and changes that no row
 * has followed. Its findings hold for the server's present, so they wait until the stream has come that far.
 * Reader thread only. */
#ifndef SQL_DRIVERS_POSTGRESQL_WAL_INSPECTION_H
#define SQL_DRIVERS_POSTGRESQL_WAL_INSPECTION_H

#include "sql/capture/log.h"
#include "sql/drivers/postgresql/wal/tracked.h"

/* It starts zeroed. */
struct inspection {
    uint64_t lsn;   /* Where its findings are due; 0 if it has none left. */
    bool overtaken; /* The log has changed a table since, so a finding was passed over. */
    struct arena arena;
    struct finding *findings;
    size_t count, next;
    struct buf announced; /* The oids of the new tables that it has told of. */
};

/* It also takes a table out of the publication that has lost its replica identity, lest the source's writes fail. */
MUST_USE bool inspection_run(struct inspection *inspection, const struct log_job *job, struct sql_conn *conn,
                             struct tracked *tracked, struct err *err);
/* Acts on the next finding. Unless that gives an event, `event` has no `schema_change`. */
MUST_USE bool inspection_take(struct inspection *inspection, struct sql_conn *conn, struct tracked *tracked,
                              struct change_event *event, struct err *err);
void inspection_free(struct inspection *inspection);

#endif
