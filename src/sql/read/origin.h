/* origin.h: what a database's writer may ask a database's reader about how it chooses a table's rows: to tell whether
 * both use one table, and which rows a filter covers. The writer gets there through the `origin` of the table's schema.
 * What the table is like comes from host_define. Planning thread only. */
#ifndef SQL_READ_ORIGIN_H
#define SQL_READ_ORIGIN_H

#include "sql/pool.h"

struct read_plan;

/* For the reader, each time it has described the tables: gives each schema its origin. */
MUST_USE bool sql_origins_attach(struct read_plan *plan, struct err *err);

/* The driver of the source; NULL unless the source is a database. */
const struct sql_driver *sql_origin_driver(const struct schema *schema);

/* How the source chooses its rows. All is zero unless the source is a database. */
struct sql_selection {
    struct sql_login *login;
    const char *name, *query, *filter; /* Each may be NULL. */
    bool transformed;                  /* A transformer stands between the reader and this schema. */
};
struct sql_selection sql_origin_selection(const struct schema *schema);

/* The reader that gives the rows of `schema`, whose source must be a database. */
struct sql_origin_reader {
    struct sql_pool *pool;
    size_t database_count, table_count;
    bool filtered; /* A rule has given one of its tables a filter. */
};
struct sql_origin_reader sql_origin_reader(const struct schema *schema);
/* How the rows of another of that reader's tables are chosen. `transformed` is not known, and is false. */
struct sql_selection sql_origin_selection_at(const struct schema *schema, size_t table);

/* The zone of the source's sessions, or NULL if they have none. The source must be a database. */
MUST_USE bool sql_origin_zone(const struct schema *schema, const struct zone **zone, struct err *err);

#endif
