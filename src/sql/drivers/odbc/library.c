#include "sql/drivers/odbc/library.h"

#include "base/shared_library.h"
#include "base/utf8.h"

_Static_assert(sizeof(SQLWCHAR) == 2, "wide text is UTF-16");

enum { HIGH_SURROGATE = 0xD800, LOW_SURROGATE = 0xDC00, SURROGATE_MASK = 0xFC00, FIRST_PAIR = 0x10000 };

struct unixodbc unixodbc;

SQLHENV odbc_environment(struct err *err)
{
#define SYMBOL(name) {"SQL" #name, offsetof(struct unixodbc, name)},
    static const struct shared_symbol symbols[] = {UNIXODBC_FUNCTIONS(SYMBOL){0}};
    static const char *const files[] = {"libodbc.so.2", "libodbc.so.1", NULL};
    static struct shared_library library = {.files = files, .symbols = symbols, .functions = &unixodbc};
    SQLHENV environment = NULL;
    if (!shared_library_load(&library, err))
        return NULL;
    if (!SQL_SUCCEEDED(unixodbc.AllocHandle(SQL_HANDLE_ENV, NULL, &environment))) {
        err_record(err, ERR_FATAL, "unixODBC cannot start");
        return NULL;
    }
    (void)unixodbc.SetEnvAttr(environment, SQL_ATTR_ODBC_VERSION, odbc_number(SQL_OV_ODBC3), 0);
    return environment;
}

size_t odbc_widen(SQLWCHAR *out, struct bytes text)
{
    size_t count = 0;
    while (text.size > 0) {
        if ((unsigned char)*text.data < 0x80) {
            out[count++] = (SQLWCHAR)*text.data++;
            text.size--;
            continue;
        }
        uint32_t point = utf8_take(&text);
        if (point >= FIRST_PAIR) {
            out[count++] = (SQLWCHAR)(HIGH_SURROGATE + ((point - FIRST_PAIR) >> 10));
            point = LOW_SURROGATE + (point & 0x3FF);
        }
        out[count++] = (SQLWCHAR)point;
    }
    return count;
}

size_t odbc_narrow(char *out, const SQLWCHAR *units, size_t count)
{
    char *end = out;
    for (size_t i = 0; i < count; i++) {
        uint32_t point = units[i];
        if (point < 0x80) {
            *end++ = (char)point;
            continue;
        }
        if ((point & SURROGATE_MASK) == HIGH_SURROGATE && i + 1 < count &&
            (units[i + 1] & SURROGATE_MASK) == LOW_SURROGATE)
            point = FIRST_PAIR + ((point - HIGH_SURROGATE) << 10) + (units[++i] - LOW_SURROGATE);
        end = utf8_put(end, point);
    }
    return (size_t)(end - out);
}

void odbc_add_text(struct buf *out, bool wide, struct bytes text)
{
    if (!wide) {
        buf_add_bytes(out, text);
        return;
    }
    size_t count = text.size / sizeof(SQLWCHAR);
    char *end = buf_reserve(out, 3 * count);
    if (end)
        out->size += odbc_narrow(end, (const SQLWCHAR *)text.data, count);
}

void *odbc_argument(struct buf *room, bool wide, const char *text)
{
    if (!text || !wide)
        return (void *)text;
    struct bytes whole = {text, strlen(text) + 1};
    SQLWCHAR *units = utf8_valid(whole) ? (SQLWCHAR *)buf_reserve(room, whole.size * sizeof *units) : NULL;
    if (units)
        odbc_widen(units, whole);
    return units;
}
