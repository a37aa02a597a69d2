/* obstacles.h: the settings, privileges and kinds of table that keep a job from following the log. */
#ifndef SQL_DRIVERS_POSTGRESQL_WAL_OBSTACLES_H
#define SQL_DRIVERS_POSTGRESQL_WAL_OBSTACLES_H

#include "sql/capture/log.h"

/* Starts a query with subqueries for each table. Left to its estimates, the planner may scan a catalogue in each. */
#define BY_INDEXES                                                                                     \
    "SET LOCAL jit = off; SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL " \
    "enable_mergejoin = off; "

/* SQL within a query of pg_class as `c`: the table and all its partitions, each with the transaction that attached it.
 */
#define WITH_PARTS                                                                                                     \
    "WITH RECURSIVE part (id, attached) AS (SELECT c.oid, NULL::xid UNION ALL SELECT inhrelid, i.xmin FROM part JOIN " \
    "pg_catalog.pg_inherits i ON inhparent = id WHERE c.relkind = 'p') "

/* SQL within such a query: NULL if the table can be published, and otherwise a number. */
extern const char obstacle_sql[];

MUST_USE bool obstacles_of_server(struct sql_conn *conn, const char *name, struct log_faults *faults,
                                  struct arena *arena, struct err *err);
/* `published` may be NULL. Otherwise it tells of each table whether the job's publication has it. */
MUST_USE bool obstacles_of_tables(struct sql_conn *conn, const char *name, const struct log_table *tables, size_t count,
                                  bool *published, struct log_faults *faults, struct arena *arena, struct err *err);

#endif
