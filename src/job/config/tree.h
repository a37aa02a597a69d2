/* tree.h: walks, copies and merges of a job's JSON tree. */
#ifndef JOB_CONFIG_TREE_H
#define JOB_CONFIG_TREE_H

#include "rowferry/json.h"

/* `key` is the value's own key, or that of the list around it. The visitor may change the value and its key. */
typedef bool tree_visitor(void *context, struct json *value, const char *key, const char *path, struct err *err);

/* Visits every value, each before those inside it. */
MUST_USE bool tree_walk(struct json *root, tree_visitor *visit, void *context, struct err *err);

/* A copy whose nodes are new, and share the old nodes' text. NULL when memory runs out. */
struct json *tree_copy(struct arena *arena, const struct json *value);

/* Adds the leaves of `defaults` that `value` lacks. Lists merge index by index. False when memory runs out. */
MUST_USE bool tree_merge_defaults(struct arena *arena, struct json *value, const struct json *defaults);

/* Follows keys joined by dots. NULL if one is absent. */
const struct json *tree_find(const struct json *root, const char *path);

/* As in Addax, one object stands for a list of one. `list` may be NULL. */
size_t tree_item_count(const struct json *list);
struct json *tree_item(const struct json *list, size_t index);

#endif
