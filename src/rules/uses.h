/* uses.h: notes what each rule applies to, over all of a job's tables. A rule that applies to nothing is probably
 * misspelt, and then what it was to hide would arrive. */
#ifndef RULES_USES_H
#define RULES_USES_H

#include "job/table_rules.h"

struct rule_uses;

struct rule_uses *rule_uses_new(const struct table_rules *rules); /* NULL when memory runs out. */
void rule_uses_free(struct rule_uses *uses);                      /* Accepts NULL. */
const struct table_rules *rule_uses_rules(const struct rule_uses *uses);

/* `found` are the rules that match the table. It keeps copies of the names, to suggest the one that was meant. */
MUST_USE bool rule_uses_note_table(struct rule_uses *uses, struct table_name name, const struct schema *schema,
                                   struct matching_rules found, struct err *err);
void rule_uses_note_member(struct rule_uses *uses, const struct rule_member *member);
void rule_uses_note_cursor(struct rule_uses *uses, const struct table_rule *rule);

/* ERR_CONFIG for the first rule, or part of one, that was not used and is not optional; and if a rule's `target` gives
 * two tables one name. */
MUST_USE bool rule_uses_check(struct rule_uses *uses, struct err *err);

/* Puts the member's place in the job before the error. Gives false. */
bool rule_member_blame(const struct rule_member *member, struct err *err);

#endif
