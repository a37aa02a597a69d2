#include "rowferry/err.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A message that fills the buffer may end inside a character, which would make a report invalid UTF-8. */
static void drop_cut_character(struct err *err)
{
    size_t size = strlen(err->text);
    if (size < sizeof err->text - 1)
        return;
    size -= 3;
    while (size > 0 && ((unsigned char)err->text[size] & 0xC0) == 0x80)
        size--;
    memcpy(err->text + size, "...", 4);
}

/* The arguments may point into `err`, so the text is built aside. */
__attribute__((format(printf, 3, 0))) static void compose(struct err *err, const char *tail, const char *fmt,
                                                          va_list args)
{
    char text[sizeof err->text];
    (void)vsnprintf(text, sizeof text, fmt, args);
    size_t size = strlen(text);
    if (*tail && snprintf(text + size, sizeof text - size, ": %s", tail) < 0)
        text[size] = '\0';
    memcpy(err->text, text, strlen(text) + 1);
    drop_cut_character(err);
}

void err_record(struct err *err, enum err_kind kind, const char *fmt, ...)
{
    va_list args;
    va_start(args, fmt);
    compose(err, "", fmt, args);
    va_end(args);
    err->kind = kind;
    err->native = 0;
    err->sqlstate[0] = '\0';
}

void err_record_errno(struct err *err, int number, const char *fmt, ...)
{
    char scratch[128];
    va_list args;
    va_start(args, fmt);
    compose(err, strerror_r(number, scratch, sizeof scratch), fmt, args);
    va_end(args);
    err->kind = ERR_FATAL;
    err->native = number;
    err->sqlstate[0] = '\0';
}

void err_prefix(struct err *err, const char *fmt, ...)
{
    va_list args;
    va_start(args, fmt);
    compose(err, err->text, fmt, args);
    va_end(args);
}
