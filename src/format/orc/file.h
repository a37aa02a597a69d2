/* file.h: what an ORC file's footer says, and the footer of the stripe that is being read. */
#ifndef FORMAT_ORC_FILE_H
#define FORMAT_ORC_FILE_H

#include "format/orc/orc.h"
#include "format/orc/stream.h"

struct orc_type {
    enum orc_kind kind;
    struct bytes name;               /* Its name within its parent struct. */
    struct field field;              /* TYPE_JSON if it is nested. */
    size_t child_count, descendants; /* Children follow their parent, depth first. */

    /* In the current stripe. */
    struct {
        uint64_t offset, size;
    } streams[STREAM_KINDS];
    enum column_encoding encoding;
    uint64_t dictionary_count;
};

struct orc_file {
    struct table_file table;
    struct stream_source source;
    struct stream stream; /* For footers. */
    struct room footer, stripe_footer;
    struct orc_type *types; /* The root first. */
    size_t type_count;
    size_t *column_types;   /* By column of the table's schema. */
    uint64_t *footer_sizes; /* For each stripe: the size of its footer, which ends the stripe. */
    bool hybrid_calendar, java_writer;
    struct bytes stripe_zone; /* Empty if the stripe names none. */
};

/* Fills the types, the table's schema and its parts. */
MUST_USE bool orc_read_footer(struct orc_file *file, struct err *err);
MUST_USE bool orc_enter_stripe(struct table_file *table, size_t part, struct err *err);

#endif
