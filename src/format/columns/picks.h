/* picks.h: a reader's `column` list for files whose values have names and types of their own. */
#ifndef FORMAT_COLUMNS_PICKS_H
#define FORMAT_COLUMNS_PICKS_H

#include "format/text/columns.h"

struct pick {
    const char *path;  /* Of the entry in the job, for messages. */
    const char *index; /* As the job gives it: a position, or a JSONPath. May be NULL. */
    /* `source` is FROM_INDEX, FROM_HEADER for a name alone, or FROM_CONSTANT. A `type` of TYPE_NULL keeps the file's.
     */
    struct text_column column;
};

/* With a `count` of 0 every column is read. */
struct picks {
    struct pick *items;
    size_t count;
    const char *null_text; /* May be NULL. */
    const struct text_rules *rules;
};

MUST_USE bool picks_parse(const struct text_read_config *config, const struct host *host, struct arena *arena,
                          struct picks *picks, struct err *err);

/* Whether values of this type are already what the entry asks for: "double" takes any number, "date" any time. */
bool pick_keeps(const struct pick *pick, enum type type);

/* Gives the values of one of the batch's columns the entry's type, by way of their text, and applies nullFormat.
 * Marks the rows that do not convert. `field` is the file's own, or NULL. */
MUST_USE bool picks_apply(const struct picks *picks, size_t index, const struct field *field, struct batch *batch,
                          struct err *err);

#endif
