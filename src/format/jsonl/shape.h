/* shape.h: the columns of a job that reads JSON, and how a document becomes a row of them. */
#ifndef FORMAT_JSONL_SHAPE_H
#define FORMAT_JSONL_SHAPE_H

#include "format/columns/picks.h"
#include "format/jsonl/path.h"

struct json_column {
    const char *name;      /* May be NULL. */
    struct json_path path; /* Unless it is a constant. */
    bool constant;
    enum type seen; /* In the sample; TYPE_NULL while there were only nulls. */
};

struct json_shape {
    struct picks picks;
    struct json_column *columns; /* The job's, or else one for each key in the sample. */
    size_t count;
    struct arena *arena;
};

MUST_USE bool json_shape_init(struct json_shape *shape, const struct text_read_config *config, const struct host *host,
                              struct arena *arena, struct err *err);

/* Sets a value for each column. Where every key is read, a document that is no object or has a key that is not a
 * column is ERR_DIRTY_ROW. */
MUST_USE bool json_shape_find(const struct json_shape *shape, const struct json *document, struct arena *arena,
                              struct json *values, struct err *err);

/* For the sample: adds a document's new keys as columns, and notes a value's type. */
MUST_USE bool json_shape_learn_keys(struct json_shape *shape, const struct json *document, struct err *err);
void json_shape_learn_type(struct json_shape *shape, size_t column, const struct json *value);
MUST_USE bool json_shape_schema(const struct json_shape *shape, struct schema *schema, struct err *err);

/* Copies the value into the batch. False when memory runs out. */
MUST_USE bool json_set_value(struct batch *batch, size_t row, size_t column, const struct json *value,
                             struct buf *scratch);

#endif
