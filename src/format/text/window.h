/* window.h: a moving view of an input as UTF-8 text, whatever its encoding. */
#ifndef FORMAT_TEXT_WINDOW_H
#define FORMAT_TEXT_WINDOW_H

#include "base/text/charset.h"
#include "format/format.h"

/* A byte that cannot be converted is shown as "\x81", with this mark in place of the backslash. No UTF-8 has the mark,
 * so the check that finds bad bytes in UTF-8 input finds these too. */
#define BAD_BYTE_MARK '\xFF'

struct window {
    struct input *input;
    const char *encoding; /* The job's, until a byte order mark names another. */
    bool keep_bytes;      /* Set before the first fill: the bytes are not converted. */
    /* Set before the first fill: UTF-16 without a byte order mark changes `encoding`, and is no error. */
    bool takes_any_utf16;
    bool quiet;              /* Set before the first fill: nothing is logged. */
    struct charset *charset; /* NULL unless the text is converted. */
    size_t code_unit;
    struct buf text, raw;
    size_t start;     /* Where the part of `text` starts that has not been taken. */
    size_t valid_end; /* Up to here `text` is known to be valid. */
    uint64_t offset;  /* In the file, of the next byte to be read. */
    uint64_t left;    /* The bytes of the piece that have not been read. */
    bool started, last;
};

/* Borrows `input` and `encoding`. */
struct window window_on(struct input *input, struct piece piece, const char *encoding);
void window_free(struct window *window);

/* Adds text, or sets `last`. Earlier views of the text are void. The work is linear even for one huge record. */
MUST_USE bool window_fill(struct window *window, struct err *err);

/* What has not been taken. After a fill it is followed by an LF and MARK_BLOCK more readable bytes. */
static inline struct bytes window_text(const struct window *window)
{
    return (struct bytes){window->text.data + window->start, window->text.size - window->start};
}

bool window_validate(struct window *window, size_t size);

/* Whether the first `size` bytes of the text are valid. The whole block is checked at once. */
static inline bool window_is_valid(struct window *window, size_t size)
{
    return window->start + size <= window->valid_end || window_validate(window, size);
}

#endif
