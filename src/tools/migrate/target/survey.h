/* survey.h: what the target has already, and so how a migration may go on. It lives in the target's arena. */
#ifndef TOOLS_MIGRATE_TARGET_SURVEY_H
#define TOOLS_MIGRATE_TARGET_SURVEY_H

#include "tools/migrate/core/names.h"
#include "tools/migrate/core/script.h"
#include "tools/migrate/target/journal.h"

struct survey {
    struct migration_side *target;
    struct names *names;
    struct sql_listing listing;
    struct name_map tables; /* From a name as names.h quotes it, to its `struct sql_listed`. */
    struct sql_objects objects;
    struct name_map object_keys; /* From a key to its `struct sql_object`. */
    struct journal journal;
};

/* Reads the target, and changes nothing. `folds` says that it ignores the case of tables' names. */
MUST_USE bool survey_read(struct survey *survey, struct migration_side *target, struct names *names, bool folds,
                          struct err *err);

/* Refuses, as ERR_CONFIG, a script that meets a table or an object which is not ours. `*loaded` says that an earlier
 * run with the same `request` has made the tables and loaded them. */
MUST_USE bool survey_check(const struct survey *survey, const struct script *script, const char *request, bool *loaded,
                           struct err *err);

/* Drops the tables and the objects of an earlier run that did not load all its rows. `*dropped` counts them. */
MUST_USE bool survey_clear(const struct survey *survey, size_t *dropped, struct err *err);

#endif
