/* shared_library.h: a library that is loaded on first use, so that jobs which do not need it do not pay for its start.
 * Thread-safe. A library is never unloaded. */
#ifndef BASE_SHARED_LIBRARY_H
#define BASE_SHARED_LIBRARY_H

#include <stddef.h>

#include "rowferry/err.h"

struct shared_symbol {
    const char *name;
    size_t offset; /* Of its pointer in the table of functions. */
};

struct shared_library {
    const char *const *files;            /* Tried in order. Ends with NULL. */
    const struct shared_symbol *symbols; /* Ends with {0}. */
    void *functions;
    bool (*start)(struct err *err); /* Optional. Called once, when `functions` is filled. */
    bool loaded;
};

MUST_USE bool shared_library_load(struct shared_library *library, struct err *err);

#endif
