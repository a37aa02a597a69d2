/* endpoint.h: one side of a copy as a command line names it: a database's URL, a path on some store, or "-". */
#ifndef TOOLS_COPY_ENDPOINT_H
#define TOOLS_COPY_ENDPOINT_H

#include "base/json/draft.h"

enum endpoint_kind { ENDPOINT_DATABASE, ENDPOINT_FILES, ENDPOINT_PIPE };
enum endpoint_side { ENDPOINT_SOURCE, ENDPOINT_TARGET };

struct endpoint {
    enum endpoint_kind kind;
    const char *family;   /* Its plugin's name without "reader" or "writer": "mysql", "txtfile", "s3". */
    const char *shown;    /* For messages, without credentials. */
    const char *identity; /* Tells it from others: it has the whole path, the port, and what chooses the schema. */
    const char *url;      /* A database's JDBC URL. */
    const char *path;     /* The path of files, within their store. */
    struct json access;   /* The plugin's other parameters for reaching it, such as the login. */
    /* The environment variables that `access` refers to and that this process had to set, with commas between. */
    const char *variables;
};

/* No secret is left in the result. One from the URL is masked from now on, and put in an environment variable. */
MUST_USE bool endpoint_parse(struct endpoint *endpoint, const char *text, enum endpoint_side side, struct draft *draft,
                             struct err *err);

/* Whether a text that is no URL of ours has the look of another program's connection string, with a password. */
bool endpoint_hides_login(const char *text);

bool endpoint_is(const struct endpoint *endpoint, const char *family);
/* Whether both are the same database or files, as far as that shows without connecting. */
bool endpoint_is_same(const struct endpoint *a, const struct endpoint *b);

#endif
