/* side.h: one of a migration's two databases, with the connection that reads or changes its definitions. */
#ifndef TOOLS_MIGRATE_CORE_SIDE_H
#define TOOLS_MIGRATE_CORE_SIDE_H

#include "sql/ddl/application.h"
#include "sql/pool.h"

struct migration_side {
    struct sql_pool pool; /* Its arena holds all that is read from the database. */
    struct sql_login *login;
    const struct sql_driver *driver;
    const struct sql_ddl *ddl;
    const struct sql_application *application;

    /* side_open sets these. */
    struct sql_conn *conn;
    const struct zone *zone; /* Of the database's own sessions; NULL if they have none. */
    bool missing;            /* It is a file that does not exist yet. `conn` then only names the driver. */
    struct sql_conn unopened;

    const char *schema; /* Set by side_name_schemas: the only one that names leave out. Otherwise NULL. */
};

/* `access` and `host` must outlive the side. side_destroy follows even a failure. */
MUST_USE bool side_init(struct migration_side *side, const char *url, const struct sql_access_config *access,
                        const struct host *host, enum sql_purpose purpose, struct err *err);
void side_destroy(struct migration_side *side);

/* Does nothing if it is open. A target that is a missing file stays `missing`, unless it is to be `created`. */
MUST_USE bool side_open(struct migration_side *side, bool created, struct err *err);
void side_close(struct migration_side *side);

/* Whether the address chooses the schemas to work in. */
bool side_has_own_schema(const struct migration_side *side);
/* From now on, the side's connections name every schema but the usual one, whatever their search path was. */
MUST_USE bool side_name_schemas(struct migration_side *side, struct err *err);

/* Any thread: a further connection, which goes back with sql_pool_give. */
struct sql_conn *side_connect(struct migration_side *side, struct err *err);
/* Undoes an object's `setup`. */
MUST_USE bool side_reset_session(struct sql_conn *conn, struct err *err);

#endif
