/* charset.h: conversion between UTF-8 and the character sets that jobs name, by Java's names or iconv's.
 * Nothing is ever replaced or dropped. A converter belongs to one thread. */
#ifndef BASE_TEXT_CHARSET_H
#define BASE_TEXT_CHARSET_H

#include "base/buf.h"

enum charset_direction { CHARSET_DECODE /* to UTF-8 */, CHARSET_ENCODE /* from UTF-8 */ };

enum charset_status {
    CHARSET_DONE,
    CHARSET_INCOMPLETE, /* The input ends inside a character. */
    CHARSET_INVALID,    /* Bad bytes, or a character that the other side lacks. */
};

struct charset;

/* NULL counts as UTF-8. */
bool charset_is_utf8(const char *name);

/* An unknown name is ERR_CONFIG. */
struct charset *charset_open(const char *name, enum charset_direction direction, struct err *err);
void charset_close(struct charset *charset); /* Accepts NULL. */

/* Appends to `out`, and moves `*input` on to the first byte that was not converted. Keeps its state for more. */
enum charset_status charset_convert(struct charset *charset, struct bytes *input, struct buf *out);

/* After the last input: appends what the converter held back, and gives it a fresh state. */
void charset_finish(struct charset *charset, struct buf *out);

/* One whole value, from a fresh state. False unless all of it converts. */
bool charset_convert_value(struct charset *charset, struct bytes input, struct buf *out);

#endif
