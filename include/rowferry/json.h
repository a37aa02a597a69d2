/* json.h: a parsed JSON document. Numbers keep their text, so none is ever rounded. */
#ifndef ROWFERRY_JSON_H
#define ROWFERRY_JSON_H

#include "rowferry/arena.h"
#include "rowferry/value.h"

enum json_kind { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

struct json {
    enum json_kind kind;
    struct bytes key;  /* The key, if this is an object's member. A zero byte follows it. */
    struct bytes text; /* A string's content, a number as valid JSON, "true" or "false". A zero byte follows it. */
    /* Elements, or members in the order written. A repeated key appears once, with its last value. */
    struct json *items;
    size_t count;
};

enum json_dialect {
    JSON_STRICT,  /* RFC 8259. */
    JSON_LENIENT, /* A job file: all that DataX takes, and both kinds of comment anywhere. */
};

#define JSON_MAX_DEPTH 200

/* The tree lives in `arena` and does not point into `text`. A syntax error is ERR_CONFIG, names line and column,
 * and quotes none of the text, which may hold secrets. */
struct json *json_parse(struct arena *arena, struct bytes text, enum json_dialect dialect, struct err *err)
    EXPORTED(json_parse);

/* These accept NULL and values of any kind. A member that is `null` counts as absent. */
struct json *json_get(const struct json *object, const char *key) EXPORTED(json_get);
const char *json_get_string(const struct json *object, const char *key)
    EXPORTED(json_get_string); /* NULL unless it is a string. */
int64_t json_get_int(const struct json *object, const char *key, int64_t fallback) EXPORTED(json_get_int);
bool json_get_bool(const struct json *object, const char *key) EXPORTED(json_get_bool);

/* Adds a member to an object, or replaces one. Pointers to its other members go stale. The key and the text are copied,
 * and the items of `value` are shared. False if `object` is no object, or when memory runs out. */
MUST_USE bool json_set(struct json *object, const char *key, const struct json *value, struct arena *arena)
    EXPORTED(json_set);
MUST_USE bool json_set_string(struct json *object, const char *key, const char *text, struct arena *arena)
    EXPORTED(json_set_string);

#endif
