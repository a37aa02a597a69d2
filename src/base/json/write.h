/* write.h: JSON as text. The output is always valid JSON in UTF-8. */
#ifndef BASE_JSON_WRITE_H
#define BASE_JSON_WRITE_H

#include "base/buf.h"
#include "rowferry/json.h"

/* With its quotes. A byte that is not UTF-8 becomes U+FFFD, so data that may hold one needs another form. */
void json_write_string(struct buf *out, struct bytes text);

/* An `indent` of 0 gives one line with no spaces. */
void json_write(struct buf *out, const struct json *value, int indent);

/* Whether both are written alike. False if memory runs out. */
bool json_is_same(const struct json *a, const struct json *b);

/* The value as one line of text in the arena, or NULL and an error. */
char *json_keep(const struct json *value, struct arena *arena, struct err *err);

#endif
