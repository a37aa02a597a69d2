/* fingerprint.h: detects that a table was replaced after a snapshot opened.
 *
 * A snapshot covers rows, not names. InnoDB itself refuses a table that was rebuilt, but after a RENAME, a dropped
 * partition, or a column that was dropped and added again, it silently gives other rows. So each table gets a
 * fingerprint before the snapshot opens, and each scan compares it with the present.
 *
 * A fingerprint is the table's CREATE_TIME. That has whole seconds only, and MySQL keeps it through a RENAME, so three
 * cases also compare the server's global counts of RENAME and ALTER statements:
 *   - a table that was defined within the last two seconds;
 *   - a table with a lookalike: another of the same second and the same column names;
 *   - a table whose rows EXCHANGE PARTITION could swap with another's.
 * The tables behind a view, a subquery or a join are unknown, so those get a digest of the whole schema.
 *
 * Fingerprints live in the snapshot's arena. They are read-only once it is open, so any channel may check them. */
#ifndef SQL_DRIVERS_MYSQL_READ_FINGERPRINT_H
#define SQL_DRIVERS_MYSQL_READ_FINGERPRINT_H

#include "sql/snapshot_dialect.h"

/* Sets each table's `fingerprint`, which stays NULL for a table that cannot be checked. */
MUST_USE bool my_fingerprint_tables(struct sql_snapshot_opening *opening, struct err *err);
/* Whether InnoDB holds all the tables, apart from those whose engine has no snapshots anyway. */
bool my_tables_are_in_innodb(const struct sql_snapshot_opening *opening);
/* Whether the tables behind this one are unknown, as those of a view, a subquery or a join are. */
bool my_is_view(const struct sql_snapshot_table *table);
/* Fails if the table no longer matches its fingerprint. The transaction keeps the table locked against DDL. */
MUST_USE bool my_check_unchanged(struct sql_conn *conn, const struct sql_snapshot_table *table, struct err *err);

#endif
