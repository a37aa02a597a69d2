/* mask.h: the methods that hide a column's values. A masker belongs to one thread. */
#ifndef RULES_MASK_H
#define RULES_MASK_H

#include "job/table_rules.h"

struct masker;

/* What the mask makes of a field. */
struct field mask_field(const struct rule_member *mask, const struct field *clear);
/* Whether values that differ still do so. */
bool mask_keeps_distinct(const struct rule_member *mask);

struct masker *masker_new(const struct rule_member *mask, struct err *err);
void masker_free(struct masker *masker); /* Accepts NULL. */
/* NULL stays NULL. The new value lives in `arena`. */
MUST_USE bool masker_apply(struct masker *masker, struct value *value, struct arena *arena, struct err *err);

#endif
