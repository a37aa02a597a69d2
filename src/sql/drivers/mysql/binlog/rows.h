/* rows.h: turns the images of a rows event into the values that a snapshot would give. */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_ROWS_H
#define SQL_DRIVERS_MYSQL_BINLOG_ROWS_H

#include "base/text/charset.h"
#include "change/event.h"
#include "codec/wire.h"
#include "sql/drivers/mysql/binlog/events.h"
#include "sql/drivers/mysql/binlog/table.h"

struct my_charset;

/* How to read a table's rows: what its map says, joined with its definition. */
struct row_plan {
    const struct event_table *table;
    struct column_plan *columns; /* The table's fields, then any that only the log has. */
    size_t column_count;
    size_t version_end; /* The column that tells a versioned table's old rows, or SIZE_MAX. */
};

/* A table as the plan needs it. */
struct row_source {
    const struct binlog_table *table;
    const struct event_table *described;
    const struct my_charset **charsets; /* By column; NULL where no conversion is needed. */
    bool old_json;                      /* The server shows JSON as MySQL 5.7 does. */
};

/* Fails if the map's layout does not fit the definition. */
const struct row_plan *rows_plan(const struct row_source *source, struct bytes layout, struct arena *arena,
                                 struct err *err);

/* A zeroed reader is ready for use, and has no rows. */
struct row_reader {
    const struct row_plan *plan;
    struct binlog_rows rows;
    struct wire in;
    struct buf cells; /* Two images, and which of their values are present. */
    struct value *values[2];
    uint8_t *present[2];
    size_t present_count[2];
    struct buf inflated, text;
    struct arena arena; /* The values of one row. */
    struct charset *converter;
    const struct my_charset *converted; /* What the converter reads. */
};

/* The event's bytes must outlast its rows. */
MUST_USE bool rows_start(struct row_reader *reader, const struct row_plan *plan, const struct binlog_rows *rows,
                         struct err *err);

static inline bool rows_remain(const struct row_reader *reader)
{
    return reader->in.at != reader->in.end;
}

/* Reads one row into the members of an EVENT_CHANGE, which last until the next call. `*shown` is false for a row of
 * a versioned table's history. */
MUST_USE bool rows_next(struct row_reader *reader, struct change_event *event, bool *shown, struct err *err);
void rows_free(struct row_reader *reader);

#endif
