#include "job/config/tree.h"
#include "plugins/database/define.h"
#include "plugins/database/endpoint.h"

#define READS(what) .options = sql_reader_options, .summary = "Reads tables or queries from " what "."
#define LOADS(what) .options = sql_writer_options, .summary = "Loads rows into " what "."

DATABASE_READER(mysql, MYSQL, READS("MySQL or MariaDB"), .endpoint = &mysql_endpoint);
DATABASE_WRITER(mysql, MYSQL, LOADS("MySQL or MariaDB"), .endpoint = &mysql_endpoint);
DATABASE_READER(postgresql, POSTGRESQL, READS("PostgreSQL"), .endpoint = &postgresql_endpoint);
DATABASE_WRITER(postgresql, POSTGRESQL, LOADS("PostgreSQL"), .endpoint = &postgresql_endpoint);
DATABASE_READER(sqlite, SQLITE, READS("a SQLite file"), .endpoint = &sqlite_endpoint);
DATABASE_WRITER(sqlite, SQLITE, LOADS("a SQLite file"), .endpoint = &sqlite_endpoint);
DATABASE_READER(oracle, ODBC, READS("Oracle, through its ODBC driver"));
DATABASE_WRITER(oracle, ODBC, LOADS("Oracle, through its ODBC driver"));
DATABASE_READER(sqlserver, ODBC, READS("SQL Server, through its ODBC driver"));
DATABASE_WRITER(sqlserver, ODBC, LOADS("SQL Server, through its ODBC driver"));

static const struct sql_driver *driver_of_first_url(const struct host *host, struct err *err)
{
    const struct json *connection = tree_item(json_get(host->parameters, "connection"), 0);
    const struct sql_driver *driver = sql_driver_for(tree_item(json_get(connection, "jdbcUrl"), 0)->text.data, err);
    if (!driver)
        err_wrap(err, "%s.connection[0].jdbcUrl", host->path);
    return driver;
}

#define BY_URL_DRIVER driver_of_first_url(host, err)
#define BY_URL_LACK NULL

DATABASE_READER(rdbms, BY_URL, READS("any database that has an ODBC driver, or that another reader knows"));
DATABASE_WRITER(rdbms, BY_URL, LOADS("any database that has an ODBC driver, or that another writer knows"));
