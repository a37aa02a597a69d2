#include "tools/copy/address.h"
#include "data/table_mark.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/secret.h"
#include "codec/percent.h"
#include "job/config/secrets.h"

#define LOCAL_SCHEME "file"

struct parser {
    const struct side_request *request;
    struct parsed_side *side;
    struct draft *draft;
    struct endpoint_address address;
    const char *typed_password; /* NULL where the URL has none. */
};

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

bool address_hides_login(const char *text)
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

static const char *variable_for(const struct parser *parser, const char *key)
{
    AUTO_BUF name = {0};
    buf_printf(&name, "ROWFERRY_%s_", parser->request->which == ENDPOINT_SOURCE ? "SOURCE" : "TARGET");
    for (; *key; key++)
        buf_add_char(&name, (char)(is_word(*key) ? toupper((unsigned char)*key) : '_'));
    return draft_keep(parser->draft, buf_bytes(&name));
}

static const char *reference_to(const struct parser *parser, const char *variable)
{
    return draft_printf(parser->draft, "${env:%s}", variable);
}

/* Masks the secret, puts it in an environment variable, and gives the reference that stands for it in the job. */
static const char *hide(const struct parser *parser, const char *key, const char *secret)
{
    const char *variable = variable_for(parser, key), *before = parser->side->variables;
    parser->draft->failed |= !secret_add(secret) || setenv(variable, secret, 1) != 0;
    parser->side->variables = draft_printf(parser->draft, "%s%s%s", before, *before ? ", " : "", variable);
    return reference_to(parser, variable);
}

static const char *find_password(const struct parser *parser, const struct endpoint_type *type)
{
    const char *key = type->password_key ? type->password_key : "password", *own = variable_for(parser, key);
    if (parser->typed_password)
        return hide(parser, key, parser->typed_password);
    if (getenv(own))
        return reference_to(parser, own);
    return type->password_variable && getenv(type->password_variable) ? reference_to(parser, type->password_variable)
                                                                      : NULL;
}

/* Takes the login out of the query, and hides the secrets in the rest. */
static void read_query(struct parser *parser, const char *query, bool keeps_query)
{
    struct draft *draft = parser->draft;
    struct endpoint_address *address = &parser->address;
    AUTO_BUF kept = {0};
    for (struct bytes rest = bytes_of(query), pair, name; bytes_next_part(&rest, '&', &pair);) {
        struct bytes given = pair;
        if (pair.size == 0 || !bytes_next_part(&given, '=', &name))
            continue;
        const char *key = unescape(draft, name), *value = given.data ? unescape(draft, given) : "true";
        if (strcasecmp(key, "user") == 0)
            address->user = value;
        else if (strcasecmp(key, "password") == 0)
            parser->typed_password = value;
        else if (!keeps_query)
            draft_text(draft, &address->options, key, name_suggests_secret(key) ? hide(parser, key, value) : value);
        else if (name_suggests_secret(key))
            buf_printf(&kept, "&%s=%s", key, hide(parser, key, draft_keep(draft, given.data ? given : name)));
        else
            buf_printf(&kept, "&%.*s", BYTES_ARGS(pair));
    }
    draft->failed |= kept.failed;
    address->query = draft_printf(draft, "%s", buf_text(&kept) + (kept.size > 0));
}

/* Without "@host", the password stands where the port should. */
static bool hides_password(const struct endpoint_address *address)
{
    const char *colon = strrchr(address->host, ':');
    bool odd_port = colon && !strpbrk(colon, "],") && colon[1 + strspn(colon + 1, "0123456789")];
    return odd_port || assigns_secret(address->host) || assigns_secret(address->path);
}

/* `authority` follows "://". */
static bool read_url(struct parser *parser, const struct endpoint_type *type, const char *authority, struct err *err)
{
    struct draft *draft = parser->draft;
    struct endpoint_address *address = &parser->address;
    struct endpoint *endpoint = &parser->side->endpoint;
    bool server = type->form == ADDRESS_SERVER;
    const char *at_sign = server ? find_end_of_server_login(authority) : find_end_of_login(authority);
    if (at_sign) {
        struct bytes password = bytes_between(authority, at_sign), user = password;
        (void)bytes_next_part(&password, ':', &user);
        address->user = user.size > 0 ? unescape(draft, user) : NULL;
        parser->typed_password = password.data ? unescape(draft, password) : NULL;
        authority = at_sign + 1;
    }
    const char *path = authority + strcspn(authority, "/?"), *query = find_query(path);
    address->host = draft_keep(draft, bytes_between(authority, path));
    address->path = draft_keep(draft, bytes_between(path, query));
    if (server && hides_password(address))
        return err_set(err, ERR_CONFIG, "write the URL as %s://user:password@host:port/database?name=value",
                       address->scheme);
    read_query(parser, query + (*query == '?'), type->keeps_query);
    address->password = find_password(parser, type);
    endpoint->shown = draft_printf(draft, "%s://%s%s", address->scheme, address->host, address->path);
    endpoint->identity = endpoint->shown;
    endpoint->path = *address->path ? address->path : "/";
    return true;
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

static void read_local_path(struct parser *parser, const char *path)
{
    struct endpoint *endpoint = &parser->side->endpoint;
    endpoint->shown = endpoint->path = parser->address.path = draft_keep(parser->draft, bytes_of(path));
    endpoint->identity = name_local_file(parser->draft, endpoint->path);
    endpoint->local = true;
}

/* `text` follows "scheme:". */
static void read_file_address(struct parser *parser, const struct endpoint_type *type, const char *text)
{
    struct draft *draft = parser->draft;
    text += starts_with(text, "//") ? strlen("//") : 0;
    const char *query = text + strcspn(text, "?");
    read_local_path(parser, draft_keep(draft, bytes_between(text, query)));
    read_query(parser, query + (*query == '?'), type->keeps_query);
    parser->address.password = parser->typed_password ? find_password(parser, type) : NULL;
}

/* A connection string must not pass for a path: a message about a missing file would show its password, and a new
 * folder would have it in its name. */
static bool check_is_path(const struct parser *parser, const char *text, struct err *err)
{
    bool may_be_login = parser->request->which == ENDPOINT_SOURCE && strchr(text, '@') && !strpbrk(text, "*?");
    if (!(address_hides_login(text) || may_be_login) || access(text, F_OK) == 0)
        return !is_blank(text) || err_set(err, ERR_CONFIG, "it is empty");
    return address_hides_login(text)
               ? refuse_connection_string(err)
               : err_set(err, ERR_CONFIG, "there is no such file; a database is written as mysql://user@host/database");
}

static enum plugin_kind kind_for(enum endpoint_side side)
{
    return side == ENDPOINT_SOURCE ? PLUGIN_READER : PLUGIN_WRITER;
}

/* NULL unless the plugin is of this kind, and can be a side. */
static const struct endpoint_type *type_of(const struct plugin *plugin, enum plugin_kind kind)
{
    return plugin->kind == kind ? plugin->endpoint : NULL;
}

static const struct plugin *find_by_scheme(const struct parser *parser, enum plugin_kind kind, const char *scheme)
{
    for (const struct plugin *const *plugin = parser->request->plugins; *plugin; plugin++) {
        const struct endpoint_type *type = type_of(*plugin, kind);
        if (type && type->schemes && word_is_in(scheme, type->schemes))
            return *plugin;
    }
    return NULL;
}

/* The plugin that takes a store's path away from the store's own, or NULL. What a path is wins over --format,
 * unless it has "@table", and so may stand for new tables. */
static const struct plugin *find_claimant(const struct parser *parser)
{
    const struct side_request *request = parser->request;
    const struct plugin *by_format = NULL;
    bool format_decides = request->format && table_mark_is_in(parser->address.path);
    for (const struct plugin *const *plugin = request->plugins; *plugin; plugin++) {
        const struct endpoint_type *type = type_of(*plugin, kind_for(request->which));
        if (type && type->claims && !format_decides && type->claims(&parser->address))
            return *plugin;
        if (type && !by_format && !type->schemes && type->formats && request->format &&
            word_is_in_any_case(request->format, type->formats))
            by_format = *plugin;
    }
    return by_format;
}

static bool refuse_scheme(const struct parser *parser, struct err *err)
{
    const char *scheme = parser->address.scheme;
    bool source = parser->request->which == ENDPOINT_SOURCE;
    if (!find_by_scheme(parser, kind_for(parser->request->which), scheme) &&
        find_by_scheme(parser, source ? PLUGIN_WRITER : PLUGIN_READER, scheme))
        return err_set(err, ERR_CONFIG, "%s: can only be a %s", scheme, source ? "target" : "source");
    AUTO_BUF known = {0};
    for (const struct plugin *const *plugin = parser->request->plugins; *plugin; plugin++) {
        const struct endpoint_type *type = type_of(*plugin, kind_for(parser->request->which));
        if (!type || !type->schemes)
            continue;
        for (struct bytes rest = bytes_of(type->schemes), word; bytes_next_part(&rest, ' ', &word);)
            buf_printf(&known, "%s%.*s:", known.size > 0 ? ", " : "", BYTES_ARGS(word));
    }
    return err_set(err, ERR_CONFIG, "%s: is not one of %s; other systems take a job file", scheme, buf_text(&known));
}

/* "" if the text starts with none. */
static const char *read_scheme(struct draft *draft, const char *text)
{
    char scheme[64] = "";
    size_t size = 0;
    for (; size < sizeof scheme - 1 && (is_word(text[size]) || text[size] == '-' || text[size] == '+'); size++)
        scheme[size] = (char)tolower((unsigned char)text[size]);
    return text[size] == ':' ? draft_keep(draft, bytes_of(scheme)) : "";
}

/* Fills the address, and gives the plugin of its scheme. */
static const struct plugin *split_address(struct parser *parser, struct err *err)
{
    const char *text = parser->request->text;
    enum plugin_kind kind = kind_for(parser->request->which);
    bool is_jdbc = starts_with_any_case(text, "jdbc:");
    text += is_jdbc ? strlen("jdbc:") : 0;
    const char *scheme = parser->address.scheme = read_scheme(parser->draft, text), *rest = text + strlen(scheme);
    const struct plugin *plugin = *scheme ? find_by_scheme(parser, kind, scheme) : NULL;
    enum address_form form = plugin ? plugin->endpoint->form : ADDRESS_STORE;
    bool is_url = *scheme && starts_with(rest, "://"), ok = true;
    if (form == ADDRESS_FILE) {
        read_file_address(parser, plugin->endpoint, rest + 1);
    } else if (form == ADDRESS_SERVER && !is_url) {
        ok = err_set(err, ERR_CONFIG, "write the URL as %s://user@host/database", scheme);
    } else if ((is_jdbc && form != ADDRESS_SERVER) || (is_url && !plugin)) {
        ok = refuse_scheme(parser, err);
    } else if (is_url && strcmp(scheme, LOCAL_SCHEME) != 0) {
        ok = read_url(parser, plugin->endpoint, rest + strlen("://"), err);
    } else {
        parser->address.scheme = LOCAL_SCHEME;
        read_local_path(parser, is_url ? rest + strlen("://") : text);
        plugin = find_by_scheme(parser, kind, LOCAL_SCHEME);
        ok = plugin ? is_url || check_is_path(parser, text, err) : refuse_scheme(parser, err);
    }
    return ok ? plugin : NULL;
}

bool address_parse(struct parsed_side *side, const struct side_request *request, struct draft *draft, struct err *err)
{
    *side = (struct parsed_side){.endpoint.access.kind = JSON_OBJECT, .variables = ""};
    struct parser parser = {request, side, draft,
                            .address = {.side = request->which, .host = "", .options.kind = JSON_OBJECT, .query = ""}};
    side->plugin = split_address(&parser, err);
    if (!side->plugin)
        return false;
    const struct plugin *claimant = side->plugin->endpoint->form == ADDRESS_STORE ? find_claimant(&parser) : NULL;
    if (claimant)
        side->plugin = claimant;
    side->address = parser.address;
    side->plugins = request->plugins;
    side->endpoint.type = side->plugin->endpoint;
    return side->endpoint.type->parse(&parser.address, &side->endpoint, draft, err);
}

bool address_parse_claimed(struct parsed_side *inner, const struct parsed_side *outer, const char *path,
                           struct draft *draft, struct err *err)
{
    const struct side_request request = {.which = outer->address.side, .plugins = outer->plugins};
    struct parser parser = {&request, inner, draft, .address = outer->address};
    /* A bucket's keys are listed without the slash that follows its name. */
    parser.address.path = outer->endpoint.local || *path == '/' ? path : draft_printf(draft, "/%s", path);
    *inner = (struct parsed_side){.address = parser.address, .plugins = outer->plugins, .variables = ""};
    inner->plugin = find_claimant(&parser);
    if (!inner->plugin)
        return true;
    inner->endpoint = (struct endpoint){inner->plugin->endpoint,    .shown = path,
                                        .identity = path,           .path = parser.address.path,
                                        .access.kind = JSON_OBJECT, .local = outer->endpoint.local};
    return inner->endpoint.type->parse(&inner->address, &inner->endpoint, draft, err);
}
