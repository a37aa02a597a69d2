/* infer.h: the encoding of a value that is not declared, inferred from the kind of column that it goes to. Where a
 * value is ambiguous, none is chosen. The target column's scale or precision is no evidence: the source's may differ.
 */
#ifndef CHANGE_DECODE_INFER_H
#define CHANGE_DECODE_INFER_H

#include "change/decode/encoding.h"

/* Sets `encoding` and gives NULL. For an ambiguous value it gives the choices instead, by their names in a job's
 * `types`, such as "millis or micros". */
const char *encoding_infer(const struct change *change, const struct json *json, const struct field *target,
                           struct value_encoding *encoding);

/* Rewrites a decoded value that the target would not understand: GoldenGate's colon between date and time, a space
 * before an offset, or JSON that goes to an array or an hstore. */
MUST_USE bool encoding_normalize(const struct field *target, struct arena *arena, struct value *value, struct err *err);

#endif
