/* Logging in, setting a session up, and leaving. */
#include <errmsg.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/log.h"
#include "base/time/zone.h"
#include "sql/detached_call.h"
#include "sql/drivers/mysql/my.h"

enum { DEFAULT_PORT = 3306, KILL_LIMIT_MS = 300, KEEP_ALIVE_SECONDS = 60, MAX_OVERRIDES = 12 };

/* One attempt to log in, made on a detached thread. It owns its strings, since it may outlive the job. */
struct attempt {
    MYSQL *mysql;
    struct arena arena;
    const char *host, *user, *password, *database, *unix_socket;
    unsigned port;
    unsigned long flags;
    bool connected;
    char then_run[48]; /* A statement to run once logged in. */
};

static void log_in(void *context)
{
    struct attempt *attempt = context;
    attempt->connected =
        mysql_real_connect(attempt->mysql, attempt->host, attempt->user, attempt->password, attempt->database,
                           attempt->port, attempt->unix_socket, attempt->flags) != NULL;
    if (attempt->connected && attempt->then_run[0])
        (void)mysql_query(attempt->mysql, attempt->then_run);
}

static void attempt_free(void *context)
{
    struct attempt *attempt = context;
    if (attempt->mysql)
        mysql_close(attempt->mysql);
    arena_free(&attempt->arena);
    free(attempt);
}

/* By default the library sends any local file that the server names. These handlers send only `conn->infile`. */
static int infile_open(void **handle, const char *name, void *context)
{
    const struct my_conn *conn = context;
    *handle = context;
    return !conn || !conn->infile.data || strcmp(name, MY_INFILE_NAME) != 0;
}

static int infile_read(void *handle, char *out, unsigned room)
{
    struct my_conn *conn = handle;
    size_t size = MIN_OF(conn->infile.size, (size_t)room);
    memcpy(out, conn->infile.data, size);
    conn->infile = (struct bytes){conn->infile.data + size, conn->infile.size - size};
    watch_tick(conn->base.watch);
    return (int)size;
}

static void infile_close(void *handle)
{
    (void)handle;
}

static int infile_error(void *handle, char *message, unsigned room)
{
    (void)handle;
    (void)snprintf(message, room, "the server asked for a local file, and Rowferry never sends one");
    return CR_UNKNOWN_ERROR;
}

static bool set_tls_options(MYSQL *mysql, const struct my_settings *settings, enum my_tls tls)
{
    my_bool on = 1;
    /* Without a CA file the library checks the chain only together with the name. */
    my_bool verify = (my_bool)(tls == MY_TLS_VERIFY_IDENTITY || (tls == MY_TLS_VERIFY_CA && !settings->tls_ca));
    if (mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify))
        return false;
    return tls == MY_TLS_DISABLED ||
           !(mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &on) ||
             (tls >= MY_TLS_VERIFY_CA && settings->tls_ca &&
              mysql_options(mysql, MYSQL_OPT_SSL_CA, settings->tls_ca)) ||
             (settings->tls_cert && mysql_options(mysql, MYSQL_OPT_SSL_CERT, settings->tls_cert)) ||
             (settings->tls_key && mysql_options(mysql, MYSQL_OPT_SSL_KEY, settings->tls_key)) ||
             (settings->tls_versions && mysql_options(mysql, MARIADB_OPT_TLS_VERSION, settings->tls_versions)));
}

static void start_library(void)
{
    (void)mysql_library_init(0, NULL, NULL);
}

static struct attempt *attempt_new(const struct sql_login *login, const struct url_host *host, enum my_tls tls,
                                   bool sends_data)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    const struct my_settings *settings = login->settings;
    struct attempt *attempt = calloc(1, sizeof *attempt);
    if (!attempt)
        return NULL;
    attempt->host = arena_string(&attempt->arena, settings->unix_socket ? "localhost" : host->name);
    attempt->user = arena_string(&attempt->arena, login->user);
    attempt->password = arena_string(&attempt->arena, login->password);
    attempt->database = arena_string(&attempt->arena, login->url.database);
    attempt->unix_socket = arena_string(&attempt->arena, settings->unix_socket ? settings->unix_socket : "");
    attempt->port = host->port ? (unsigned)host->port : DEFAULT_PORT;
    attempt->flags = CLIENT_MULTI_RESULTS | (settings->multi_queries ? CLIENT_MULTI_STATEMENTS : 0) |
                     (settings->compress ? CLIENT_COMPRESS : 0);
    /* Change apply must tell an update that found no row from one that changed nothing. */
    attempt->flags |= login->host->changes ? CLIENT_FOUND_ROWS : 0;
    MYSQL *mysql = attempt->mysql = mysql_init(NULL);
    unsigned protocol = settings->unix_socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
    unsigned local_infile = sends_data && settings->local_infile;
    unsigned seconds = (unsigned)(settings->connect_timeout_ms / 1000 + 2);
    if (!mysql || !attempt->host || !attempt->user || !attempt->password || !attempt->database ||
        !attempt->unix_socket || mysql_options(mysql, MYSQL_OPT_PROTOCOL, &protocol) ||
        mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &local_infile) ||
        mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &seconds) ||
        mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4") || !set_tls_options(mysql, settings, tls)) {
        attempt_free(attempt);
        return NULL;
    }
    mysql_set_local_infile_handler(mysql, infile_open, infile_read, infile_close, infile_error, NULL);
    return attempt;
}

static MYSQL *open_handle(struct sql_login *login, const struct url_host *host, enum my_tls tls,
                          enum sql_purpose purpose, struct err *err)
{
    const struct my_settings *settings = login->settings;
    struct attempt *attempt = attempt_new(login, host, tls, purpose == SQL_WRITE);
    if (!attempt) {
        err_no_memory(err);
        return NULL;
    }
    struct detached_call call = {log_in,      attempt_free, attempt, settings->connect_timeout_ms,
                                 login->host, "logging in"};
    if (!detached_call_run(&call, err))
        return NULL;
    MYSQL *mysql = NULL;
    if (!attempt->connected) {
        my_error(err, mysql_errno(attempt->mysql), mysql_sqlstate(attempt->mysql), mysql_error(attempt->mysql));
        if (err->native == CR_SSL_CONNECTION_ERROR)
            err->kind = ERR_FATAL;
    } else if (tls >= MY_TLS_REQUIRED && !mysql_get_ssl_cipher(attempt->mysql)) {
        /* The library carries on in the clear when the server offers no TLS. */
        err_record(err, ERR_FATAL, "the URL requires TLS, and the server does not offer it");
    } else {
        mysql = attempt->mysql;
        attempt->mysql = NULL;
    }
    attempt_free(attempt);
    return mysql;
}

static bool open_first_host(struct my_conn *conn, struct sql_login *login, enum sql_purpose purpose, struct err *err)
{
    enum my_tls tls = conn->settings->tls;
    for (size_t i = 0; !conn->mysql && i < login->url.host_count; i++) {
        conn->host = &login->url.hosts[i];
        conn->mysql = open_handle(login, conn->host, tls, purpose, err);
        /* Old servers offer only TLS versions that current libraries refuse. */
        if (!conn->mysql && tls == MY_TLS_PREFERRED && err->native == CR_SSL_CONNECTION_ERROR) {
            log_warn("%s: %s; going on without TLS, which the URL only prefers", login->url.shown, err->text);
            conn->mysql = open_handle(login, conn->host, MY_TLS_DISABLED, purpose, err);
        }
        if (!conn->mysql && err->kind != ERR_TRANSIENT)
            break;
    }
    return conn->mysql != NULL;
}

/* Lifts the server's defaults that cut a result short, end a long read, or show rows that are not committed. */
static size_t list_overrides(const struct my_conn *conn, const char **settings)
{
    unsigned long version = mysql_get_server_version(conn->mysql);
    size_t count = 0;
    settings[count++] = "sql_select_limit = 18446744073709551615";
    settings[count++] = "group_concat_max_len = 1073741824";
    if (conn->base.purpose != SQL_READ)
        return count;
    settings[count++] = "sql_big_selects = 1";
    settings[count++] = "sql_auto_is_null = 0";
    settings[count++] = "max_sort_length = GREATEST(@@max_sort_length, 1024)";
    settings[count++] = "wait_timeout = 172800";
    settings[count++] =
        "sql_mode = TRIM(BOTH ',' FROM REPLACE(CONCAT(',', @@sql_mode, ','), ',PAD_CHAR_TO_FULL_LENGTH,', ','))";
    settings[count++] = conn->mariadb ? "max_statement_time = 0" : "max_execution_time = 0";
    settings[count++] = version >= (conn->mariadb ? 110100 : 50720) ? "transaction_isolation = 'REPEATABLE-READ'"
                                                                    : "tx_isolation = 'REPEATABLE-READ'";
    if (conn->mariadb && version >= 100304) {
        settings[count++] = "idle_transaction_timeout = 0";
        settings[count++] = "idle_readonly_transaction_timeout = 0";
        settings[count++] = "system_versioning_asof = DEFAULT";
    }
    return count;
}

/* One statement does it all, unless the server lacks a setting, as older and compatible ones may. */
static bool set_with_overrides(struct my_conn *conn, const char *required, struct err *err)
{
    const char *settings[MAX_OVERRIDES];
    size_t count = list_overrides(conn, settings);
    AUTO_BUF sql = {0};
    buf_add_text(&sql, required);
    for (size_t i = 0; i < count; i++)
        buf_printf(&sql, ", %s", settings[i]);
    if (sql_run(&conn->base, &sql, NULL, err))
        return true;
    if (!sql_may_go_on(&conn->base, err) || !sql_execute(&conn->base, required, NULL, err))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!sql_runf(&conn->base, NULL, err, "SET %s", settings[i]) && !sql_may_go_on(&conn->base, err))
            return false;
    return true;
}

static bool apply_url_settings(struct my_conn *conn, struct err *err)
{
    const struct my_settings *settings = conn->settings;
    /* A server may be set to ignore the character set that a client asks for. */
    AUTO_BUF sql = {0};
    buf_add_text(&sql, "SET NAMES utf8mb4");
    if (settings->collation && starts_with(settings->collation, "utf8mb4_")) {
        buf_add_text(&sql, " COLLATE ");
        buf_add_quoted(&sql, bytes_of(settings->collation), '`');
    }
    /* A slow target must not make the source give up on us; the stall limit guards these waits. */
    buf_add_text(&sql, ", autocommit = 1, net_write_timeout = 172800, net_read_timeout = 3600");
    if (settings->force_zone && zone_is_fixed(settings->stated_zone)) {
        buf_add_text(&sql, ", time_zone = '");
        my_add_offset(&sql, zone_offset_at(settings->stated_zone, 0));
        buf_add_char(&sql, '\'');
    } else if (settings->force_zone) {
        buf_add_text(&sql, ", time_zone = ");
        my_add_text_literal(&sql, bytes_of(zone_name(settings->stated_zone)));
    }
    if (!buf_ok(&sql, err) || !set_with_overrides(conn, buf_text(&sql), err))
        return false;
    if (is_blank(settings->session_variables))
        return true;
    /* Connector/J takes a semicolon between assignments too. */
    sql.size = 0;
    buf_add_text(&sql, "SET ");
    bool quoted = false;
    for (const char *at = settings->session_variables; *at; at++) {
        quoted ^= *at == '\'';
        buf_add_char(&sql, (char)(*at == ';' && !quoted ? ',' : *at));
    }
    return sql_run(&conn->base, &sql, NULL, err) || err_wrap(err, "the URL's sessionVariables");
}

struct sql_conn *my_connect(struct sql_login *login, enum sql_purpose purpose, struct err *err)
{
    struct my_conn *conn = calloc(1, sizeof *conn);
    if (!conn) {
        err_no_memory(err);
        return NULL;
    }
    conn->settings = login->settings;
    if (!open_first_host(conn, login, purpose, err)) {
        free(conn);
        return NULL;
    }
    int socket = (int)mysql_get_socket(conn->mysql);
    int seconds = KEEP_ALIVE_SECONDS;
    (void)setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
    conn->mariadb = mariadb_connection(conn->mysql);
    conn->encrypted = mysql_get_ssl_cipher(conn->mysql) != NULL;
    mysql_set_local_infile_handler(conn->mysql, infile_open, infile_read, infile_close, infile_error, conn);
    if (sql_conn_init(&conn->base, login, purpose, socket, NULL, conn->settings->socket_timeout_ms, err) &&
        apply_url_settings(conn, err))
        return &conn->base;
    my_disconnect(&conn->base);
    return NULL;
}

static bool has_mode(const char *modes, const char *mode)
{
    struct bytes rest = bytes_of(modes);
    for (struct bytes each; bytes_next_part(&rest, ',', &each);)
        if (bytes_is(each, mode))
            return true;
    return false;
}

static bool configure_writing(struct my_conn *conn, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    if (!sql_execute(&conn->base, "SELECT @@session.sql_mode, @@local_infile, @@max_allowed_packet", &rows, err))
        return false;
    const char *modes = sql_cell_text(&rows, 0, 0);
    conn->local_infile = conn->settings->local_infile &&
                         (sql_cell_int(&rows, 0, 1) == 1 || strcmp(sql_cell_text(&rows, 0, 1), "ON") == 0);
    conn->max_packet = (uint64_t)sql_cell_int(&rows, 0, 2);
    /* An exact job has no other way to keep the 31st of February, which only a source of this kind can bring. */
    bool any_dates = conn->base.login->host->exact || has_mode(modes, "ALLOW_INVALID_DATES");
    conn->date_flags = (has_mode(modes, "NO_ZERO_DATE") ? 0 : FIELD_ZERO_DATE) |
                       (has_mode(modes, "NO_ZERO_IN_DATE") ? 0 : FIELD_ZERO_IN_DATE) |
                       (any_dates ? FIELD_INVALID_DATE : 0);
    bool truncates =
        conn->mariadb ? !has_mode(modes, "TIME_ROUND_FRACTIONAL") : has_mode(modes, "TIME_TRUNCATE_FRACTIONAL");
    conn->rounding = truncates ? ROUND_DOWN : ROUND_HALF_UP;

    AUTO_BUF sql = {0};
    /* MySQL 8 keeps 1024 warnings by default, and lets only an administrator ask for more. */
    bool may_keep_more = conn->mariadb || mysql_get_server_version(conn->mysql) < 80000;
    buf_printf(&sql, "SET autocommit = 1, sql_notes = 1, %ssql_mode = '",
               may_keep_more ? "max_error_count = 65535, " : "");
    struct bytes rest = bytes_of(modes);
    for (struct bytes mode; bytes_next_part(&rest, ',', &mode);)
        if (mode.size > 0 && !bytes_is(mode, "EMPTY_STRING_IS_NULL") && !memchr(mode.data, '\'', mode.size))
            buf_printf(&sql, "%.*s,", BYTES_ARGS(mode));
    buf_add_text(&sql, any_dates ? "ALLOW_INVALID_DATES," : "");
    buf_add_text(&sql, "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'");
    return sql_run(&conn->base, &sql, NULL, err);
}

/* A job's `SET NAMES utf8` or `SET NAMES gbk` would turn characters into question marks. */
static bool restore_character_set(struct sql_conn *conn, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows rows = {.arena = &arena};
    if (!sql_execute(conn, "SELECT CONCAT(@@character_set_client, @@character_set_connection, @@character_set_results)",
                     &rows, err))
        return false;
    return strcmp(sql_cell_text(&rows, 0, 0), "utf8mb4utf8mb4utf8mb4") == 0 ||
           sql_execute(conn, "SET NAMES utf8mb4", NULL, err);
}

bool my_configure(struct sql_conn *conn, struct err *err)
{
    bool customised = conn->login->session.count > 0 || my_conn_of(conn)->settings->session_variables;
    if (customised && !restore_character_set(conn, err))
        return false;
    return conn->purpose != SQL_WRITE || configure_writing(my_conn_of(conn), err);
}

/* A server that is waiting for a lock does not notice that its client has gone, and keeps its own locks. */
static void kill_session(const struct my_conn *conn, unsigned long id)
{
    struct attempt *attempt =
        attempt_new(conn->base.login, conn->host, conn->encrypted ? conn->settings->tls : MY_TLS_DISABLED, false);
    if (!attempt)
        return;
    (void)snprintf(attempt->then_run, sizeof attempt->then_run, "KILL %lu", id);
    struct err ignored;
    if (detached_call_run(&(struct detached_call){log_in, attempt_free, attempt, KILL_LIMIT_MS, NULL, NULL}, &ignored))
        attempt_free(attempt);
}

void my_disconnect(struct sql_conn *conn)
{
    struct my_conn *my = my_conn_of(conn);
    unsigned long id = mysql_thread_id(my->mysql);
    mysql_close(my->mysql);
    sql_conn_release(conn);
    if (conn->interrupted)
        kill_session(my, id);
    free(my);
}
