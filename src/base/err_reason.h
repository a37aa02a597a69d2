/* err_reason.h: gives a reason to a failure that has none. A plugin may fail and leave its error empty, which must not
 * pass for a success. */
#ifndef BASE_ERR_REASON_H
#define BASE_ERR_REASON_H

#include "rowferry/err.h"

/* A copy of the error, whose kind is never ERR_NONE. The error must have been zeroed before the call that failed. */
static inline struct err err_with_reason(const struct err *failure)
{
    struct err err = *failure;
    if (err.kind == ERR_NONE)
        err_record(&err, ERR_FATAL, "%s%sa plugin failed, and gave no reason", failure->text,
                   *failure->text ? ": " : "");
    return err;
}

#endif
