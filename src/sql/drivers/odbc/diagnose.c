/* A driver's diagnostic records, as errors of our kinds. */
#include "base/number/number.h"
#include "sql/drivers/odbc/odbc.h"

enum { MAX_RECORDS = 1000, MESSAGE_UNITS = 1024 };

struct record {
    char state[6];
    SQLINTEGER native;
    struct buf text;
};

static bool read_record(const struct odbc_conn *conn, SQLSMALLINT kind, SQLHANDLE handle, SQLSMALLINT number,
                        struct record *record)
{
    SQLWCHAR state[6] = {0}, message[MESSAGE_UNITS] = {0};
    SQLSMALLINT size = 0;
    SQLRETURN status =
        (SQLRETURN)(conn->wide ? unixodbc.GetDiagRecW(kind, handle, number, state, &record->native, message,
                                                      MESSAGE_UNITS, &size)
                               : unixodbc.GetDiagRec(kind, handle, number, (SQLCHAR *)record->state, &record->native,
                                                     (SQLCHAR *)message, MESSAGE_UNITS, &size));
    if (!SQL_SUCCEEDED(status))
        return false;
    for (size_t i = 0; conn->wide && i < sizeof record->state; i++)
        record->state[i] = (char)state[i];
    size_t units = (size_t)MIN_OF(MAX_OF(size, 0), MESSAGE_UNITS - 1);
    record->text.size = 0;
    odbc_add_text(&record->text, conn->wide, (struct bytes){(char *)message, units * (conn->wide ? 2 : 1)});
    return true;
}

/* `starts` is a list of classes and whole states. */
static bool state_is(const struct record *record, const char *starts)
{
    for (struct bytes rest = bytes_of(starts), start; bytes_next_part(&rest, ' ', &start);)
        if (strncmp(record->state, start.data, start.size) == 0)
            return true;
    return false;
}

static bool number_is(const struct record *record, const char *numbers)
{
    char digits[NUMBER_TEXT_MAX];
    *int_format(digits, record->native) = '\0';
    return numbers && record->native > 0 && url_word_index(numbers, digits) >= 0;
}

static bool is_dead(const struct odbc_conn *conn)
{
    SQLULEN dead = SQL_CD_FALSE;
    return conn->connected &&
           SQL_SUCCEEDED(unixodbc.GetConnectAttr(conn->handle, SQL_ATTR_CONNECTION_DEAD, &dead, 0, NULL)) &&
           dead == SQL_CD_TRUE;
}

static enum err_kind classify(struct odbc_conn *conn, const struct record *record)
{
    const struct odbc_dialect *dialect = conn->dialect;
    if (state_is(record, "22 23 27 44 P0001 01004 01S07") || number_is(record, dialect->dirty_errors))
        return ERR_DIRTY_ROW;
    /* After these nobody knows what became of the statement, so a COMMIT must not simply be repeated. */
    if (state_is(record, "08 57P0 40003 HYT0") || number_is(record, dialect->lost_errors) || is_dead(conn)) {
        conn->base.broken = true;
        return ERR_TRANSIENT;
    }
    if (state_is(record, "40 55P03") || number_is(record, dialect->transient_errors))
        return ERR_TRANSIENT;
    bool bad_sql = state_is(record, "42 3D 3F 07 37000 S0002 S0022 IM002") && !state_is(record, "42501");
    return bad_sql || number_is(record, dialect->config_errors) ? ERR_CONFIG : ERR_FATAL;
}

/* Without the names of the layers, such as "[unixODBC][Microsoft]", and on one line. */
static const char *tidy(struct buf *message)
{
    for (size_t i = 0; i < message->size; i++)
        if (message->data[i] == '\n' || message->data[i] == '\r')
            message->data[i] = ' ';
    const char *text = buf_text(message);
    while (*text == '[' && strchr(text, ']'))
        text = strchr(text, ']') + 1;
    return text + strspn(text, " ");
}

static bool check(struct odbc_conn *conn, SQLSMALLINT kind, SQLHANDLE handle, SQLRETURN status, struct err *err)
{
    if (status == SQL_SUCCESS || status == SQL_NO_DATA)
        return true;
    bool failed = status != SQL_SUCCESS_WITH_INFO, found = false;
    struct record record = {0};
    /* One row of an array that fails makes only a warning of the call, and a failure may start with remarks. */
    for (SQLSMALLINT number = 1; !found && number <= MAX_RECORDS && read_record(conn, kind, handle, number, &record);
         number++)
        found = !state_is(&record, "00 01 02") || state_is(&record, "01004 01S07") ||
                number_is(&record, conn->dialect->dirty_errors);
    if (found || (failed && read_record(conn, kind, handle, 1, &record))) {
        err_record(err, classify(conn, &record), "%s (SQLSTATE %s)", tidy(&record.text), record.state);
        err->native = record.native > 0 ? record.native : 0;
        memcpy(err->sqlstate, record.state, sizeof err->sqlstate);
    } else if (failed) {
        conn->base.broken = is_dead(conn);
        err_record(err, conn->base.broken ? ERR_TRANSIENT : ERR_FATAL, "the ODBC driver failed, and gave no reason");
    }
    buf_free(&record.text);
    return !found && !failed;
}

bool odbc_check(struct odbc_conn *conn, SQLHSTMT statement, SQLRETURN status, struct err *err)
{
    return check(conn, SQL_HANDLE_STMT, statement, status, err);
}

bool odbc_check_connection(struct odbc_conn *conn, SQLRETURN status, struct err *err)
{
    return check(conn, SQL_HANDLE_DBC, conn->handle, status, err);
}
