/* canonical_json.h: one spelling for equal JSON documents. Servers store JSON in forms of their own, and give it
 * back with other spacing, key order and digits. */
#ifndef TOOLS_VERIFY_CANONICAL_JSON_H
#define TOOLS_VERIFY_CANONICAL_JSON_H

#include "base/buf.h"

/* Appends `text` with sorted keys, and one spelling for each number and string. False if it is not JSON. */
bool json_write_canonical(struct buf *out, struct bytes text, struct arena *arena);

#endif
