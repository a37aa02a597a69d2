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
    bool kept; /* Set on a source's column whose target has the same character set. */
};

/* Whether a value travels as stored codes. In UTF-8 the byte 0xF4 starts only the characters of plane 16, and such a
 * character set has none of those. */
static inline bool sql_is_stored_codes(const struct field *field, struct bytes text)
{
    return field->stored_text && memchr(text.data, 0xF4, text.size);
}

#endif
