/* column.h: reads the streams of one of an ORC file's types, a stripe at a time. */
#ifndef FORMAT_ORC_COLUMN_H
#define FORMAT_ORC_COLUMN_H

#include "base/time/zone.h"
#include "format/orc/file.h"

struct orc_column {
    struct orc_file *file;
    const struct orc_type *type;
    struct stream streams[STREAM_KINDS];
    bool has_nulls;
    struct byte_runs present, bytes;
    struct integer_runs numbers; /* The data. */
    struct integer_runs seconds; /* Lengths, nanoseconds or scales. */

    bool indexed, dictionary_loaded;
    struct dictionary_entries dictionary;
    struct room dictionary_bytes, entries; /* The cells, then their types. */

    struct arena zone_arena;
    const struct zone *zone; /* Of the stripe's writer; NULL is UTC. */
};

MUST_USE bool orc_column_plan(struct orc_column *self, struct err *err);
void orc_column_free(struct orc_column *self);

/* The functions below are for a type that is not nested, and for at most STREAM_STEP rows. */

/* As `ready` in table_file.h. */
MUST_USE bool orc_column_ready(struct orc_column *self, size_t budget, size_t *rows, struct err *err);
/* Takes values that are not NULL. */
MUST_USE bool orc_column_take(struct orc_column *self, size_t count, struct cells *out, struct err *err);

#endif
