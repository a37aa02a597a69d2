/* warnings.h: checks what the server made of the rows. LOAD DATA LOCAL and INSERT IGNORE store a damaged value or drop
 * a row with only a warning, even in strict mode. */
#ifndef SQL_DRIVERS_MYSQL_WRITE_WARNINGS_H
#define SQL_DRIVERS_MYSQL_WRITE_WARNINGS_H

#include "sql/drivers/mysql/write/loader.h"

/* Call it after a statement that got no error. Adds the rows that were left out as duplicates to `*skipped`, and fails
 * with ERR_DIRTY_ROW unless all the other `rows` were stored exactly. `lenient` says that the statement turns errors
 * into warnings. */
MUST_USE bool my_loader_verify(struct my_loader *loader, size_t rows, uint64_t affected, bool lenient, size_t *skipped,
                               struct err *err);
/* Whether the column is an ENUM whose source may hold '', which a lax server stores in place of a wrong label. */
bool my_may_hold_empty_label(const struct field *field);

#endif
