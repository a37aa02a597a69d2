/* url.h: JDBC URLs. Each driver decides what the parameters mean. */
#ifndef SQL_URL_H
#define SQL_URL_H

#include <stdint.h>

#include "rowferry/arena.h"

struct url_host {
    const char *name;
    int port; /* 0 if the URL gives none. */
};

struct url_parameter {
    const char *name, *value;
};

struct jdbc_url {
    const char *scheme; /* After "jdbc:", in lower case. */
    const char *shown;  /* Without credentials and parameters, for messages. */
    const struct url_host *hosts;
    size_t host_count;
    /* The database's name, a file's path, or for URL_ODBC_SCHEMES all that follows the scheme. It may be empty. */
    const char *database;
    const char *tenant; /* OceanBase's, which goes before the user's name; or NULL. */
    const struct url_parameter *parameters;
    size_t parameter_count;
};

/* URLs with these schemes have forms of their own, which the ODBC driver parses. */
#define URL_ODBC_SCHEMES "odbc oracle sqlserver jtds"

/* Parses a URL, and registers the passwords in it as secrets. A malformed URL is ERR_CONFIG. */
MUST_USE bool url_parse(struct jdbc_url *url, const char *text, struct arena *arena, struct err *err);

/* A parameter's value, or NULL. Names match in any letter case, and the last one wins. */
const char *url_get(const struct jdbc_url *url, const char *name);
/* These leave `*value` as it is when the parameter is absent. */
MUST_USE bool url_get_bool(const struct jdbc_url *url, const char *name, bool *value, struct err *err);
MUST_USE bool url_get_count(const struct jdbc_url *url, const char *name, int64_t *value, struct err *err);
/* `choices` is a list of words; '-' and '_' count as absent when they are compared. */
MUST_USE bool url_get_choice(const struct jdbc_url *url, const char *name, const char *choices, int *value,
                             struct err *err);

/* The index of `word` in a list of words with spaces between them, compared as above, or -1. */
int url_word_index(const char *words, const char *word);

/* Refuses the parameters in `refused`, saying `advice`, and warns of those that are not in `known`. */
MUST_USE bool url_check_names(const struct jdbc_url *url, const char *known, const char *refused, const char *advice,
                              struct err *err);

#endif
