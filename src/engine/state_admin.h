/* state_admin.h: shows and changes a job's saved progress from outside a run, for `rowferry state`. */
#ifndef ENGINE_STATE_ADMIN_H
#define ENGINE_STATE_ADMIN_H

#include "base/buf.h"
#include "job/job.h"

enum state_action {
    STATE_SHOW,
    STATE_FORGET,
    STATE_FORGET_RUN, /* Forgets the unfinished run. The cursors stay. */
    STATE_MOVE,       /* Sets every cursor to `value`. */
    STATE_ACCEPT,     /* Keeps the cursors for a job that has changed. */
};

struct state_request {
    enum state_action action;
    const char *value;
};

/* For STATE_SHOW, `out` gets a JSON list with an object for each entry. The other actions fail with ERR_HELD during a
 * run. */
MUST_USE bool engine_state(const struct job *job, const struct state_request *request, struct buf *out,
                           struct err *err);

/* Whether the saved progress has an unfinished run of this very job's first entry. False also if it cannot be read. */
bool engine_has_unfinished_run(const struct job *job);

#endif
