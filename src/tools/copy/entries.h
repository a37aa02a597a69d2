/* entries.h: has the plugins of a copy's two sides make the job's entries, and answers their calls. */
#ifndef TOOLS_COPY_ENTRIES_H
#define TOOLS_COPY_ENTRIES_H

#include "tools/copy/address.h"

struct copy_content {
    struct json entries;
    struct json apart; /* Where the source has gathered its tables: the entries before that. Otherwise empty. */
};

/* Runs `read`, `write` and `finish` of rowferry/endpoint.h, and gives the job's `content`. `copy` has its flags, draft,
 * sides and mode, and `rules` is the job's `tables`. Without a `writer`, the entries get none. */
MUST_USE bool copy_make_entries(struct copy *copy, const struct json *rules, const struct parsed_side *source,
                                const struct plugin *writer, struct copy_content *content, struct err *err);

#endif
