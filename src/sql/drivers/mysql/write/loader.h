/* loader.h: the state of one channel's writing to one table, which only that channel's thread uses.
 *
 * loader.c owns it, and sends each batch through load_data.h or insert.h. insert.h encodes its rows with execution.h.
 * Both then check the server's warnings with warnings.h. */
#ifndef SQL_DRIVERS_MYSQL_WRITE_LOADER_H
#define SQL_DRIVERS_MYSQL_WRITE_LOADER_H

#include "base/time/zone.h"
#include "sql/drivers/mysql/my.h"

/* INSERTs are prepared for 1, 2, 4 ... 1024 rows. */
enum { MY_INSERT_SIZES = 11, MY_PACKET_OVERHEAD = 64 };

struct my_loader {
    struct my_conn *conn;
    const struct sql_target *target;
    bool bulk;                     /* Whole batches go by LOAD DATA. */
    bool takes_empty_labels;       /* Strict mode is off for one row, which has an ENUM's empty value. */
    int needless_fallbacks;        /* Batches that LOAD DATA seemed to damage, but INSERT then stored. */
    const struct zone *fixed_zone; /* The session's zone, while my_load has set that to a fixed offset. */

    struct buf load_statement;
    struct buf data; /* The encoded rows of the statement that is being sent. */

    MYSQL_STMT *inserts[MY_INSERT_SIZES]; /* Each is prepared when it is first needed. */
    MYSQL_STMT *strict_insert;            /* For one row without IGNORE, where `inserts` have it. */
    struct buf activity;                  /* The INSERT for one row, which a message about a stall shows. */
};

/* A value as the server is to see it: an instant as the session's wall-clock time, bits as a number. */
static inline struct value my_loader_value(const struct my_loader *loader, const struct field *field,
                                           struct value value)
{
    if (value.type == TYPE_INSTANT)
        zone_to_local(loader->fixed_zone ? loader->fixed_zone : field->zone, &value.as.datetime);
    if (value.type != TYPE_BITS)
        return value;
    uint64_t number = 0;
    for (size_t i = 0; i < value.as.bytes.size; i++)
        number = number << 1 | (value.as.bytes.data[i] == '1');
    return (struct value){TYPE_UINT, {.natural = number}};
}

#endif
