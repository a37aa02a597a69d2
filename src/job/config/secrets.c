#include "job/config/secrets.h"

#include "base/json/write.h"
#include "base/secret.h"
#include "job/config/tree.h"

static bool bytes_suggest_secret(struct bytes name)
{
    static const char *const endings[] = {"password",   "passwd",       "pwd",         "pass",       "passphrase",
                                          "secret",     "token",        "accesskey",   "secretkey",  "privatekey",
                                          "apikey",     "credential",   "credentials", "jaasconfig", "authorization",
                                          "accountkey", "encryptionkey"};
    enum { TAIL = 24 };
    char tail[TAIL];
    size_t start = TAIL;
    for (size_t i = name.size; i > 0 && start > 0; i--)
        if (is_word(name.data[i - 1]) && name.data[i - 1] != '_' && !is_digit(name.data[i - 1]))
            tail[--start] = name.data[i - 1];
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t size = strlen(endings[i]);
        if (size <= TAIL - start && strncasecmp(tail + TAIL - size, endings[i], size) == 0)
            return true;
    }
    return false;
}

bool name_suggests_secret(const char *name)
{
    return name[0] == '*' || bytes_suggest_secret(bytes_of(name));
}

static bool oracle_lacks_user(const char *url)
{
    const char *colon = strchr(url + strlen("jdbc:oracle:"), ':');
    return colon && colon[1] == '@';
}

/* The password of "scheme://user:password@host", or of Oracle's "user/password@host". */
static bool find_userinfo_password(const char *url, struct bytes *found)
{
    const char *slash = strchr(url, '/'), *last_at = strrchr(url, '@');
    if (starts_with_any_case(url, "jdbc:oracle:") && slash && last_at && slash < last_at && !oracle_lacks_user(url)) {
        *found = bytes_between(slash + 1, last_at);
        return true;
    }
    const char *authority = strstr(url, "://");
    if (!authority)
        return false;
    authority += 3;
    const char *at_sign = memrchr(authority, '@', strcspn(authority, "/?; "));
    const char *colon = at_sign ? memchr(authority, ':', (size_t)(at_sign - authority)) : NULL;
    if (colon)
        *found = bytes_between(colon + 1, at_sign);
    return colon != NULL;
}

/* The next value of a parameter such as "&password=" that starts at or after `from`. */
static bool find_parameter_password(const char *url, const char *from, struct bytes *found)
{
    /* A JDBC URL's first attribute may follow a colon, a name may have spaces around it, and braces may hold a list
     * with spaces between. Other text with a URL in it may be SQL, where those would find too much. */
    bool jdbc = starts_with_any_case(url, "jdbc:");
    const char *starts = jdbc ? "?&;(,:{ " : "?&;(,";
    for (const char *at = strpbrk(from, starts); at; at = strpbrk(at + 1, starts)) {
        size_t name_size = strcspn(at + 1, jdbc ? "=?&;(,:{" : "=?&;(, ");
        const char *value = at + 1 + name_size;
        if (*value == '=' && bytes_suggest_secret((struct bytes){at + 1, name_size})) {
            bool attribute = strchr(";:", *at) != NULL;
            const char *ends = attribute ? ";" : strchr("?&", *at) ? "&" : strchr("{ ", *at) ? "};" : ",)";
            value += strspn(value + 1, " ");
            /* ODBC and SQL Server put a value that holds ";" in braces, and double each "}" in it. */
            const char *end = value + 1;
            while (attribute && value[1] == '{' && *end && (*end != '}' || end[1] == '}'))
                end += *end == '}' ? 2 : 1;
            *found = bytes_between(value + 1, end + strcspn(end, ends));
            return true;
        }
    }
    return false;
}

/* Finds the next password in `text` after the one in *found, which starts zeroed. */
static bool next_url_password(const char *text, struct bytes *found)
{
    if (found->data)
        return find_parameter_password(text, found->data + found->size, found);
    bool is_url = starts_with_any_case(text, "jdbc:") || strstr(text, "://");
    return is_url && (find_userinfo_password(text, found) || find_parameter_password(text, text, found));
}

bool secrets_in_url_password(const char *text, const char *at)
{
    for (struct bytes password = {0}; next_url_password(text, &password);)
        if (at >= password.data && at < password.data + password.size)
            return true;
    return false;
}

static bool holds_text(const struct json *value)
{
    return value->kind == JSON_STRING || value->kind == JSON_NUMBER;
}

bool path_names_columns(const char *path)
{
    const char *key = starts_with(path, "job.tables") ? strchr(path + strlen("job.tables"), '.') : NULL;
    return key && strcmp(key, ".secret") != 0;
}

static bool remember(void *context, struct json *value, const char *key, const char *path, struct err *err)
{
    (void)context;
    if (!holds_text(value))
        return true;
    if (name_suggests_secret(key) && !path_names_columns(path))
        return secret_add(value->text.data) || err_no_memory(err);
    for (struct bytes password = {0}; next_url_password(value->text.data, &password);) {
        AUTO_BUF copy = {0};
        buf_add_bytes(&copy, password);
        if (!secret_add(buf_text(&copy)) || copy.failed)
            return err_no_memory(err);
    }
    return true;
}

bool secrets_remember(struct json *root, struct err *err)
{
    return tree_walk(root, remember, NULL, err);
}

/* Each value is masked before it is written, because JSON's escapes would hide a secret from secret_mask. */
static bool mask(void *arena, struct json *value, const char *key, const char *path, struct err *err)
{
    if (!holds_text(value) || value->text.size == 0)
        return true;
    if (name_suggests_secret(key) && !path_names_columns(path)) {
        value->kind = JSON_STRING;
        value->text = bytes_of("***");
        return true;
    }
    if (value->kind != JSON_STRING)
        return true;
    AUTO_BUF plain = {0};
    const char *rest = value->text.data;
    for (struct bytes password = {0}; next_url_password(value->text.data, &password);) {
        buf_add_bytes(&plain, bytes_between(rest, password.data));
        buf_add_text(&plain, "***");
        rest = password.data + password.size;
    }
    buf_add_text(&plain, rest);
    AUTO_BUF masked = {0};
    secret_mask(&masked, buf_text(&plain));
    value->text = (struct bytes){buf_keep(&masked, arena, err), masked.size};
    return value->text.data && buf_ok(&plain, err);
}

void secrets_write_masked(struct buf *out, const struct json *root)
{
    AUTO_ARENA arena = {0};
    struct err err;
    struct json *copy = tree_copy(&arena, root);
    if (copy && tree_walk(copy, mask, &arena, &err))
        json_write(out, copy, 2);
    else
        buf_add_text(out, "(out of memory)");
}
