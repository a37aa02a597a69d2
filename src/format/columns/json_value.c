#include "format/columns/json_value.h"

#include <math.h>

#include "base/json/write.h"
#include "base/number/decimal.h"
#include "codec/base64.h"
#include "data/value_text.h"

/* JSON has no "+1", "01", ".5" or "5.". */
static bool add_decimal(struct buf *out, struct bytes text)
{
    struct decimal decimal;
    if (!decimal_parse(text, &decimal) || decimal.class != DECIMAL_FINITE)
        return false;
    buf_add(out, "-", decimal.negative);
    buf_add_bytes(out, decimal.whole.size > 0 ? decimal.whole : bytes_of("0"));
    buf_add(out, ".", decimal.fraction.size > 0);
    buf_add_bytes(out, decimal.fraction);
    if (decimal.exponent != 0)
        buf_printf(out, "e%d", decimal.exponent);
    return true;
}

void json_value_write(struct buf *out, struct value value)
{
    bool real = value.type == TYPE_FLOAT || value.type == TYPE_DOUBLE;
    if (value.type == TYPE_NULL) {
        buf_add_text(out, "null");
    } else if (value.type <= TYPE_UINT || (real && isfinite(value.as.real))) {
        value_format_canonical(out, value);
    } else if (value.type == TYPE_BYTES || !type_holds_bytes(value.type)) {
        buf_add_char(out, '"');
        if (value.type == TYPE_BYTES)
            base64_encode(out, value.as.bytes);
        else
            value_format_canonical(out, value);
        buf_add_char(out, '"');
    } else if (value.type != TYPE_DECIMAL || !add_decimal(out, value.as.bytes)) {
        json_write_string(out, value.as.bytes);
    }
}
