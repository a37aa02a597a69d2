/* parameters.h: rows that wait to be sent, and the statements that take them as arrays of parameters. */
#ifndef SQL_DRIVERS_ODBC_PARAMETERS_H
#define SQL_DRIVERS_ODBC_PARAMETERS_H

#include "sql/drivers/odbc/odbc.h"

/* A value in the form that it is bound in. A `c_type` of 0 is NULL. */
struct odbc_parameter {
    SQLSMALLINT c_type;
    union cell as; /* SQL_C_WCHAR is still UTF-8. */
};

/* Row by row, a parameter for each field that the target sends. A column's values have one C type. */
struct odbc_block {
    const struct sql_target *target;
    struct odbc_parameter *values;
    size_t rows;
};

struct odbc_prepared {
    struct buf sql;
    size_t *places; /* Which of the sent fields each "?" takes. */
    size_t place_count;
    SQLHSTMT handle;
    uint64_t prepared_in; /* The connection's `transactions_ended` plus one when it was prepared; 0 if it is not. */
};

/* Text may be put in the arena. ERR_DIRTY_ROW if the target would not keep the value. */
MUST_USE bool odbc_parameter_make(const struct odbc_conn *conn, const struct field *field, struct value value,
                                  struct odbc_parameter *parameter, struct arena *arena, struct err *err);
/* Gives the bytes that the parameter needs in an array. */
size_t odbc_parameter_width(const struct odbc_parameter *parameter);

/* Runs the statement once for each row. `*count` is the rows that it changed or gave, or -1 if that is not known. */
MUST_USE bool odbc_prepared_run(struct odbc_conn *conn, struct odbc_prepared *statement, const struct odbc_block *block,
                                struct arena *scratch, int64_t *count, struct err *err);
void odbc_prepared_free(struct odbc_conn *conn, struct odbc_prepared *statement);

#endif
