#include "plugins/database/session_zone.h"

#include "sql/read/job.h"
#include "sql/write/job.h"

static bool ask(struct sql_pool *pool, struct sql_login *login, const struct zone **zone, struct err *err)
{
    *zone = NULL;
    if (!login || !login->driver->session_zone)
        return true;
    struct sql_conn *conn = sql_pool_open(pool, login, pool->purpose, err);
    if (conn)
        *zone = login->driver->session_zone(conn, err);
    sql_pool_give(pool, conn);
    return *zone != NULL;
}

bool sql_reader_session_zone(void *job, const struct zone **zone, struct err *err)
{
    struct sql_reader *reader = job;
    return ask(&reader->pool, reader->databases[0].login, zone, err);
}

bool sql_writer_session_zone(void *job, const struct zone **zone, struct err *err)
{
    struct sql_writer *writer = job;
    return ask(&writer->pool, writer->tables[0].login, zone, err);
}
