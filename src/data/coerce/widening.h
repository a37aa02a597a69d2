/* widening.h: compares what a source's column can hold with what its target can. It keeps no state. */
#ifndef DATA_COERCE_WIDENING_H
#define DATA_COERCE_WIDENING_H

#include "rowferry/schema.h"

enum widening {
    WIDENING_NONE,      /* The target holds all, or the two are of different kinds. */
    WIDENING_TO_SOURCE, /* The source's type holds more, and all that the target's does. */
    WIDENING_TO_BOTH,   /* Each holds something that the other does not. */
};

/* Unless the answer is WIDENING_NONE, `*wider` becomes a field that holds the values of both. It borrows from them. */
enum widening field_widen(const struct field *target, const struct field *source, struct field *wider);

/* A short hash that changes when the field's type or limits do. It is stored, so it must stay as it is. */
uint32_t field_fingerprint(const struct field *field);

#endif
