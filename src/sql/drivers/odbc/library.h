/* library.h: unixODBC's functions, loaded on first use, and the UTF-16 that its wide calls take. */
#ifndef SQL_DRIVERS_ODBC_LIBRARY_H
#define SQL_DRIVERS_ODBC_LIBRARY_H

#include <sql.h>
#include <sqlext.h>

/* An operation of SQLSetPos, which would hide the write mode of that name. */
#undef SQL_UPDATE

#include "base/buf.h"

/* To use another function, add it here. */
/* clang-format off */
#define UNIXODBC_FUNCTIONS(X) \
    X(AllocHandle) X(FreeHandle) X(FreeStmt) X(SetEnvAttr) X(Drivers) X(DataSources) X(DriverConnect) \
    X(DriverConnectW) X(Disconnect) X(SetConnectAttr) X(GetConnectAttr) X(GetInfo) X(GetTypeInfo) X(EndTran) \
    X(GetDiagRec) X(GetDiagRecW) X(SetStmtAttr) X(Prepare) X(PrepareW) X(Execute) X(ExecDirect) X(ExecDirectW) \
    X(Cancel) X(MoreResults) X(RowCount) X(NumResultCols) X(DescribeCol) X(DescribeColW) X(ColAttribute) X(BindCol) \
    X(BindParameter) X(Fetch) X(SetPos) X(GetData) X(PrimaryKeys) X(PrimaryKeysW) X(Statistics) X(StatisticsW)
/* clang-format on */

struct unixodbc {
#define UNIXODBC_MEMBER(name) __typeof__(SQL##name) *(name);
    UNIXODBC_FUNCTIONS(UNIXODBC_MEMBER)
};

/* Filled by the first odbc_environment. */
extern struct unixodbc unixodbc;

/* A new environment, which the caller frees. Thread-safe. */
SQLHENV odbc_environment(struct err *err);

/* ODBC passes a number where an attribute's pointer goes. */
static inline SQLPOINTER odbc_number(uintptr_t number)
{
    return (SQLPOINTER)number; /* NOLINT(performance-no-int-to-ptr) */
}

/* `out` has room for a unit for each byte. Returns the number of units. */
size_t odbc_widen(SQLWCHAR *out, struct bytes text);
/* `out` has room for three bytes for each unit. Half a pair of surrogates gives text that is not valid UTF-8. */
size_t odbc_narrow(char *out, const SQLWCHAR *units, size_t count);
/* Appends UTF-8 for text as a driver gave it. */
void odbc_add_text(struct buf *out, bool wide, struct bytes text);
/* Fills `room` with the text as a driver takes it, ended by a zero. NULL for NULL, and when memory runs out. */
void *odbc_argument(struct buf *room, bool wide, const char *text);

#endif
