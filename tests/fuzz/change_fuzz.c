/* A change message is refused or understood, and each of its values decodes for any kind of column or is refused.
 * Bytes before the first zero byte, if there is one, are the message's key. */
#include <stdlib.h>

#include "base/buf.h"
#include "base/number/decimal.h"
#include "base/utf8.h"
#include "change/decode/declared.h"
#include "change/decode/infer.h"
#include "change/decode/placeholder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void decode(const struct change *change, struct value_encoding encoding, const struct json *member,
                   enum type type, struct arena *arena)
{
    const struct field target = {.name = "c", .type = type, .declared = "text[]", .flags = FIELD_SCALED, .scale = 2};
    struct value value;
    struct decimal decimal;
    struct err err;
    if (!encoding.kind && encoding_infer(change, member, &target, &encoding))
        return;
    bool ok =
        encoding_decode(encoding, member, arena, &value, &err) && encoding_normalize(&target, arena, &value, &err);
    if (!ok                          ? err.kind != ERR_DIRTY_ROW
        : value.type == TYPE_DECIMAL ? !decimal_parse(value.as.bytes, &decimal)
                                     : value.type == TYPE_TEXT && !utf8_valid(value.as.bytes))
        abort();
}

static void decode_image(const struct change *change, const struct image *image, struct arena *arena)
{
    struct placeholder placeholder;
    struct err err;
    if (!placeholder_init(&placeholder, "ab", arena, &err))
        abort();
    for (size_t i = 0; image->values && i < image->values->count; i++) {
        const struct json *member = &image->values->items[i];
        for (enum type type = TYPE_NULL; type <= TYPE_NAMED && !placeholder_matches(&placeholder, member, true); type++)
            decode(change, encoding_declared(image, member->key, i), member, type, arena);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA arena = {0};
    struct bytes key = {0}, value = {(const char *)data, size};
    const char *zero = size > 0 ? memchr(data, 0, size) : NULL;
    if (zero) {
        key = bytes_between(value.data, zero);
        value = bytes_between(zero + 1, value.data + size);
    }
    struct change tombstone;
    if (envelope_tombstone(&tombstone, key, &arena))
        decode_image(&tombstone, &tombstone.row, &arena);
    struct envelope envelope;
    struct err err;
    bool ok = envelope_parse(&envelope, FORMAT_DETECT, key, value, &arena, &err);
    if (ok ? envelope.count == 0 : err.kind != ERR_DIRTY_ROW)
        abort();
    for (size_t i = 0; ok && i < envelope.count; i++) {
        decode_image(&envelope.changes[i], &envelope.changes[i].row, &arena);
        decode_image(&envelope.changes[i], &envelope.changes[i].old, &arena);
    }
    return 0;
}
