#include "sql/read/source/failover.h"

#include "base/log.h"

static bool is_healthy(const struct read_plan *plan, struct sql_conn *conn, struct err *err)
{
    const struct sql_reader_config *config = plan->config;
    AUTO_ARENA arena = {0};
    for (size_t i = 0; i < config->health_checks.count; i++) {
        struct sql_rows rows = {.arena = &arena};
        if (is_blank(config->health_checks.items[i]))
            continue;
        if (!sql_execute_job_sql(conn, config->health_checks.items[i], &rows, err))
            return err_wrap(err, "%s.preSql[%zu]", plan->pool.host->path, i);
        if (rows.rows != 1 || strcmp(sql_cell_text(&rows, 0, 0), "0") != 0)
            return err_set(
                err, ERR_FATAL,
                "%s.preSql[%zu]: a reader's preSql is a health check, and on %s it did not give one row with 0",
                plan->pool.host->path, i, conn->login->url.shown);
    }
    if (config->health_checks.count > 0 || !config->check_replica || !conn->driver->check_replica)
        return true;
    return conn->driver->check_replica(conn, err) || err_wrap(err, "%s", conn->login->url.shown);
}

bool failover_choose(struct read_plan *plan, struct read_database *database, struct err *err)
{
    if (database->login)
        return true;
    for (int attempts = 0;;) {
        for (size_t i = 0; i < database->alternative_count; i++) {
            struct sql_conn *conn = sql_pool_take(&plan->pool, database->alternatives[i], err);
            if (conn && is_healthy(plan, conn, err))
                database->login = conn->login;
            sql_pool_give(&plan->pool, conn);
            if (database->login || err->kind == ERR_CANCELLED)
                return database->login != NULL;
            if (i + 1 < database->alternative_count)
                log_warn("%s; trying the next URL", err->text);
        }
        if (!sql_pool_may_retry(&plan->pool, &attempts, err))
            return false;
    }
}

struct sql_conn *failover_connect(struct read_plan *plan, struct read_database *database, struct err *err)
{
    if (!failover_choose(plan, database, err))
        return NULL;
    return sql_pool_open(&plan->pool, database->login, SQL_READ, err);
}
