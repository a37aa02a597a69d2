/* pgJDBC's URLs as libpq's settings; logging in, setting a session up, and leaving. */
#include <stdlib.h>

#include "base/log.h"
#include "sql/detached_call.h"
#include "sql/drivers/postgresql/pg.h"

enum { MAX_SETTINGS = 24, CANCEL_LIMIT_MS = 300 };

static const char known_parameters[] =
    "user password ssl sslmode sslfactory sslrootcert sslcert sslkey sslpassword connectTimeout loginTimeout "
    "socketTimeout "
    "currentSchema searchpath options ApplicationName targetServerType gssEncMode kerberosServerName TimeZone "
    "visibleRowsOnly "
    /* These tune Java's driver, ask for what is always so, or are often carried over from a MySQL URL. */
    "reWriteBatchedInserts stringtype prepareThreshold preparedStatementCacheQueries defaultRowFetchSize "
    "binaryTransfer "
    "tcpKeepAlive tcpNoDelay preferQueryMode autosave loggerLevel logServerErrorDetail assumeMinServerVersion charSet "
    "readOnly loadBalanceHosts hostRecheckSeconds cancelSignalTimeout sendBufferSize receiveBufferSize useUnicode "
    "characterEncoding useSSL autoReconnect serverTimezone";

struct pg_settings {
    const char *keys[MAX_SETTINGS + 1], *values[MAX_SETTINGS + 1];
    size_t count;
    int64_t connect_timeout_ms, socket_timeout_ms;
    const char *zone; /* The zone to give each session; may be NULL. */
};

static void set(struct pg_settings *settings, const char *key, const char *value)
{
    if (value && *value) {
        settings->keys[settings->count] = key;
        settings->values[settings->count++] = value;
    }
}

static bool read_hosts(const struct sql_login *login, struct pg_settings *settings, struct err *err)
{
    AUTO_BUF hosts = {0};
    AUTO_BUF ports = {0};
    for (size_t i = 0; i < MAX_OF(login->url.host_count, 1); i++) {
        struct url_host host = login->url.host_count > 0 ? login->url.hosts[i] : (struct url_host){"localhost", 0};
        buf_printf(&hosts, "%s%s", i > 0 ? "," : "", host.name);
        buf_printf(&ports, "%s%d", i > 0 ? "," : "", host.port ? host.port : 5432);
    }
    const char *host_list = buf_keep(&hosts, login->arena, err);
    const char *port_list = buf_keep(&ports, login->arena, err);
    set(settings, "host", host_list);
    set(settings, "port", port_list);
    return host_list && port_list;
}

static bool read_tls(const struct jdbc_url *url, struct pg_settings *settings, struct err *err)
{
    static const char *const modes[] = {"disable", "allow", "prefer", "require", "verify-ca", "verify-full"};
    enum { PREFER = 2, REQUIRE = 3, VERIFY_FULL = 5 };
    const char *factory = url_get(url, "sslfactory");
    bool trusts_all = factory && strstr(factory, "NonValidatingFactory");
    if (factory && !trusts_all && !strstr(factory, "LibPQFactory"))
        return err_set(err, ERR_CONFIG,
                       "the URL's sslfactory is a Java class; give sslmode and sslrootcert=FILE.pem in its place");
    bool ssl = false;
    if (!url_get_bool(url, "ssl", &ssl, err))
        return false;
    int mode = !ssl ? PREFER : trusts_all ? REQUIRE : VERIFY_FULL;
    if (!url_get_choice(url, "sslmode", "disable allow prefer require verify-ca verify-full", &mode, err))
        return false;
    set(settings, "sslmode", modes[mode]);
    static const char *const files[] = {"sslrootcert", "sslcert", "sslkey", "sslpassword"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        set(settings, files[i], url_get(url, files[i]));
    return true;
}

bool pg_read_url(struct sql_login *login, struct err *err)
{
    static const char *const server_kinds[] = {NULL,        "read-write",     "read-write",     "read-only",
                                               "read-only", "prefer-standby", "prefer-standby", NULL};
    static const char *const gss_modes[] = {"disable", "disable", "prefer", "require"};
    const struct jdbc_url *url = &login->url;
    struct pg_settings *settings = ARENA_NEW(login->arena, struct pg_settings, 1);
    if (!settings)
        return err_no_memory(err);
    login->settings = settings;
    int server_kind = 0;
    int gss_mode = 0;
    int64_t connect_seconds = 0;
    int64_t login_seconds = 0;
    int64_t socket_seconds = 0;
    if (!url_check_names(url, known_parameters,
                         "socketFactory sslhostnameverifier sslpasswordcallback authenticationPluginClassName",
                         "it names a Java class", err))
        return false;
    if (!read_hosts(login, settings, err) || !read_tls(url, settings, err))
        return false;
    if (!url_get_choice(url, "targetServerType",
                        "any primary master secondary slave preferSecondary preferSlave preferPrimary", &server_kind,
                        err))
        return false;
    if (!url_get_choice(url, "gssEncMode", "disable allow prefer require", &gss_mode, err))
        return false;
    if (!url_get_count(url, "connectTimeout", &connect_seconds, err))
        return false;
    if (!url_get_count(url, "loginTimeout", &login_seconds, err))
        return false;
    if (!url_get_count(url, "socketTimeout", &socket_seconds, err))
        return false;
    if (login_seconds > 0 || connect_seconds == 0)
        connect_seconds = login_seconds > 0 ? login_seconds : SQL_CONNECT_TIMEOUT_MS / 1000;
    settings->connect_timeout_ms = connect_seconds * 1000 * (int64_t)MAX_OF(url->host_count, 1);
    settings->socket_timeout_ms = socket_seconds * 1000;
    set(settings, "connect_timeout", arena_printf(login->arena, "%d", (int)connect_seconds));
    set(settings, "dbname", url->database);
    set(settings, "user", login->user);
    set(settings, "password", login->password);
    set(settings, "options", url_get(url, "options"));
    set(settings, "application_name", url_get(url, "ApplicationName"));
    set(settings, "fallback_application_name", strcmp(login->host->side, "reader") == 0 ? PG_READER_NAME : "rowferry");
    set(settings, "target_session_attrs", server_kinds[server_kind]);
    set(settings, "gssencmode", gss_modes[gss_mode]);
    set(settings, "krbsrvname", url_get(url, "kerberosServerName"));
    set(settings, "client_encoding", "UTF8");
    set(settings, "keepalives_idle", "60");
    return pg_choose_zone(login, &settings->zone, err);
}

struct sql_login *pg_copy_login(const struct sql_login *login, bool replication, struct arena *arena, struct err *err)
{
    struct sql_login *copy = ARENA_NEW(arena, struct sql_login, 1);
    struct pg_settings *settings = ARENA_NEW(arena, struct pg_settings, 1);
    if (!copy || !settings) {
        err_no_memory(err);
        return NULL;
    }
    *settings = *(const struct pg_settings *)login->settings;
    set(settings, "replication", replication ? "database" : NULL);
    *copy = (struct sql_login){login->driver,   login->host,    login->url,     login->user,
                               login->password, login->session, .arena = arena, .settings = settings};
    return copy;
}

/* One attempt to log in, made on a detached thread. It owns its strings, since it may outlive the job. */
struct attempt {
    struct arena arena;
    struct pg_settings settings;
    PGconn *pq;
};

static void log_in(void *context)
{
    struct attempt *attempt = context;
    attempt->pq = PQconnectdbParams(attempt->settings.keys, attempt->settings.values, 0);
}

static void attempt_free(void *context)
{
    struct attempt *attempt = context;
    PQfinish(attempt->pq);
    arena_free(&attempt->arena);
    free(attempt);
}

/* libpq gives no SQLSTATE for a failed login, only text. */
static bool is_transient(const char *message)
{
    static const char *const transient[] = {"too many",      "connection slots", "starting up",
                                            "shutting down", "recovery mode",    "not yet accepting"};
    for (size_t i = 0; i < COUNT_OF(transient); i++)
        if (strstr(message, transient[i]))
            return true;
    return !strstr(message, "FATAL") && !strstr(message, "certificate") && !strstr(message, "password") &&
           !strstr(message, "SSL was required");
}

static PGconn *open_handle(const struct sql_login *login, struct err *err)
{
    struct attempt *attempt = calloc(1, sizeof *attempt);
    bool copied = attempt != NULL;
    if (attempt)
        attempt->settings = *(const struct pg_settings *)login->settings;
    for (size_t i = 0; copied && i < attempt->settings.count; i++)
        copied = (attempt->settings.values[i] = arena_string(&attempt->arena, attempt->settings.values[i])) != NULL;
    if (!copied) {
        if (attempt)
            attempt_free(attempt);
        err_no_memory(err);
        return NULL;
    }
    struct detached_call call = {log_in,      attempt_free, attempt, attempt->settings.connect_timeout_ms,
                                 login->host, "logging in"};
    if (!detached_call_run(&call, err))
        return NULL;
    PGconn *pq = NULL;
    if (PQstatus(attempt->pq) == CONNECTION_OK) {
        pq = attempt->pq;
        attempt->pq = NULL;
    } else {
        const char *message = PQerrorMessage(attempt->pq);
        err_record(err, is_transient(message) ? ERR_TRANSIENT : ERR_FATAL, "%.*s", (int)strcspn(message, "\n"),
                   message);
    }
    attempt_free(attempt);
    return pq;
}

static void log_notice(void *context, const char *message)
{
    (void)context;
    log_debug("PostgreSQL: %.*s", (int)strcspn(message, "\n"), message);
}

struct sql_conn *pg_connect(struct sql_login *login, enum sql_purpose purpose, struct err *err)
{
    const struct pg_settings *settings = login->settings;
    struct pg_conn *conn = calloc(1, sizeof *conn);
    if (!conn) {
        err_no_memory(err);
        return NULL;
    }
    conn->pq = open_handle(login, err);
    if (!conn->pq) {
        free(conn);
        return NULL;
    }
    conn->cancel = PQgetCancel(conn->pq);
    PQsetNoticeProcessor(conn->pq, log_notice, NULL);
    if (sql_conn_init(&conn->base, login, purpose, PQsocket(conn->pq), NULL, settings->socket_timeout_ms, err) &&
        pg_start_session(conn, settings->zone, err))
        return &conn->base;
    pg_disconnect(&conn->base);
    return NULL;
}

static void send_cancel(void *cancel)
{
    char ignored[256];
    (void)PQcancel(cancel, ignored, sizeof ignored);
}

static void free_cancel(void *cancel)
{
    PQfreeCancel(cancel);
}

void pg_disconnect(struct sql_conn *conn)
{
    struct pg_conn *pg = pg_conn_of(conn);
    PQfinish(pg->pq);
    sql_conn_release(conn);
    /* A server that is waiting for a lock does not notice that its client has gone, and keeps its own locks. */
    struct err ignored;
    if (!pg->cancel || !conn->interrupted ||
        detached_call_run(&(struct detached_call){send_cancel, free_cancel, pg->cancel, CANCEL_LIMIT_MS, NULL, NULL},
                          &ignored))
        PQfreeCancel(pg->cancel);
    free(pg->server_zone);
    free(pg);
}
