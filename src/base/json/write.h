/* write.h: the one JSON writer. It appends to a buf, places the commas, and escapes keys and strings, so the output
 * is always valid JSON in UTF-8. Check the buf once, at the end.
 *
 *     struct json_writer json = json_compact(&out);
 *     json_begin_object(&json, NULL);
 *     json_put_string(&json, "table", name);
 *     json_put_int(&json, "rows", count);
 *     json_end_object(&json);
 *
 * `key` is NULL for an item of an array, and for the outermost value. To build a tree that is read or changed
 * afterwards, see draft.h. */
#ifndef BASE_JSON_WRITE_H
#define BASE_JSON_WRITE_H

#include "base/buf.h"
#include "rowferry/json.h"

struct json_writer {
    struct buf *out;
    bool spaced;       /* A space follows each colon and comma. */
    int broken_levels; /* In this many of the outer levels, each item has a line of its own. */
    int indent;        /* The spaces before such a line, for each level. */
    int depth;
    bool after_item;
};

/* One line with no spaces, for programs. */
static inline struct json_writer json_compact(struct buf *out)
{
    return (struct json_writer){.out = out};
}

/* For people too. With `broken_levels` 0 it is one line. */
static inline struct json_writer json_spaced(struct buf *out, int broken_levels)
{
    return (struct json_writer){.out = out, .spaced = true, .broken_levels = broken_levels, .indent = 2};
}

void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);

void json_put_null(struct json_writer *json, const char *key);
void json_put_bool(struct json_writer *json, const char *key, bool value);
void json_put_int(struct json_writer *json, const char *key, int64_t number);
void json_put_uint(struct json_writer *json, const char *key, uint64_t number);
/* With so many digits after the point. What is not finite becomes null. */
void json_put_fixed(struct json_writer *json, const char *key, double number, int decimals);
/* A NULL text is null. A byte that is not UTF-8 becomes U+FFFD, so data that may hold one needs another form. */
void json_put_string(struct json_writer *json, const char *key, const char *text);
void json_put_bytes(struct json_writer *json, const char *key, struct bytes text);
/* A string, formatted. */
void json_put_printf(struct json_writer *json, const char *key, const char *format, ...) PRINTF_LIKE(3);
/* A NULL tree is null. */
void json_put_tree(struct json_writer *json, const char *key, const struct json *tree);
/* `text` is one valid JSON value, or NULL for null. */
void json_put_raw(struct json_writer *json, const char *key, const char *text);
/* Writes all that comes before a value. The caller appends exactly one value to the buf that is returned. */
struct buf *json_put_key(struct json_writer *json, const char *key);

/* A string alone, with its quotes, for the loops that write rows. */
void json_write_string(struct buf *out, struct bytes text);

/* A whole tree. An `indent` of 0 gives one line with no spaces. */
void json_write(struct buf *out, const struct json *value, int indent);

/* Whether two trees give the same text. False if memory runs out. */
bool json_is_same(const struct json *a, const struct json *b);

/* The tree as one line of text in the arena, or NULL and an error. */
char *json_keep(const struct json *value, struct arena *arena, struct err *err);

#endif
