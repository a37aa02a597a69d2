/* options.h: a plugin's parameters as data. One table gives parsing, validation, templates, reference pages and the
 * masking of secrets. Each row fills the member at `offset` in the plugin's config struct:
 *
 *     struct config { const char *path; };
 *     static const struct opt options[] = {
 *         {.name = "path", .type = OPT_STRING, .offset = offsetof(struct config, path), .flags = OPT_REQUIRED,
 *          .example = "\"out.txt\"", .help = "File that receives the rows."},
 *         {0},
 *     };
 *
 * A config starts zeroed, and an absent key with no fallback leaves its member zero. Plugins only read it. */
#ifndef ROWFERRY_OPTIONS_H
#define ROWFERRY_OPTIONS_H

#include <stddef.h>
#include <stdint.h>

/* Each comment starts with the C type of the config's member. */
enum opt_type {
    OPT_STRING,   /* const char *. A number or boolean gives its text. */
    OPT_STRINGS,  /* struct strings. A single value is a list of one. */
    OPT_INT,      /* int64_t, from a number or its text, within `min` and `max` unless both are 0. */
    OPT_DOUBLE,   /* double, from a number or its text, with the same limits. */
    OPT_BOOL,     /* bool, bare or quoted, in any case. */
    OPT_CHOICE,   /* int: the index in `choices`, matched in any case. */
    OPT_DURATION, /* int64_t milliseconds, from seconds or text such as "500ms", "90s", "10m", "2h", "1d". */
    OPT_JSON,     /* const struct json *, unchecked. */
    OPT_OBJECT,   /* A struct in place, filled from an object by `nested`. Its fallbacks apply when it is absent. */
    OPT_OBJECTS,  /* struct objects, each of `item_size` bytes and filled by `nested`. One object is a list of one. */
    OPT_INCLUDE,  /* No key of its own: `nested` adds keys at this level, and fills the struct at `offset`. */
    OPT_IGNORED,  /* A key of DataX that has no meaning here. `help` says why. */
    OPT_REFUSED,  /* A key of DataX that we cannot honour: giving it is an error. `help` says what to do instead. */
};

enum opt_flag {
    OPT_REQUIRED = 1U << 0, /* Absent, blank or an empty list is an error. */
    OPT_SECRET = 1U << 1,   /* Never printed. */
    OPT_TEMPLATE = 1U << 2, /* Shown in a template although it is not required. */
    OPT_IDENTITY = 1U << 3, /* Says which rows are copied, so saved progress is refused once it has changed. */
    OPT_ADDRESS = 1U << 4,  /* Says where the plugin connects or writes. On a reader it counts as OPT_IDENTITY. */
    /* Since 1.1, for a key at the top of `parameter`: the plugin fills a `${name}` that the job leaves undefined. */
    OPT_PLACEHOLDERS = 1U << 5,
    /* Since 1.1. These two, like OPT_ADDRESS, go into the `struct outline` that the other side is given. */
    OPT_SCRIPT = 1U << 6,             /* It runs before the rows, and may create or alter tables. */
    OPT_FILLS_PLACEHOLDERS = 1U << 7, /* It gives the values of the reader's placeholders. */
};

/* `items` is NULL when the key is absent, and not NULL for an empty list. */
struct strings {
    const char *const *items;
    size_t count;
};

struct objects {
    const void *items;
    size_t count;
};

/* A table ends with {0}: a row with neither `name` nor `nested`. */
struct opt {
    const char *name;
    const char *alias; /* Another spelling, such as Addax's. */
    enum opt_type type;
    unsigned flags;
    size_t offset;
    const char *fallback; /* The default, as a user would write it in a JSON string. */
    const char *example;  /* JSON, for templates. */
    const char *help;
    int64_t min, max;
    const char *const *choices; /* Ends with NULL. */
    const struct opt *nested;
    size_t item_size;
    void *reserved[2];
};

#endif
