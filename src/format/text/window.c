#include "format/text/window.h"

#include "base/log.h"
#include "base/utf8.h"
#include "format/text/marks.h"

enum { BLOCK = 128 * 1024, LARGEST_STEP = 16 << 20, LONGEST_MARK = 4, SAMPLE = 256 };

static const struct {
    struct bytes mark;
    const char *encoding;
} byte_order_marks[] = {
    {{"\xEF\xBB\xBF", 3}, "UTF-8"}, {{"\xFF\xFE\0\0", 4}, "UTF-32LE"}, {{"\0\0\xFE\xFF", 4}, "UTF-32BE"},
    {{"\xFF\xFE", 2}, "UTF-16LE"},  {{"\xFE\xFF", 2}, "UTF-16BE"},
};

struct window window_on(struct input *input, struct piece piece, const char *encoding)
{
    return (struct window){.input = input, .encoding = encoding, .offset = piece.offset, .left = piece.size};
}

void window_free(struct window *window)
{
    charset_close(window->charset);
    buf_free(&window->text);
    buf_free(&window->raw);
}

/* Appends at most `most` bytes, and at least `least` unless the input ends. */
static bool read_into(struct window *window, struct buf *into, size_t least, size_t most, struct err *err)
{
    char *out = buf_reserve(into, most);
    if (!buf_ok(into, err))
        return false;
    for (size_t done = 0, got; done < least && !window->last; done += got) {
        got = 0;
        size_t wanted = (size_t)MIN_OF(most - done, window->left);
        if (wanted > 0 && !window->input->calls->read(window->input, out + done, wanted, &got, err))
            return false;
        if (got == 0 && window->left > 0 && window->left < UINT64_MAX / 2)
            return err_set(err, ERR_FATAL, "%s became shorter while it was being read", window->input->name);
        into->size += got;
        window->offset += got;
        window->left -= got;
        window->last = got == 0;
    }
    return true;
}

static bool holds(struct bytes head, size_t offset, struct bytes wanted)
{
    return head.size >= offset + wanted.size && memcmp(head.data + offset, wanted.data, wanted.size) == 0;
}

static const char *other_kind_of_file(struct bytes head)
{
    enum { TAR_MAGIC_OFFSET = 257 };
    if (holds(head, 0, bytes_of("\xD0\xCF\x11\xE0\xA1\xB1")))
        return "an Excel workbook or another Office document; save it as CSV";
    if (holds(head, TAR_MAGIC_OFFSET - 1, (struct bytes){"\0ustar", 6}))
        return "a tar archive; unpack it first";
    if (holds(head, 0, bytes_of("PAR1\x15")))
        return "a Parquet file; set fileFormat to \"parquet\"";
    if (holds(head, 0, bytes_of("ORC")) && memchr(head.data, 0, MIN_OF(head.size, (size_t)64)))
        return "an ORC file; set fileFormat to \"orc\"";
    if ((holds(head, 0, bytes_of("SEQ\x06")) || holds(head, 0, bytes_of("RCF\x01"))) &&
        memchr(head.data, 0, MIN_OF(head.size, (size_t)256)))
        return "a Hadoop sequence or RC file, which cannot be read; store the table as text, ORC or Parquet";
    return holds(head, 0, (struct bytes){"SQLite format 3", 16}) ? "an SQLite database; use sqlitereader" : NULL;
}

/* Zero bytes are valid in other encodings, so UTF-16 would otherwise be read as garbled rows. */
static const char *unmarked_utf16(struct bytes head)
{
    enum { FEWEST_ZEROS = 4 };
    size_t size = MIN_OF(head.size, (size_t)SAMPLE), zeros[2] = {0};
    for (size_t i = 0; i < size; i++)
        zeros[i % 2] += head.data[i] == '\0';
    size_t most = MAX_OF(zeros[0], zeros[1]), fewest = MIN_OF(zeros[0], zeros[1]);
    if (most < FEWEST_ZEROS || most < size / 4 || fewest > most / 8)
        return NULL;
    bool little = zeros[1] > zeros[0];
    for (size_t i = 0; i + 2 <= head.size; i += 2)
        if (memcmp(head.data + i, little ? "\n\0" : "\0\n", 2) == 0)
            return little ? "UTF-16LE" : "UTF-16BE";
    return NULL;
}

static bool take_byte_order_mark(struct window *window, struct bytes *head)
{
    for (size_t i = 0; i < COUNT_OF(byte_order_marks); i++) {
        struct bytes mark = byte_order_marks[i].mark;
        const char *encoding = byte_order_marks[i].encoding;
        if (!holds(*head, 0, mark))
            continue;
        bool same =
            strcmp(encoding, window->encoding) == 0 || (charset_is_utf8(encoding) && charset_is_utf8(window->encoding));
        if (!window->keep_bytes && !window->quiet && !same)
            log_info("%s is read as %s, which its byte order mark names", window->input->name, encoding);
        window->encoding = encoding;
        *head = (struct bytes){head->data + mark.size, head->size - mark.size};
        return true;
    }
    return false;
}

/* The bytes that the encoding takes for a line break. */
static size_t measure_code_unit(const char *encoding)
{
    struct err ignored;
    struct charset *charset = charset_open(encoding, CHARSET_ENCODE, &ignored);
    AUTO_BUF one = {0};
    AUTO_BUF two = {0};
    bool measured = charset && charset_convert_value(charset, bytes_of("\n"), &one) &&
                    charset_convert_value(charset, bytes_of("\n\n"), &two) && two.size > one.size;
    charset_close(charset);
    return measured ? two.size - one.size : 1;
}

static void keep_raw(struct window *window, struct bytes rest)
{
    memmove(window->raw.data, rest.data, rest.size);
    window->raw.size = rest.size;
}

/* Reads the first block into `raw`, and chooses the encoding. */
static bool start_reading(struct window *window, struct err *err)
{
    bool top = window->offset == 0;
    window->started = true;
    if (!read_into(window, &window->raw, LONGEST_MARK, BLOCK, err))
        return false;
    /* A pipe, and the look at a file's first bytes for compression, give short reads. */
    if (window->raw.size < SAMPLE && !read_into(window, &window->raw, 1, BLOCK, err))
        return false;
    struct bytes head = buf_bytes(&window->raw);
    const char *name = window->input->name, *other = top ? other_kind_of_file(head) : NULL;
    if (other)
        return err_set(err, ERR_FATAL, "%s is not text, but %s", name, other);
    bool marked = top && take_byte_order_mark(window, &head);
    window->code_unit = charset_is_utf8(window->encoding) ? 1 : measure_code_unit(window->encoding);
    const char *likely = top && !marked && window->code_unit == 1 ? unmarked_utf16(head) : NULL;
    if (likely && window->takes_any_utf16)
        window->encoding = likely;
    else if (likely)
        return err_set(err, ERR_FATAL, "%s looks like %s without a byte order mark; set \"encoding\": \"%s\"", name,
                       likely, likely);
    keep_raw(window, head);
    if (window->keep_bytes || charset_is_utf8(window->encoding)) {
        struct buf empty = window->text;
        window->text = window->raw;
        window->raw = empty;
        return true;
    }
    window->charset = charset_open(window->encoding, CHARSET_DECODE, err);
    return window->charset != NULL;
}

static void convert_raw(struct window *window)
{
    struct bytes rest = buf_bytes(&window->raw);
    for (;;) {
        enum charset_status status = charset_convert(window->charset, &rest, &window->text);
        if (status == CHARSET_DONE || (status == CHARSET_INCOMPLETE && !window->last))
            break;
        /* Only one unit is passed, so that a bad byte cannot take a delimiter with it. */
        for (size_t i = 0; i < window->code_unit && rest.size > 0; i++, rest.size--) {
            buf_add_char(&window->text, BAD_BYTE_MARK);
            buf_add_char(&window->text, 'x');
            buf_add_hex(&window->text, (struct bytes){rest.data++, 1});
        }
    }
    if (window->last)
        charset_finish(window->charset, &window->text);
    keep_raw(window, rest);
}

static void drop_taken(struct window *window)
{
    struct bytes rest = window_text(window);
    if (window->text.capacity > 8 * (size_t)BLOCK && rest.size < window->start) {
        struct buf smaller = {0}; /* A large record has passed, so its memory is given back. */
        buf_add_bytes(&smaller, rest);
        buf_free(&window->text);
        window->text = smaller;
    } else if (window->start > 0) {
        memmove(window->text.data, rest.data, rest.size);
        window->text.size = rest.size;
    }
    window->start = window->valid_end = 0;
}

static bool read_more(struct window *window, struct err *err)
{
    drop_taken(window);
    size_t pending = window->text.size;
    /* An unfinished record is scanned again from its start, so a long one must grow in large steps. */
    size_t most = MAX_OF(MIN_OF(pending, MAX_OF((size_t)LARGEST_STEP, pending / 4)), (size_t)BLOCK);
    return read_into(window, window->charset ? &window->raw : &window->text, pending < BLOCK ? 1 : most, most, err);
}

bool window_fill(struct window *window, struct err *err)
{
    if (!(window->started ? read_more(window, err) : start_reading(window, err)))
        return false;
    if (window->charset)
        convert_raw(window);
    char *end = buf_reserve(&window->text, 1 + MARK_BLOCK);
    if (end)
        memset(end, '\n', 1 + MARK_BLOCK);
    return buf_ok(&window->text, err);
}

bool window_validate(struct window *window, size_t size)
{
    window->valid_end = window->start + utf8_valid_prefix(window_text(window));
    return window->start + size <= window->valid_end;
}
