/* charsets.h: reads and writes text in a column's own character set.
 *
 * Sets such as GBK have codes that Unicode lacks, and the server turns those into "?" without a warning when it
 * converts a result. So such columns are read as they are stored, and converted here. To get the server's own
 * mapping, it is asked once how it converts every code of the set. A value with a code that has no Unicode form
 * travels as stored codes (sql/stored_text.h). */
#ifndef SQL_DRIVERS_MYSQL_CHARSETS_H
#define SQL_DRIVERS_MYSQL_CHARSETS_H

#include "base/text/charset.h"
#include "sql/drivers/mysql/my.h"

/* A character set's conversion table. It is read-only, and lives as long as the process. */
struct my_charset;

/* The character set of a result's column, such as "gbk". NULL where the column is not text, or is UTF-8. */
const char *my_charset_name(const MYSQL_FIELD *field);
/* Whether the set has codes that Unicode lacks. */
bool my_charset_is_lossy(const struct my_conn *conn, const char *name);
/* Gives the set's table, and asks the server for it the first time. Any thread may call it. */
const struct my_charset *my_charset_learn(struct my_conn *conn, const char *name, struct err *err);
/* Turns a column's stored bytes into UTF-8, or into stored codes as in sql/stored_text.h. */
MUST_USE bool my_charset_decode(const struct my_charset *charset, struct batch *batch, size_t index, struct err *err);
/* Whether a value is the same in UTF-8. */
bool my_charset_leaves(const struct my_charset *charset, struct bytes stored);
/* The name for charset_open, if the set needs a converter; otherwise NULL. */
const char *my_charset_iconv_name(const struct my_charset *charset);
/* As my_charset_decode, for one value, which replaces the content of `text`. False if it is not valid in the set. */
bool my_charset_decode_value(const struct my_charset *charset, struct charset *converter, struct bytes stored,
                             struct buf *text);
/* Writes the bytes that stored codes stand for, and returns their end. They take at most `codes.size` bytes. */
char *my_put_stored_codes(char *out, struct bytes codes);

#endif
