/* address.h: parses one side of a copy as a command line names it, and finds the plugin whose address it is. */
#ifndef TOOLS_COPY_ADDRESS_H
#define TOOLS_COPY_ADDRESS_H

#include "rowferry/plugin.h"

struct parsed_side {
    struct endpoint endpoint;
    struct endpoint_address address;
    const struct plugin *const *plugins; /* Those that it was chosen from. */
    const struct plugin *plugin;         /* A reader for a source, and a writer for a target. */
    /* The environment variables that the endpoint refers to and that this process had to set, with commas between. */
    const char *variables;
};

struct side_request {
    const char *text;
    enum endpoint_side which;
    const char *format;                  /* The format that a flag gives this side, or NULL. */
    const struct plugin *const *plugins; /* Ends with NULL. */
};

/* No secret is left in the result. One from the URL is masked from now on, and put in an environment variable. */
MUST_USE bool address_parse(struct parsed_side *side, const struct side_request *request, struct draft *draft,
                            struct err *err);

/* The side that another path of the same store is. Its `plugin` is NULL unless a type claims that path. */
MUST_USE bool address_parse_claimed(struct parsed_side *inner, const struct parsed_side *outer, const char *path,
                                    struct draft *draft, struct err *err);

/* Whether a text that is no URL of ours has the look of another program's connection string, with a password. */
bool address_hides_login(const char *text);

/* Whether both are the same database or files, as far as that shows without connecting. */
bool endpoint_is_same(const struct endpoint *a, const struct endpoint *b);

#endif
