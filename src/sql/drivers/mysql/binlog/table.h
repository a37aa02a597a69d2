/* table.h: a table's definition at one place in the log. Today's catalogue is wrong for old events, so the position
 * keeps the definition, and the log's DDL changes it. All its parts live in an arena, and its texts never change. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_TABLE_H
#define SQL_DRIVERS_MYSQL_BINLOG_TABLE_H

#include "base/json/write.h"
#include "rowferry/definition.h"

struct binlog_name {
    const char *schema, *table;
};

struct binlog_column {
    const char *name;
    const char *type;         /* As SHOW COLUMNS spells it, such as "decimal(12,2) unsigned". */
    const char *charset;      /* NULL unless it holds text. */
    const char *default_text; /* Of a DEFAULT_CONSTANT. */
    enum default_kind default_kind;
    bool not_null, invisible, generated, automatic;
    bool holds_json;   /* MariaDB: it is text that is checked to be JSON. */
    bool ends_version; /* MariaDB: it is declared AS ROW END. */
    bool hides_labels; /* A "?" in its labels may stand for another character. */
    /* Since table_copy: its name then, or NULL if it is new; and whether its values were computed anew. */
    const char *origin;
    bool refilled;
    const char *former; /* During an ALTER: its name before that statement, or NULL. */
};

enum binlog_key_kind { KEY_PLAIN, KEY_UNIQUE, KEY_PRIMARY, KEY_FOREIGN };

/* An index or a foreign key. */
struct binlog_key {
    enum binlog_key_kind kind;
    const char *name;
    const char **columns;
    size_t column_count;
    bool partial; /* It has a prefix of a column, or an expression. */
    struct binlog_name parent;
    const char **parent_columns;
    enum key_action on_delete, on_update;
};

struct binlog_table {
    struct binlog_name name;
    const char *charset; /* For new columns. NULL if it is not known. */
    bool versioned;      /* MariaDB keeps its old rows too. */
    struct binlog_column *columns;
    size_t column_count;
    struct binlog_key *keys;
    size_t key_count;
};

/* Each gives NULL or false only when memory runs out. */
MUST_USE bool table_insert_column(struct binlog_table *table, size_t index, const struct binlog_column *column,
                                  struct arena *arena);
MUST_USE bool table_add_key(struct binlog_table *table, const struct binlog_key *key, struct arena *arena);
/* A copy that may be changed. Unless it `keeps_origins`, each column is its own origin. */
struct binlog_table *table_copy(const struct binlog_table *table, bool keeps_origins, struct arena *arena);

/* Names match in any letter case. NULL if there is none. */
struct binlog_column *table_find_column(const struct binlog_table *table, const char *name);
struct binlog_key *table_find_key(const struct binlog_table *table, const char *name, bool foreign);

/* Whether the column's type is one of a list of names, with spaces between them. */
bool column_is(const struct binlog_column *column, const char *types);
/* The numbers in the type's brackets, or 0. */
unsigned column_size(const struct binlog_column *column);
unsigned column_scale(const struct binlog_column *column);
bool column_is_unsigned(const struct binlog_column *column);

void table_write(struct json_writer *json, const char *key, const struct binlog_table *table);
struct binlog_table *table_read(const struct json *saved, struct arena *arena, struct err *err);

#endif
