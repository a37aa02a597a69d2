/* draft.h: since 1.1. Builds a JSON tree in an arena. Once memory runs out, later calls do nothing, so build freely and
 * check `failed` once. Texts are borrowed. A member's address holds until the next is added to the same parent. */
#ifndef ROWFERRY_DRAFT_H
#define ROWFERRY_DRAFT_H

#include "rowferry/json.h"

struct draft {
    struct arena *arena;
    bool failed;
    struct json spare; /* Stands for what could not be added. */
};

/* These functions set the member `key` of an object or, with a NULL key, append to a list. */
struct json *draft_put(struct draft *draft, struct json *parent, const char *key, struct json value)
    EXPORTED(draft_put);
struct json *draft_object(struct draft *draft, struct json *parent, const char *key) EXPORTED(draft_object);
struct json *draft_list(struct draft *draft, struct json *parent, const char *key) EXPORTED(draft_list);
/* A NULL text sets nothing. */
void draft_text(struct draft *draft, struct json *parent, const char *key, const char *text) EXPORTED(draft_text);
void draft_number(struct draft *draft, struct json *parent, const char *key, int64_t number) EXPORTED(draft_number);
void draft_true(struct draft *draft, struct json *parent, const char *key) EXPORTED(draft_true);
/* Sets every member of `from`. */
void draft_merge(struct draft *draft, struct json *parent, const struct json *from) EXPORTED(draft_merge);

/* Both give "" when memory runs out. */
const char *draft_printf(struct draft *draft, const char *fmt, ...) EXPORTED(draft_printf) PRINTF_LIKE(2);
const char *draft_keep(struct draft *draft, struct bytes text) EXPORTED(draft_keep);

#endif
