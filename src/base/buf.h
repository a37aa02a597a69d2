/* buf.h: a growing run of bytes. A zeroed buf is ready for use. Once growth fails the buf ignores what follows, so
 * build freely and check once, with buf_ok, before the content is used. */
#ifndef BASE_BUF_H
#define BASE_BUF_H

#include <stdarg.h>

#include "base/bytes.h"
#include "rowferry/arena.h"

#define BUF_LIMIT ((size_t)2 << 30)

struct buf {
    char *data;
    size_t size, capacity;
    bool failed;
};

/* Declares a buf that is freed when it leaves its scope: AUTO_BUF text = {0}; */
#define AUTO_BUF __attribute__((cleanup(buf_free))) struct buf
#define AUTO_ARENA __attribute__((cleanup(arena_free))) struct arena

char *buf_reserve_slow(struct buf *buf, size_t more);

/* Returns the end, with room for `more` bytes and one further, or NULL. The caller writes, then calls buf_end_at. */
static inline char *buf_reserve(struct buf *buf, size_t more)
{
    return more < buf->capacity - buf->size ? buf->data + buf->size : buf_reserve_slow(buf, more);
}

static inline void buf_end_at(struct buf *buf, const char *end)
{
    buf->size = (size_t)(end - buf->data);
}

static inline void buf_add(struct buf *buf, const void *data, size_t size)
{
    char *end = buf_reserve(buf, size);
    if (end && size > 0) {
        memcpy(end, data, size);
        buf->size += size;
    }
}

static inline void buf_add_bytes(struct buf *buf, struct bytes bytes)
{
    buf_add(buf, bytes.data, bytes.size);
}

/* Replaces the content by `bytes`, which may not point into the buf. */
static inline void buf_set(struct buf *buf, struct bytes bytes)
{
    buf->size = 0;
    buf_add_bytes(buf, bytes);
}

static inline void buf_add_text(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

static inline void buf_add_char(struct buf *buf, char c)
{
    buf_add(buf, &c, 1);
}

static inline struct bytes buf_bytes(const struct buf *buf)
{
    return (struct bytes){buf->data ? buf->data : "", buf->size};
}

void buf_printf(struct buf *buf, const char *fmt, ...) PRINTF_LIKE(2);
void buf_vprintf(struct buf *buf, const char *fmt, va_list args) __attribute__((format(printf, 2, 0)));
/* Appends two lower-case hexadecimal digits for each byte. */
void buf_add_hex(struct buf *buf, struct bytes bytes);
/* Appends `text` between two `quote` characters, and doubles each one inside it. */
void buf_add_quoted(struct buf *buf, struct bytes text, char quote);

MUST_USE bool buf_ok(const struct buf *buf, struct err *err);
/* The content with a zero byte after it, until the next change; "" after a failure. */
const char *buf_text(struct buf *buf);
/* A copy in the arena with a zero byte after it, or NULL and an error. */
char *buf_keep(const struct buf *buf, struct arena *arena, struct err *err);

/* Empties the buf and forgets a failure. Memory that one large value needed is given back. */
void buf_clear(struct buf *buf);
void buf_free(struct buf *buf);

#endif
