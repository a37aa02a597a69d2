/* open.h: the store for S3 and for services that speak its protocol, such as OSS and MinIO. */
#ifndef STORAGE_S3_OPEN_H
#define STORAGE_S3_OPEN_H

#include "storage/remote/options.h"
#include "storage/store.h"

/* Paths are keys; a leading '/' is dropped. It copies what it needs of `config`. */
struct store *s3_store_open(const struct s3_config *config, const struct host *host, struct err *err);

#endif
