/* PostgreSQL's SQL for applying inserts, updates and deletes. */
#include "sql/change_dialect.h"
#include "sql/drivers/postgresql/pg.h"

/* Partitions and child tables count with the table, and a rule counts as a trigger. */
static void add_links_query(struct buf *sql, const char *table)
{
    AUTO_BUF oid = {0};
    buf_printf(
        sql,
        "WITH RECURSIVE own (id) AS (SELECT %s::oid), "
        "family (id) AS (SELECT id FROM own UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN family ON inhparent "
        "= id), "
        "links AS (SELECT conrelid IN (TABLE family) AS child, confrelid IN (TABLE family) AS parent "
        "FROM pg_catalog.pg_constraint WHERE contype = 'f') "
        "SELECT (SELECT count(*) FROM pg_catalog.pg_trigger WHERE NOT tgisinternal AND tgrelid IN (TABLE family)) + "
        "(SELECT count(*) FROM pg_catalog.pg_rewrite WHERE ev_class IN (TABLE family)), "
        "(SELECT count(*) FROM links WHERE child OR parent), (SELECT count(*) FROM links WHERE child AND parent), "
        "(SELECT max(n) FROM (SELECT count(*) AS n FROM pg_catalog.pg_index WHERE (indisunique OR indisexclusion) AND "
        "indrelid IN (TABLE family) GROUP BY indrelid) counts)",
        pg_table_oid(&oid, table));
    sql->failed |= oid.failed;
}

/* Nothing vacuums a temporary table, so each commit empties it. */
static bool add_create(struct sql_conn *conn, struct buf *sql, const char *stage, const char *table,
                       const char *columns, const char *key)
{
    (void)conn;
    buf_printf(sql, "CREATE TEMP TABLE %s ON COMMIT DELETE ROWS AS SELECT %s FROM %s t WITH NO DATA", stage, columns,
               table);
    if (key)
        buf_printf(sql, "; CREATE UNIQUE INDEX ON %s (%s)", stage, key);
    return true;
}

static void add_update(struct buf *sql, const char *stage, const char *table, const char *settings, const char *match)
{
    buf_printf(sql, "UPDATE %s t SET %s FROM %s s WHERE %s", table, settings, stage, match);
}

static void add_delete(struct buf *sql, const char *stage, const char *table, const char *match)
{
    buf_printf(sql, "DELETE FROM %s t USING %s s WHERE %s", table, stage, match);
}

static const struct sql_set_syntax sets = {
    .add_create = add_create,
    .add_update = add_update,
    .add_delete = add_delete,
    .integer = {.type = TYPE_INT, .declared = "integer", .native = PG_INT4},
    .text = {.type = TYPE_TEXT, .declared = "text", .native = PG_TEXT},
    .stage_prefix = "pg_temp.",
    .set_prefix = "",
    /* The stage has no statistics, and a plan that reads the whole target would do so for every set. */
    .begin = "SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL enable_material = off",
};

const struct sql_change_dialect postgresql_changes = {
    .list_tables =
        "SELECT relname FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE "
        "relkind IN ('r', 'p', 'v', 'f') AND nspname = ANY (pg_catalog.current_schemas(false))",
    .add_links_query = add_links_query,
    .numbers_parameters = true,
    .same = "IS NOT DISTINCT FROM",
    .row_id = "tableoid, ctid",
    .insert_option = " OVERRIDING SYSTEM VALUE",
    .no_table = "",
    .sets = &sets,
};
