/* database_plugins.h: a reader and a writer for each database driver. */
#ifndef PLUGINS_DATABASE_PLUGINS_H
#define PLUGINS_DATABASE_PLUGINS_H

#include "rowferry/plugin.h"

extern const struct reader_plugin mysql_reader, postgresql_reader, sqlite_reader;
extern const struct writer_plugin mysql_writer, postgresql_writer, sqlite_writer;

#endif
