/* A new database of many tables is synced once, since a sync for each would take longer than their rows. */
#include "sql/write/job.h"

/* A power cut may ruin the file, so it must hold nothing but what this run has made, and no progress may rest on it. */
void syncs_put_off(struct sql_writer *writer)
{
    const struct sql_ddl *ddl = writer->pool.driver->ddl;
    struct sql_login *login = writer->tables[0].login;
    size_t created = 0;
    for (size_t i = 0; i < writer->table_count; i++)
        created += writer->tables[i].created;
    if (!ddl || !ddl->skip_syncs || !writer->named || created < 2 || writer->store || login->session.count > 0 ||
        url_get(&login->url, "synchronous"))
        return;
    struct sql_listing listing = {0};
    struct err ignored;
    struct sql_conn *conn = sql_pool_take(&writer->pool, login, &ignored);
    writer->unsynced = conn && ddl->list_tables(conn, true, &listing, &ignored) && listing.count == created;
    sql_pool_give(&writer->pool, conn);
}

bool syncs_catch_up(struct sql_writer *writer, struct err *err)
{
    if (!writer->unsynced)
        return true;
    struct sql_conn *conn = sql_pool_open(&writer->pool, writer->tables[0].login, SQL_SCRIPT, err);
    bool ok = conn && conn->driver->ddl->sync(conn, err);
    sql_disconnect(conn);
    return ok || err_wrap(err, "syncing %s", writer->tables[0].login->url.shown);
}
