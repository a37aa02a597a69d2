#include "serve/xxl/protocol.h"

void xxl_put_text(struct json_writer *json, const char *key, struct bytes text)
{
    AUTO_BUF plain = {0};
    for (size_t i = 0; i < text.size; i++) {
        const char *wide = text.data[i] == '<' ? "＜" : text.data[i] == '>' ? "＞" : NULL;
        buf_add(&plain, wide ? wide : &text.data[i], wide ? strlen(wide) : 1);
    }
    json->out->failed |= plain.failed;
    json_put_bytes(json, key, buf_bytes(&plain));
}
