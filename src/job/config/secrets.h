/* secrets.h: finds the secrets in a job, also under keys that no option table knows. */
#ifndef JOB_CONFIG_SECRETS_H
#define JOB_CONFIG_SECRETS_H

#include "base/buf.h"
#include "rowferry/json.h"

/* For a key, or the name of an environment variable or a file: "password", "accessKey", "DB_PWD". */
bool name_suggests_secret(const char *name);

/* Whether `at`, which points into `text`, lies in the password of a URL. */
bool secrets_in_url_password(const char *text, const char *at);

/* Hands secret_add each value under such a key, and each password inside a URL. */
MUST_USE bool secrets_remember(struct json *root, struct err *err);

/* Appends the tree as indented JSON with the same values masked, and any other known secret. */
void secrets_write_masked(struct buf *out, const struct json *root);

#endif
