/* placeholder.h: Debezium's stand-in for a large value that did not change, such as one that PostgreSQL keeps in TOAST.
 * Debezium spells it to suit each column's type. */
#ifndef CHANGE_DECODE_PLACEHOLDER_H
#define CHANGE_DECODE_PLACEHOLDER_H

#include "base/buf.h"
#include "rowferry/json.h"

#define USUAL_PLACEHOLDER "__debezium_unavailable_value"

struct placeholder {
    struct bytes text;
    struct bytes base64, base64_url, hex; /* For a binary column, by `binary.handling.mode`. */
    struct bytes uuid;                    /* The one element of a uuid[]. */
    struct bytes hstore;                  /* {"TEXT":"TEXT"}, as hstore comes by default. */
};

/* `setting` is Debezium's `unavailable.value.placeholder`: text, or `hex:` and digits. */
MUST_USE bool placeholder_init(struct placeholder *placeholder, const char *setting, struct arena *arena,
                               struct err *err);

/* `binary` says that the value goes to a column of bytes. */
bool placeholder_matches(const struct placeholder *placeholder, const struct json *value, bool binary);

#endif
