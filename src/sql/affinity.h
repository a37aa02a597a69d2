/* affinity.h: SQLite's types, whichever driver reaches it. A declared type binds SQLite only through its affinity, but
 * it says what the column is meant to hold, and so what to refuse. */
#ifndef SQL_AFFINITY_H
#define SQL_AFFINITY_H

#include "rowferry/host.h"

/* What SQLite does to a value on its way into a column. It is `field.native`. */
enum lite_affinity { LITE_NONE, LITE_TEXT, LITE_NUMERIC, LITE_REAL };

/* The field for a column with this declared type, which may be "". */
struct field affinity_read_type(const char *name, const char *declared);
/* As `adapt_field` in `struct sql_driver`. */
void affinity_adapt_field(struct field *target, const struct field *source);

/* Makes the value NULL, an integer, a real or bytes, which may lie in `room` (WIRE_TEXT_MAX bytes). False if it would
 * not read back as it is; AFFINITY_REFUSAL, with the declared type, then says so. */
MUST_USE bool affinity_store(const struct field *field, const struct text_rules *rules, struct value *value,
                             char *room);
#define AFFINITY_REFUSAL "SQLite would store this as a different number in a column of type %s; declare it TEXT"

#endif
