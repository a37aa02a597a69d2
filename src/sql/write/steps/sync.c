#include "sql/write/steps/sync.h"

/* Without syncs a power cut may ruin the file. So it must hold nothing but what this run has created, and no saved
 * progress may rest on it. */
bool sync_may_wait(struct write_plan *plan)
{
    const struct sql_ddl *ddl = plan->pool.driver->ddl;
    struct sql_login *login = plan->tables[0].login;
    size_t created = 0;
    for (size_t i = 0; i < plan->table_count; i++)
        created += plan->tables[i].created;
    if (!ddl || !ddl->skip_syncs || !plan->named || created < 2 || plan->store || login->session.count > 0 ||
        url_get(&login->url, "synchronous"))
        return false;
    struct sql_listing listing = {0};
    struct err ignored;
    struct sql_conn *conn = sql_pool_take(&plan->pool, login, &ignored);
    bool only_ours = conn && ddl->list_tables(conn, true, &listing, &ignored) && listing.count == created;
    sql_pool_give(&plan->pool, conn);
    return only_ours;
}

bool sync_database(struct write_plan *plan, struct err *err)
{
    struct sql_conn *conn = sql_pool_open(&plan->pool, plan->tables[0].login, SQL_SCRIPT, err);
    bool ok = conn && conn->driver->ddl->sync(conn, err);
    sql_disconnect(conn);
    return ok || err_wrap(err, "syncing %s", plan->tables[0].login->url.shown);
}
