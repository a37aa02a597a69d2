#include "sql/capture/log.h"

const struct sql_log_dialect *sql_log_dialect_of(const struct sql_driver *driver)
{
#if HAVE_MYSQL
    if (driver == &mysql_driver)
        return &mysql_binlog;
#endif
#if HAVE_POSTGRESQL
    if (driver == &postgresql_driver)
        return &postgresql_wal;
#endif
    (void)driver;
    return NULL;
}

bool log_add_fault(struct log_faults *faults, struct log_fault fault, struct arena *arena, struct err *err)
{
    struct log_fault *items = arena_grow(arena, faults->items, faults->count, sizeof fault);
    if (!items || !fault.what || !fault.remedy)
        return err_no_memory(err);
    items[faults->count++] = fault;
    faults->items = items;
    return true;
}

bool log_refuse_gap(struct err *err, const char *fmt, ...)
{
    AUTO_BUF reason = {0};
    va_list args;
    va_start(args, fmt);
    buf_vprintf(&reason, fmt, args);
    va_end(args);
    return err_set(err, ERR_FATAL, "the job would miss changes if it went on: %s; only a new copy can mend that",
                   buf_text(&reason));
}
