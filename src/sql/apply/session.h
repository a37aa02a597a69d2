/* session.h: the connection on which changes are applied, and what the parts of the applier need to use it. */
#ifndef SQL_APPLY_SESSION_H
#define SQL_APPLY_SESSION_H

#include "sql/change_dialect.h"
#include "sql/conn.h"

struct change_session {
    struct sql_conn *conn;
    const char *savepoint; /* The statement that sets the next savepoint; NULL while the last one still serves. */
    struct arena scratch;  /* For the set in hand. */
};

/* Sets a savepoint if one is due, so that the rest of the attempt can be undone. */
MUST_USE bool change_session_set_savepoint(struct change_session *session, struct err *err);

/* A statement or a staging table, with the batch that feeds it. */
struct sql_feeder {
    struct sql_target target;
    struct sql_loader *loader;
    struct batch batch;
    struct arena arena;
};

/* Opens the loader of a feeder whose target has its name, table and schema. All its fields are sent. */
MUST_USE bool sql_feeder_open(struct sql_feeder *feeder, struct sql_conn *conn, struct err *err);
void sql_feeder_close(struct sql_feeder *feeder, struct sql_conn *conn);

#endif
