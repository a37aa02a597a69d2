/* A server shows a TIMESTAMP as wall-clock time in the session's zone, often with no name for it but "CST", and that
 * zone must not be changed under the job's SQL. So its rules are learned by asking for the offset at many instants. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/time/datetime.h"
#include "base/time/zone.h"
#include "sql/drivers/mysql/my.h"

#define TEN                                                                                                       \
    "(SELECT 0 n UNION ALL SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 UNION ALL SELECT 4 UNION ALL SELECT 5 " \
    "UNION ALL SELECT 6 UNION ALL SELECT 7 UNION ALL SELECT 8 UNION ALL SELECT 9)"

/* No zone has changed twice within a step of 2^19 seconds (six days) since 1970. 8,192 steps reach the year 2106. */
enum { STEP = 1 << 19 };
static const char find_transition_steps[] = "SELECT t, " MY_OFFSET_AT("t") ", " MY_OFFSET_AT(
    "t + 524288") " FROM (SELECT 1 + 524288 * (a.n + 10 * b.n + 100 * c.n + 1000 * d.n) t FROM " TEN " a, " TEN
                  " b, " TEN " c, " TEN " d) steps WHERE t < 4294443008 AND " MY_OFFSET_AT("t") " <> " MY_OFFSET_AT(
                      "t + 524288") " ORDER BY t LIMIT 4096";

void my_add_offset(struct buf *out, int32_t seconds)
{
    buf_printf(out, "%c%02d:%02d", seconds < 0 ? '-' : '+', abs(seconds) / 3600, abs(seconds) / 60 % 60);
}

bool my_is_repeated_time(const struct zone *zone, struct datetime when)
{
    zone_to_local(zone, &when);
    return zone_to_utc(zone, &when) == LOCAL_REPEATED;
}

/* Bisects all the steps at once, with one query for each halving. `transitions[i].at` starts as some second before the
 * offset moves, and ends as the last such second. */
static bool bisect_transitions(struct sql_conn *conn, const struct sql_rows *steps, struct zone_transition *transitions,
                               struct arena *arena, struct err *err)
{
    for (int64_t half = STEP / 2; half > 0 && steps->rows > 0; half /= 2) {
        AUTO_BUF sql = {0};
        for (size_t i = 0; i < steps->rows; i++)
            buf_printf(&sql, "%s " MY_OFFSET_AT("%" PRId64), i > 0 ? "," : "SELECT", transitions[i].at + half,
                       transitions[i].at + half);
        struct sql_rows offsets = {.arena = arena};
        if (!sql_run(conn, &sql, &offsets, err))
            return false;
        for (size_t i = 0; i < steps->rows; i++)
            if (sql_cell_int(&offsets, 0, i) == sql_cell_int(steps, i, 1))
                transitions[i].at += half;
    }
    return true;
}

static const struct zone *learn_zone(struct sql_conn *conn, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows names = {.arena = &arena};
    if (!sql_execute(
            conn,
            "SELECT IF(@@session.time_zone = 'SYSTEM', @@system_time_zone, @@session.time_zone), " MY_OFFSET_AT(
                "1") ", @@session.time_zone",
            &names, err))
        return NULL;
    const char *name = sql_cell_text(&names, 0, 0);
    bool fixed = strcmp(name, "UTC") == 0 || strchr(sql_cell_text(&names, 0, 2), ':');
    struct sql_rows steps = {.arena = &arena};
    if (!fixed && !sql_execute(conn, find_transition_steps, &steps, err))
        return NULL;
    struct zone_transition *transitions = ARENA_NEW(&arena, struct zone_transition, steps.rows);
    for (size_t i = 0; transitions && i < steps.rows; i++)
        transitions[i] = (struct zone_transition){sql_cell_int(&steps, i, 0), (int32_t)sql_cell_int(&steps, i, 2)};
    if (transitions && !bisect_transitions(conn, &steps, transitions, &arena, err))
        return NULL;
    for (size_t i = 0; transitions && i < steps.rows; i++)
        transitions[i].at++;
    const char *kept = arena_string(conn->login->arena, name);
    const struct zone *zone = transitions && kept
                                  ? zone_from_transitions(conn->login->arena, kept, (int32_t)sql_cell_int(&names, 0, 1),
                                                          transitions, steps.rows)
                                  : NULL;
    if (!zone)
        err_no_memory(err);
    return zone;
}

const struct zone *my_session_zone(struct sql_conn *conn, struct err *err)
{
    struct sql_login *login = conn->login;
    if (login->zone)
        return login->zone;
    login->zone = learn_zone(conn, err);
    if (!login->zone) {
        err_wrap(err, "learning the session's time zone");
        return NULL;
    }
    const struct zone *stated = my_conn_of(conn)->settings->stated_zone;
    int64_t now = time(NULL);
    if (stated && zone_offset_at(stated, now) != zone_offset_at(login->zone, now))
        log_warn("%s: the URL says that the server's zone is %s, but its sessions use %s, which counts; "
                 "forceConnectionTimeZoneToSession=true sets the URL's",
                 login->url.shown, zone_name(stated), zone_name(login->zone));
    return login->zone;
}
