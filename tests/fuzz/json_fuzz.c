/* What either dialect accepts is written as strict JSON that reads back the same, and lenient takes all of strict. */
#include <stdlib.h>

#include "base/json/write.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool rewrite(struct bytes text, enum json_dialect dialect, struct buf *out)
{
    AUTO_ARENA arena = {0};
    struct err err;
    const struct json *root = json_parse(&arena, text, dialect, &err);
    if (root)
        json_write(out, root, 0);
    return root != NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes text = {(const char *)data, size};
    AUTO_BUF strict = {0};
    AUTO_BUF lenient = {0};
    AUTO_BUF again = {0};
    if (rewrite(text, JSON_LENIENT, &lenient) &&
        (!rewrite(buf_bytes(&lenient), JSON_STRICT, &again) || !bytes_equal(buf_bytes(&again), buf_bytes(&lenient))))
        abort();
    if (rewrite(text, JSON_STRICT, &strict) && !bytes_equal(buf_bytes(&strict), buf_bytes(&lenient)))
        abort();
    return 0;
}
