#include "job/home.h"

#include <errno.h>

#include "base/small_file.h"
#include "base/utf8.h"
#include "job/variables.h"

enum { LARGEST_CONF_FILE = 1 << 20 };

/* Sets *path to NULL if there is no such file. */
static bool read_conf(const char *home, const char *name, struct arena *arena, const char **path, struct buf *text,
                      struct err *err)
{
    *path = NULL;
    if (!home)
        return true;
    const char *file = arena_printf(arena, "%s/conf/%s", home, name);
    if (!file)
        return err_no_memory(err);
    if (!small_file_read(file, LARGEST_CONF_FILE, text, err)) {
        err->kind = ERR_CONFIG;
        return err->native == ENOENT;
    }
    *path = file;
    return true;
}

bool home_read_core(const struct job_input *input, struct arena *arena, struct json **core, struct err *err)
{
    AUTO_BUF raw = {0};
    AUTO_BUF text = {0};
    const char *path;
    *core = NULL;
    if (!read_conf(input->home, "core.json", arena, &path, &raw, err))
        return false;
    if (!path)
        return true;
    struct bytes undefined;
    variables_substitute(input->variables, buf_bytes(&raw), &text, &undefined);
    *core = buf_ok(&text, err) ? json_parse(arena, buf_bytes(&text), JSON_LENIENT, err) : NULL;
    if (*core && (*core)->kind != JSON_OBJECT)
        return err_set(err, ERR_CONFIG, "%s: expected an object", path);
    return (*core && variables_expand(input, *core, true, arena, err)) || err_wrap(err, "%s", path);
}

bool home_read_secrets(const char *home, struct arena *arena, struct json **secrets, struct err *err)
{
    AUTO_BUF text = {0};
    const char *path;
    *secrets = NULL;
    if (!read_conf(home, ".secret.properties", arena, &path, &text, err))
        return false;
    if (path)
        *secrets = properties_parse(arena, buf_bytes(&text));
    return !path || *secrets || err_no_memory(err);
}

struct cursor {
    const char *at, *end;
};

static bool at_any(const struct cursor *in, const char *characters)
{
    return in->at < in->end && *in->at && strchr(characters, *in->at);
}

static void skip_any(struct cursor *in, const char *characters)
{
    while (at_any(in, characters))
        in->at++;
}

static bool take_unicode_escape(struct cursor *in, uint32_t *code_point)
{
    enum { DIGITS = 4 };
    *code_point = 0;
    for (int i = 0; i < DIGITS; i++) {
        int digit = in->end - in->at > i ? hex_value(in->at[i]) : -1;
        if (digit < 0)
            return false;
        *code_point = *code_point << 4 | (uint32_t)digit;
    }
    in->at += DIGITS;
    return true;
}

/* `in` is just past a backslash. */
static void take_escape(struct cursor *in, struct buf *out)
{
    static const char letters[] = "tnrf", controls[] = "\t\n\r\f";
    char c = *in->at++;
    const char *letter = c ? strchr(letters, c) : NULL;
    uint32_t code_point;
    char encoded[4];
    if (c == '\r' || c == '\n') {
        if (c == '\r' && at_any(in, "\n"))
            in->at++;
        skip_any(in, " \t\f");
    } else if (c == 'u' && take_unicode_escape(in, &code_point)) {
        buf_add_bytes(out, bytes_between(encoded, utf8_put(encoded, code_point)));
    } else {
        buf_add(out, letter ? &controls[letter - letters] : &c, 1);
    }
}

static struct bytes take_until(struct cursor *in, const char *stops, struct arena *arena)
{
    AUTO_BUF text = {0};
    while (in->at < in->end && !at_any(in, stops)) {
        char c = *in->at++;
        if (c != '\\')
            buf_add_char(&text, c);
        else if (in->at < in->end)
            take_escape(in, &text);
    }
    struct err err;
    return (struct bytes){buf_keep(&text, arena, &err), text.size};
}

struct json *properties_parse(struct arena *arena, struct bytes text)
{
    struct json *object = ARENA_NEW(arena, struct json, 1);
    if (!object)
        return NULL;
    object->kind = JSON_OBJECT;
    struct cursor in = {text.data, text.data + text.size};
    for (skip_any(&in, " \t\f\r\n"); in.at < in.end; skip_any(&in, " \t\f\r\n")) {
        if (at_any(&in, "#!")) {
            while (in.at < in.end && !at_any(&in, "\r\n"))
                in.at++;
            continue;
        }
        struct json member = {.kind = JSON_STRING, .key = take_until(&in, "=: \t\f\r\n", arena)};
        skip_any(&in, " \t\f");
        if (at_any(&in, "=:"))
            in.at++;
        skip_any(&in, " \t\f");
        member.text = take_until(&in, "\r\n", arena);
        if (!member.key.data || !member.text.data)
            return NULL;
        struct json *earlier = json_get(object, member.key.data);
        if (earlier) {
            *earlier = member;
            continue;
        }
        object->items = arena_grow(arena, object->items, object->count, sizeof member);
        if (!object->items)
            return NULL;
        object->items[object->count++] = member;
    }
    return object;
}
