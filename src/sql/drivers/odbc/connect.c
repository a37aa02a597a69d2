/* Finding the driver, connecting, and learning what the driver can do. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"
#include "sql/drivers/odbc/address.h"
#include "sql/drivers/odbc/freetds.h"
#include "sql/drivers/odbc/odbc.h"
#include "sql/drivers/odbc/sockets.h"

enum { NAME_MAX_SIZE = 256, SOCKET_ATTEMPTS = 4 };

/* The first connection completes these settings. The planning thread makes it, before any other thread reads them. */
struct odbc_settings {
    struct odbc_address address;
    const struct odbc_dialect *dialect; /* A guess from the URL, until `dialect_known`. */
    bool dialect_known, has_one_socket;
};

bool odbc_read_url(struct sql_login *login, struct err *err)
{
    struct odbc_settings *settings = ARENA_NEW(login->arena, struct odbc_settings, 1);
    if (!settings)
        return err_no_memory(err);
    if (!odbc_address_read(&settings->address, &login->url, login->user, login->password, login->arena, err))
        return false;
    if (!is_blank(json_get_string(login->host->parameters, "mandatoryEncoding")))
        return err_set(err, ERR_CONFIG,
                       "mandatoryEncoding cannot be honoured through ODBC, whose drivers decode text themselves");
    AUTO_BUF driver = {0};
    (void)odbc_attribute_get(&driver, settings->address.attributes, "Driver");
    settings->dialect = odbc_dialect_for(settings->address.drivers ? settings->address.drivers : buf_text(&driver));
    login->url.shown = settings->address.shown;
    login->settings = settings;
    return true;
}

/* Of the registered names that match, keeps the one with the highest version. `list` is SQLDrivers or SQLDataSources.
 */
static bool find_registered(SQLHENV environment, __typeof__(SQLDrivers) *list, const char *wanted, bool whole,
                            struct buf *found)
{
    SQLCHAR name[NAME_MAX_SIZE], details[NAME_MAX_SIZE * 8];
    SQLSMALLINT size;
    for (SQLUSMALLINT step = SQL_FETCH_FIRST;
         SQL_SUCCEEDED(list(environment, step, name, sizeof name, &size, details, sizeof details, &size));
         step = SQL_FETCH_NEXT) {
        const char *text = (const char *)name;
        if ((whole ? strcasecmp(text, wanted) == 0 : strcasestr(text, wanted) != NULL) &&
            strverscmp(text, buf_text(found)) > 0) {
            found->size = 0;
            buf_add_text(found, text);
        }
    }
    return found->size > 0;
}

/* Starts the connection string with the driver, if the URL left that to us. */
static bool find_driver(SQLHENV environment, const struct odbc_address *address, struct buf *text, struct err *err)
{
    AUTO_BUF wanted = {0};
    AUTO_BUF found = {0};
    if (odbc_attribute_get(&wanted, address->attributes, "DSN"))
        return find_registered(environment, unixodbc.DataSources, buf_text(&wanted), true, &found) ||
               err_set(err, ERR_CONFIG, "this machine has no ODBC data source named %s; `odbcinst -q -s` lists them",
                       buf_text(&wanted));
    if (odbc_attribute_get(&wanted, address->attributes, "Driver"))
        return strstr(buf_text(&wanted), ".so") ||
               find_registered(environment, unixodbc.Drivers, buf_text(&wanted), true, &found) ||
               err_set(err, ERR_CONFIG, "this machine has no ODBC driver named %s; `odbcinst -q -d` lists them",
                       buf_text(&wanted));
    if (!address->drivers)
        return true;
    for (struct bytes rest = bytes_of(address->drivers), part; bytes_next_part(&rest, '|', &part);) {
        wanted.size = 0;
        buf_add_bytes(&wanted, part);
        if (find_registered(environment, unixodbc.Drivers, buf_text(&wanted), false, &found)) {
            buf_printf(text, "Driver={%s};", buf_text(&found));
            return true;
        }
    }
    return err_set(err, ERR_CONFIG,
                   "this machine has no ODBC driver with \"%.*s\" in its name; install the vendor's, or name one with "
                   "odbcDriver in the URL",
                   (int)strcspn(address->drivers, "|"), address->drivers);
}

void odbc_inspect(const struct sql_login *login, enum sql_purpose purpose)
{
    const struct odbc_settings *settings = login->settings;
    AUTO_BUF text = {0};
    struct err err;
    (void)purpose;
    SQLHENV environment = odbc_environment(&err);
    if (!environment || !find_driver(environment, &settings->address, &text, &err) ||
        !freetds_require_encryption(environment, settings->address.attributes, &text, &err))
        log_warn("%s: %s", login->host->path, err.text);
    if (environment)
        (void)unixodbc.FreeHandle(SQL_HANDLE_ENV, environment);
}

static void *cancel(void *context)
{
    struct odbc_conn *conn = context;
    pthread_mutex_lock(&conn->cancel_lock);
    if (conn->running)
        (void)unixodbc.Cancel(conn->running);
    pthread_mutex_unlock(&conn->cancel_lock);
    return NULL;
}

/* SQLCancel may wait for the server, and an interruption must not, so it gets a thread. */
static void interrupt(void *context)
{
    struct odbc_conn *conn = context;
    if (conn->socket >= 0)
        (void)shutdown(conn->socket, SHUT_RDWR);
    else if (!conn->has_canceller)
        conn->has_canceller = pthread_create(&conn->canceller, NULL, cancel, conn) == 0;
}

static bool is_ascii(const char *text)
{
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

static bool log_in(struct odbc_conn *conn, const struct odbc_address *address, int *socket, struct err *err)
{
    AUTO_BUF sockets = {0};
    const struct odbc_dialect *dialect = conn->dialect;
    AUTO_BUF text = {0};
    AUTO_BUF room = {0};
    if (!find_driver(conn->environment, address, &text, err) ||
        !freetds_require_encryption(conn->environment, address->attributes, &text, err))
        return false;
    buf_add_text(&text, address->attributes);
    if (dialect->attributes)
        odbc_attributes_complete(&text, dialect->attributes);
    if (dialect->read_attributes && conn->base.purpose == SQL_READ)
        odbc_attributes_complete(&text, dialect->read_attributes);
    /* A wide call asks the driver for Unicode, but the driver manager keeps only ASCII of it for a narrow driver. */
    bool wide = is_ascii(buf_text(&text));
    void *argument = odbc_argument(&room, wide, buf_text(&text));
    if (!argument || text.failed)
        return err_no_memory(err);
    (void)unixodbc.SetConnectAttr(conn->handle, SQL_ATTR_LOGIN_TIMEOUT, odbc_number(SQL_CONNECT_TIMEOUT_MS / 1000), 0);
    if (!sql_enter(&conn->base, "connecting", err))
        return false;
    sockets_before(&sockets);
    SQLRETURN status = (SQLRETURN)(wide ? unixodbc.DriverConnectW(conn->handle, NULL, argument, SQL_NTS, NULL, 0, NULL,
                                                                  SQL_DRIVER_NOPROMPT)
                                        : unixodbc.DriverConnect(conn->handle, NULL, argument, SQL_NTS, NULL, 0, NULL,
                                                                 SQL_DRIVER_NOPROMPT));
    *socket = sockets_after(&sockets);
    conn->connected = SQL_SUCCEEDED(status);
    return sql_leave(&conn->base, conn->connected || odbc_check_connection(conn, status, err), err);
}

SQLUSMALLINT odbc_info(const struct odbc_conn *conn, SQLUSMALLINT item)
{
    SQLUSMALLINT value[4] = {0};
    (void)unixodbc.GetInfo(conn->handle, item, value, sizeof *value, NULL);
    return *value;
}

static const char *text_info(const struct odbc_conn *conn, SQLUSMALLINT item, char room[NAME_MAX_SIZE])
{
    SQLSMALLINT size;
    return SQL_SUCCEEDED(unixodbc.GetInfo(conn->handle, item, room, NAME_MAX_SIZE, &size)) ? room : "";
}

static bool learn_abilities(struct odbc_conn *conn, struct err *err)
{
    char room[NAME_MAX_SIZE];
    struct sql_login *login = conn->base.login;
    if (*text_info(conn, SQL_IDENTIFIER_QUOTE_CHAR, room) == '`' && login->driver->quote != '`')
        conn->base.driver = login->driver = &odbc_backquote_driver;
    SQLHSTMT statement = odbc_statement_new(conn, err);
    conn->wide = statement && conn->dialect->system != ODBC_SQLITE &&
                 SQL_SUCCEEDED(unixodbc.GetTypeInfo(statement, SQL_WVARCHAR)) &&
                 SQL_SUCCEEDED(unixodbc.Fetch(statement));
    odbc_statement_free(conn, statement);
    return statement != NULL;
}

static bool open_session(struct odbc_conn *conn, struct err *err)
{
    struct odbc_settings *settings = (struct odbc_settings *)conn->base.login->settings;
    char room[NAME_MAX_SIZE];
    conn->dialect = settings->dialect;
    if (!(conn->environment = odbc_environment(err)))
        return false;
    if (!SQL_SUCCEEDED(unixodbc.AllocHandle(SQL_HANDLE_DBC, conn->environment, &conn->handle)))
        return err_no_memory(err);
    int socket = SOCKET_NONE;
    for (int attempt = 1; log_in(conn, &settings->address, &socket, err); attempt++) {
        /* Only a connection tells what stands behind a data source, and so which attributes it should have had. */
        const struct odbc_dialect *guess = conn->dialect;
        if (!settings->dialect_known) {
            settings->dialect = conn->dialect = odbc_dialect_for(text_info(conn, SQL_DBMS_NAME, room));
            settings->has_one_socket = socket >= 0;
            settings->dialect_known = true;
        }
        /* Several sockets mean that the job's other side connected just then. */
        if (conn->dialect == guess &&
            (socket != SOCKET_SEVERAL || !settings->has_one_socket || attempt == SOCKET_ATTEMPTS)) {
            if (settings->has_one_socket && socket >= 0)
                conn->socket = fcntl(socket, F_DUPFD_CLOEXEC, 0);
            return learn_abilities(conn, err);
        }
        (void)unixodbc.Disconnect(conn->handle);
        conn->connected = false;
    }
    return false;
}

struct sql_conn *odbc_connect(struct sql_login *login, enum sql_purpose purpose, struct err *err)
{
    struct odbc_conn *conn = calloc(1, sizeof *conn);
    if (!conn) {
        err_no_memory(err);
        return NULL;
    }
    pthread_mutex_init(&conn->cancel_lock, NULL);
    conn->socket = -1;
    bool ok = sql_conn_init(&conn->base, login, purpose, -1, interrupt, 0, err);
    ok = ok && open_session(conn, err);
    if (ok && purpose == SQL_READ && conn->dialect->read_setup)
        ok = sql_execute(&conn->base, conn->dialect->read_setup, NULL, err);
    if (ok)
        return &conn->base;
    odbc_disconnect(&conn->base);
    return NULL;
}

bool odbc_configure(struct sql_conn *conn, struct err *err)
{
    const char *setup = odbc_conn_of(conn)->dialect->setup;
    return !setup || sql_execute(conn, setup, NULL, err);
}

void odbc_disconnect(struct sql_conn *conn)
{
    struct odbc_conn *odbc = odbc_conn_of(conn);
    sql_conn_release(conn);
    if (odbc->has_canceller)
        pthread_join(odbc->canceller, NULL);
    /* The server rolls back when its client goes, and a silent one cannot hold us up. */
    if (conn->broken && odbc->socket >= 0)
        (void)shutdown(odbc->socket, SHUT_RDWR);
    /* Some drivers would commit an open transaction when they disconnect. */
    if (odbc->connected && odbc->in_transaction)
        (void)unixodbc.EndTran(SQL_HANDLE_DBC, odbc->handle, SQL_ROLLBACK);
    if (odbc->connected)
        (void)unixodbc.Disconnect(odbc->handle);
    if (odbc->socket >= 0)
        (void)close(odbc->socket);
    if (odbc->handle)
        (void)unixodbc.FreeHandle(SQL_HANDLE_DBC, odbc->handle);
    if (odbc->environment)
        (void)unixodbc.FreeHandle(SQL_HANDLE_ENV, odbc->environment);
    pthread_mutex_destroy(&odbc->cancel_lock);
    free(odbc);
}
