#include "sql/driver.h"

static const struct sql_driver *const drivers[] = {
#if HAVE_MYSQL
    &mysql_driver,
#endif
#if HAVE_POSTGRESQL
    &postgresql_driver,
#endif
#if HAVE_SQLITE
    &sqlite_driver,
#endif
#if HAVE_ODBC
    &odbc_driver,
#endif
    NULL,
};

const struct sql_driver *sql_driver_for(const char *url, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct jdbc_url parsed;
    if (!url_parse(&parsed, url, &arena, err))
        return NULL;
    for (const struct sql_driver *const *driver = drivers; *driver; driver++)
        if (url_word_index((*driver)->schemes, parsed.scheme) >= 0)
            return *driver;
    err_record(err, ERR_CONFIG, "this build of Rowferry has no driver for jdbc:%s: URLs%s", parsed.scheme,
               HAVE_ODBC
                   ? "; install the system's ODBC driver, and write jdbc:odbc:Driver={NAME};... or jdbc:odbc:SOURCE"
                   : "");
    return NULL;
}
