/* endpoint.h: MySQL, PostgreSQL and SQLite as sides of `copy`. */
#ifndef PLUGINS_DATABASE_ENDPOINT_H
#define PLUGINS_DATABASE_ENDPOINT_H

#include "rowferry/endpoint.h"

extern const struct endpoint_type mysql_endpoint, postgresql_endpoint, sqlite_endpoint;

#endif
