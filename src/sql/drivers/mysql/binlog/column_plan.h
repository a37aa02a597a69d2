/* column_plan.h: how one column's values lie in a row. column_plan.c works that out from a table's map, for rows.c. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_COLUMN_PLAN_H
#define SQL_DRIVERS_MYSQL_BINLOG_COLUMN_PLAN_H

#include "rowferry/value.h"

enum column_form {
    FORM_NUMBER, /* An integer or a double. */
    FORM_FLOAT,
    FORM_DECIMAL,
    FORM_BITS,
    FORM_YEAR,
    FORM_DATE,
    FORM_DATETIME,
    FORM_TIMESTAMP,
    FORM_TIME,
    FORM_ENUM,
    FORM_SET,
    FORM_STRING,
    FORM_BINARY,
    FORM_UUID,
    FORM_ADDRESS,
    FORM_COMPRESSED,
    FORM_JSON,
};

struct column_plan {
    enum column_form form;
    enum type type;
    unsigned size;   /* The bytes of the value, or of a string's length. For a decimal, its precision. */
    unsigned digits; /* After the point; or the bits of a BIT; or the bytes of a BINARY. */
    bool old;        /* A time in the form from before MySQL 5.6, or JSON as MySQL 5.7 shows it. */
    uint64_t sign;   /* A signed integer's top bit. */
    const struct my_charset *charset;
    struct bytes *labels; /* With NULL data where one is not known. */
    size_t label_count;
    const char *name;
};

#endif
