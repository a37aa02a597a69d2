/* read_back.h: how `rowferry verify` reads what a writer has stored. All that it points to lives until the writer's
 * `close`. */
#ifndef ROWFERRY_READ_BACK_H
#define ROWFERRY_READ_BACK_H

#include "rowferry/batch.h"

struct json;
struct reader_plugin;

struct read_back_request {
    size_t table;                /* Of the source that `describe` was given. */
    const struct schema *schema; /* Of the batches that would be written. */
    const char *condition;       /* SQL that the target's rows must meet; may be NULL. */
};

struct read_back {
    const char *name;  /* For people. */
    const char *place; /* Equal for the source tables that go to one target, in any entry. It is never shown. */
    /* Gives the target's rows, with the columns of `schema`. With NULL there is no target yet, and so no row. */
    const struct reader_plugin *reader;
    const void *config;
    const struct json *parameters; /* For the reader's host; may be NULL. */
    const char *lack;              /* What a run would create first, such as "the table"; or NULL. */
    bool takes_condition;
    /* The values of both sides are compared as they fit these fields, which are as many as the request's, if it has
     * any. A computed field is left out. Its key is the target's. */
    struct schema schema;
    /* Optional, from any thread: the rows that reading would give once `batch` was written. It changes `batch` and
     * gives that, or fills `spare`. It marks the rows of `batch` that could not be written. NULL is a failure. */
    struct batch *(*round_trip)(const struct read_back *self, struct batch *batch, struct batch *spare,
                                struct err *err);
};

#endif
