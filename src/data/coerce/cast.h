/* cast.h: turns batches of one schema into batches that a target holds exactly. A cast belongs to one thread. */
#ifndef DATA_COERCE_CAST_H
#define DATA_COERCE_CAST_H

#include "rowferry/plugin.h"

struct cast;

/* ERR_CONFIG if the schemas differ in width, or if no value of some column could ever fit. */
MUST_USE bool cast_check(const struct schema *from, const struct schema *to, struct err *err);

/* `to` may be NULL: see `struct target`. The host gives the text rules and counts the changes. */
struct cast *cast_new(const struct schema *from, const struct schema *to, struct fit_rules options,
                      const struct host *host, struct err *err);
void cast_free(struct cast *cast); /* Accepts NULL. */

/* From now on a value that does not fit stays as it is, and its row is not marked. */
void cast_keep_misfits(struct cast *cast);

/* Converts the values, and marks each row that has one which does not fit. */
MUST_USE bool cast_apply(struct cast *cast, struct batch *batch, struct err *err);

/* For a writer that has itself made the batch's values text by these rules. */
void cast_count_cut_times(const struct host *host, const struct batch *batch, const struct text_rules *rules);

#endif
