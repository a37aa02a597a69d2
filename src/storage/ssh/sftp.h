/* sftp.h: the store for SFTP. */
#ifndef STORAGE_SSH_SFTP_H
#define STORAGE_SSH_SFTP_H

#include "storage/remote_stores.h"

struct store *sftp_store_open(const struct ftp_config *config, const struct host *host, struct err *err);

#endif
