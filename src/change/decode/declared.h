/* declared.h: the encodings that are declared, by a job's `types` or by the schema in a message. */
#ifndef CHANGE_DECODE_DECLARED_H
#define CHANGE_DECODE_DECLARED_H

#include "change/decode/encoding.h"

/* Reads a name from a job's `types`, such as "decimal(2)" or "micros". False if there is no such encoding. */
MUST_USE bool encoding_named(const char *name, struct value_encoding *encoding);
/* Those names, as a list for an error message. */
extern const char encoding_names[];

/* The encoding that the image's schema gives a column, or ENCODING_UNKNOWN. The search starts at index `place`. */
struct value_encoding encoding_declared(const struct image *image, struct bytes column, size_t place);

/* The type of a column that is added to the target for this value. */
enum type encoding_type(struct value_encoding encoding, const struct json *value);

#endif
