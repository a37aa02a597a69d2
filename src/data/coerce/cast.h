/* cast.h: converts batches from a source's schema to a target's. Each value arrives exactly, or is adjusted and
 * counted, or its row is rejected. A cast is planned once for each column, and belongs to one thread. coerce.h has the
 * rules for single values. */
#ifndef DATA_COERCE_CAST_H
#define DATA_COERCE_CAST_H

#include "rowferry/plugin.h"

struct cast;

/* ERR_CONFIG if the schemas differ in width, or if no value of some column could ever be stored. */
MUST_USE bool cast_check(const struct schema *from, const struct schema *to, struct err *err);

/* `to` may be NULL: see `struct target`. The host gives the text rules and counts the adjusted values. */
struct cast *cast_new(const struct schema *from, const struct schema *to, struct fit_rules options,
                      const struct host *host, struct err *err);
void cast_free(struct cast *cast); /* Accepts NULL. */

/* From now on, a value that the target cannot hold stays as it is, and its row is not rejected. */
void cast_keep_out_of_range(struct cast *cast);

/* Converts the values, and rejects each row with a value that the target cannot hold. */
MUST_USE bool cast_apply(struct cast *cast, struct batch *batch, struct err *err);

/* Counts the times that the rules' date patterns cut short, for a writer that formats its values itself. */
void cast_count_cut_times(const struct host *host, const struct batch *batch, const struct text_rules *rules);

#endif
