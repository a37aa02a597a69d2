/* leaf.h: reads the pages of one leaf of the schema, a row group at a time. */
#ifndef FORMAT_PARQUET_LEAF_H
#define FORMAT_PARQUET_LEAF_H

#include "format/parquet/hybrid.h"
#include "format/parquet/values.h"

#define LEAF_STEP 1024 /* The most values that one call takes. */

struct leaf_dictionary {
    struct dictionary_entries values;
    struct room page, entries; /* The cells, then their types. */
    struct arena arena;
    size_t charged; /* For the arena. */
};

struct leaf {
    struct parquet_file *file;
    struct value_rules rules;
    struct range range;
    int codec;
    uint64_t unloaded; /* Levels in the chunk's later pages. */
    struct leaf_dictionary dictionary;

    struct room page, unfolded;
    size_t left; /* Levels in this page. */
    struct hybrid repetitions, definitions;
    enum { FROM_PLAIN, FROM_DICTIONARY, FROM_BOOLEANS } source;
    struct wire plain;
    struct hybrid indexes;

    /* In a nested column: the levels that were taken but not yet used. */
    bool peeked;
    uint32_t repetition, definition;
};

void leaf_init(struct leaf *leaf, struct parquet_file *file, struct parquet_node *node);
void leaf_free(struct leaf *leaf);

MUST_USE bool leaf_plan(struct leaf *leaf, size_t part, struct err *err);
/* Loads pages until `left` is not 0. It is an error if there are none. */
MUST_USE bool leaf_load(struct leaf *leaf, struct err *err);
/* About how many bytes a value of this page takes in a batch. */
size_t leaf_value_size(const struct leaf *leaf);
/* Takes values that are not NULL from this page. */
MUST_USE bool leaf_take_values(struct leaf *leaf, size_t count, struct cells *out, struct err *err);

static inline bool leaf_ended(const struct leaf *leaf)
{
    return leaf->left == 0 && leaf->unloaded == 0 && !leaf->peeked;
}

#endif
