/* properties.h: Java's properties files, as JSON objects of strings. */
#ifndef BASE_JSON_PROPERTIES_H
#define BASE_JSON_PROPERTIES_H

#include "base/buf.h"
#include "rowferry/json.h"

/* NULL when memory runs out. */
struct json *properties_parse(struct arena *arena, struct bytes text);

/* NULL if it is absent or blank. */
const char *properties_get(const struct json *properties, const char *key);
bool properties_flag(const struct json *properties, const char *key, bool usual);

/* Appends the properties as a file of ASCII, with escapes for other characters. */
void properties_write(struct buf *out, const struct json *properties);

#endif
