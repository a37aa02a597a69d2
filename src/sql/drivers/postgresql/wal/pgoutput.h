/* pgoutput.h: the messages of a logical replication stream, in version 1 of pgoutput's protocol. They point into the
 * bytes that were read. */
#ifndef SQL_DRIVERS_POSTGRESQL_WAL_PGOUTPUT_H
#define SQL_DRIVERS_POSTGRESQL_WAL_PGOUTPUT_H

#include "codec/wire.h"

/* The server's clock counts microseconds from 2000. */
#define PGOUTPUT_EPOCH INT64_C(946684800000000)

enum pgoutput_kind {
    PGOUTPUT_KEEPALIVE = 'k',
    PGOUTPUT_BEGIN = 'B',
    PGOUTPUT_COMMIT = 'C',
    PGOUTPUT_RELATION = 'R',
    PGOUTPUT_INSERT = 'I',
    PGOUTPUT_UPDATE = 'U',
    PGOUTPUT_DELETE = 'D',
    PGOUTPUT_TRUNCATE = 'T',
    PGOUTPUT_TYPE = 'Y',
    PGOUTPUT_ORIGIN = 'O',
};

/* So many values, columns or tables. Each of its kinds has a function below that takes the next. */
struct pgoutput_list {
    struct wire items;
    size_t count;
};

struct pgoutput_message {
    enum pgoutput_kind kind;
    /* Of a BEGIN, where its commit starts; of a COMMIT, where it ends; of a keepalive, how far the server has read. */
    uint64_t lsn;
    int64_t sent_at, committed_at; /* Microseconds since 1970. */
    bool wants_reply;
    uint32_t table;
    const char *schema, *name;
    bool has_old, whole_old;       /* Unless an old row is whole, the columns outside its key are NULL. */
    struct pgoutput_list old, row; /* Values. */
    struct pgoutput_list listed;   /* The columns of a RELATION, or the tables of a TRUNCATE. */
};

/* Checks the whole message, so that taking from its lists cannot fail. */
MUST_USE bool pgoutput_read(struct bytes data, struct pgoutput_message *message, struct err *err);

struct pgoutput_column {
    const char *name;
    uint32_t type;
    int32_t modifier;
};

enum pgoutput_value {
    PGOUTPUT_NULL = 'n',
    PGOUTPUT_TEXT = 't',
    PGOUTPUT_UNCHANGED = 'u', /* A long value that the update did not touch. */
};

struct pgoutput_column pgoutput_take_column(struct pgoutput_list *columns);
uint32_t pgoutput_take_table(struct pgoutput_list *tables);
enum pgoutput_value pgoutput_take_value(struct pgoutput_list *values, struct bytes *text);

#endif
