/* phases.h: runs the steps of a script's phases. A step that the target refuses is no failure: it is STEP_REFUSED, and
 * has the reason. */
#ifndef TOOLS_MIGRATE_TARGET_PHASES_H
#define TOOLS_MIGRATE_TARGET_PHASES_H

#include "tools/migrate/target/survey.h"

/* Runs the phase's pending steps, and then those of phase_retry. */
MUST_USE bool phase_run(struct script *script, struct survey *survey, enum sql_phase phase, struct err *err);
/* Runs the phase's pending steps, those of several tables at once. Where that gains nothing, it leaves them to
 * phase_run. */
MUST_USE bool phase_run_at_once(struct script *script, struct survey *survey, enum sql_phase phase, int channels,
                                struct err *err);
/* Tries the refused objects up to that phase again, until no more succeed: what they need may be there now. */
MUST_USE bool phase_retry(struct script *script, struct survey *survey, enum sql_phase phase, struct err *err);

/* Runs statements as one. `*done` is false if the target refuses them, and `err` then says why. */
MUST_USE bool phase_try(struct sql_conn *conn, const char *sql, bool *done, struct err *err);

/* SQLite syncs its file at each commit, so there these put a transaction around many statements. */
MUST_USE bool phase_begin(struct sql_conn *conn, struct err *err);
MUST_USE bool phase_commit(struct sql_conn *conn, struct err *err);

#endif
