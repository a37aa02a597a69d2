/* step.h: what the transformers of one column share: their options, the walk over a batch, and text results. */
#ifndef TRANSFORM_STEP_H
#define TRANSFORM_STEP_H

#include "base/buf.h"
#include "transform/transform.h"

struct step_config {
    int64_t column;
    struct strings paras;
};

/* Defines the option table `table`, in which only `paras` differs between transformers. */
#define STEP_OPTIONS(table, paras_example, paras_help)      \
    static const struct opt table[] = {                     \
        {.name = "columnIndex",                             \
         .type = OPT_INT,                                   \
         .flags = OPT_REQUIRED,                             \
         .offset = offsetof(struct step_config, column),    \
         .max = INT32_MAX,                                  \
         .example = "0",                                    \
         .help = "The column to work on, counted from 0."}, \
        {.name = "paras",                                   \
         .type = OPT_STRINGS,                               \
         .flags = OPT_REQUIRED,                             \
         .offset = offsetof(struct step_config, paras),     \
         .example = (paras_example),                        \
         .help = (paras_help)},                             \
        {0},                                                \
    }

/* Further members of the plugin may follow. */
#define STEP_PLUGIN(plugin_name, plugin_summary, table, open_function, ...)            \
    {                                                                                  \
        .plugin = {.kind = PLUGIN_TRANSFORMER,                                         \
                   .name = (plugin_name),                                              \
                   .summary = (plugin_summary),                                        \
                   .options = (table),                                                 \
                   .config_size = sizeof(struct step_config)},                         \
        .open = (open_function), .apply = step_apply, .close = step_close, __VA_ARGS__ \
    }

struct step;

struct step_kind {
    size_t size; /* The size of the transformer's own struct, which starts with a `struct step` and is zeroed. */
    size_t para_count;
    const char *para_names; /* Such as "start and length", for messages. */
    enum type result;       /* TYPE_NULL leaves the field as it is. */
    /* Reads the parameters. `field` is NULL when a job is only checked. */
    bool (*configure)(struct step *step, const char *const *paras, const struct field *field, struct err *err);
    /* Works on every row that is not marked. ERR_DIRTY_ROW rejects the row. */
    bool (*apply)(struct step *step, struct batch *batch, size_t row, struct err *err);
    void (*release)(struct step *step); /* Optional; also follows a `configure` that failed. */
};

struct step {
    const struct step_kind *kind;
    const struct host *host;
    size_t column;
    struct buf scratch;
    const char *change; /* Words for the adjustment that `changed` counts, as host_count_change takes them. */
    uint64_t changed;
};

void *step_open(const struct step_kind *kind, const struct step_config *config, const struct host *host,
                struct schema *schema, struct err *err);
bool step_apply(void *self, struct batch *batch, struct err *err);
void step_close(void *self);

static inline struct value step_value(const struct step *step, const struct batch *batch, size_t row)
{
    return column_get(&batch->columns[step->column], row);
}

/* The row's value as text, empty for NULL. It may lie in the scratch buffer, until the next call. */
MUST_USE bool step_text(struct step *step, const struct batch *batch, size_t row, struct bytes *text, struct err *err);
/* Makes the row's value `size` new bytes of the kind's result type, for the caller to fill. NULL on failure. */
char *step_result(const struct step *step, struct batch *batch, size_t row, size_t size, struct err *err);
/* Parameter number `index`, as a whole number from 0 to `most`. */
MUST_USE bool step_count(const struct step *step, const char *const *paras, int index, int64_t most, size_t *count,
                         struct err *err);

#endif
