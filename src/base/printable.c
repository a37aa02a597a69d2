#include "base/printable.h"

#include "base/utf8.h"

static bool is_control(uint32_t code_point)
{
    bool reorders = (code_point >= 0x202A && code_point <= 0x202E) || (code_point >= 0x2066 && code_point <= 0x2069);
    return (code_point < ' ' && code_point != '\t') || (code_point >= 0x7F && code_point <= 0x9F) || reorders;
}

static void add_valid(struct buf *out, struct bytes text, enum line_breaks breaks)
{
    while (text.size > 0) {
        const char *start = text.data;
        uint32_t code_point = utf8_take(&text);
        if (code_point == '\n')
            buf_add_text(out, breaks == BREAKS_KEPT ? "\n" : "\\n");
        else if (is_control(code_point))
            buf_printf(out, "\\u%04x", code_point);
        else
            buf_add_bytes(out, bytes_between(start, text.data));
    }
}

void printable_add(struct buf *out, struct bytes text, enum line_breaks breaks)
{
    while (text.size > 0) {
        size_t valid = utf8_valid_prefix(text);
        add_valid(out, (struct bytes){text.data, valid}, breaks);
        if (valid == text.size)
            return;
        buf_printf(out, "\\x%02x", (unsigned char)text.data[valid]);
        text = (struct bytes){text.data + valid + 1, text.size - valid - 1};
    }
}
