/* s3.h: what the files of the S3 store share. */
#ifndef STORAGE_S3_S3_H
#define STORAGE_S3_S3_H

#include "codec/xml.h"
#include "storage/remote/http_link.h"
#include "storage/s3/open.h"

struct bucket {
    struct remote remote;
    const char *name, *region;
    const char *scheme, *authority, *root;              /* `root` is "/" or "/bucket/". */
    const char *access_id, *secret_key, *session_token; /* NULL where there is none. */
    /* Advice for the user, if credentials are needed and none were found; otherwise NULL. */
    const char *credentials_advice;
    bool aliyun, encrypt;
    size_t part_size;
    atomic_bool unconditional; /* The server has refused a conditional write. */
};

/* Fills the address and the credentials. */
MUST_USE bool bucket_configure(struct bucket *self, const struct s3_config *config, struct err *err);

#define S3_MAX_HEADERS 6

struct s3_request {
    const char *method, *key;
    const char *query;                   /* Escaped and sorted, with '=' after each name; may be NULL. */
    const char *headers[S3_MAX_HEADERS]; /* Each is "name:value", in lower case, or NULL. */
    struct bytes body;
    long tolerated; /* A status that is no error. */
};

/* Signs and sends a request, and runs until the reply's body starts. An error's `native` is the status, and its text
 * starts with the server's error code. */
MUST_USE bool s3_start(struct link *link, const struct s3_request *request, struct err *err);
/* As s3_start, but runs to the end. With an `arena`, the reply must be XML, which may hold an error in spite of its
 * status. */
MUST_USE bool s3_call(struct link *link, const struct s3_request *request, struct arena *arena, struct xml **reply,
                      struct err *err);

/* Sends a request that creates an object. With a `token`, which the object must carry, it gives ERR_HELD if another
 * writer has made the object. */
MUST_USE bool s3_commit(struct link *link, struct s3_request request, const char *token, struct err *err);
#define S3_TOKEN_HEADER "x-amz-meta-rowferry-id"
const char *s3_encryption_header(const struct link *link);

bool s3_stat(struct link *link, const char *path, struct file_info *info, struct err *err);
bool s3_put(struct link *link, const char *path, struct bytes content, const char *token, struct err *err);

struct output *s3_create(struct store *store, const char *path, struct err *err);
struct output *s3_create_for(struct store *store, const char *path, const char *final, struct err *err);

/* If the object at `path` is the record of an upload that is not complete, this completes the upload as `to`, or drops
 * it if `to` is NULL. `*ended` says whether there was such an upload. */
MUST_USE bool s3_end_upload(struct link *link, const char *path, const char *to, bool *ended, struct err *err);

static inline const char *s3_key(const char *path)
{
    return path + (*path == '/');
}

#endif
