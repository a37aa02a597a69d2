#include "sql/drivers/postgresql/wal/slot.h"

#include "base/log.h"
#include "sql/drivers/postgresql/pg.h"

enum { RELEASE_TRIES = 100 };
#define OBJECT_IN_USE "55006"

bool slot_read(struct sql_conn *conn, const char *name, struct slot_state *slot, struct err *err)
{
    enum { EXISTS, LOST, ACTIVE, CONFIRMED, OLDEST, WHOLE };
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    if (!sql_runf(
            conn, &rows, err,
            "SELECT slot_name, (wal_status = 'lost' OR restart_lsn IS NULL)::int, active::int, "
            "confirmed_flush_lsn, restart_lsn, (SELECT (pubinsert AND pubupdate AND pubdelete AND pubtruncate AND "
            "pubviaroot)::int FROM pg_catalog.pg_publication WHERE pubname = '%1$s') FROM (SELECT) one LEFT JOIN "
            "pg_catalog.pg_replication_slots ON slot_name = '%1$s' AND database = pg_catalog.current_database()",
            name))
        return false;
    *slot = (struct slot_state){.exists = sql_cell(&rows, 0, EXISTS) != NULL,
                                .lost = sql_cell_int(&rows, 0, LOST),
                                .active = sql_cell_int(&rows, 0, ACTIVE),
                                .confirmed = wal_parse_lsn(sql_cell(&rows, 0, CONFIRMED)),
                                .oldest_held = wal_parse_lsn(sql_cell(&rows, 0, OLDEST)),
                                .published = sql_cell(&rows, 0, WHOLE) != NULL,
                                .publishes_whole = sql_cell_int(&rows, 0, WHOLE)};
    return wal_place_ask(conn, &slot->present, err);
}

const char *slot_find_gap(const struct slot_state *slot, struct wal_place place)
{
    if (slot->present.system != place.system)
        return "this is not the server whose log the job has followed";
    if (!slot->exists)
        return "its replication slot is gone, as after a fail-over or a restore, or it was dropped";
    if (slot->lost)
        return "the server has given its replication slot up, as it does past max_slot_wal_keep_size";
    /* The server would start at the slot's place without a word. */
    if (slot->confirmed > place.lsn)
        return "its replication slot is ahead of the saved position, as when the target was restored from a backup";
    if (slot->present.lsn < place.lsn)
        return "the server's log ends before the saved position, as when it was restored from a backup";
    if (!slot->publishes_whole)
        return slot->published ? "its publication was altered to leave changes out" : "its publication was dropped";
    return NULL;
}

/* The server takes a moment to notice that a reader has gone. */
static bool read_when_free(struct sql_conn *conn, const char *name, struct slot_state *slot, struct err *err)
{
    for (int tries = 1;; tries++) {
        if (!slot_read(conn, name, slot, err))
            return false;
        if (!slot->active || tries == RELEASE_TRIES)
            return true;
        if (!sql_execute(conn, "SELECT pg_catalog.pg_sleep(0.05)", NULL, err))
            return false;
    }
}

bool slot_check(struct sql_conn *conn, const char *name, struct wal_place place, struct err *err)
{
    struct slot_state slot;
    if (!read_when_free(conn, name, &slot, err))
        return false;
    const char *gap = slot_find_gap(&slot, place);
    return !gap || log_refuse_gap(err, "%s (the slot is %s, and the job's position " LSN_FORMAT ")", gap, name,
                                  LSN_ARGS(place.lsn));
}

bool slot_explain_use(struct err *err)
{
    if (strcmp(err->sqlstate, OBJECT_IN_USE) == 0)
        err->kind = ERR_TRANSIENT;
    return false;
}

/* The slot goes first: one that outlived its publication could never be read again. */
static bool drop_both(struct sql_conn *conn, const char *name, const struct slot_state *slot, struct err *err)
{
    if (slot->exists && !sql_runf(conn, NULL, err, "SELECT pg_catalog.pg_drop_replication_slot('%s')", name))
        return slot_explain_use(err);
    if (slot->exists)
        log_info("dropped the replication slot %s", name);
    return !slot->published || sql_runf(conn, NULL, err, "DROP PUBLICATION %s", name);
}

bool slot_create(struct sql_conn *conn, const char *name, struct err *err)
{
    struct slot_state slot;
    if (!read_when_free(conn, name, &slot, err))
        return false;
    if (slot.exists && !slot.lost && slot.publishes_whole)
        return true;
    /* An administrator may have made the publication, for a user who may not. */
    bool keeps_publication = slot.publishes_whole;
    slot.published &= !keeps_publication;
    if (!drop_both(conn, name, &slot, err))
        return false;
    /* From version 18 on, the source refuses to update a row whose identity has a column that is not published. */
    bool sends_generated = PQserverVersion(pg_conn_of(conn)->pq) >= 180000;
    if (!keeps_publication &&
        !sql_runf(conn, NULL, err, "CREATE PUBLICATION %s WITH (publish_via_partition_root = true%s)", name,
                  sends_generated ? ", publish_generated_columns = stored" : ""))
        return false;
    log_info("creating the replication slot %s, which waits for the source's open transactions", name);
    return sql_runf(conn, NULL, err, "SELECT pg_catalog.pg_create_logical_replication_slot('%s', 'pgoutput')", name);
}

bool slot_drop(struct sql_conn *conn, const char *name, struct err *err)
{
    struct slot_state slot;
    return read_when_free(conn, name, &slot, err) && drop_both(conn, name, &slot, err);
}
