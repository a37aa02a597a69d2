/* The settings of a session: what the job asks for, and what a server's or a role's defaults must not do to it. */
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/time/zone_names.h"
#include "data/value_text.h"
#include "sql/drivers/postgresql/pg.h"
#include "sql/text.h"

/* A reader switches these off, since each could end a long read or silently cut its result short. */
static const struct {
    const char *name, *value;
    int since;
} read_settings[] = {
    {"statement_timeout", "0", 0},
    {"gin_fuzzy_search_limit", "0", 0},
    {"idle_in_transaction_session_timeout", "0", 90600},
    {"idle_session_timeout", "0", 140000},
    {"transaction_timeout", "0", 170000},
};

static bool job_sets(const struct sql_login *login, const char *setting)
{
    const char *options = url_get(&login->url, "options");
    bool found = options && strcasestr(options, setting);
    for (size_t i = 0; i < login->session.count; i++)
        found |= sql_mentions(login->session.items[i], setting);
    return found;
}

static bool set(struct sql_conn *conn, const char *setting, const char *value, struct err *err)
{
    AUTO_BUF sql = {0};
    buf_printf(&sql, "SELECT pg_catalog.set_config('%s', ", setting);
    pg_add_text_literal(&sql, bytes_of(value));
    buf_add_text(&sql, ", false)");
    return sql_run(conn, &sql, NULL, err);
}

static bool apply_parameter(struct sql_conn *conn, const char *parameter, const char *setting, struct err *err)
{
    const char *value = url_get(&conn->login->url, parameter);
    return !value || set(conn, setting, value, err) || err_wrap(err, "the URL's %s", parameter);
}

/* The server takes a bare offset for a POSIX rule, in which "GMT+8" lies west. */
static const char *name_for_server(const struct zone *zone, struct arena *arena, struct err *err)
{
    if (zone_is_fixed(zone)) {
        int32_t offset = zone_offset_at(zone, 0);
        int hours = abs(offset) / 3600, minutes = abs(offset) / 60 % 60;
        return offset == 0 ? "UTC"
                           : arena_printf(arena, "<%c%02d%02d>%c%02d:%02d", offset < 0 ? '-' : '+', hours, minutes,
                                          offset < 0 ? '+' : '-', hours, minutes);
    }
    char link[PATH_MAX] = "";
    bool from_link = strcmp(zone_name(zone), "local") == 0 && is_blank(getenv("TZ")) &&
                     readlink("/etc/localtime", link, sizeof link - 1) > 0;
    const char *region = from_link ? strstr(link, "zoneinfo/") : NULL;
    return region ? arena_string(arena, region + strlen("zoneinfo/")) : zone_find_name(zone, arena, err);
}

/* DataX's driver gives each session the JVM's zone, and a job's SQL was written for that. */
bool pg_choose_zone(struct sql_login *login, const char **name, struct err *err)
{
    *name = NULL;
    if (login->host->exact || url_get(&login->url, "TimeZone") || job_sets(login, "timezone") ||
        job_sets(login, "time zone"))
        return true;
    const char *asked = login->host->rules->user_zone;
    const struct zone *zone = asked ? zone_open(login->arena, asked, err) : zone_of_machine(login->arena, err);
    if (!zone && asked)
        return err_wrap(err, "-Duser.timezone");
    /* $TZ may be a POSIX rule, which the server reads itself. */
    *name = zone ? name_for_server(zone, login->arena, err) : getenv("TZ");
    return *name || err_wrap(err, "naming this machine's zone for the server; the URL's TimeZone can give it");
}

bool pg_start_session(struct pg_conn *conn, const char *zone, struct err *err)
{
    if (!apply_parameter(&conn->base, "searchpath", "search_path", err))
        return false;
    if (!apply_parameter(&conn->base, "currentSchema", "search_path", err))
        return false;
    if (!apply_parameter(&conn->base, "TimeZone", "TimeZone", err))
        return false;
    const char *own = PQparameterStatus(conn->pq, "TimeZone");
    if (!zone || !own || strcmp(zone, own) == 0)
        return true;
    conn->server_zone = strdup(own);
    if (!conn->server_zone)
        return err_no_memory(err);
    return set(&conn->base, "TimeZone", zone, err) ||
           err_wrap(err, "giving the session this machine's zone; the URL's TimeZone can name another");
}

bool pg_configure(struct sql_conn *conn, struct err *err)
{
    int version = PQserverVersion(pg_conn_of(conn)->pq);
    AUTO_BUF sql = {0};
    /* These make the text of every type one that any other server reads back as the same value. */
    buf_add_text(&sql, "SET client_encoding = 'UTF8'; SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres'; SET "
                       "extra_float_digits = 3; SET bytea_output = 'hex'");
    if (conn->purpose != SQL_READ)
        return sql_run(conn, &sql, NULL, err);
    for (size_t i = 0; i < COUNT_OF(read_settings); i++)
        if (version >= read_settings[i].since && !job_sets(conn->login, read_settings[i].name))
            buf_printf(&sql, "; SET %s = %s", read_settings[i].name, read_settings[i].value);
    /* With row_security off, the server refuses a query that a policy would filter. */
    bool visible_only = false;
    if (!url_get_bool(&conn->login->url, "visibleRowsOnly", &visible_only, err))
        return false;
    if (version >= 90500 && !job_sets(conn->login, "row_security"))
        buf_printf(&sql, "; SET row_security = %s", visible_only ? "on" : "off");
    return sql_run(conn, &sql, NULL, err);
}
