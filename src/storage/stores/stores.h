/* stores.h: opens the store that a URI or a plugin's options name. Opening checks the options and connects to nothing.
 * The store borrows the options. */
#ifndef STORAGE_STORES_STORES_H
#define STORAGE_STORES_STORES_H

#include "storage/remote/options.h"
#include "storage/s3/open.h"
#include "storage/store.h"

/* The store of a URI as Hadoop writes it: hdfs, webhdfs, swebhdfs, s3, s3a, s3n, oss, file, or a plain local path.
 * `*path` is the URI's path within the store, and points into `uri` or at a literal. `key` names the option that
 * holds the URI, for messages. */
struct store *store_open_uri(const char *uri, const char *key, const struct hadoop_config *config,
                             const struct host *host, const char **path, struct err *err);

/* For every protocol, SFTP too. */
struct store *ftp_store_open(const struct ftp_config *config, const struct host *host, struct err *err);

/* For a plugin's `unavailable`. */
#if HAVE_CURL && HAVE_EXPAT
#define S3_UNAVAILABLE NULL
#else
#define S3_UNAVAILABLE "this build lacks libcurl or expat; install their development packages and build again"
#endif

#endif
