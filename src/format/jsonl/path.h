/* path.h: the part of JSONPath that only names values: $.a.b, $['a b'], $.a[0], $.a[-1], $.a[*].b and $.a.*. */
#ifndef FORMAT_JSONL_PATH_H
#define FORMAT_JSONL_PATH_H

#include "rowferry/json.h"

struct json_step {
    enum { STEP_KEY, STEP_INDEX, STEP_ALL } kind;
    struct bytes key;
    int64_t index;
};

struct json_path {
    struct json_step *steps;
    size_t count;
    bool many; /* It has a wildcard. */
};

/* Whether an entry of `column` is a path, and not a key. `text` may be NULL. */
bool json_path_is_meant(const char *text);
/* Whether two entries, each a path or a key, end in the same key. `other` may be NULL. */
bool json_path_ends_alike(const char *text, const char *other);
/* A name for the path's column: from its last key on, or `in_full` all its steps, joined by '_'. NULL when memory runs
 * out. */
const char *json_path_name(const struct json_path *path, bool in_full, struct arena *arena);

/* The path points into `text`. One that is not understood is ERR_CONFIG. */
MUST_USE bool json_path_parse(const char *text, struct arena *arena, struct json_path *path, struct err *err);

/* A value that is missing gives JSON_NULL, also below a wildcard, so that the results of two paths stay in step. With a
 * wildcard the result is an array in `arena`. False when memory runs out. */
MUST_USE bool json_path_find(const struct json_path *path, const struct json *document, struct arena *arena,
                             struct json *found);

#endif
