/* freetds.h: makes FreeTDS encrypt where a connection string asks for it as Microsoft's drivers spell it. */
#ifndef SQL_DRIVERS_ODBC_FREETDS_H
#define SQL_DRIVERS_ODBC_FREETDS_H

#include "sql/drivers/odbc/library.h"

/* `start` is the part of the connection string that goes before `attributes`; between them they name the driver or the
 * data source. If that is FreeTDS and `Encrypt` is on, adds FreeTDS's own attribute to `start`. ERR_CONFIG if the
 * server's certificate is to be checked too, which no attribute can ask of FreeTDS. */
MUST_USE bool freetds_require_encryption(SQLHENV environment, const char *attributes, struct buf *start,
                                         struct err *err);

#endif
