/* build.h: runs a script's statements on the target. What the target refuses becomes a thing to do. */
#ifndef TOOLS_MIGRATE_TARGET_BUILD_H
#define TOOLS_MIGRATE_TARGET_BUILD_H

#include "tools/migrate/target/survey.h"

/* Makes what must be there before the rows. The tables bear SQL_UNFINISHED. */
MUST_USE bool build_tables(struct script *script, struct survey *survey, const char *request, struct err *err);

/* For a run that goes on after the rows: notes what is made already, and what was refused. */
MUST_USE bool build_recall(struct script *script, struct survey *survey, struct err *err);

/* Makes all the rest, with indexes on up to `channels` connections at once. */
MUST_USE bool build_rest(struct script *script, struct survey *survey, int channels, struct err *err);

#endif
