/* stored_text.h: text whose character set, such as GBK, has codes that Unicode lacks.
 *
 * A value with such a code has no Unicode form. It travels as its stored codes, each from 0x80 on as one code point of
 * the private plane 16, and only a column of the same character set takes it. The reader rejects it otherwise. */
#ifndef SQL_STORED_TEXT_H
#define SQL_STORED_TEXT_H

#include "base/bytes.h"
#include "rowferry/schema.h"

#define SQL_STORED_CODE_BASE 0x100000

struct sql_stored_text {
    const char *charset;
    bool kept; /* Of a source's column: its target has the same character set. */
};

/* No character of such a set lies in plane 16, whose UTF-8 alone has this byte. */
static inline bool sql_is_stored_codes(const struct field *field, struct bytes text)
{
    return field->stored_text && memchr(text.data, 0xF4, text.size);
}

#endif
