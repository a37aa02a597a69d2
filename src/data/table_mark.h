/* table_mark.h: "@table", which in some of a writer's options stands for each source table's name. */
#ifndef DATA_TABLE_MARK_H
#define DATA_TABLE_MARK_H

#include <string.h>

#include "rowferry/host.h"

#define TABLE_MARK "@table"

/* Refuses the mark in an option where it is not replaced: taken literally, it would put all tables in one place.
 * `value` may be NULL. */
MUST_USE static inline bool table_mark_refuse(const struct host *host, const char *key, const char *value,
                                              const char *advice, struct err *err)
{
    return !value || !strstr(value, TABLE_MARK) ||
           host_refuse(host, key, err, TABLE_MARK " is not replaced here, so all tables would go to one place; %s",
                       advice);
}

#endif
