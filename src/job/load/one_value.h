/* one_value.h: what text may stand for a variable whose sender is not trusted to rewrite the job. The rule follows from
 * where the variable stands: in SQL, in an address, in a path, or in free text. */
#ifndef JOB_LOAD_ONE_VALUE_H
#define JOB_LOAD_ONE_VALUE_H

#include "job/load/load.h"

/* What `job.variables` says that a variable holds. */
enum variable_kind { VARIABLE_VALUE, VARIABLE_SQL, VARIABLE_PATH, VARIABLE_JSON };

struct variable_place {
    const char *key;     /* The key of the JSON string in which the variable stands, or "" if it is part of a key. */
    struct bytes before; /* That string's text before the variable. */
    bool secret;         /* The whole string is a secret. */
    bool sql;            /* The string is SQL, though its key does not say so. */
    bool expression;     /* The string is an expression, as a transformer takes. */
};

/* Whether `before` ends inside `${env:`, `${file:` or `${date:`. */
bool one_value_in_reference(struct bytes before);

/* Appends `value` in the form in which it stays one value at that place. Otherwise ERR_CONFIG, which says what may
 * stand there and never quotes the value. */
MUST_USE bool one_value_add(struct buf *out, const struct job_variable *variable, enum variable_kind kind,
                            const struct variable_place *place, struct err *err);

#endif
