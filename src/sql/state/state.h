/* state.h: saved progress in the table rowferry_state. This folder also has side_databases.h, which lets a job name
 * a database of its own for that table, and one for its variables.
 *
 * A job has a row for its document (item -1). During a run it also has a row for each split, and two that count
 * steps. Taking the job's lock raises `epoch` in all of them, and every write names the epoch. So a run whose lock
 * died with its connection can write nothing once another run has started.
 *
 * Tasks may use a store at the same time: a mutex guards its own connection. */
#ifndef SQL_STATE_STATE_H
#define SQL_STATE_STATE_H

#include "job/job.h"
#include "sql/pool.h"

#define SQL_LONGEST_JOB_NAME 180

/* Neither connects. For the first, `pool` and `login` must outlive the store. The second makes a pool of its own. */
struct state_store *sql_state_open(struct sql_pool *pool, struct sql_login *login, const char *name, struct err *err);
struct state_store *sql_state_open_url(const struct job_database *database, const struct host *host, const char *name,
                                       struct err *err);

/* Whether a transaction on this login can write the store's records. `store` may be NULL, or of another kind. */
bool sql_state_is_on(const struct state_store *store, const struct sql_login *login);

/* Writes a record within the caller's transaction. `*stamp` identifies this write, for sql_state_was_committed. */
MUST_USE bool sql_state_record_in(struct state_store *store, struct sql_conn *conn, int64_t item, const char *text,
                                  int64_t *stamp, struct err *err);
/* After a COMMIT that got no reply: waits until that transaction has ended, and says how. */
MUST_USE bool sql_state_was_committed(struct state_store *store, int64_t item, int64_t stamp, bool *committed,
                                      struct err *err);

#endif
