#include "tools/migrate/core/side.h"

#include <errno.h>

bool side_init(struct migration_side *side, const char *url, const struct sql_access_config *access,
               const struct host *host, enum sql_purpose purpose, struct err *err)
{
    *side = (struct migration_side){.driver = sql_driver_for(url, err)};
    if (!side->driver)
        return false;
    sql_pool_init(&side->pool, side->driver, access, host, purpose);
    side->ddl = side->driver->ddl;
    if (!side->ddl)
        return err_set(err, ERR_CONFIG, "migrate does not work through %s", side->driver->name);
    side->application = side->ddl->application;
    side->login = sql_pool_login(&side->pool, url, err);
    return side->login != NULL;
}

void side_destroy(struct migration_side *side)
{
    if (!side->driver)
        return;
    side_close(side);
    sql_pool_destroy(&side->pool);
}

bool side_reset_session(struct sql_conn *conn, struct err *err)
{
    const char *session = conn->driver->ddl->application->session;
    return !session || sql_execute(conn, session, NULL, err);
}

static bool set_up_session(const struct migration_side *side, struct sql_conn *conn, struct err *err)
{
    if (side->schema && !sql_execute(conn, side->application->only_usual_schema, NULL, err))
        return false;
    return side_reset_session(conn, err);
}

bool side_has_own_schema(const struct migration_side *side)
{
    return url_get(&side->login->url, "currentSchema") || url_get(&side->login->url, "searchpath");
}

bool side_name_schemas(struct migration_side *side, struct err *err)
{
    side->schema = side->application->usual_schema;
    return set_up_session(side, side->conn, err);
}

bool side_open(struct migration_side *side, bool created, struct err *err)
{
    if (side->conn && !(side->missing && created))
        return true;
    side->conn = sql_pool_open(&side->pool, side->login, side->missing ? SQL_SCRIPT : side->pool.purpose, err);
    side->missing =
        !side->conn && !created && side->driver->one_writer && side->pool.purpose == SQL_WRITE && err->native == ENOENT;
    if (side->missing) {
        side->unopened = (struct sql_conn){.driver = side->driver, .login = side->login};
        side->conn = &side->unopened;
        return true;
    }
    if (!side->conn)
        return false;
    /* The zone comes first, since the session is then put into UTC. */
    if (!side->zone && side->driver->session_zone) {
        side->zone = side->driver->session_zone(side->conn, err);
        if (!side->zone)
            return false;
    }
    return set_up_session(side, side->conn, err);
}

void side_close(struct migration_side *side)
{
    if (!side->missing)
        sql_disconnect(side->conn);
    side->conn = NULL;
    side->missing = false;
}

struct sql_conn *side_connect(struct migration_side *side, struct err *err)
{
    struct sql_conn *conn = sql_pool_take(&side->pool, side->login, err);
    if (!conn || set_up_session(side, conn, err))
        return conn;
    sql_disconnect(conn);
    return NULL;
}
