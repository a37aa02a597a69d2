/* The zone of a session. Its name may be a POSIX rule, in which "GMT+8" lies west, so only a region's is trusted. */
#include "base/time/zone_names.h"
#include "sql/drivers/postgresql/pg.h"

static const struct zone *learn_zone(struct sql_conn *conn, const char *name, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    if (!sql_runf(conn, &rows, err,
                  "SELECT 1 + n * %1$d::bigint, extract(timezone FROM pg_catalog.to_timestamp(1 + n * "
                  "%1$d::bigint))::integer FROM pg_catalog.generate_series(0, %2$d) n ORDER BY n",
                  ZONE_SAMPLE_STEP, ZONE_SAMPLE_COUNT - 1))
        return NULL;
    struct zone_transition *samples = ARENA_NEW(&scratch, struct zone_transition, rows.rows + 1);
    for (size_t i = 0; samples && i < rows.rows; i++)
        samples[i] = (struct zone_transition){sql_cell_int(&rows, i, 0), (int32_t)sql_cell_int(&rows, i, 1)};
    const struct zone *zone =
        samples ? zone_from_transitions(conn->login->arena, name, samples[0].offset, samples, rows.rows) : NULL;
    if (!zone)
        (void)err_no_memory(err);
    return zone;
}

const struct zone *pg_session_zone(struct sql_conn *conn, struct err *err)
{
    const char *name = PQparameterStatus(pg_conn_of(conn)->pq, "TimeZone");
    name = name ? name : "";
    bool trusted = strchr(name, '/') || strcmp(name, "UTC") == 0;
    const struct zone *zone = trusted ? zone_open(conn->login->arena, name, err) : NULL;
    return zone ? zone : learn_zone(conn, name, err);
}
