#include "sql/drivers/postgresql/wal/place.h"

#include <stdlib.h>

enum { PLACE_VERSION = 1 };

uint64_t wal_parse_lsn(const char *text)
{
    char *rest = NULL;
    uint64_t high = text ? strtoull(text, &rest, 16) : 0;
    return rest && *rest == '/' ? high << 32 | strtoull(rest + 1, NULL, 16) : 0;
}

bool wal_place_read(const struct json *position, struct wal_place *place, struct err *err)
{
    const struct json *log = json_get(position, "log");
    *place = (struct wal_place){wal_parse_lsn(json_get_string(log, "lsn")), json_get_int(log, "system", 0),
                                json_get_int(log, "time", 0), json_get_bool(log, "snapshot")};
    if (place->lsn == 0)
        return err_set(err, ERR_FATAL, "the saved position is no place in PostgreSQL's log");
    return json_get_int(log, "version", 0) == PLACE_VERSION ||
           err_set(err, ERR_FATAL, "the saved position is from a later release of Rowferry");
}

void wal_place_write(struct json_writer *json, struct wal_place place)
{
    json_begin_object(json, "log");
    json_put_int(json, "version", PLACE_VERSION);
    json_put_printf(json, "lsn", LSN_FORMAT, LSN_ARGS(place.lsn));
    json_put_int(json, "system", place.system);
    json_put_int(json, "time", place.time);
    if (place.of_snapshot)
        json_put_bool(json, "snapshot", true);
    json_end_object(json);
}

static bool ask(struct sql_conn *conn, const char *before, const char *lsn, struct wal_place *place, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    if (!sql_runf(conn, &rows, err,
                  "%sSELECT pg_catalog.%s, system_identifier, (EXTRACT(epoch FROM pg_catalog.clock_timestamp()) * "
                  "1000000)::bigint FROM pg_catalog.pg_control_system()",
                  before, lsn))
        return false;
    *place = (struct wal_place){wal_parse_lsn(sql_cell(&rows, 0, 0)), sql_cell_int(&rows, 0, 1),
                                .time = sql_cell_int(&rows, 0, 2)};
    return true;
}

bool wal_place_ask(struct sql_conn *conn, struct wal_place *place, struct err *err)
{
    return ask(conn, "", "pg_current_wal_lsn()", place, err);
}

/* A commit may be visible before it is on disk, and a stream gets only what is. An empty message in the log, which
 * touches no table, gives a transaction to commit, and that flushes all before it. */
bool wal_place_mark(struct sql_conn *conn, struct wal_place *place, struct err *err)
{
    return ask(conn, "SET LOCAL synchronous_commit = local; ", "pg_logical_emit_message(true, 'rowferry', '')", place,
               err);
}
