/* read_back.h: how `rowferry verify` reads what a writer has stored. The writer names a reader plugin and a config for
 * it, and `verify` compares that reader's rows with the source's. All that the answer points to must live until the
 * writer's `close`. */
#ifndef ROWFERRY_READ_BACK_H
#define ROWFERRY_READ_BACK_H

#include "rowferry/batch.h"

struct json;
struct reader_plugin;

struct read_back_request {
    size_t table;                /* An index into the source that `describe` was given. */
    const struct schema *schema; /* The schema of the batches that would be written. */
    const char *condition;       /* SQL that the target's rows must meet; may be NULL. */
};

struct read_back {
    const char *name;  /* The target's name, for messages. */
    const char *place; /* Identifies the target: equal for all source tables that go to it. Never shown. */
    /* The reader that gives the target's rows, with the columns of `schema`. NULL if the target does not exist yet. */
    const struct reader_plugin *reader;
    const void *config;
    const struct json *parameters; /* For the reader's host; may be NULL. */
    const char *lack;              /* What a run would create first, such as "the table"; or NULL. */
    /* The reader applies the request's `condition`. */
    bool takes_condition;
    /* The values of both sides are converted to these fields before they are compared. There are as many as in the
     * request's schema, unless that has none. A computed field is not compared. The key is the target's. */
    struct schema schema;
    /* Optional, from any thread, for a target that does not give back what was written: returns the rows that reading
     * would give once `batch` was written. It changes and returns `batch`, or fills and returns `spare`. It marks the
     * rows of `batch` that could not be written. NULL is a failure. */
    struct batch *(*round_trip)(const struct read_back *self, struct batch *batch, struct batch *spare,
                                struct err *err);
    /* Since 1.1. Under `host->repairing` the writer takes single rows for this target, and `round_trip` returns the
     * batch that it is given. */
    bool repairable;
    const char *change_name; /* Since 1.1. The name by which `find_table` finds it to delete rows; or NULL. */
};

#endif
