#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { SMALLEST = 256, MAX_KEPT = 8 * 1024 * 1024 };

char *buf_reserve_slow(struct buf *buf, size_t more)
{
    if (!buf->failed && more < BUF_LIMIT - buf->size) {
        size_t needed = buf->size + more + 1;
        size_t roomy = MAX_OF(buf->capacity + buf->capacity / 2, (size_t)SMALLEST);
        size_t capacity = MAX_OF(needed, MIN_OF(roomy, BUF_LIMIT));
        char *data = realloc(buf->data, capacity + ARENA_SLACK);
        if (data) {
            buf->data = data;
            buf->capacity = capacity;
            return data + buf->size;
        }
    }
    buf->failed = true;
    buf->capacity = buf->size; /* With no room left, every later addition comes here, and is ignored. */
    return NULL;
}

void buf_vprintf(struct buf *buf, const char *fmt, va_list args)
{
    va_list counted;
    va_copy(counted, args);
    int size = vsnprintf(NULL, 0, fmt, counted);
    va_end(counted);
    char *end = buf_reserve(buf, size < 0 ? BUF_LIMIT : (size_t)size);
    if (!end)
        return;
    (void)vsnprintf(end, (size_t)size + 1, fmt, args);
    buf->size += (size_t)size;
}

void buf_printf(struct buf *buf, const char *fmt, ...)
{
    va_list args;
    va_start(args, fmt);
    buf_vprintf(buf, fmt, args);
    va_end(args);
}

void buf_add_hex(struct buf *buf, struct bytes bytes)
{
    static const char digits[] = "0123456789abcdef";
    char *out = buf_reserve(buf, bytes.size * 2);
    if (!out)
        return;
    for (size_t i = 0; i < bytes.size; i++) {
        *out++ = digits[(unsigned char)bytes.data[i] >> 4];
        *out++ = digits[bytes.data[i] & 15];
    }
    buf_end_at(buf, out);
}

void buf_add_quoted(struct buf *buf, struct bytes text, char quote)
{
    buf_add_char(buf, quote);
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == quote)
            buf_add_char(buf, quote);
        buf_add_char(buf, text.data[i]);
    }
    buf_add_char(buf, quote);
}

bool buf_ok(const struct buf *buf, struct err *err)
{
    return !buf->failed || err_set(err, ERR_FATAL, "out of memory, or a buffer would pass its limit of 2 GiB");
}

const char *buf_text(struct buf *buf)
{
    char *end = buf_reserve(buf, 0);
    if (!end || buf->failed)
        return "";
    *end = '\0';
    return buf->data;
}

char *buf_keep(const struct buf *buf, struct arena *arena, struct err *err)
{
    if (!buf_ok(buf, err))
        return NULL;
    char *copy = arena_copy(arena, buf->data, buf->size);
    if (!copy)
        err_no_memory(err);
    return copy;
}

void buf_clear(struct buf *buf)
{
    if (buf->failed || buf->capacity > MAX_KEPT)
        buf_free(buf);
    buf->size = 0;
}

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}
