/* log.h: what a driver provides so that a job can follow a database's log of changes.
 *
 * A position is a JSON object. Its member "log" is the driver's own note of a place between two transactions, and of
 * the server. Its member "table:NAME", with NAME as `struct log_table` has it, says that the table is tracked; the
 * value is the driver's own, and null once it no longer is. The log gives the changes of tracked tables alone.
 *
 * All calls are for the planning thread, except where a comment says otherwise. */
#ifndef SQL_CAPTURE_LOG_H
#define SQL_CAPTURE_LOG_H

#include "change/event.h"
#include "sql/pool.h"
#include "sql/snapshot_dialect.h"

struct log_table {
    const char *name;     /* SCHEMA.TABLE, without quotes. In MySQL the schema is the database. */
    const char *sql_name; /* Quoted as SQL needs it. */
    bool with_children;   /* The job reads it with the rows of any tables that inherit from it. */
};

/* One job's use of a database's log. All of it outlives the calls. */
struct log_job {
    struct sql_pool *pool;
    struct sql_login *login;
    const char *name; /* At most 48 of a-z, 0-9 and _, the same in each run: for a slot, a publication, a server id. */
    /* Any thread: whether the job wants a table of this name, should one appear. */
    bool (*selects)(const void *context, const char *schema, const char *table);
    const void *context;
};

/* A setting or a privilege that keeps the job from following. */
struct log_fault {
    const char *what;
    const char *remedy; /* The statements, or the line of the server's configuration, that would mend it. */
};

struct log_faults {
    struct log_fault *items;
    size_t count;
};

/* A NULL text counts as memory that has run out. */
MUST_USE bool log_add_fault(struct log_faults *faults, struct log_fault fault, struct arena *arena, struct err *err);

/* Sets the error for a log that no longer has all changes since the position. The text says why. Gives false. */
bool log_refuse_gap(struct err *err, const char *fmt, ...) PRINTF_LIKE(2);

/* For `rowferry state show`. -1 is unknown. */
struct log_status {
    const char *position; /* In the server's own words. */
    int64_t bytes_behind, bytes_held, lag_micros;
    const char *problem; /* Why the job could not go on from there, or NULL. */
};

struct sql_log_dialect {
    /* Lists all that keeps the tables from being followed, and changes nothing. */
    bool (*check)(const struct log_job *job, const struct log_table *tables, size_t count, struct log_faults *faults,
                  struct arena *arena, struct err *err);
    /* Makes the server keep the log from now on, with these tables' changes in it. `position` is NULL in the job's
     * first run. It is called before each snapshot, and may be repeated. It never makes the source's own writes fail.
     */
    bool (*attach)(const struct log_job *job, const struct json *position, const struct log_table *tables, size_t count,
                   struct err *err);
    /* Removes all that `attach` has made on the server. */
    bool (*detach)(const struct log_job *job, struct err *err);

    /* Writes the member "log" for the server's present: all that has committed lies before it. */
    bool (*write_present)(const struct log_job *job, struct json_writer *json, struct err *err);
    /* Leaves the connections in transactions that show the tables exactly as they were at one place in the log, each as
     * `open` in `struct sql_snapshot_dialect` does. It writes that place as the member "log", and a member for each
     * table as it was there. At least the first connection gets the snapshot. It takes no global lock. */
    bool (*open_snapshot)(const struct log_job *job, const struct log_table *tables,
                          struct sql_snapshot_opening *opening, struct json_writer *json, struct err *err);

    /* Reader thread. Gives the events after `position`: up to the place in `until`, or without end if that is NULL. It
     * never skips: a purged log, a lost slot or another server is ERR_FATAL. A selected table that is not tracked comes
     * as SCHEMA_CREATED, unless `until` is a snapshot's place. Only such a place is exact: after one from
     * `write_present`, a few more transactions may come. */
    struct event_source *(*open)(const struct log_job *job, const struct json *position, const struct json *until,
                                 struct err *err);
    /* Optional. Any thread, while the source is open: all before `position` is durable in the target. The source tells
     * its server so at the latest when it is closed. */
    void (*confirm)(struct event_source *source, const struct json *position);
    bool (*read_status)(const struct log_job *job, const struct json *position, struct log_status *status,
                        struct arena *arena, struct err *err);
};

/* NULL if this build cannot follow that kind of database. */
const struct sql_log_dialect *sql_log_dialect_of(const struct sql_driver *driver);

/* Each exists only in a build with its library. */
extern const struct sql_log_dialect mysql_binlog, postgresql_wal;

#endif
