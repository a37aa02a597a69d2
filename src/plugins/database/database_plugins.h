/* database_plugins.h: the database plugins. Each is the shared reader (sql/read/) or writer (sql/write/) with one
 * driver, put together by define.h. database_plugins.c has those of the drivers' own databases, and
 * compatible_databases.c has the rest. */
#ifndef PLUGINS_DATABASE_PLUGINS_H
#define PLUGINS_DATABASE_PLUGINS_H

#include "rowferry/plugin.h"

extern const struct reader_plugin mysql_reader, postgresql_reader, sqlite_reader, rdbms_reader, oracle_reader,
    sqlserver_reader;
extern const struct writer_plugin mysql_writer, postgresql_writer, sqlite_writer, rdbms_writer, oracle_writer,
    sqlserver_writer;

/* Compatible databases, under DataX's names: systems that speak the protocol of MySQL or PostgreSQL. */
extern const struct reader_plugin oceanbasev10_reader, drds_reader, doris_reader, starrocks_reader, gaussdb_reader,
    kingbasees_reader;
extern const struct writer_plugin oceanbasev10_writer, drds_writer, adbmysql_writer, adbpg_writer, hologresjdbc_writer,
    gaussdb_writer, kingbasees_writer;

#endif
