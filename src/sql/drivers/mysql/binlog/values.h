/* values.h: numbers and times in the packed forms of the binary log. A damaged one fails the wire. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_VALUES_H
#define SQL_DRIVERS_MYSQL_BINLOG_VALUES_H

#include "codec/wire.h"

enum { DECIMAL_TEXT_ROOM = 96 };

/* Writes the number as SELECT shows it, and returns its end. */
char *take_decimal(struct wire *in, unsigned precision, unsigned scale, char out[DECIMAL_TEXT_ROOM]);

/* `digits` is the declared number after the seconds' point, at most 6. Durations are in nanoseconds. */
struct datetime take_date(struct wire *in);
struct datetime take_datetime(struct wire *in, unsigned digits);
struct datetime take_timestamp(struct wire *in, unsigned digits);
int64_t take_time(struct wire *in, unsigned digits);

/* The forms from before MySQL 5.6, to which MariaDB 5.3 added fractions. */
struct datetime take_old_datetime(struct wire *in, unsigned digits);
struct datetime take_old_timestamp(struct wire *in, unsigned digits);
int64_t take_old_time(struct wire *in, unsigned digits);

/* The bit fields of a date and time, and of a duration, without a fraction. JSON has them too. */
struct datetime unpack_datetime(uint64_t fields, uint32_t nanos);
int64_t unpack_seconds(uint64_t fields);

#endif
