/* readers.h: the readers of files on each store, for the parts of this family that make such a reader themselves. */
#ifndef PLUGINS_FILE_STORES_READERS_H
#define PLUGINS_FILE_STORES_READERS_H

#include "plugins/file/endpoint/from_files.h"

extern const struct store_reader txtfile_store_reader, hdfs_store_reader, ftp_store_reader, s3_store_reader,
    oss_store_reader;

#endif
