#include "sql/url.h"

#include <ctype.h>

#include "base/log.h"
#include "base/number/number.h"
#include "base/secret.h"
#include "codec/percent.h"

static bool add_parameter(struct jdbc_url *url, struct bytes name, struct bytes value, struct arena *arena,
                          struct err *err)
{
    struct url_parameter *all = arena_grow(arena, (void *)url->parameters, url->parameter_count, sizeof *all);
    /* PostgreSQL's driver reads its options as a form; elsewhere a plus is meant as one, as in GMT+8. */
    bool form = bytes_is_any_case(name, "options") || bytes_is_any_case(name, "ApplicationName");
    struct url_parameter added = {percent_decoded(arena, bytes_trim(name), PLUS_KEPT),
                                  percent_decoded(arena, value, form ? PLUS_IS_SPACE : PLUS_KEPT)};
    if (!all || !added.name || !added.value || (strcasestr(added.name, "password") && !secret_add(added.value)))
        return err_no_memory(err);
    all[url->parameter_count++] = added;
    url->parameters = all;
    return true;
}

static bool parse_parameters(struct jdbc_url *url, struct bytes query, struct arena *arena, struct err *err)
{
    for (struct bytes pair, name; bytes_next_part(&query, '&', &pair);) {
        /* URLs are often pasted from XML. */
        if (pair.size >= 4 && starts_with(pair.data, "amp;"))
            pair = (struct bytes){pair.data + 4, pair.size - 4};
        if (pair.size > 0 && bytes_next_part(&pair, '=', &name) &&
            !add_parameter(url, name, pair.data ? pair : bytes_of("true"), arena, err))
            return false;
    }
    return true;
}

static bool add_host(struct jdbc_url *url, struct bytes text, struct arena *arena, struct err *err)
{
    const char *end = text.data + text.size;
    const char *bracket = text.size > 0 && text.data[0] == '[' ? memchr(text.data, ']', text.size) : NULL;
    const char *colon = bracket ? memchr(bracket, ':', (size_t)(end - bracket)) : memchr(text.data, ':', text.size);
    struct bytes name = bracket ? bytes_between(text.data + 1, bracket) : bytes_between(text.data, colon ? colon : end);
    int64_t port = 0;
    if (colon && (!int_parse(bytes_between(colon + 1, end), &port) || port < 1 || port > UINT16_MAX))
        return err_set(err, ERR_CONFIG, "the URL's port is not a number from 1 to 65535");
    if (memchr(name.data, '(', name.size) || memchr(name.data, '$', name.size) || memchr(name.data, ' ', name.size))
        return err_set(err, ERR_CONFIG, "the URL's host is not a name or an address; write host:port");
    if (!colon && url_word_index("kingbase8 edb oceanbase", url->scheme) >= 0)
        return err_set(err, ERR_CONFIG, "the URL names no port; write host:port");
    struct url_host *hosts = arena_grow(arena, (void *)url->hosts, url->host_count, sizeof *hosts);
    const char *copy = name.size > 0 ? percent_decoded(arena, name, PLUS_KEPT) : "localhost";
    if (!hosts || !copy)
        return err_no_memory(err);
    hosts[url->host_count++] = (struct url_host){copy, (int)port};
    url->hosts = hosts;
    return true;
}

/* [user[:password]@]host[:port][,host[:port]...][/database] */
static bool parse_location(struct jdbc_url *url, struct bytes location, struct arena *arena, struct err *err)
{
    const char *at_sign = memrchr(location.data, '@', location.size);
    if (at_sign) {
        struct bytes password = bytes_between(location.data, at_sign);
        struct bytes user;
        location = bytes_between(at_sign + 1, location.data + location.size);
        if (bytes_next_part(&password, ':', &user) &&
            (!add_parameter(url, bytes_of("user"), user, arena, err) ||
             (password.data && !add_parameter(url, bytes_of("password"), password, arena, err))))
            return false;
    }
    url->shown = arena_printf(arena, "%s://%.*s", url->scheme, BYTES_ARGS(location));
    struct bytes hosts = {0};
    (void)bytes_next_part(&location, '/', &hosts);
    url->database = location.data ? percent_decoded(arena, location, PLUS_KEPT) : "";
    for (struct bytes host; bytes_next_part(&hosts, ',', &host);)
        if (!add_host(url, bytes_trim(host), arena, err))
            return false;
    return true;
}

/* DataX's form for OceanBase: "||_dsc_ob10_dsc_||cluster:tenant||_dsc_ob10_dsc_||jdbc:..." */
static bool take_tenant(struct jdbc_url *url, const char **text, struct arena *arena, struct err *err)
{
    static const char mark[] = "||_dsc_ob10_dsc_||";
    const char *end = starts_with(*text, mark) ? strstr(*text + strlen(mark), mark) : NULL;
    if (!end)
        return true;
    struct bytes tenant = bytes_trim(bytes_between(*text + strlen(mark), end));
    *text = end + strlen(mark);
    url->tenant = arena_copy(arena, tenant.data, tenant.size);
    return url->tenant || err_no_memory(err);
}

bool url_parse(struct jdbc_url *url, const char *text, struct arena *arena, struct err *err)
{
    *url = (struct jdbc_url){0};
    if (!take_tenant(url, &text, arena, err))
        return false;
    const struct bytes whole = bytes_trim(bytes_of(text));
    struct bytes query = whole;
    struct bytes rest = {0};
    struct bytes word = {0};
    (void)bytes_next_part(&query, '?', &rest);
    if (!bytes_next_part(&rest, ':', &word) || !bytes_is_any_case(word, "jdbc") ||
        !bytes_next_part(&rest, ':', &word) || !rest.data)
        return err_set(err, ERR_CONFIG, "not a JDBC URL, such as jdbc:mysql://host:3306/shop or jdbc:sqlite:shop.db");
    char *scheme = arena_copy(arena, word.data, word.size);
    if (!scheme)
        return err_no_memory(err);
    for (char *at = scheme; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    url->scheme = url->shown = scheme;
    if (url_word_index(URL_ODBC_SCHEMES, scheme) >= 0) {
        url->database = arena_copy(arena, rest.data, (size_t)(whole.data + whole.size - rest.data));
        return url->database || err_no_memory(err);
    }

    /* What may stand before the slashes, such as "loadbalance:", only says how to choose among the hosts. */
    const char *slashes = strcmp(scheme, "sqlite") == 0 ? NULL : memmem(rest.data, rest.size, "//", 2);
    if (slashes) {
        if (!parse_location(url, bytes_between(slashes + 2, rest.data + rest.size), arena, err))
            return false;
    } else {
        url->database = arena_copy(arena, rest.data, rest.size);
        url->shown = arena_printf(arena, "%s:%.*s", scheme, BYTES_ARGS(rest));
    }
    if (!url->database || !url->shown)
        return err_no_memory(err);
    return parse_parameters(url, query, arena, err);
}

const char *url_get(const struct jdbc_url *url, const char *name)
{
    for (size_t i = url->parameter_count; i-- > 0;)
        if (strcasecmp(url->parameters[i].name, name) == 0)
            return url->parameters[i].value;
    return NULL;
}

static bool same_word(struct bytes known, const char *word)
{
    for (size_t i = 0;; i++, word++) {
        while (i < known.size && (known.data[i] == '-' || known.data[i] == '_'))
            i++;
        word += strspn(word, "-_");
        if (i == known.size || !*word)
            return i == known.size && !*word;
        if (tolower((unsigned char)known.data[i]) != tolower((unsigned char)*word))
            return false;
    }
}

int url_word_index(const char *words, const char *word)
{
    struct bytes rest = bytes_of(words);
    struct bytes known;
    for (int index = 0; bytes_next_part(&rest, ' ', &known); index++)
        if (known.size > 0 && same_word(known, word))
            return index;
    return -1;
}

bool url_get_choice(const struct jdbc_url *url, const char *name, const char *choices, int *value, struct err *err)
{
    const char *text = url_get(url, name);
    if (!text)
        return true;
    *value = url_word_index(choices, text);
    return *value >= 0 || err_set(err, ERR_CONFIG, "the URL's %s is \"%s\", not one of: %s", name, text, choices);
}

bool url_get_bool(const struct jdbc_url *url, const char *name, bool *value, struct err *err)
{
    int index = *value;
    if (!url_get_choice(url, name, "false true no yes 0 1", &index, err))
        return false;
    *value = index % 2;
    return true;
}

bool url_get_count(const struct jdbc_url *url, const char *name, int64_t *value, struct err *err)
{
    const char *text = url_get(url, name);
    return !text || (int_parse(bytes_of(text), value) && *value >= 0 && *value <= INT32_MAX) ||
           err_set(err, ERR_CONFIG, "the URL's %s is \"%s\", not a whole number from 0 to 2147483647", name, text);
}

bool url_check_names(const struct jdbc_url *url, const char *known, const char *refused, const char *advice,
                     struct err *err)
{
    for (size_t i = 0; i < url->parameter_count; i++) {
        const char *name = url->parameters[i].name;
        if (url_word_index(refused, name) >= 0)
            return err_set(err, ERR_CONFIG, "the URL's %s cannot be honoured: %s", name, advice);
        if (url_word_index(known, name) < 0)
            log_warn("%s: the URL parameter %s is not known, and has no effect", url->shown, name);
    }
    return true;
}
