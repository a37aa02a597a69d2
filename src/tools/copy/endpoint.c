#include "tools/copy/endpoint.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/secret.h"
#include "codec/percent.h"
#include "job/config/secrets.h"
#include "net/uri.h"
#include "sql/url.h"

enum { MYSQL_PORT = 3306, POSTGRESQL_PORT = 5432 };

struct address {
    struct endpoint *endpoint;
    enum endpoint_side side;
    struct draft *draft;
    const char *scheme, *user, *password; /* The last two are NULL where the URL has none. */
    const char *host, *path, *query;      /* As written. */
};

bool endpoint_is(const struct endpoint *endpoint, const char *family)
{
    return strcmp(endpoint->family, family) == 0;
}

bool endpoint_is_same(const struct endpoint *a, const struct endpoint *b)
{
    struct stat one, other;
    if (a->kind == ENDPOINT_PIPE || a->kind != b->kind)
        return false;
    return strcmp(a->identity, b->identity) == 0 ||
           (*a->identity == '/' && *b->identity == '/' && stat(a->identity, &one) == 0 &&
            stat(b->identity, &other) == 0 && one.st_dev == other.st_dev && one.st_ino == other.st_ino);
}

/* Whether the text has something like "password=" or "Pwd =". */
static bool assigns_secret(const char *text)
{
    for (const char *sign = text; (sign = strchr(sign, '=')); sign++) {
        const char *end = sign;
        while (end > text && is_space(end[-1]))
            end--;
        const char *start = end;
        while (start > text && is_word(start[-1]))
            start--;
        struct bytes name = bytes_between(start, end);
        static const char *const endings[] = {"password", "passwd", "pwd", "secret"};
        for (size_t i = 0; i < COUNT_OF(endings); i++)
            if (name.size >= strlen(endings[i]) &&
                strncasecmp(end - strlen(endings[i]), endings[i], strlen(endings[i])) == 0)
                return true;
    }
    return false;
}

bool endpoint_hides_login(const char *text)
{
    const char *at_sign = strrchr(text, '@'), *separator = text + strcspn(text, ":/");
    bool has_login = at_sign && separator < at_sign;
    /* Go writes user:password@tcp(host)/db, and Oracle user/password@host:1521/service. */
    bool names_server = has_login && (*separator == ':' || starts_with(at_sign, "@//") || strchr(at_sign, ':'));
    return assigns_secret(text) || names_server;
}

static bool refuse_connection_string(struct err *err)
{
    return err_set(err, ERR_CONFIG,
                   "it looks like a connection string with a password, and is not shown; write a database as "
                   "mysql://user@host/database or postgresql://user@host/database");
}

/* A plus is not a space, since a password may hold one. */
static const char *unescape(struct draft *draft, struct bytes text)
{
    const char *plain = percent_decoded(draft->arena, text, PLUS_KEPT);
    draft->failed |= !plain;
    return plain ? plain : "";
}

/* A password may hold "/" or "?" unescaped, which shows in that no port follows the colon. */
static const char *find_end_of_login(const char *authority)
{
    size_t size = strcspn(authority, "/?");
    const char *at_sign = memrchr(authority, '@', size), *colon = memchr(authority, ':', size);
    if (at_sign || !colon || *authority == '[')
        return at_sign;
    const char *after = colon + 1 + strspn(colon + 1, "0123456789");
    bool port = after > colon + 1 && (after == authority + size || *after == ',');
    return port ? NULL : strrchr(authority, '@');
}

/* In a path "?" is a wildcard, so only one that a name and "=" follow starts the query. */
static const char *find_query(const char *text)
{
    for (const char *mark = text; (mark = strchr(mark, '?')); mark++) {
        const char *end = mark + 1;
        while (is_word(*end))
            end++;
        if (end > mark + 1 && *end == '=')
            return mark;
    }
    return text + strlen(text);
}

/* A database's name has no "/", so an "@" that one follows ends the login, whatever the password holds. */
static const char *find_end_of_server_login(const char *authority)
{
    const char *found = find_end_of_login(authority);
    if (found && found > authority + strcspn(authority, "/?"))
        found = strchr(authority, '@'); /* The last one may be a parameter's. */
    const char *end = find_query(found ? found : authority);
    for (const char *at = found ? found : authority; at < end; at++)
        if (*at == '@' && memchr(at, '/', (size_t)(end - at)))
            found = at;
    return found;
}

static void split_address(struct address *address, const char *authority, const char *at_sign)
{
    struct draft *draft = address->draft;
    if (at_sign) {
        struct bytes password = bytes_between(authority, at_sign), user = password;
        (void)bytes_next_part(&password, ':', &user);
        address->user = user.size > 0 ? unescape(draft, user) : NULL;
        address->password = password.data ? unescape(draft, password) : NULL;
        authority = at_sign + 1;
    }
    const char *path = authority + strcspn(authority, "/?"), *query = find_query(path);
    address->host = draft_keep(draft, bytes_between(authority, path));
    address->path = draft_keep(draft, bytes_between(path, query));
    address->query = query + (*query == '?');
    address->endpoint->shown = draft_printf(draft, "%s://%s%s", address->scheme, address->host, address->path);
    address->endpoint->identity = address->endpoint->shown;
}

static const char *variable_for(const struct address *address, const char *key)
{
    AUTO_BUF name = {0};
    buf_printf(&name, "ROWFERRY_%s_", address->side == ENDPOINT_SOURCE ? "SOURCE" : "TARGET");
    for (; *key; key++)
        buf_add_char(&name, (char)(is_word(*key) ? toupper((unsigned char)*key) : '_'));
    return draft_keep(address->draft, buf_bytes(&name));
}

static const char *reference_to(const struct address *address, const char *variable)
{
    return draft_printf(address->draft, "${env:%s}", variable);
}

/* Masks the secret, puts it in an environment variable, and gives the reference that stands for it in the job. */
static const char *hide(const struct address *address, const char *key, const char *secret)
{
    const char *variable = variable_for(address, key), *before = address->endpoint->variables;
    address->draft->failed |= !secret_add(secret) || setenv(variable, secret, 1) != 0;
    address->endpoint->variables = draft_printf(address->draft, "%s%s%s", before, *before ? ", " : "", variable);
    return reference_to(address, variable);
}

/* `usual` is the variable of the system's own client, or NULL. Says whether there is a password. */
static bool put_login(const struct address *address, const char *usual)
{
    const char *own = variable_for(address, "password");
    const char *password = address->password        ? hide(address, "password", address->password)
                           : getenv(own)            ? reference_to(address, own)
                           : usual && getenv(usual) ? reference_to(address, usual)
                                                    : NULL;
    draft_text(address->draft, &address->endpoint->access, "username", address->user);
    draft_text(address->draft, &address->endpoint->access, "password", password);
    return password != NULL;
}

/* Takes the login out of the query. The rest stays in `kept` for a database, and is a plugin's parameters otherwise. */
static void read_query(struct address *address, struct buf *kept)
{
    struct draft *draft = address->draft;
    for (struct bytes rest = bytes_of(address->query), pair, name; bytes_next_part(&rest, '&', &pair);) {
        struct bytes given = pair;
        if (pair.size == 0 || !bytes_next_part(&given, '=', &name))
            continue;
        const char *key = unescape(draft, name), *value = given.data ? unescape(draft, given) : "true";
        if (strcasecmp(key, "user") == 0)
            address->user = value;
        else if (strcasecmp(key, "password") == 0)
            address->password = value;
        else if (!kept)
            draft_text(draft, &address->endpoint->access, key,
                       name_suggests_secret(key) ? hide(address, key, value) : value);
        else if (name_suggests_secret(key))
            buf_printf(kept, "&%s=%s", key, hide(address, key, draft_keep(draft, given.data ? given : name)));
        else
            buf_printf(kept, "&%.*s", BYTES_ARGS(pair));
        if (kept && url_word_index("currentSchema searchpath options localSocket", key) >= 0)
            address->endpoint->identity = draft_printf(draft, "%s %s=%s", address->endpoint->identity, key, value);
    }
}

static bool has_own_mysql_file(struct draft *draft)
{
    return getenv("HOME") && access(draft_printf(draft, "%s/.my.cnf", getenv("HOME")), R_OK) == 0;
}

static const char *name_server(const struct address *address, bool mysql)
{
    struct bytes host = bytes_of(address->host);
    int port = 0;
    if (!uri_split_host(bytes_of(address->host), &host, &port))
        host = bytes_of(address->host);
    if (bytes_is_any_case(host, "localhost"))
        host = bytes_of("127.0.0.1");
    return draft_printf(address->draft, "%s://%.*s:%d%s", mysql ? "mysql" : "postgresql", BYTES_ARGS(host),
                        port    ? port
                        : mysql ? MYSQL_PORT
                                : POSTGRESQL_PORT,
                        address->path);
}

static bool read_server(struct address *address, bool mysql, struct err *err)
{
    struct endpoint *endpoint = address->endpoint;
    AUTO_BUF query = {0};
    const char *colon = strrchr(address->host, ':');
    /* Without "@host", the password stands where the port should. */
    bool odd_port = colon && !strpbrk(colon, "],") && colon[1 + strspn(colon + 1, "0123456789")];
    if (odd_port || assigns_secret(address->host) || assigns_secret(address->path))
        return err_set(err, ERR_CONFIG, "write the URL as %s://user:password@host:port/database?name=value",
                       address->scheme);
    endpoint->identity = name_server(address, mysql);
    read_query(address, &query);
    /* libpq reads ~/.pgpass by itself. */
    bool has_password = put_login(address, mysql ? "MYSQL_PWD" : "PGPASSWORD");
    if (mysql && !(has_password && address->user) && !strcasestr(address->query, "defaultsFile=") &&
        has_own_mysql_file(address->draft))
        buf_add_text(&query, "&defaultsFile=~/.my.cnf");
    endpoint->kind = ENDPOINT_DATABASE;
    endpoint->family = mysql ? "mysql" : "postgresql";
    endpoint->url = draft_printf(address->draft, "jdbc:%s://%s%s%s%s", endpoint->family, address->host, address->path,
                                 query.size > 0 ? "?" : "", buf_text(&query) + (query.size > 0));
    return strlen(address->path) > 1 || err_set(err, ERR_CONFIG, "%s names no database; write %s://user@host/database",
                                                endpoint->shown, address->scheme);
}

static bool read_ftp(struct address *address, struct err *err)
{
    struct json *access = &address->endpoint->access;
    struct bytes host;
    int port = 0;
    if (!uri_split_host(bytes_of(address->host), &host, &port))
        return err_set(err, ERR_CONFIG, "the URL's port is not a number from 1 to 65535");
    bool sftp = strcmp(address->scheme, "sftp") == 0;
    if (!address->user)
        address->user = sftp ? getenv("USER") : "anonymous";
    if (sftp && starts_with(address->endpoint->path, "/~/"))
        address->endpoint->path += strlen("/~/");
    address->endpoint->family = "ftp";
    draft_text(address->draft, access, "protocol", address->scheme);
    draft_text(address->draft, access, "host", draft_keep(address->draft, host));
    if (port)
        draft_number(address->draft, access, "port", port);
    (void)put_login(address, NULL);
    return true;
}

static bool refuse_scheme(const char *scheme, struct err *err)
{
    return err_set(err, ERR_CONFIG,
                   "%s: is not one of mysql:, mariadb:, postgresql:, sqlite:, file:, s3:, oss:, hdfs:, webhdfs:, "
                   "swebhdfs:, ftp:, ftps: and sftp:; other systems take a job file",
                   scheme);
}

static bool read_store(struct address *address, struct err *err)
{
    struct endpoint *endpoint = address->endpoint;
    struct draft *draft = address->draft;
    endpoint->path = *address->path ? address->path : "/";
    read_query(address, NULL);
    if (url_word_index("ftp ftps ftps-implicit sftp", address->scheme) >= 0)
        return read_ftp(address, err);
    if (url_word_index("hdfs webhdfs swebhdfs", address->scheme) >= 0) {
        endpoint->family = "hdfs";
        draft_text(draft, &endpoint->access, "defaultFS",
                   draft_printf(draft, "%s://%s", address->scheme, address->host));
        draft_text(draft, &endpoint->access, "hdfsUsername", address->user);
        return true;
    }
    if (url_word_index("s3 s3a oss", address->scheme) < 0)
        return refuse_scheme(address->scheme, err);
    endpoint->family = *address->scheme == 'o' ? "oss" : "s3";
    draft_text(draft, &endpoint->access, "bucket", address->host);
    draft_text(draft, &endpoint->access, "accessId", address->user);
    if (address->password)
        draft_text(draft, &endpoint->access, "accessKey", hide(address, "accessKey", address->password));
    return true;
}

static bool has_sqlite_ending(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') && url_word_index("db sqlite sqlite3 db3", dot + 1) >= 0;
}

/* Links stay as they are, since one may lead to each day's new file. */
static const char *name_local_file(struct draft *draft, const char *path)
{
    while (starts_with(path, "./"))
        path += 1 + strspn(path + 1, "/");
    char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    const char *whole = here ? draft_printf(draft, "%s/%s", here, path) : path;
    free(here);
    return whole;
}

static void read_sqlite(struct endpoint *endpoint, const char *path, struct draft *draft)
{
    path += starts_with(path, "//") ? strlen("//") : 0;
    endpoint->kind = ENDPOINT_DATABASE;
    endpoint->family = "sqlite";
    endpoint->url = draft_printf(draft, "jdbc:sqlite:%s", path);
    endpoint->shown = draft_printf(draft, "sqlite:%.*s", (int)strcspn(path, "?"), path);
    endpoint->identity = name_local_file(draft, endpoint->shown + strlen("sqlite:"));
}

bool endpoint_parse(struct endpoint *endpoint, const char *text, enum endpoint_side side, struct draft *draft,
                    struct err *err)
{
    *endpoint = (struct endpoint){.kind = strcmp(text, "-") == 0 ? ENDPOINT_PIPE : ENDPOINT_FILES,
                                  .family = "txtfile",
                                  .access.kind = JSON_OBJECT,
                                  .variables = ""};
    bool is_jdbc = starts_with_any_case(text, "jdbc:");
    text += is_jdbc ? strlen("jdbc:") : 0;
    char scheme[64] = "";
    size_t size = 0;
    for (; size < sizeof scheme - 1 && (is_word(text[size]) || text[size] == '-' || text[size] == '+'); size++)
        scheme[size] = (char)tolower((unsigned char)text[size]);
    bool has_scheme = size > 0 && text[size] == ':';
    if (has_scheme && url_word_index("sqlite sqlite3", scheme) >= 0) {
        read_sqlite(endpoint, text + size + 1, draft);
        return true;
    }
    int server = has_scheme ? url_word_index("mysql mariadb postgresql postgres", scheme) : -1;
    bool is_url = has_scheme && starts_with(text + size, "://");
    if (server >= 0 && !is_url)
        return err_set(err, ERR_CONFIG, "write the URL as %s://user@host/database", scheme);
    if (is_jdbc && server < 0)
        return refuse_scheme(scheme, err);
    if (is_url && strcmp(scheme, "file") != 0) {
        struct address address = {endpoint, side, draft, .scheme = draft_keep(draft, bytes_of(scheme))};
        const char *authority = text + size + strlen("://");
        split_address(&address, authority, (server >= 0 ? find_end_of_server_login : find_end_of_login)(authority));
        return server >= 0 ? read_server(&address, server < 2, err) : read_store(&address, err);
    }
    endpoint->shown = endpoint->path = draft_keep(draft, bytes_of(is_url ? text + size + strlen("://") : text));
    /* A connection string must not pass for a path: a message about a missing file would show its password, and a
     * new folder would have it in its name. */
    bool may_be_login = side == ENDPOINT_SOURCE && strchr(text, '@') && !strpbrk(text, "*?");
    if (!is_url && access(endpoint->path, F_OK) != 0 && (endpoint_hides_login(text) || may_be_login))
        return endpoint_hides_login(text)
                   ? refuse_connection_string(err)
                   : err_set(err, ERR_CONFIG,
                             "there is no such file; a database is written as mysql://user@host/database");
    endpoint->identity = name_local_file(draft, endpoint->path);
    if (has_sqlite_ending(endpoint->path))
        read_sqlite(endpoint, endpoint->path, draft);
    return !is_blank(text) || err_set(err, ERR_CONFIG, "it is empty");
}
