/* file.h: the plugins that read and write files. */
#ifndef PLUGINS_FILE_FILE_H
#define PLUGINS_FILE_FILE_H

#include "rowferry/plugin.h"

extern const struct reader_plugin txtfile_reader, jsonfile_reader;
extern const struct writer_plugin txtfile_writer, sql_file_writer;
extern const struct reader_plugin hdfs_reader, ftp_reader, oss_reader, s3_reader;
extern const struct writer_plugin hdfs_writer, ftp_writer, oss_writer, s3_writer;

#endif
