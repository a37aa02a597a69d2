/* table.h: what a position keeps of a tracked table, and the same as the catalogue has it now. The log has no DDL, so
 * comparing the two is the only way to learn what has become of a table. */
#ifndef SQL_DRIVERS_POSTGRESQL_WAL_TABLE_H
#define SQL_DRIVERS_POSTGRESQL_WAL_TABLE_H

#include "base/json/write.h"
#include "sql/conn.h"

struct wal_column {
    const char *name;
    int64_t number; /* It stays through a rename, and no later column gets it again. 0 is unknown. */
    uint32_t type;
    int32_t modifier;
    int64_t key_place; /* From 1, or 0 outside the key. */
    bool not_null, generated;
    int64_t version;    /* The transaction that last altered it; 0 until the catalogue has been asked. */
    const char *labels; /* Those of its enumeration, the oldest first. May be NULL. */
    bool filled;        /* Catalogue only: the rows that were there before it got a value. */
};

/* The table itself, or one of its partitions. A rewrite gives it another file. */
struct wal_part {
    int64_t oid, file;
    int64_t born_attached; /* Catalogue only: the transaction that made it, if that also attached it. */
};

struct wal_table {
    const char *schema, *name;
    uint32_t oid;
    int64_t published; /* The oid of its entry in the publication, which is another if it was out for a while. */
    bool partitioned, is_partition;
    bool uncertain; /* The log has left open which column is which. */
    struct wal_column *columns;
    size_t column_count;
    struct wal_part *parts; /* Those that store rows, by oid. */
    size_t part_count;
};

/* The cells of a row of wal_list_tables. */
enum wal_listed_cell {
    LISTED_OID,
    LISTED_SCHEMA,
    LISTED_NAME,
    LISTED_TABLE,    /* For wal_table_parse. NULL if it is neither published nor asked for. */
    LISTED_OBSTACLE, /* If it is published and no longer may be: its name for SQL. */
};

/* Gives the table with that oid, or with 0 all the database's tables, by oid. It locks none of them. In a
 * transaction, it leaves the planner's settings changed. */
MUST_USE bool wal_list_tables(struct sql_conn *conn, const char *publication, uint32_t oid, struct sql_rows *rows,
                              struct err *err);

MUST_USE bool wal_table_parse(const char *text, struct wal_table *table, struct arena *arena, struct err *err);
/* The text to keep, or NULL and an error. */
const char *wal_table_format(const struct wal_table *table, struct arena *arena, struct err *err);

#endif
