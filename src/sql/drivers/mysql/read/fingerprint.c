#include "sql/drivers/mysql/read/fingerprint.h"

#include <stdlib.h>

#include "sql/drivers/mysql/my.h"
#include "sql/text.h"

/* The server's counts of the statements that can give a table another's name. */
struct ddl_counts {
    int64_t renames, alters;
};

/* Tables of one schema that were defined in the same second and have the same columns. */
struct lookalikes {
    const char *names; /* Their names, as a list of SQL literals. */
    int64_t count;
};

struct fingerprint {
    const char *text;                    /* CREATE_TIME and, in MySQL, a digest of the partitions' names. */
    bool recent;                         /* The table was defined just before the snapshot. */
    const struct lookalikes *lookalikes; /* The group that the table belongs to, or NULL. */
    const char *schema_digest;           /* In place of `text` for a view, a subquery or a join. */
    bool partitioned;
    bool exchangeable; /* EXCHANGE PARTITION could give it another table's rows, and leave CREATE_TIME as it is. */
    struct ddl_counts counts; /* As they were before the snapshot. */
    bool in_innodb;           /* Assumed for a view. */
};

/* The columns of add_fingerprint_query. */
enum { NAME, FINGERPRINT, DEFINED, RECENT, ENGINE, TYPE, PARTITIONED };
enum { FEW_TABLES = 20 };

/* Appends a condition that selects the schema of `table`, or the connection's own schema if `table` is NULL. */
static void add_schema_match(struct buf *sql, const char *table)
{
    const char *dot = table ? sql_schema_dot(table) : NULL;
    AUTO_BUF schema = {0};
    buf_add_text(sql, dot ? "TABLE_SCHEMA = " : "TABLE_SCHEMA = DATABASE()");
    if (dot) {
        sql_unquote(&schema, bytes_between(table, dot));
        my_add_text_literal(sql, buf_bytes(&schema));
    }
    sql->failed |= schema.failed;
}

/* MariaDB notes the time of a table's last DDL. MySQL does not, so its partitions are counted too. */
static void add_fingerprint_query(struct buf *sql, struct sql_conn *conn, const char *table, bool whole_schema)
{
    buf_add_text(sql, "SELECT TABLE_NAME, CONCAT_WS(' ', CREATE_TIME, ");
    buf_add_text(sql, my_conn_of(conn)->mariadb
                          ? "NULL"
                          : "IF(CREATE_OPTIONS LIKE '%partitioned%', (SELECT BIT_XOR(CRC32(PARTITION_NAME)) FROM "
                            "information_schema.PARTITIONS p WHERE p.TABLE_SCHEMA = t.TABLE_SCHEMA AND p.TABLE_NAME = "
                            "t.TABLE_NAME), NULL)");
    buf_add_text(
        sql, "), CREATE_TIME, CREATE_TIME > NOW() - INTERVAL 2 SECOND AND CREATE_TIME < NOW() + INTERVAL 2 "
             "SECOND, ENGINE, TABLE_TYPE, CREATE_OPTIONS LIKE '%partitioned%' FROM information_schema.TABLES t WHERE ");
    if (whole_schema)
        add_schema_match(sql, table);
    else
        my_add_table_match(sql, "TABLE_SCHEMA", "TABLE_NAME", table);
}

static bool count_ddl(struct sql_conn *conn, struct ddl_counts *counts, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    bool ok = sql_execute(conn, "SHOW GLOBAL STATUS WHERE Variable_name IN ('Com_rename_table', 'Com_alter_table')",
                          &rows, err);
    *counts = (struct ddl_counts){0};
    for (size_t i = 0; i < rows.rows; i++) {
        bool renames = strcasecmp(sql_cell_text(&rows, i, 0), "Com_rename_table") == 0;
        *(renames ? &counts->renames : &counts->alters) = sql_cell_int(&rows, i, 1);
    }
    return ok;
}

/* Gives a digest that differs whenever a table of the schema is created, dropped, renamed or defined anew. */
static const char *digest_schema(struct sql_conn *conn, const char *table, struct arena *arena, struct err *err)
{
    AUTO_BUF sql = {0};
    struct sql_rows rows = {.arena = arena};
    buf_add_text(&sql, "SELECT SUM(CRC32(CONCAT(TABLE_NAME, CREATE_TIME))) FROM information_schema.TABLES WHERE ");
    add_schema_match(&sql, table);
    return sql_run(conn, &sql, &rows, err) ? sql_cell_text(&rows, 0, 0) : NULL;
}

/* The tables that were defined in one second. */
struct same_second {
    const size_t *rows; /* Indexes into the listing. */
    size_t count;
    bool compared; /* find_lookalikes has run. */
};

/* The tables of one schema, sorted by name. */
struct listing {
    struct bytes schema; /* As written; empty for the connection's own. */
    struct sql_rows rows;
    size_t *order;
    struct same_second **seconds;         /* By row. NULL where no other table was defined in the same second. */
    const struct lookalikes **lookalikes; /* By row. Set by find_lookalikes. */
    const char *digest;                   /* From digest_schema; NULL until it is needed. */
};

struct sorting {
    const struct sql_rows *rows;
    size_t column;
};

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct sorting *by = context;
    return strcmp(sql_cell_text(by->rows, *(const size_t *)left, by->column),
                  sql_cell_text(by->rows, *(const size_t *)right, by->column));
}

static size_t *sort_rows(const struct sql_rows *rows, size_t column)
{
    size_t *order = ARENA_NEW(rows->arena, size_t, rows->rows + 1);
    for (size_t i = 0; order && i < rows->rows; i++)
        order[i] = i;
    if (order)
        qsort_r(order, rows->rows, sizeof *order, compare_rows, &(struct sorting){rows, column});
    return order;
}

/* Gives the end of the run of sorted rows whose `column` equals that of `order[first]`. */
static size_t end_of_run(const struct sql_rows *rows, const size_t *order, size_t first, size_t column)
{
    size_t end = first + 1;
    while (end < rows->rows && compare_rows(&order[first], &order[end], &(struct sorting){rows, column}) == 0)
        end++;
    return end;
}

static bool list_schema(struct sql_conn *conn, const char *table, bool whole_schema, struct listing *listing,
                        struct err *err)
{
    AUTO_BUF sql = {0};
    struct sql_rows *rows = &listing->rows;
    add_fingerprint_query(&sql, conn, table, whole_schema);
    if (!sql_run(conn, &sql, rows, err))
        return false;
    const size_t *by_time = sort_rows(rows, DEFINED);
    listing->order = sort_rows(rows, NAME);
    listing->seconds = ARENA_NEW(rows->arena, struct same_second *, rows->rows + 1);
    listing->lookalikes = ARENA_NEW(rows->arena, const struct lookalikes *, rows->rows + 1);
    listing->digest = NULL;
    if (!by_time || !listing->order || !listing->seconds || !listing->lookalikes)
        return err_no_memory(err);
    /* MariaDB renews CREATE_TIME at a RENAME, so it has no lookalikes. */
    for (size_t first = 0, end; !my_conn_of(conn)->mariadb && first < rows->rows; first = end) {
        end = end_of_run(rows, by_time, first, DEFINED);
        if (end - first < 2 || !sql_cell(rows, by_time[first], DEFINED))
            continue;
        struct same_second *second = ARENA_NEW(rows->arena, struct same_second, 1);
        if (!second)
            return err_no_memory(err);
        *second = (struct same_second){by_time + first, end - first, false};
        for (size_t i = first; i < end; i++)
            listing->seconds[by_time[i]] = second;
    }
    return true;
}

/* Gives the table's row, or SIZE_MAX. A server that folds names may spell it otherwise than the job does. */
static size_t find_row(const struct listing *listing, const char *name)
{
    for (size_t low = 0, high = listing->rows.rows; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = strcmp(name, sql_cell_text(&listing->rows, listing->order[middle], NAME));
        if (order == 0)
            return listing->order[middle];
        *(order < 0 ? &high : &low) = middle + (order > 0);
    }
    for (size_t row = 0; row < listing->rows.rows; row++)
        if (strcasecmp(name, sql_cell_text(&listing->rows, row, NAME)) == 0)
            return row;
    return SIZE_MAX;
}

static void add_listed_name(struct buf *list, const char *name)
{
    buf_add_text(list, list->size > 0 ? ", " : "");
    my_add_text_literal(list, bytes_of(name));
}

/* Groups the tables of one second by their column names. This cannot wait until the check, because by then the table
 * that was swapped in has lost its own name. */
static bool find_lookalikes(struct sql_conn *conn, const char *table, const struct listing *listing,
                            struct same_second *second, struct err *err)
{
    enum { COLUMNS = 1 };
    AUTO_ARENA scratch = {0};
    AUTO_BUF schema = {0};
    AUTO_BUF names = {0};
    struct sql_rows rows = {.arena = &scratch};
    second->compared = true;
    add_schema_match(&schema, table);
    for (size_t i = 0; i < second->count; i++)
        add_listed_name(&names, sql_cell_text(&listing->rows, second->rows[i], NAME));
    if (!buf_ok(&schema, err) || !buf_ok(&names, err) ||
        !sql_runf(conn, &rows, err,
                  "SELECT TABLE_NAME, SUM(CRC32(COLUMN_NAME)) FROM information_schema.COLUMNS WHERE %s AND TABLE_NAME "
                  "IN (%s) GROUP BY TABLE_NAME",
                  buf_text(&schema), buf_text(&names)))
        return false;
    const size_t *order = sort_rows(&rows, COLUMNS);
    for (size_t first = 0, end; order && first < rows.rows; first = end) {
        end = end_of_run(&rows, order, first, COLUMNS);
        struct lookalikes *lookalikes = ARENA_NEW(listing->rows.arena, struct lookalikes, 1);
        if (!lookalikes)
            return err_no_memory(err);
        buf_clear(&names);
        for (size_t i = first; i < end; i++) {
            size_t row = find_row(listing, sql_cell_text(&rows, order[i], NAME));
            add_listed_name(&names, sql_cell_text(&rows, order[i], NAME));
            if (row != SIZE_MAX && end - first > 1)
                listing->lookalikes[row] = lookalikes;
        }
        *lookalikes = (struct lookalikes){buf_keep(&names, listing->rows.arena, err), (int64_t)(end - first)};
        if (!lookalikes->names)
            return false;
    }
    return order || err_no_memory(err);
}

static bool fingerprint_view(struct sql_conn *conn, struct listing *listing, struct sql_snapshot_table *table,
                             struct fingerprint *fingerprint, struct err *err)
{
    if (!listing->digest)
        listing->digest = digest_schema(conn, table->name, listing->rows.arena, err);
    fingerprint->schema_digest = listing->digest;
    fingerprint->in_innodb = true;
    table->fingerprint = listing->digest ? fingerprint : NULL;
    return listing->digest != NULL;
}

static bool fingerprint_table(struct sql_conn *conn, struct listing *listing, struct sql_snapshot_table *table,
                              struct fingerprint *fingerprint, struct err *err)
{
    AUTO_BUF name = {0};
    sql_add_bare_name(&name, table->name);
    size_t row = find_row(listing, buf_text(&name));
    if (row == SIZE_MAX)
        return buf_ok(&name, err);
    const char *engine = sql_cell_text(&listing->rows, row, ENGINE), *type = sql_cell_text(&listing->rows, row, TYPE);
    table->unversioned = !my_engine_has_transactions(engine);
    /* Neither kind of table has snapshots, so there is nothing to protect. */
    if (table->unversioned || strcmp(type, "SYSTEM VIEW") == 0)
        return true;
    if (strcmp(type, "VIEW") == 0)
        return fingerprint_view(conn, listing, table, fingerprint, err);
    struct same_second *second = listing->seconds[row];
    if (second && !second->compared && !find_lookalikes(conn, table->name, listing, second, err))
        return false;
    fingerprint->text = sql_cell_text(&listing->rows, row, FINGERPRINT);
    fingerprint->recent = sql_cell_int(&listing->rows, row, RECENT) == 1;
    fingerprint->lookalikes = listing->lookalikes[row];
    fingerprint->partitioned = sql_cell_int(&listing->rows, row, PARTITIONED) == 1;
    fingerprint->in_innodb = !*engine || strcasecmp(engine, "InnoDB") == 0;
    table->fingerprint = fingerprint;
    if (!fingerprint->recent)
        return true;
    /* A RENAME is counted when it starts, so one that is under way would not show later. This query waits for it. */
    return sql_runf(conn, NULL, err, "SELECT 1 FROM %s LIMIT 0", table->name) || !conn->broken;
}

static struct bytes schema_of(const char *table)
{
    return bytes_between(table, sql_schema_dot(table) ?: table);
}

static void mark_exchangeable(const struct sql_snapshot_opening *opening, struct fingerprint *fingerprints,
                              struct bytes schema, const char *name)
{
    for (size_t i = 0; i < opening->table_count; i++) {
        const char *written = opening->tables[i].name, *dot = written ? sql_schema_dot(written) : NULL;
        if (written && bytes_equal(schema_of(written), schema) && sql_names(dot ? dot + 1 : written, name))
            fingerprints[i].exchangeable = true;
    }
}

/* Finds the partitioned tables and the plain ones in the schema of `table` that have the same columns. */
static bool find_exchangeable(const struct sql_snapshot_opening *opening, struct fingerprint *fingerprints,
                              const char *table, struct err *err)
{
    enum { COLUMNS = 1, HAS_PARTITIONS = 2 };
    AUTO_ARENA scratch = {0};
    AUTO_BUF schema = {0};
    struct sql_rows rows = {.arena = &scratch};
    add_schema_match(&schema, table);
    if (!buf_ok(&schema, err) ||
        !sql_runf(opening->conns[0], &rows, err,
                  "SELECT name, digest, parted FROM (SELECT TABLE_NAME name, SUM(CRC32(COLUMN_NAME)) digest FROM "
                  "information_schema.COLUMNS WHERE %1$s GROUP BY TABLE_NAME) c JOIN (SELECT TABLE_NAME name, "
                  "MAX(CREATE_OPTIONS LIKE '%%partitioned%%') parted FROM information_schema.TABLES WHERE %1$s AND "
                  "TABLE_TYPE = 'BASE TABLE' GROUP BY TABLE_NAME) t USING (name)",
                  buf_text(&schema)))
        return false;
    const size_t *order = sort_rows(&rows, COLUMNS);
    for (size_t first = 0, end; order && first < rows.rows; first = end) {
        end = end_of_run(&rows, order, first, COLUMNS);
        size_t partitioned = 0;
        for (size_t i = first; i < end; i++)
            partitioned += sql_cell_int(&rows, order[i], HAS_PARTITIONS) == 1;
        for (size_t i = first; partitioned > 0 && partitioned < end - first && i < end; i++)
            mark_exchangeable(opening, fingerprints, schema_of(table), sql_cell_text(&rows, order[i], NAME));
    }
    return order || err_no_memory(err);
}

static bool find_all_exchangeable(const struct sql_snapshot_opening *opening, struct fingerprint *fingerprints,
                                  struct err *err)
{
    const char *last = NULL;
    for (size_t i = 0; i < opening->table_count; i++) {
        const char *table = opening->tables[i].name;
        if (!fingerprints[i].partitioned || (last && bytes_equal(schema_of(last), schema_of(table))))
            continue;
        if (!find_exchangeable(opening, fingerprints, table, err))
            return false;
        last = table;
    }
    return true;
}

static bool fingerprint_all(struct sql_snapshot_opening *opening, struct err *err)
{
    struct sql_conn *conn = opening->conns[0];
    /* MariaDB opens each table that it lists, so a few tables are asked for one by one. MySQL's lookalikes need the
     * whole schema. */
    bool whole_schema = opening->table_count > FEW_TABLES || !my_conn_of(conn)->mariadb;
    struct listing listing = {.rows.arena = opening->arena}, own_schema = listing;
    struct fingerprint *fingerprints = ARENA_NEW(opening->arena, struct fingerprint, opening->table_count);
    struct ddl_counts counts;
    if (!fingerprints)
        return err_no_memory(err);
    if (!count_ddl(conn, &counts, err))
        return false;
    for (size_t i = 0; i < opening->table_count; i++) {
        struct sql_snapshot_table *table = &opening->tables[i];
        table->fingerprint = NULL;
        fingerprints[i].counts = counts;
        if (!table->name) {
            if (table->source && !fingerprint_view(conn, &own_schema, table, &fingerprints[i], err))
                return false;
            continue;
        }
        struct bytes schema = schema_of(table->name);
        if (!(whole_schema && listing.order && bytes_equal(schema, listing.schema)) &&
            !list_schema(conn, table->name, whole_schema, &listing, err))
            return false;
        listing.schema = schema;
        if (!fingerprint_table(conn, &listing, table, &fingerprints[i], err))
            return false;
    }
    return find_all_exchangeable(opening, fingerprints, err);
}

/* MySQL 8 keeps its catalog in InnoDB, so a connection in a snapshot sees the old catalog, and cannot detect DDL. */
static bool has_frozen_catalog(struct sql_conn *conn)
{
    return !my_conn_of(conn)->mariadb && mysql_get_server_version(my_conn_of(conn)->mysql) >= 80000;
}

/* A server that only speaks MySQL's protocol may lack the catalog, and its tables then go without fingerprints. */
bool my_fingerprint_tables(struct sql_snapshot_opening *opening, struct err *err)
{
    opening->wants_spare = has_frozen_catalog(opening->conns[0]);
    return fingerprint_all(opening, err) || sql_may_go_on(opening->conns[0], err);
}

bool my_tables_are_in_innodb(const struct sql_snapshot_opening *opening)
{
    for (size_t i = 0; i < opening->table_count; i++) {
        const struct fingerprint *fingerprint = opening->tables[i].fingerprint;
        if (fingerprint && !fingerprint->in_innodb)
            return false;
    }
    return true;
}

bool my_is_view(const struct sql_snapshot_table *table)
{
    const struct fingerprint *fingerprint = table->fingerprint;
    return fingerprint && fingerprint->schema_digest;
}

/* ALTER TABLE can rename too, but it is too common for its count alone to stop a job. If it has swapped a lookalike in,
 * one of the group's names is gone. */
static bool lacks_lookalike(struct sql_conn *conn, const char *table, const struct lookalikes *lookalikes, bool *lacks,
                            struct err *err)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF sql = {0};
    struct sql_rows rows = {.arena = &arena};
    buf_printf(&sql, "SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_NAME IN (%s) AND ", lookalikes->names);
    add_schema_match(&sql, table);
    bool ok = sql_run(conn, &sql, &rows, err);
    *lacks = sql_cell_int(&rows, 0, 0) < lookalikes->count;
    return ok;
}

static bool is_table_changed(struct sql_conn *conn, const struct sql_snapshot_table *table, bool *changed,
                             struct err *err)
{
    const struct fingerprint *fingerprint = table->fingerprint;
    AUTO_ARENA arena = {0};
    AUTO_BUF sql = {0};
    struct sql_rows rows = {.arena = &arena};
    struct ddl_counts counts = fingerprint->counts;
    add_fingerprint_query(&sql, conn, table->name, false);
    bool ambiguous = fingerprint->recent || fingerprint->lookalikes;
    if (!sql_run(conn, &sql, &rows, err))
        return false;
    if ((ambiguous || fingerprint->exchangeable) && !count_ddl(conn, &counts, err))
        return false;
    *changed = strcmp(sql_cell_text(&rows, 0, FINGERPRINT), fingerprint->text) != 0 ||
               (ambiguous && counts.renames != fingerprint->counts.renames) ||
               (fingerprint->exchangeable && counts.alters != fingerprint->counts.alters);
    if (*changed || !fingerprint->lookalikes || counts.alters == fingerprint->counts.alters)
        return true;
    return lacks_lookalike(conn, table->name, fingerprint->lookalikes, changed, err);
}

/* A table behind a view counts as replaced if the server has run a RENAME and the schema's digest differs. */
static bool is_view_changed(struct sql_conn *conn, const struct sql_snapshot_table *table, bool *changed,
                            struct err *err)
{
    const struct fingerprint *fingerprint = table->fingerprint;
    AUTO_ARENA arena = {0};
    struct ddl_counts counts;
    if (!count_ddl(conn, &counts, err))
        return false;
    const char *digest = counts.renames == fingerprint->counts.renames ? fingerprint->schema_digest
                                                                       : digest_schema(conn, table->name, &arena, err);
    *changed = digest && strcmp(digest, fingerprint->schema_digest) != 0;
    return digest != NULL;
}

static bool is_changed(struct sql_conn *conn, const struct sql_snapshot_table *table, bool *changed, struct err *err)
{
    const struct fingerprint *fingerprint = table->fingerprint;
    return (fingerprint->schema_digest ? is_view_changed : is_table_changed)(conn, table, changed, err);
}

/* Checks on the spare connection, which is outside the snapshot and sees the present catalog. Without a spare only the
 * counts are left, so any RENAME or ALTER on the server fails the check. */
static bool is_changed_at_present(struct sql_conn *conn, const struct sql_snapshot_table *table, bool *changed,
                                  struct err *err)
{
    const struct fingerprint *fingerprint = table->fingerprint;
    struct sql_conn *spare;
    struct ddl_counts counts = fingerprint->counts;
    bool ok = sql_snapshot_take_spare(table->snapshot, &spare, err);
    if (ok && spare) {
        /* The job's `session` may have switched autocommit off. */
        ok = sql_execute(spare, "ROLLBACK", NULL, err) && is_changed(spare, table, changed, err);
    } else if (ok) {
        ok = count_ddl(conn, &counts, err);
        *changed = counts.renames != fingerprint->counts.renames || counts.alters != fingerprint->counts.alters;
    }
    sql_snapshot_give_spare(table->snapshot);
    return ok;
}

bool my_check_unchanged(struct sql_conn *conn, const struct sql_snapshot_table *table, struct err *err)
{
    const struct fingerprint *fingerprint = table->fingerprint;
    bool changed = false;
    if (!fingerprint)
        return true;
    /* The transaction keeps the table's metadata lock from here on, so what is checked is what is read.
     * A job's "table" may end in a clause that LIMIT cannot follow; the scan itself reports any other fault in that. */
    if (!sql_runf(conn, NULL, err, "SELECT 1 FROM %s LIMIT 0", table->source) &&
        (table->name || !sql_may_go_on(conn, err)))
        return false;
    if (!(has_frozen_catalog(conn) ? is_changed_at_present : is_changed)(conn, table, &changed, err))
        return false;
    return !changed || sql_snapshot_refuse_changed(NULL, err);
}
