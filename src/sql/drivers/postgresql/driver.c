/* PostgreSQL's `struct sql_driver`. pg.h says where its members are. */
#include "sql/change_dialect.h"
#include "sql/drivers/postgresql/foreign_keys.h"
#include "sql/drivers/postgresql/pg.h"
#include "sql/snapshot_dialect.h"

/* An untyped literal takes the type and collation of the column that it is compared with. */
static bool add_literal(struct buf *out, struct value value, const struct field *field, bool exact)
{
    (void)field, (void)exact;
    AUTO_BUF text = {0};
    pg_encode_text(&text, value);
    pg_add_text_literal(out, buf_bytes(&text));
    return !text.failed;
}

const struct sql_driver postgresql_driver = {
    .name = "PostgreSQL",
    .schemes = "postgresql opengauss gaussdb kingbase8 edb",
    .quote = '"',
    .is_null = "IS NULL",
    .is_timeless = "IN ('infinity', '-infinity')",
    .escapes = SQL_ESCAPES_POSTGRESQL,
    .as_spelled = "@::text COLLATE \"C\"",
    .as_text = "@::text COLLATE \"C\"",
    .is_not_ascii = "@ ~ '[^ -~]'",
    /* A check that waited for COMMIT could not be traced to its row. */
    .begin = "BEGIN; SET CONSTRAINTS ALL IMMEDIATE",
    .first_savepoint = SQL_SAVEPOINT,
    .next_savepoint = "RELEASE " SQL_SAVEPOINT "; " SQL_SAVEPOINT,
    /* Each binary COPY makes the server set up and drop 1,000 row slots, which takes about a millisecond. */
    .batch_bytes = 3 << 20,
    .undoes_definitions = true,
    .read_url = pg_read_url,
    .connect = pg_connect,
    .configure = pg_configure,
    .disconnect = pg_disconnect,
    .execute = pg_execute,
    .check_syntax = pg_check_syntax,
    .add_literal = add_literal,
    .describe_query = pg_describe_query,
    .describe_keys = pg_describe_keys,
    .describe_table = pg_describe_table,
    .identify_table = pg_identify_table,
    /* A partitioned table has no rows of its own, so those of its partitions are added up. */
    .list_sizes =
        {"WITH RECURSIVE part (whole, id, kind) AS (SELECT c.oid, c.oid, relkind FROM pg_catalog.pg_class c "
         "JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p', 'm') AND nspname",
         "UNION ALL SELECT whole, c.oid, relkind FROM part JOIN pg_catalog.pg_inherits ON inhparent = id JOIN "
         "pg_catalog.pg_class c ON c.oid = inhrelid WHERE kind = 'p') SELECT nspname, w.relname, "
         "sum(CASE WHEN kind = 'p' THEN 0 WHEN c.reltuples > 0 THEN c.reltuples::int8 ELSE "
         "pg_catalog.pg_stat_get_live_tuples(id) END), sum(pg_catalog.pg_total_relation_size(id)) FROM part "
         "JOIN pg_catalog.pg_class c ON c.oid = id JOIN pg_catalog.pg_class w ON w.oid = whole JOIN "
         "pg_catalog.pg_namespace n ON n.oid = w.relnamespace GROUP BY 1, 2"},
    .list_keys = {"SELECT nspname, relname, indexrelid, (SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = "
                  "indrelid AND attnum = indkey[place] AND attnotnull) FROM (SELECT *, "
                  "pg_catalog.generate_subscripts(indclass::oid[], 1) place FROM pg_catalog.pg_index WHERE indisunique "
                  "AND indisvalid AND indpred IS NULL) i JOIN pg_catalog.pg_class c ON c.oid = indrelid JOIN "
                  "pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE nspname",
                  "ORDER BY c.oid, NOT indisprimary, indexrelid, place"},
    .estimate_rows = pg_estimate_rows,
    .try_query = pg_try_query,
    .snapshots = &postgresql_snapshots,
    .scan = pg_scan,
    .fetch = pg_fetch,
    .close_cursor = pg_close_cursor,
    .adapt_field = pg_adapt_field,
    .check_target = pg_check_target,
    .open_loader = pg_open_loader,
    .load = pg_load,
    .close_loader = pg_close_loader,
    .changes = &postgresql_changes,
    .session_zone = pg_session_zone,
    .same_database = pg_same_database,
    .list_read_tables = pg_list_read_tables,
    .is_pooled = pg_is_pooled,
    .count_spare_locks = pg_count_spare_locks,
    .observe = pg_observe,
    .lock = pg_lock,
    .is_locked = pg_is_locked,
    .find_state_table =
        "SELECT pg_catalog.quote_ident(pg_catalog.current_schema()) || '.rowferry_state', count(*) FROM "
        "pg_catalog.pg_tables WHERE schemaname = pg_catalog.current_schema() AND tablename = 'rowferry_state'",
    .state_columns = "(job text, item integer, epoch bigint NOT NULL, stamp bigint NOT NULL, state text NOT NULL, "
                     "PRIMARY KEY (job, item))",
    .for_update = " FOR UPDATE",
    .lock_mode = "EXCLUSIVE",
    .create_like = pg_create_like,
    .list_foreign_keys = pg_list_foreign_keys,
    .run_together = pg_run_together,
    .refill = pg_refill,
    .ddl = &postgresql_ddl,
};
