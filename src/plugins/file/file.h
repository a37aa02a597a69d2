/* file.h: the plugins that read and write files. Each is a store and a format on one shared life cycle.
 *
 * A plugin's own file (txtfile.c, jsonfile.c, ftp.c, hdfs.c, object_readers.c, object_writers.c, sql_file_writer.c) has
 * its options, makes its job, mostly through formats.h, and opens its store. hive_files.h has what those for Hive
 * share. Reading is file_source.h, with table_folders.h and hive_partitions.h. Writing is file_sink.h, with
 * sink_names.h, sink_lock.h and file_read_back.h; rolling_sink.h wraps it where files do not match tasks one for one.
 *
 * A job is set up on the planning thread, and its tasks only read it. The one mutex here is in rolling_sink.c. */
#ifndef PLUGINS_FILE_FILE_H
#define PLUGINS_FILE_FILE_H

#include "rowferry/plugin.h"

extern const struct reader_plugin txtfile_reader, jsonfile_reader, tables_reader;
extern const struct writer_plugin txtfile_writer, sql_file_writer;
extern const struct reader_plugin hdfs_reader, ftp_reader, oss_reader, s3_reader;
extern const struct writer_plugin hdfs_writer, ftp_writer, oss_writer, s3_writer;

#endif
