/* members.h: writing the members of JSON objects and lists, with their commas. */
#ifndef SERVE_MEMBERS_H
#define SERVE_MEMBERS_H

#include <inttypes.h>

#include "base/json/write.h"

/* `key` is NULL in a list. */
static inline void put_key(struct buf *out, const char *key)
{
    if (out->size > 0 && out->data[out->size - 1] != '{' && out->data[out->size - 1] != '[')
        buf_add_char(out, ',');
    if (key)
        buf_printf(out, "\"%s\":", key);
}

/* `json` is valid JSON, the start of some, or NULL. */
static inline void put_json(struct buf *out, const char *key, const char *json)
{
    put_key(out, key);
    buf_add_text(out, json ? json : "null");
}

static inline void put_text(struct buf *out, const char *key, const char *text)
{
    put_json(out, key, text ? "" : NULL);
    if (text)
        json_write_string(out, bytes_of(text));
}

static inline void put_int(struct buf *out, const char *key, int64_t number)
{
    put_key(out, key);
    buf_printf(out, "%" PRId64, number);
}

static inline void put_bool(struct buf *out, const char *key, bool value)
{
    put_json(out, key, value ? "true" : "false");
}

#endif
