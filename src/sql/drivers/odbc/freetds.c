/* Before 1.5 FreeTDS passes over `Encrypt`, and knows only `Encryption`. No release knows `TrustServerCertificate`: it
 * checks a certificate only against the `ca file` of a server that is named in freetds.conf. */
#include "sql/drivers/odbc/freetds.h"

#include "sql/drivers/odbc/address.h"

enum { MAX_NAME_SIZE = 256, MAX_DETAILS_SIZE = 2048 };

/* Appends what is registered under `name`: a data source's driver, or a driver's attributes. */
static void describe(SQLHENV environment, __typeof__(SQLDrivers) *list, const char *name, struct buf *out)
{
    SQLCHAR found[MAX_NAME_SIZE], details[MAX_DETAILS_SIZE];
    SQLSMALLINT name_size, size;
    for (SQLUSMALLINT step = SQL_FETCH_FIRST;
         SQL_SUCCEEDED(list(environment, step, found, sizeof found, &name_size, details, sizeof details, &size));
         step = SQL_FETCH_NEXT)
        if (strcasecmp((const char *)found, name) == 0 && size > 0)
            buf_add(out, details, MIN_OF((size_t)size, sizeof details - 1));
}

/* A driver may be registered under any name, so its library's name counts too. */
static bool is_freetds(SQLHENV environment, const char *connection)
{
    static const char library[] = "tdsodbc";
    AUTO_BUF source = {0};
    AUTO_BUF driver = {0};
    AUTO_BUF details = {0};
    if (!odbc_attribute_get(&driver, connection, "Driver") && odbc_attribute_get(&source, connection, "DSN"))
        describe(environment, unixodbc.DataSources, buf_text(&source), &driver);
    describe(environment, unixodbc.Drivers, buf_text(&driver), &details);
    return strcasestr(buf_text(&driver), "FreeTDS") || strstr(buf_text(&driver), library) ||
           memmem(buf_bytes(&details).data, details.size, library, strlen(library));
}

static bool is_on(const char *attributes, const char *name)
{
    AUTO_BUF value = {0};
    return odbc_attribute_get(&value, attributes, name) && url_word_index("no false optional", buf_text(&value)) < 0;
}

bool freetds_require_encryption(SQLHENV environment, const char *attributes, struct buf *start, struct err *err)
{
    AUTO_BUF connection = {0};
    buf_printf(&connection, "%s%s", buf_text(start), attributes);
    if (!is_on(attributes, "Encrypt") || !is_freetds(environment, buf_text(&connection)))
        return buf_ok(&connection, err);
    if (!is_on(attributes, "TrustServerCertificate"))
        return err_set(err, ERR_CONFIG,
                       "the URL asks for encryption, and FreeTDS would not check the server's certificate. Install "
                       "Microsoft's ODBC driver; or give the server a `ca file` in freetds.conf and write "
                       "jdbc:odbc:Driver=FreeTDS;Servername=NAME;Encryption=require; or, to encrypt without the check, "
                       "add ;trustServerCertificate=true");
    /* The later of the two wins, so a release that knows Encrypt=strict still gets that. */
    buf_add_text(start, "Encryption=require;");
    return true;
}
