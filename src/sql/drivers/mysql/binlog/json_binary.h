/* json_binary.h: MySQL's stored form of JSON, and its partial updates. The text is what SELECT shows. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_JSON_BINARY_H
#define SQL_DRIVERS_MYSQL_BINLOG_JSON_BINARY_H

#include "base/buf.h"

/* Both append to `out`. MySQL 5.7 has the `old_style`: a whole double has no ".0", and a binary string is Base64. */
MUST_USE bool json_binary_print(struct buf *out, struct bytes stored, bool old_style, struct err *err);
/* `before` is text. */
MUST_USE bool json_binary_patch(struct buf *out, struct bytes before, struct bytes changes, struct err *err);

#endif
