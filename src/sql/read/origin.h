/* origin.h: what a writer may ask a database's reader about a source table. The writer gets there through the `origin`
 * of the table's schema. Planning thread only. */
#ifndef SQL_READ_ORIGIN_H
#define SQL_READ_ORIGIN_H

#include "sql/ddl/definition.h"
#include "sql/pool.h"

struct read_plan;
struct splitter;

/* For the reader. Makes an origin for each of the plan's tables, in the plan's arena. NULL when memory runs out. */
struct sql_origin *sql_origins_new(struct read_plan *plan, const struct splitter *splitter);
/* For the reader, each time it has described the tables: gives each schema its origin. */
void sql_origins_attach(struct sql_origin *origins, struct read_plan *plan);

/* The definition of the rows that `schema` describes, with one column for each field, whatever their source. Rows are
 * looked at only for the type `risks` that concern some column. It lives in `arena`, and as long as the reader. */
MUST_USE bool sql_origin_define(const struct schema *schema, unsigned risks, struct sql_definition *definition,
                                struct arena *arena, struct err *err);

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
};
struct sql_origin_reader sql_origin_reader(const struct schema *schema);
/* How the rows of another of that reader's tables are chosen. `transformed` is not known, and is false. */
struct sql_selection sql_origin_selection_at(const struct schema *schema, size_t table);

/* The zone of the source's sessions, or NULL if they have none. The source must be a database. */
MUST_USE bool sql_origin_zone(const struct schema *schema, const struct zone **zone, struct err *err);

#endif
