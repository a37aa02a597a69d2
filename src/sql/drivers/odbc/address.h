/* address.h: JDBC URLs as ODBC connection strings. */
#ifndef SQL_DRIVERS_ODBC_ADDRESS_H
#define SQL_DRIVERS_ODBC_ADDRESS_H

#include "base/buf.h"
#include "sql/url.h"

struct odbc_address {
    const char *attributes; /* "Name=value;" for each. It holds the password. */
    /* If they name no driver or data source: parts of the names of suitable drivers, best first, with '|' between. */
    const char *drivers;
    const char *shown; /* For messages. */
};

/* `user` and `password` win over the URL's unless they are empty. Registers the URL's passwords as secrets. */
MUST_USE bool odbc_address_read(struct odbc_address *address, const struct jdbc_url *url, const char *user,
                                const char *password, struct arena *arena, struct err *err);

/* Appends the value of an attribute, and says whether there is one. */
bool odbc_attribute_get(struct buf *out, const char *attributes, const char *name);
void odbc_attribute_add(struct buf *out, struct bytes name, struct bytes value);
/* Appends those of `defaults` that `out` lacks. */
void odbc_attributes_complete(struct buf *out, const char *defaults);

#endif
