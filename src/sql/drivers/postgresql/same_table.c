/* Whether a job's source is its target. */
#include "sql/drivers/postgresql/pg.h"

/* A server that was cloned from another has the same identifier and oids, but not the same moment of starting. */
static bool identify_database(struct sql_conn *conn, struct sql_rows *rows, struct err *err)
{
    return sql_execute(conn,
                       "SELECT extract(epoch FROM pg_catalog.pg_postmaster_start_time()) || ' ' || "
                       "pg_catalog.current_database()",
                       rows, err);
}

bool pg_same_database(struct sql_conn *conn, struct sql_conn *other, bool *same, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows first = {.arena = &scratch}, second = {.arena = &scratch};
    bool ok = identify_database(conn, &first, err) && identify_database(other, &second, err);
    *same = ok && strcmp(sql_cell_text(&first, 0, 0), sql_cell_text(&second, 0, 0)) == 0;
    return ok;
}

/* Planning locks each table that the query reads. Its parents count too, since emptying one empties it. */
bool pg_list_read_tables(struct sql_conn *conn, const char *query, struct sql_rows *names, struct err *err)
{
    struct err later;
    if (!sql_execute(conn, "BEGIN READ ONLY", NULL, err))
        return false;
    bool ok = sql_runf(conn, NULL, err, "EXPLAIN %s", query) &&
              sql_execute(conn,
                          "WITH RECURSIVE family (id) AS (SELECT relation FROM pg_catalog.pg_locks WHERE pid = "
                          "pg_catalog.pg_backend_pid() AND relation >= 16384 UNION SELECT inhparent FROM "
                          "pg_catalog.pg_inherits JOIN family ON inhrelid = id) SELECT id::pg_catalog.regclass FROM "
                          "family JOIN pg_catalog.pg_class c ON c.oid = id WHERE relkind IN ('r', 'p')",
                          names, err);
    if (!conn->broken && !sql_execute(conn, "ROLLBACK", NULL, &later))
        conn->broken = true;
    return ok;
}
