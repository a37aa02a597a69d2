/* fill.h: --data-only: readies tables that exist for the source's rows.
 *
 * The rows have the effects of the source's triggers in them already, so the target's triggers are stopped while they
 * are loaded. The journal has what starts them again, should this process die. */
#ifndef TOOLS_MIGRATE_TARGET_FILL_H
#define TOOLS_MIGRATE_TARGET_FILL_H

#include "tools/migrate/target/survey.h"

enum fill_state {
    FILL_NEW,
    FILL_AGAIN,  /* An earlier run has loaded some rows. */
    FILL_LOADED, /* It has loaded them all. */
};

/* Finds each table in the target, in another letter case if need be, and notes that in the survey's names. A table that
 * is missing, or has rows that are not ours, is ERR_CONFIG. Changes nothing. */
MUST_USE bool fill_check(const struct catalog *catalog, const struct survey *survey, const char *request,
                         enum fill_state *state, struct err *err);
MUST_USE bool fill_begin(const struct catalog *catalog, struct survey *survey, const char *request,
                         enum fill_state state, struct err *err);
/* Starts the triggers that the journal lists as stopped. */
MUST_USE bool fill_resume_triggers(struct survey *survey, struct err *err);

#endif
