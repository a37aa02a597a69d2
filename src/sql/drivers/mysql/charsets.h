/* charsets.h: text in a column's own character set. The server would turn a code that Unicode lacks into "?" without a
 * warning, so such columns are read as they are stored, and converted here by the server's own table. */
#ifndef SQL_DRIVERS_MYSQL_CHARSETS_H
#define SQL_DRIVERS_MYSQL_CHARSETS_H

#include "base/text/charset.h"
#include "sql/drivers/mysql/my.h"

/* Read-only, and lives as long as the process. */
struct my_charset;

/* The character set of a result's column, such as "gbk". NULL where the column is not text, or is UTF-8. */
const char *my_charset_name(const MYSQL_FIELD *field);
/* Whether the set has codes that Unicode lacks. */
bool my_charset_is_lossy(const struct my_conn *conn, const char *name);
const struct my_charset *my_charset_learn(struct my_conn *conn, const char *name, struct err *err);
/* Turns a column's stored bytes into UTF-8, or into stored codes as in sql/stored_text.h. */
MUST_USE bool my_charset_decode(const struct my_charset *charset, struct batch *batch, size_t index, struct err *err);
/* Writes the bytes that stored codes stand for, which are never more. Returns their end. */
char *my_put_stored_codes(char *out, struct bytes codes);

#endif
