#include "sql/drivers/postgresql/foreign_keys.h"

#include "sql/conn.h"

/* One query over the whole database is as quick as any narrower one. A key that a partition only inherits is left
 * out. */
bool pg_list_foreign_keys(struct sql_conn *conn, const char *table, enum sql_foreign_scope scope, struct sql_rows *rows,
                          struct err *err)
{
    (void)table, (void)scope;
    return sql_execute(
        conn,
        "WITH RECURSIVE tops (id, top) AS (SELECT inhrelid, inhparent FROM pg_catalog.pg_inherits WHERE inhseqno = 1 "
        "AND inhparent NOT IN (SELECT inhrelid FROM pg_catalog.pg_inherits) UNION ALL "
        "SELECT inhrelid, top FROM pg_catalog.pg_inherits JOIN tops ON inhparent = id WHERE inhseqno = 1) "
        "SELECT place, conrelid::pg_catalog.regclass, own.top::pg_catalog.regclass, "
        "(SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = conrelid AND attnum = conkey[place]), "
        "confrelid::pg_catalog.regclass, other.top::pg_catalog.regclass, "
        "(SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = confrelid AND attnum = confkey[place]), "
        "(pg_catalog.current_setting('session_replication_role') <> 'replica')::int "
        "FROM pg_catalog.pg_constraint c CROSS JOIN pg_catalog.generate_subscripts(conkey, 1) place "
        "LEFT JOIN tops own ON own.id = conrelid LEFT JOIN tops other ON other.id = confrelid "
        "WHERE contype = 'f' AND conislocal ORDER BY c.oid, place",
        rows, err);
}

/* PostgreSQL checks foreign keys at the end of a statement, so all become parts of one. That needs no privilege, and
 * no key has to be DEFERRABLE. */
bool pg_run_together(struct sql_conn *conn, struct strings statements, struct err *err)
{
    AUTO_BUF sql = {0};
    for (size_t i = 1; i < statements.count; i++)
        buf_printf(&sql, "%s rowferry_part_%zu AS (%s) ", i > 1 ? "," : "WITH", i, statements.items[i]);
    buf_add_text(&sql, statements.items[0]);
    return sql_run(conn, &sql, NULL, err);
}
