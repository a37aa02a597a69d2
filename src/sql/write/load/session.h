/* session.h: one connection to a target, and its open transaction. It writes batches of rows or of changes, and
 * searches for the rows that the server refuses.
 *
 * One thread owns a session. To start one, set its first members and leave the others zero. */
#ifndef SQL_WRITE_LOAD_SESSION_H
#define SQL_WRITE_LOAD_SESSION_H

#include "sql/apply/apply.h"
#include "sql/write/load/load.h"

struct load_session {
    struct load *load;
    const struct route *route;
    size_t split;
    bool may_postpone; /* False for the session that writes postponed rows. */

    struct sql_conn *conn;             /* Opened by the first write, so that the engine's retries cover connecting. */
    struct sql_loader *loader;         /* Writes rows. */
    struct sql_applier applier;        /* Writes changes. */
    struct sql_target waiting_target;  /* The route's, but with the table's waiting table: see links/waiting.h. */
    struct sql_loader *waiting_loader; /* NULL unless the table has one. */
    bool in_transaction;
    bool has_waiting_rows;            /* The open transaction, or else the last one, has put rows there. */
    uint64_t rows;                    /* Stored by the open transaction. */
    struct postponed_rows *postponed; /* By the open transaction. After a commit, the owner takes them. */
    const char *savepoint; /* The statement that sets the next savepoint; NULL while the last one still serves. */
};

/* Marks the rows that the server refuses. A failure of this or of the commit rolls the transaction back. */
MUST_USE bool load_session_write(struct load_session *session, struct batch *batch, struct err *err);
/* `record` is NULL, or progress to save within the transaction. Does nothing if no transaction is open. */
MUST_USE bool load_session_commit(struct load_session *session, const struct progress *record, struct err *err);
/* Rolls back after a failure elsewhere, and names the table in `err`. Gives false. */
bool load_session_fail(struct load_session *session, struct err *err);
/* Discards what was not committed. */
void load_session_close(struct load_session *session);

#endif
