#include "sql/drivers/odbc/address.h"

#include "base/log.h"
#include "base/number/number.h"
#include "base/secret.h"

/* Takes "name=value;" or "name={value};" off the text. A word with no "=" has a NULL value. */
static bool next_attribute(const char **text, struct bytes *name, struct bytes *value)
{
    const char *at = *text + strspn(*text, "; ");
    if (!*at)
        return false;
    size_t size = strcspn(at, "=;");
    *name = bytes_trim((struct bytes){at, size});
    *value = (struct bytes){0};
    at += size;
    if (*at == '=') {
        const char *start = at + 1 + strspn(at + 1, " ");
        at = start;
        while (*start == '{' && *at && (*at != '}' || at[1] == '}'))
            at += *at == '}' ? 2 : 1;
        at += strcspn(at, ";");
        *value = bytes_trim(bytes_between(start, at));
    }
    *text = at;
    return true;
}

static void add_unbraced(struct buf *out, struct bytes value)
{
    if (value.size < 2 || value.data[0] != '{' || value.data[value.size - 1] != '}') {
        buf_add_bytes(out, value);
        return;
    }
    for (size_t i = 1; i < value.size - 1; i += value.data[i] == '}' ? 2 : 1)
        buf_add_char(out, value.data[i]);
}

bool odbc_attribute_get(struct buf *out, const char *attributes, const char *name)
{
    for (struct bytes found, value; next_attribute(&attributes, &found, &value);) {
        if (value.data && bytes_is_any_case(found, name)) {
            add_unbraced(out, value);
            return true;
        }
    }
    return false;
}

/* Braces only where they are needed, since some drivers take them as part of the value. */
void odbc_attribute_add(struct buf *out, struct bytes name, struct bytes value)
{
    bool braced = bytes_trim(value).size < value.size;
    for (size_t i = 0; i < value.size; i++)
        braced |= strchr(";{}", value.data[i]) != NULL;
    buf_printf(out, "%.*s=%s", BYTES_ARGS(name), braced ? "{" : "");
    for (size_t i = 0; i < value.size; i++)
        buf_add(out, value.data[i] == '}' ? "}}" : &value.data[i], value.data[i] == '}' ? 2 : 1);
    buf_add_text(out, braced ? "};" : ";");
}

void odbc_attributes_complete(struct buf *out, const char *defaults)
{
    for (struct bytes name, value; next_attribute(&defaults, &name, &value);) {
        AUTO_BUF key = {0};
        AUTO_BUF present = {0};
        buf_add_bytes(&key, name);
        if (!odbc_attribute_get(&present, buf_text(out), buf_text(&key)))
            buf_printf(out, "%.*s=%.*s;", BYTES_ARGS(name), BYTES_ARGS(value));
    }
}

struct translation {
    struct buf attributes, shown, user, password;
    const char *drivers;
    struct err *err;
};

static void add(struct translation *to, const char *name, struct bytes value)
{
    odbc_attribute_add(&to->attributes, bytes_of(name), value);
}

static bool take_credential(struct translation *to, const char *name, struct bytes value)
{
    int index = url_word_index("uid user username pwd password", name);
    if (index >= 0)
        add_unbraced(index < 3 ? &to->user : &to->password, value);
    return index >= 0;
}

/* jdbc:odbc:SOURCE[;name=value...] or jdbc:odbc:name=value;... */
static bool from_odbc(struct translation *to, const char *text)
{
    struct bytes name, value;
    for (bool first = true; next_attribute(&text, &name, &value); first = false) {
        if (!value.data && !first)
            return err_set(to->err, ERR_CONFIG, "an attribute in the URL has no value; write name=value");
        if (!value.data) {
            value = name;
            name = bytes_of("DSN");
        }
        AUTO_BUF key = {0};
        buf_add_bytes(&key, name);
        if (take_credential(to, buf_text(&key), value))
            continue;
        buf_printf(&to->attributes, "%s=%.*s;", buf_text(&key), BYTES_ARGS(value));
        if (url_word_index("dsn filedsn driver server servername host port database dbq", buf_text(&key)) >= 0)
            buf_printf(&to->shown, "%s%s=%.*s", to->shown.size > 0 ? ";" : "", buf_text(&key), BYTES_ARGS(value));
    }
    AUTO_BUF source = {0};
    const char *all = buf_text(&to->attributes);
    return odbc_attribute_get(&source, all, "DSN") || odbc_attribute_get(&source, all, "Driver") ||
           odbc_attribute_get(&source, all, "FileDSN") ||
           err_set(to->err, ERR_CONFIG,
                   "the URL names no data source or driver; write jdbc:odbc:SOURCE or jdbc:odbc:Driver={NAME};...");
}

static bool check_port(struct bytes port, struct err *err)
{
    int64_t number;
    return (int_parse(port, &number) && number >= 1 && number <= UINT16_MAX) ||
           err_set(err, ERR_CONFIG, "the URL's port is not a number from 1 to 65535");
}

/* host:port:SID has no short form outside JDBC. Every other form is one that Oracle's client reads. */
static bool add_oracle_place(struct translation *to, struct bytes place)
{
    const char *last = memrchr(place.data, ':', place.size);
    const char *before = last ? memrchr(place.data, ':', (size_t)(last - place.data)) : NULL;
    if (!before || memchr(place.data, '/', place.size) || place.data[0] == '(' ||
        memchr(before, ']', place.size - (size_t)(before - place.data))) {
        add(to, "DBQ", place);
        return true;
    }
    AUTO_BUF descriptor = {0};
    struct bytes port = bytes_between(before + 1, last);
    buf_printf(&descriptor, "(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST=%.*s)(PORT=%.*s))(CONNECT_DATA=(SID=%.*s)))",
               BYTES_ARGS(bytes_between(place.data, before)), BYTES_ARGS(port),
               BYTES_ARGS(bytes_between(last + 1, place.data + place.size)));
    add(to, "DBQ", buf_bytes(&descriptor));
    return check_port(port, to->err) && buf_ok(&descriptor, to->err);
}

/* jdbc:oracle:thin:[user/password]@PLACE[?name=value&...] */
static bool from_oracle(struct translation *to, const char *text)
{
    const char *colon = strchr(text, ':');
    const char *at_sign = !colon ? NULL : colon[1] == '@' ? colon + 1 : strrchr(colon, '@');
    if (!at_sign || !at_sign[1])
        return err_set(to->err, ERR_CONFIG,
                       "write jdbc:oracle:thin:@host:port:SID or jdbc:oracle:thin:@//host:port/service");
    struct bytes password = bytes_between(colon + 1, at_sign), query = bytes_of(at_sign + 1), user, place = {0};
    if (bytes_next_part(&password, '/', &user))
        buf_add_bytes(&to->user, user);
    buf_add_bytes(&to->password, password);
    (void)bytes_next_part(&query, '?', &place);
    buf_printf(&to->shown, "%.*s", BYTES_ARGS(place));
    to->drivers = "oracle";
    for (struct bytes pair, name; bytes_next_part(&query, '&', &pair) && bytes_next_part(&pair, '=', &name);) {
        if (!bytes_is_any_case(name, "odbcDriver") || !pair.data)
            return err_set(to->err, ERR_CONFIG,
                           "the URL's %.*s cannot be honoured: put it in a (DESCRIPTION=...) or write a jdbc:odbc: URL",
                           BYTES_ARGS(name));
        add(to, "Driver", pair);
        to->drivers = NULL;
    }
    return add_oracle_place(to, place);
}

struct sql_server_place {
    struct buf host, instance, port;
};

static bool add_sql_server_property(struct translation *to, struct sql_server_place *place, const char *name,
                                    struct bytes written)
{
    static const char *const renamed[] = {
        "Database",         "Database", "APP",   "ApplicationIntent", "HostNameInCertificate",
        "Failover_Partner", "WSID",     "Driver"};
    static const char *const switches[] = {"Encrypt", "TrustServerCertificate", "MultiSubnetFailover",
                                           "Trusted_Connection"};
    struct buf *parts[] = {&place->host, &place->instance, &place->instance, &place->port, &place->port};
    AUTO_BUF value = {0};
    add_unbraced(&value, written);
    int index;
    if ((index = url_word_index("serverName instanceName instance portNumber port", name)) >= 0) {
        parts[index]->size = 0;
        buf_add_bytes(parts[index], buf_bytes(&value));
    } else if ((index = url_word_index("databaseName database applicationName applicationIntent hostNameInCertificate "
                                       "failoverPartner workstationID odbcDriver",
                                       name)) >= 0) {
        add(to, renamed[index], buf_bytes(&value));
        to->drivers = strcmp(renamed[index], "Driver") == 0 ? NULL : to->drivers;
    } else if ((index = url_word_index("encrypt trustServerCertificate multiSubnetFailover integratedSecurity",
                                       name)) >= 0) {
        int choice = url_word_index("false true no yes optional mandatory", buf_text(&value));
        add(to, switches[index], choice < 0 ? buf_bytes(&value) : bytes_of(choice % 2 ? "yes" : "no"));
    } else if (url_word_index(
                   "trustStore authentication accessToken clientCertificate columnEncryptionSetting ssl domain",
                   name) >= 0) {
        return err_set(to->err, ERR_CONFIG,
                       "the URL's %s cannot be honoured: write a jdbc:odbc: URL with the ODBC "
                       "driver's own attributes",
                       name);
    } else if (!take_credential(to, name, written) &&
               url_word_index("selectMethod responseBuffering sendStringParametersAsUnicode sendTimeAsDatetime "
                              "loginTimeout packetSize useCursors",
                              name) < 0) {
        log_warn("the URL parameter %s is not known, and has no effect", name);
    }
    return buf_ok(&value, to->err);
}

static bool read_sql_server(struct translation *to, struct sql_server_place *place, const char *text)
{
    const char *start = strstr(text, "//");
    if (!start || (start != text && !starts_with_any_case(text, "sqlserver://")))
        return err_set(to->err, ERR_CONFIG, "write jdbc:sqlserver://host:port;databaseName=NAME");
    struct bytes database = {start + 2, strcspn(start + 2, ";")}, port = {0}, instance = {0}, host = {0};
    text = database.data + database.size;
    (void)bytes_next_part(&database, '/', &port);
    (void)bytes_next_part(&port, ':', &instance);
    (void)bytes_next_part(&instance, '\\', &host);
    buf_add_bytes(&place->host, host);
    buf_add_bytes(&place->instance, instance);
    buf_add_bytes(&place->port, port);
    if (database.size > 0)
        add(to, "Database", database);
    for (struct bytes name, value; next_attribute(&text, &name, &value);) {
        AUTO_BUF key = {0};
        buf_add_bytes(&key, name);
        if (!value.data)
            return err_set(to->err, ERR_CONFIG, "a property in the URL has no value; write name=value");
        if (!add_sql_server_property(to, place, buf_text(&key), value))
            return false;
    }
    return place->port.size == 0 || check_port(buf_bytes(&place->port), to->err);
}

/* jdbc:sqlserver://[host[\instance][:port]][;name=value...], or jTDS's, with "/database" after the port. */
static bool from_sql_server(struct translation *to, const char *text)
{
    struct sql_server_place place = {0};
    to->drivers = "for SQL Server|SQL Server|FreeTDS";
    bool ok = read_sql_server(to, &place, text);
    buf_add_text(&to->shown, place.host.size > 0 ? buf_text(&place.host) : "localhost");
    if (place.port.size > 0)
        buf_printf(&to->shown, ",%s", buf_text(&place.port));
    else if (place.instance.size > 0)
        buf_printf(&to->shown, "\\%s", buf_text(&place.instance));
    add(to, "Server", buf_bytes(&to->shown));
    buf_add_char(&to->shown, '/');
    (void)odbc_attribute_get(&to->shown, buf_text(&to->attributes), "Database");
    /* As in the JDBC driver that DataX ships. */
    odbc_attributes_complete(&to->attributes, "Encrypt=no");
    buf_free(&place.host);
    buf_free(&place.instance);
    buf_free(&place.port);
    return ok;
}

bool odbc_address_read(struct odbc_address *address, const struct jdbc_url *url, const char *user, const char *password,
                       struct arena *arena, struct err *err)
{
    struct translation to = {.err = err};
    bool ok = strcmp(url->scheme, "odbc") == 0     ? from_odbc(&to, url->database)
              : strcmp(url->scheme, "oracle") == 0 ? from_oracle(&to, url->database)
                                                   : from_sql_server(&to, url->database);
    ok = ok && (to.password.size == 0 || secret_add(buf_text(&to.password)) || err_no_memory(err));
    if (*user || to.user.size > 0)
        add(&to, "UID", *user ? bytes_of(user) : buf_bytes(&to.user));
    if (*password || to.password.size > 0)
        add(&to, "PWD", *password ? bytes_of(password) : buf_bytes(&to.password));
    *address = (struct odbc_address){ok ? buf_keep(&to.attributes, arena, err) : NULL, to.drivers,
                                     arena_printf(arena, "%s:%s", url->scheme, buf_text(&to.shown))};
    buf_free(&to.attributes);
    buf_free(&to.shown);
    buf_free(&to.user);
    buf_free(&to.password);
    return address->attributes && (address->shown || err_no_memory(err));
}
