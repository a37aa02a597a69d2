#include "plugins/database/endpoint.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/buf.h"
#include "codec/percent.h"
#include "net/uri.h"

enum { MYSQL_PORT = 3306, POSTGRESQL_PORT = 5432 };

/* `endpoint->own` is the JDBC URL. */
static void start_database(struct endpoint *endpoint, const char *url)
{
    endpoint->kind = ENDPOINT_DATABASE;
    endpoint->abilities = ENDPOINT_FILTERS | ENDPOINT_INCREMENTS | ENDPOINT_APPENDS | ENDPOINT_UPSERTS |
                          ENDPOINT_REPLACES | ENDPOINT_ADDS_COLUMNS;
    endpoint->own = url;
}

/* The server, the database, and the parameters that choose the schema or the socket. */
static const char *name_server(const struct endpoint_address *address, const char *system, int usual_port,
                               struct draft *draft)
{
    struct bytes host = bytes_of(address->host);
    int port = 0;
    if (!uri_split_host(bytes_of(address->host), &host, &port))
        host = bytes_of(address->host);
    if (bytes_is_any_case(host, "localhost"))
        host = bytes_of("127.0.0.1");
    const char *name =
        draft_printf(draft, "%s://%.*s:%d%s", system, BYTES_ARGS(host), port ? port : usual_port, address->path);
    for (struct bytes rest = bytes_of(address->query), given, written; bytes_next_part(&rest, '&', &given);) {
        (void)bytes_next_part(&given, '=', &written);
        const char *key = percent_decoded(draft->arena, written, PLUS_KEPT);
        const char *value = given.data ? percent_decoded(draft->arena, given, PLUS_KEPT) : "true";
        draft->failed |= !key || !value;
        if (key && value && word_is_in_any_case(key, "currentSchema searchpath options localSocket"))
            name = draft_printf(draft, "%s %s=%s", name, key, value);
    }
    return name;
}

static bool parse_server(const struct endpoint_address *address, const char *system, int usual_port,
                         struct endpoint *endpoint, struct draft *draft, struct err *err)
{
    start_database(endpoint, draft_printf(draft, "jdbc:%s://%s%s%s%s", system, address->host, address->path,
                                          *address->query ? "?" : "", address->query));
    endpoint->identity = name_server(address, system, usual_port, draft);
    endpoint->parallel = true;
    draft_text(draft, &endpoint->access, "username", address->user);
    draft_text(draft, &endpoint->access, "password", address->password);
    return strlen(address->path) > 1 || err_set(err, ERR_CONFIG, "%s names no database; write %s://user@host/database",
                                                endpoint->shown, address->scheme);
}

static bool has_own_mysql_file(struct draft *draft)
{
    return getenv("HOME") && access(draft_printf(draft, "%s/.my.cnf", getenv("HOME")), R_OK) == 0;
}

static bool parse_mysql(const struct endpoint_address *given, struct endpoint *endpoint, struct draft *draft,
                        struct err *err)
{
    struct endpoint_address address = *given;
    if (!(address.password && address.user) && !strcasestr(address.query, "defaultsFile=") && has_own_mysql_file(draft))
        address.query = draft_printf(draft, "%s%sdefaultsFile=~/.my.cnf", address.query, *address.query ? "&" : "");
    endpoint->folds_case = true; /* On some operating systems. */
    return parse_server(&address, "mysql", MYSQL_PORT, endpoint, draft, err);
}

/* libpq reads ~/.pgpass by itself. */
static bool parse_postgresql(const struct endpoint_address *address, struct endpoint *endpoint, struct draft *draft,
                             struct err *err)
{
    return parse_server(address, "postgresql", POSTGRESQL_PORT, endpoint, draft, err);
}

static bool has_sqlite_ending(const struct endpoint_address *address)
{
    const char *dot = strrchr(address->path, '.');
    return strcmp(address->scheme, "file") == 0 && dot && word_is_in_any_case(dot + 1, "db sqlite sqlite3 db3");
}

static bool parse_sqlite(const struct endpoint_address *address, struct endpoint *endpoint, struct draft *draft,
                         struct err *err)
{
    (void)err;
    start_database(
        endpoint, draft_printf(draft, "jdbc:sqlite:%s%s%s", address->path, *address->query ? "?" : "", address->query));
    endpoint->shown = draft_printf(draft, "sqlite:%s", address->path);
    endpoint->folds_case = true;
    return true;
}

static void put_list(struct draft *draft, struct json *parent, const char *key, struct strings items)
{
    struct json *list = draft_list(draft, parent, key);
    for (size_t i = 0; i < items.count; i++)
        draft_text(draft, list, NULL, items.items[i]);
}

static void put_list_of_one(struct draft *draft, struct json *parent, const char *key, const char *item)
{
    put_list(draft, parent, key, (struct strings){&item, 1});
}

/* One entry for all the tables: the reader finds them, and the writer names them "@table". */
static bool read_database(struct copy *copy, struct err *err)
{
    const struct copy_flags *flags = copy->flags;
    struct draft *draft = copy->draft;
    struct copy_entry *entry = copy_add_entry(copy, NULL, err);
    if (!entry)
        return false;
    struct json *reader = &entry->reader;
    struct json *connection = draft_object(draft, draft_list(draft, reader, "connection"), NULL);
    put_list_of_one(draft, connection, "jdbcUrl", copy->source->own);
    if (flags->tables.count > 0)
        put_list(draft, connection, "table", flags->tables);
    else
        put_list_of_one(draft, connection, "table", "*");
    draft_true(draft, reader, "findTables");
    if (flags->excluded.count > 0)
        put_list(draft, reader, "excludeTable", flags->excluded);
    put_list_of_one(draft, reader, "column", "*");
    draft_text(draft, reader, "where", flags->where);
    if (copy->target->parallel)
        draft_true(draft, reader, "autoPk");
    return true;
}

static const char *quote_table(struct copy *copy, const char *name)
{
    if (strstr(name, "@table"))
        return name;
    AUTO_BUF spelled = {0};
    char quote = copy->target->type == &mysql_endpoint ? '`' : '"';
    /* Only the user's own name can have a schema; a dot in a file's is part of it. */
    const char *to = copy->flags->to, *dot = to ? strchr(to, '.') : NULL;
    if (dot && strncmp(name, to, (size_t)(dot + 1 - to)) == 0) {
        buf_add_quoted(&spelled, bytes_between(to, dot), quote);
        buf_add_char(&spelled, '.');
        name += dot + 1 - to;
    }
    buf_add_quoted(&spelled, bytes_of(name), quote);
    copy->draft->failed |= spelled.failed;
    return draft_keep(copy->draft, buf_bytes(&spelled));
}

static bool write_database(struct copy *copy, struct copy_entry *entry, struct err *err)
{
    (void)err;
    const struct copy_flags *flags = copy->flags;
    struct draft *draft = copy->draft;
    struct json *writer = &entry->writer;
    struct json *connection = draft_object(draft, draft_list(draft, writer, "connection"), NULL);
    draft_text(draft, connection, "jdbcUrl", copy->target->own);
    put_list_of_one(draft, connection, "table", quote_table(copy, entry->table));
    put_list_of_one(draft, writer, "column", "*");
    draft_true(draft, writer, "createTable");
    copy_put_column_flags(copy, writer);
    if (copy->mode == COPY_REPLACE)
        draft_true(draft, writer, "swap");
    if (copy->mode == COPY_REPLACE && copy->filtered)
        draft_true(draft, writer, "swapWhere");
    if (copy->mode == COPY_INTO_EMPTY || copy->mode == COPY_UPSERT)
        draft_true(draft, writer, "requireEmpty");
    /* An increment upserts by default, and says nothing of the tables that have no key for it. */
    if (flags->key)
        draft_text(draft, writer, "writeMode", draft_printf(draft, "update (%s)", flags->key));
    else if (copy->mode != COPY_UPSERT || !flags->incremental)
        draft_text(draft, writer, "writeMode", copy->mode == COPY_UPSERT ? "update" : "insert");
    if (copy->source->type == &mysql_endpoint && copy->target->type == &mysql_endpoint)
        put_list_of_one(draft, writer, "session",
                        "SET sql_mode = REPLACE(REPLACE(REPLACE(@@sql_mode, 'TRADITIONAL', ''), 'NO_ZERO_DATE', ''), "
                        "'NO_ZERO_IN_DATE', '')");
    if (entry->unnamed_columns)
        draft_text(draft, writer, "matchColumns", "position");
    return true;
}

#define DATABASE_CALLS .keeps_query = true, .read = read_database, .write = write_database

const struct endpoint_type mysql_endpoint = {
    .schemes = "mysql mariadb", .password_variable = "MYSQL_PWD", .parse = parse_mysql, DATABASE_CALLS};
const struct endpoint_type postgresql_endpoint = {
    .schemes = "postgresql postgres", .password_variable = "PGPASSWORD", .parse = parse_postgresql, DATABASE_CALLS};
const struct endpoint_type sqlite_endpoint = {.schemes = "sqlite sqlite3",
                                              .form = ADDRESS_FILE,
                                              .claims = has_sqlite_ending,
                                              .parse = parse_sqlite,
                                              DATABASE_CALLS};
