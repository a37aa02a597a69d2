/* cells.h: the steps from decoded values to a batch's column that Parquet and ORC share. */
#ifndef FORMAT_COLUMNAR_CELLS_H
#define FORMAT_COLUMNAR_CELLS_H

#include "base/buf.h"
#include "format/columnar/allowance.h"

#define table_damaged(err, what) err_set(err, ERR_FATAL, "the file is damaged: %s", what)

/* Where a column reader puts values. A value that is not valid for the column keeps its raw type, and sets
 * `out_of_range`. */
struct cells {
    uint8_t *types;
    union cell *cells;
    struct arena *arena;
    bool out_of_range;
};

/* For a number that is out of its type's range. */
static inline void cells_set_out_of_range(struct cells *out, size_t index)
{
    out->types[index] = TYPE_INT;
    out->out_of_range = true;
}

/* Moves `count` values from the front to the rows that are present, and makes the others NULL. */
void cells_spread(const struct cells *out, const uint8_t *present, size_t count, size_t rows);
/* Copies the bytes of the values into the arena. ARENA_SLACK bytes after each must be readable. */
MUST_USE bool cells_keep_bytes(const struct cells *out, size_t count, struct err *err);
/* Gives the values the type, which is one of text, or TYPE_BYTES where they are not UTF-8. */
void cells_check_text(struct cells *out, size_t count, enum type type);

/* A file's dictionary, as values. Zeroed, it is empty. */
struct dictionary_entries {
    struct cells values;
    enum type type;
    size_t count, longest;
};

struct dictionary_entries dictionary_entries_of(const struct cells *values, size_t count, enum type type);
MUST_USE bool cells_look_up(const struct dictionary_entries *entries, const uint32_t *indexes, size_t count,
                            struct cells *out, struct err *err);

/* Reads `rows` values of a nested column, each of which `add` appends as JSON text. */
struct nested_text {
    struct buf text;
    struct arena scratch; /* For `add`; it is reset after each value. */
    size_t largest;
    bool out_of_range;
};
typedef bool nested_add_fn(void *column, struct err *err);
void nested_ready(const struct nested_text *nested, size_t budget, size_t *rows);
MUST_USE bool nested_read(struct nested_text *nested, nested_add_fn *add, void *column, size_t rows, struct cells *out,
                          struct err *err);
/* Fails once the value is too large for the allowance. */
MUST_USE bool nested_check(const struct nested_text *nested, const struct allowance *allowance, struct err *err);
/* Makes the JSON from `start` on a string, if it is not one, and adds a colon. */
void nested_end_key(struct nested_text *nested, size_t start);
void nested_free(struct nested_text *nested);

#endif
