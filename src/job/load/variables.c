#include "job/load/variables.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/secret.h"
#include "base/small_file.h"
#include "base/utf8.h"
#include "job/config/secrets.h"
#include "job/config/tree.h"
#include "job/load/dates.h"
#include "job/load/slips.h"

/* Stands for a "$" in a variable's value until the references are expanded. U+FDD0 is a noncharacter. */
static const char SHIELD[] = "\xEF\xB7\x90"
                             "dollar"
                             "\xEF\xB7\x90";

enum { LARGEST_REFERENCED_FILE = 1 << 20 };

const char *variables_find(struct job_variables variables, struct bytes name)
{
    for (size_t i = variables.count; i > 0; i--)
        if (bytes_is(name, variables.items[i - 1].name))
            return is_blank(variables.items[i - 1].value) ? NULL : variables.items[i - 1].value;
    return NULL;
}

static const char *skip_word(const char *at, const char *end)
{
    while (at < end && is_word(*at))
        at++;
    return at;
}

/* A name between braces may have dots, hyphens and letters beyond ASCII, as schedulers' own names do. */
static const char *skip_long_name(const char *at, const char *end)
{
    while (at < end && (is_word(*at) || *at == '.' || *at == '-' || (unsigned char)*at >= 0x80))
        at++;
    return at;
}

struct bytes variables_name_at(const char *dollar)
{
    if (!starts_with(dollar, "${") || starts_with(dollar, "${env:") || starts_with(dollar, "${file:") ||
        starts_with(dollar, DATE_VARIABLE))
        return (struct bytes){0};
    const char *name = dollar + 2, *after = name;
    while (is_word(*after) || *after == '.' || *after == '-' || (unsigned char)*after >= 0x80)
        after++;
    bool closed = *after == '}' || (*after == ':' && after[strcspn(after, "${}")] == '}');
    return closed ? bytes_between(name, after) : (struct bytes){0};
}

void variables_escape(struct buf *out, const char *text)
{
    for (; *text; text++) {
        bool starts_name =
            variables_name_at(text).size > 0 || (text[0] == '$' && is_word(text[1]) && !is_digit(text[1]));
        buf_add_bytes(out, starts_name ? bytes_of(LITERAL_DOLLAR) : (struct bytes){text, 1});
    }
}

/* Whether `dollar` directly follows a quoted key and its colon, so that a brace after the name closes an object. */
static bool is_bare_member(const char *start, const char *dollar)
{
    const char *at = dollar;
    while (at > start && is_space(at[-1]))
        at--;
    if (at == start || *--at != ':')
        return false;
    while (at > start && is_space(at[-1]))
        at--;
    return at > start && (at[-1] == '"' || at[-1] == '\'');
}

/* Finds the name after `dollar`, and returns the end of what its value replaces. DataX takes either brace alone. */
static const char *scan_variable(struct bytes text, const char *dollar, struct bytes *name)
{
    const char *end = text.data + text.size;
    bool opened = dollar + 1 < end && dollar[1] == '{';
    const char *start = dollar + 1 + opened;
    const char *after = opened ? skip_long_name(start, end) : skip_word(start, end);
    bool closed = after < end && *after == '}';
    *name = bytes_between(start, after);
    if (opened && after < end && *after == ':')
        name->size = 0;
    return after + (closed && (opened || !is_bare_member(text.data, dollar)));
}

void variables_add_value(struct buf *out, const char *value)
{
    for (const char *found; (found = strchr(value, '$')); value = found + 1) {
        buf_add_bytes(out, bytes_between(value, found));
        buf_add_text(out, starts_with(found, DATE_VARIABLE) ? "$" : SHIELD);
    }
    buf_add_text(out, value);
}

const char *variables_after_inserted_dollar(const char *text)
{
    const char *found = strstr(text, SHIELD);
    return found ? found + strlen(SHIELD) : NULL;
}

void variables_substitute(struct job_variables variables, struct bytes text, struct buf *out, struct bytes *undefined)
{
    *undefined = (struct bytes){0};
    if (text.size == 0)
        return;
    const char *at = text.data, *end = text.data + text.size;
    for (const char *dollar; at < end && (dollar = memchr(at, '$', (size_t)(end - at)));) {
        struct bytes name;
        const char *after = scan_variable(text, dollar, &name);
        const char *value = name.size > 0 ? variables_find(variables, name) : NULL;
        buf_add_bytes(out, bytes_between(at, value ? dollar : dollar + 1));
        if (value)
            variables_add_value(out, value);
        else if (!undefined->data && name.size > 0 && dollar[1] == '{' && after[-1] == '}')
            *undefined = bytes_between(dollar, after);
        at = value ? after : dollar + 1;
    }
    buf_add_bytes(out, bytes_between(at, end));
}

struct expansion {
    const struct job_input *input;
    struct arena *arena;
    bool references;
};

static void add_unshielded(struct buf *out, struct bytes text)
{
    const char *at = text.data, *end = text.data + text.size;
    for (const char *found; (found = memmem(at, (size_t)(end - at), SHIELD, strlen(SHIELD)));) {
        buf_add_bytes(out, bytes_between(at, found));
        buf_add_char(out, '$');
        at = found + strlen(SHIELD);
    }
    buf_add_bytes(out, bytes_between(at, end));
}

static bool keep(const struct buf *buf, struct bytes *text, struct arena *arena, struct err *err)
{
    char *copy = buf_keep(buf, arena, err);
    if (copy)
        *text = (struct bytes){copy, buf->size};
    return copy != NULL;
}

static bool has_shield(struct bytes text)
{
    return text.size > 0 && memmem(text.data, text.size, SHIELD, strlen(SHIELD));
}

static bool unshield(struct bytes *text, struct arena *arena, struct err *err)
{
    if (!has_shield(*text))
        return true;
    AUTO_BUF plain = {0};
    add_unshielded(&plain, *text);
    return keep(&plain, text, arena, err);
}

/* Masking a table's name or a host would only make messages useless. Passwords in URLs are found later. */
static bool is_plainly_no_secret(const char *key, const char *path, const char *source)
{
    static const char *const keys[] = {"name", "username", "jdbcUrl",  "table",     "column",          "splitPk",
                                       "path", "fileName", "encoding", "writeMode", "database",        "batchSize",
                                       "host", "port",     "topic",    "fetchSize", "sliceRecordCount"};
    const char *slash = strrchr(source, '/');
    if (name_suggests_secret(key) || name_suggests_secret(slash ? slash + 1 : source))
        return false;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return !starts_with(path, "job.content");
}

static bool read_reference(bool from_file, const char *source, struct buf *value, struct err *err)
{
    if (!from_file) {
        const char *text = getenv(source);
        if (!text)
            return err_set(err, ERR_CONFIG, "the environment variable %s is not set", source);
        buf_add_text(value, text);
    } else if (!small_file_read(source, LARGEST_REFERENCED_FILE, value, err)) {
        err->kind = ERR_CONFIG;
        return false;
    } else if (value->size > 0 && value->data[value->size - 1] == '\n') {
        value->size -= value->size > 1 && value->data[value->size - 2] == '\r' ? 2 : 1;
    }
    return buf_ok(value, err) &&
           (utf8_valid(buf_bytes(value)) || err_set(err, ERR_CONFIG, "%s does not hold UTF-8 text", source));
}

/* `whole` is "${...}". */
static bool add_braced(const struct expansion *expansion, struct bytes whole, const char *key, const char *path,
                       struct buf *out, struct err *err)
{
    bool from_file = starts_with(whole.data, "${file:");
    if (!from_file && !starts_with(whole.data, "${env:")) {
        add_unshielded(out, whole);
        return true;
    }
    AUTO_BUF source = {0};
    AUTO_BUF value = {0};
    add_unshielded(&source, bytes_between(strchr(whole.data, ':') + 1, whole.data + whole.size - 1));
    if (!read_reference(from_file, buf_text(&source), &value, err)) {
        if (!expansion->input->only_checking)
            return err_wrap(err, "%s", path);
        log_warn("%s: %s", path, err->text);
        add_unshielded(out, whole);
        return true;
    }
    if (is_blank(buf_text(&value)) && expansion->input->slip && slips_blank_matters(key, buf_bytes(out)))
        slips_note(expansion->input->slip, "%s: %.*s is blank", path, BYTES_ARGS(whole));
    buf_add_bytes(out, buf_bytes(&value));
    return is_plainly_no_secret(key, path, buf_text(&source)) || secret_add(buf_text(&value)) || err_no_memory(err);
}

/* A key holds no reference, but it may need a dollar sign. */
static bool expand_key(struct bytes *key, struct arena *arena, struct err *err)
{
    if (key->size == 0 || !strstr(key->data, LITERAL_DOLLAR))
        return unshield(key, arena, err);
    AUTO_BUF out = {0};
    const char *at = key->data;
    for (const char *found; (found = strstr(at, LITERAL_DOLLAR)); at = found + strlen(LITERAL_DOLLAR))
        add_unshielded(&out, bytes_between(at, found + 1));
    add_unshielded(&out, bytes_between(at, key->data + key->size));
    return keep(&out, key, arena, err);
}

static bool expand(void *context, struct json *value, const char *key, const char *path, struct err *err)
{
    const struct expansion *expansion = context;
    if (!expand_key(&value->key, expansion->arena, err))
        return false;
    if (value->kind != JSON_STRING)
        return true;
    if (!expansion->references || !memchr(value->text.data, '$', value->text.size))
        return unshield(&value->text, expansion->arena, err);

    AUTO_BUF out = {0};
    const char *at = value->text.data, *end = at + value->text.size;
    for (const char *open; (open = memmem(at, (size_t)(end - at), "${", 2));) {
        if (starts_with(open, LITERAL_DOLLAR)) {
            add_unshielded(&out, bytes_between(at, open));
            at = open + strlen(LITERAL_DOLLAR);
            /* Dates are filled later, so a literal dollar sign before "{date:" is left for dates_expand. */
            buf_add_text(&out, starts_with(at, &DATE_VARIABLE[1]) ? LITERAL_DOLLAR : "$");
            continue;
        }
        const char *close = open + 2 + strcspn(open + 2, "${}");
        if (*close != '}') {
            if (starts_with(open, "${env:") || starts_with(open, "${file:"))
                return err_set(err, ERR_CONFIG,
                               "%s: a reference lacks its closing brace, or holds a variable with "
                               "no value",
                               path);
            add_unshielded(&out, bytes_between(at, close));
            at = close;
            continue;
        }
        add_unshielded(&out, bytes_between(at, open));
        at = close + 1;
        if (!add_braced(expansion, bytes_between(open, at), key, path, &out, err))
            return false;
    }
    add_unshielded(&out, bytes_between(at, end));
    return keep(&out, &value->text, expansion->arena, err);
}

bool variables_expand(const struct job_input *input, struct json *root, bool references, struct arena *arena,
                      struct err *err)
{
    struct expansion expansion = {input, arena, references};
    return tree_walk(root, expand, &expansion, err);
}
