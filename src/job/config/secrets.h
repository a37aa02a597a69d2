/* secrets.h: finds the secrets in a job, also under keys that no option table knows. */
#ifndef JOB_CONFIG_SECRETS_H
#define JOB_CONFIG_SECRETS_H

#include "base/buf.h"
#include "rowferry/json.h"

/* Whether a key, an environment variable or a file is named like a secret: "password", "accessKey", "DB_PWD". */
bool name_suggests_secret(const char *name);

/* Whether `at`, which points into `text`, lies in the password of a URL. */
bool secrets_in_url_password(const char *text, const char *at);

/* Calls secret_add for each value whose key suggests a secret, and for each password inside a URL. */
MUST_USE bool secrets_remember(struct json *root, struct err *err);

/* Appends the tree as indented JSON with the same values masked, and any other known secret. */
void secrets_write_masked(struct buf *out, const struct json *root);

/* Whether the JSON path lies among a rule's columns. Their names are its keys, and so no sign of a secret. */
bool path_names_columns(const char *path);

#endif
