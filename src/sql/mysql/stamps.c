/* Tells whether a table is still the one that a snapshot saw. InnoDB itself refuses a table that was rebuilt, but after
 * a RENAME, a dropped partition or a column that was dropped and added, it gives other rows without a word. */
#include <stdlib.h>

#include "sql/mysql/my.h"
#include "sql/snapshot_dialect.h"
#include "sql/text.h"

/* The time of a table's definition is in whole seconds, and MySQL keeps it through a RENAME. So where it cannot tell
 * two tables apart, the server's count of RENAME statements decides. */
struct stamp {
    const char *text;
    bool young;       /* It was defined just before the snapshot. */
    bool has_sibling; /* Another table was defined in the same second. */
    int64_t renames;
    bool in_innodb; /* A view is taken to be. */
};

enum { NAME, STAMP, DEFINED, YOUNG, ENGINE };

/* MariaDB notes the time of a table's last DDL. MySQL does not, so its partitions are counted too. */
static void add_stamp_query(struct buf *sql, struct sql_conn *conn, const char *table, bool whole_schema)
{
    AUTO_BUF match = {0};
    my_add_table_match(&match, "TABLE_SCHEMA", "TABLE_NAME", table);
    const char *condition = buf_text(&match);
    if (whole_schema && !match.failed)
        condition = strstr(condition, "TABLE_SCHEMA");
    buf_add_text(sql, "SELECT TABLE_NAME, CONCAT_WS(' ', CREATE_TIME, ");
    buf_add_text(sql, my_conn_of(conn)->mariadb
                          ? "NULL"
                          : "IF(CREATE_OPTIONS LIKE '%partitioned%', (SELECT BIT_XOR(CRC32(PARTITION_NAME)) FROM "
                            "information_schema.PARTITIONS p WHERE p.TABLE_SCHEMA = t.TABLE_SCHEMA AND p.TABLE_NAME = "
                            "t.TABLE_NAME), NULL)");
    buf_printf(sql,
               "), CREATE_TIME, CREATE_TIME > NOW() - INTERVAL 2 SECOND AND CREATE_TIME < NOW() + INTERVAL 2 SECOND, "
               "ENGINE FROM information_schema.TABLES t WHERE %s",
               condition);
    sql->failed |= match.failed;
}

static bool count_renames(struct sql_conn *conn, int64_t *count, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    bool ok = sql_execute(conn, "SHOW GLOBAL STATUS LIKE 'Com_rename_table'", &rows, err);
    *count = sql_cell_int(&rows, 0, 1);
    return ok;
}

/* The tables of one schema, sorted by name. */
struct listing {
    struct bytes schema; /* As written; empty for the connection's own. */
    struct sql_rows rows;
    size_t *order;
    bool *has_sibling;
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

static bool list_schema(struct sql_conn *conn, const char *table, bool whole_schema, struct listing *listing,
                        struct err *err)
{
    AUTO_BUF sql = {0};
    struct sql_rows *rows = &listing->rows;
    add_stamp_query(&sql, conn, table, whole_schema);
    if (!sql_run(conn, &sql, rows, err))
        return false;
    listing->order = ARENA_NEW(rows->arena, size_t, rows->rows + 1);
    listing->has_sibling = ARENA_NEW(rows->arena, bool, rows->rows + 1);
    if (!listing->order || !listing->has_sibling)
        return err_no_memory(err);
    for (size_t i = 0; i < rows->rows; i++)
        listing->order[i] = i;
    struct sorting by_time = {rows, DEFINED}, by_name = {rows, NAME};
    qsort_r(listing->order, rows->rows, sizeof *listing->order, compare_rows, &by_time);
    for (size_t i = 1; i < rows->rows; i++)
        if (compare_rows(&listing->order[i - 1], &listing->order[i], &by_time) == 0)
            listing->has_sibling[listing->order[i - 1]] = listing->has_sibling[listing->order[i]] = true;
    qsort_r(listing->order, rows->rows, sizeof *listing->order, compare_rows, &by_name);
    return true;
}

/* The row of that name, or SIZE_MAX. A server that folds names may spell it otherwise than the job does. */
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

static bool stamp_table(struct sql_conn *conn, const struct listing *listing, struct sql_snapshot_table *table,
                        int64_t renames, struct err *err)
{
    AUTO_BUF name = {0};
    sql_add_bare_name(&name, table->name);
    size_t row = find_row(listing, buf_text(&name));
    if (row == SIZE_MAX)
        return buf_ok(&name, err);
    struct stamp *stamp = ARENA_NEW(listing->rows.arena, struct stamp, 1);
    if (!stamp)
        return err_no_memory(err);
    const char *engine = sql_cell_text(&listing->rows, row, ENGINE);
    *stamp = (struct stamp){sql_cell_text(&listing->rows, row, STAMP), sql_cell_int(&listing->rows, row, YOUNG) == 1,
                            !my_conn_of(conn)->mariadb && listing->has_sibling[row], renames,
                            !*engine || strcasecmp(engine, "InnoDB") == 0};
    table->stamp = stamp;
    table->unversioned = !my_engine_has_transactions(engine);
    /* A RENAME is counted when it starts. This waits for one that has started. */
    return !stamp->young || sql_runf(conn, NULL, err, "SELECT 1 FROM %s LIMIT 0", table->name) || !conn->broken;
}

static bool stamp_all(struct sql_snapshot_opening *opening, struct err *err)
{
    struct sql_conn *conn = opening->conns[0];
    /* MariaDB opens each table that it is asked about. */
    bool whole_schema = opening->table_count > 1 || !my_conn_of(conn)->mariadb;
    struct listing listing = {.rows.arena = opening->arena};
    int64_t renames;
    if (!count_renames(conn, &renames, err))
        return false;
    for (size_t i = 0; i < opening->table_count; i++) {
        struct sql_snapshot_table *table = &opening->tables[i];
        table->stamp = NULL;
        if (!table->name)
            continue;
        struct bytes schema = bytes_between(table->name, sql_schema_dot(table->name) ?: table->name);
        if (!(listing.order && bytes_equal(schema, listing.schema)) &&
            !list_schema(conn, table->name, whole_schema, &listing, err))
            return false;
        listing.schema = schema;
        if (!stamp_table(conn, &listing, table, renames, err))
            return false;
    }
    return true;
}

/* A server that only speaks MySQL's protocol may lack the catalogue, and its tables then go unstamped. */
bool my_stamp_tables(struct sql_snapshot_opening *opening, struct err *err)
{
    return stamp_all(opening, err) || sql_may_go_on(opening->conns[0], err);
}

bool my_tables_are_in_innodb(const struct sql_snapshot_opening *opening)
{
    for (size_t i = 0; i < opening->table_count; i++) {
        const struct stamp *stamp = opening->tables[i].stamp;
        if (stamp && !stamp->in_innodb && !opening->tables[i].unversioned)
            return false;
    }
    return true;
}

/* Whether a table of the same second has the same columns, as two have that take turns under one name. */
static bool find_twin(struct sql_conn *conn, const char *table, bool *found, struct err *err)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF match = {0};
    struct sql_rows rows = {.arena = &arena};
    my_add_table_match(&match, "own.TABLE_SCHEMA", "own.TABLE_NAME", table);
#define COLUMNS_OF(alias)                                                                                 \
    "(SELECT BIT_XOR(CRC32(COLUMN_NAME)) FROM information_schema.COLUMNS c WHERE c.TABLE_SCHEMA = " alias \
    ".TABLE_SCHEMA AND c.TABLE_NAME = " alias ".TABLE_NAME)"
    bool ok =
        buf_ok(&match, err) &&
        sql_runf(conn, &rows, err,
                 "SELECT 1 FROM information_schema.TABLES own JOIN information_schema.TABLES other USING "
                 "(TABLE_SCHEMA, CREATE_TIME) WHERE %s AND other.TABLE_NAME <> own.TABLE_NAME AND %s = %s LIMIT 1",
                 buf_text(&match), COLUMNS_OF("own"), COLUMNS_OF("other"));
#undef COLUMNS_OF
    *found = rows.rows > 0;
    return ok;
}

bool my_check_unchanged(struct sql_conn *conn, const struct sql_snapshot_table *table, struct err *err)
{
    const struct stamp *stamp = table->stamp;
    if (!stamp)
        return true;
    AUTO_ARENA arena = {0};
    AUTO_BUF sql = {0};
    struct sql_rows rows = {.arena = &arena};
    add_stamp_query(&sql, conn, table->name, false);
    /* The transaction keeps the table's metadata lock from here on, so what is checked is what is read. */
    if (!sql_runf(conn, NULL, err, "SELECT 1 FROM %s LIMIT 0", table->name) || !sql_run(conn, &sql, &rows, err))
        return false;
    bool changed = strcmp(sql_cell_text(&rows, 0, STAMP), stamp->text) != 0;
    int64_t renames = stamp->renames;
    if (!changed && (stamp->young || stamp->has_sibling) && !count_renames(conn, &renames, err))
        return false;
    changed |= renames != stamp->renames && stamp->young;
    if (!changed && renames != stamp->renames && !find_twin(conn, table->name, &changed, err))
        return false;
    return !changed || sql_snapshot_refuse_changed(NULL, err);
}
