/* sftp.h: the store for SFTP. */
#ifndef STORAGE_SFTP_SFTP_H
#define STORAGE_SFTP_SFTP_H

#include "storage/remote/options.h"
#include "storage/store.h"

struct store *sftp_store_open(const struct ftp_config *config, const struct host *host, struct err *err);

#endif
