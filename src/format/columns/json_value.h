/* json_value.h: a value as JSON text, with nothing lost. Numbers keep all their digits, and NaN and the infinities are
 * strings. Bytes are Base64. Dates are ISO text, and an instant is in UTC with "+00:00" after it. */
#ifndef FORMAT_COLUMNS_JSON_VALUE_H
#define FORMAT_COLUMNS_JSON_VALUE_H

#include "base/buf.h"

/* TYPE_JSON is written as a string, since its text is not known to be valid. */
void json_value_write(struct buf *out, struct value value);

#endif
