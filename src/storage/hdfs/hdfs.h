/* hdfs.h: the store for HDFS, through WebHDFS or HttpFS. */
#ifndef STORAGE_HDFS_HDFS_H
#define STORAGE_HDFS_HDFS_H

#include "storage/remote/options.h"
#include "storage/store.h"

/* An empty authority means fs.defaultFS. */
struct store *hdfs_store_open(struct bytes scheme, struct bytes authority, const struct hadoop_config *config,
                              const struct host *host, struct err *err);

#endif
