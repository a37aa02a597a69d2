#include "sql/apply/session.h"

bool change_session_set_savepoint(struct change_session *session, struct err *err)
{
    const char *savepoint = session->savepoint;
    session->savepoint = NULL;
    return !savepoint || sql_execute(session->conn, savepoint, NULL, err);
}

bool sql_feeder_open(struct sql_feeder *feeder, struct sql_conn *conn, struct err *err)
{
    struct sql_target *target = &feeder->target;
    size_t *sent = ARENA_NEW(&feeder->arena, size_t, target->schema.count);
    if (!sent)
        return err_no_memory(err);
    for (target->sent = sent; target->sent_count < target->schema.count; target->sent_count++)
        sent[target->sent_count] = target->sent_count;
    feeder->loader = conn->driver->open_loader(conn, target, err);
    return feeder->loader != NULL;
}

void sql_feeder_close(struct sql_feeder *feeder, struct sql_conn *conn)
{
    if (feeder->loader)
        conn->driver->close_loader(feeder->loader);
    batch_free(&feeder->batch);
    arena_free(&feeder->arena);
}
