/* table_rules.h: the job's `tables`, read and checked: rules for each table or pattern. docs/rules.md describes them,
 * and src/rules/ applies them. Only one thread at a time may match names; the rest is read-only. */
#ifndef JOB_TABLE_RULES_H
#define JOB_TABLE_RULES_H

#include "base/text/table_pattern.h"
#include "rowferry/plugin.h"

/* The keys of a rule that map columns' names to something. */
enum column_rule_kind { RULE_COLUMNS, RULE_VALUES, RULE_MASK, RULE_ADD, RULE_TYPES, RULE_KINDS };
extern const char *const column_rule_keys[RULE_KINDS];

/* The names in `columns` that stand for the parts of the source's name. */
#define NAME_COLUMNS "$database $schema $table"

enum mask_method { MASK_REDACT, MASK_NULL, MASK_HASH, MASK_SHA256, MASK_FIRST, MASK_LAST };

/* One member of such a map. */
struct rule_member {
    const struct table_rule *rule;
    enum column_rule_kind kind;
    const char *name, *text;
    enum mask_method method; /* For RULE_MASK, with the characters that it leaves. */
    size_t shown;
    size_t number; /* Counts through the members of all the rules. */
};

struct table_rule {
    size_t number;
    const char *path; /* In the job, for messages. */
    struct table_pattern pattern;
    const char *target, *where, *drop, *secret; /* Each may be NULL. */
    const char *undated_where;                  /* `where` before its date variables were filled. */
    bool optional;                              /* It need not match anything. */
    bool lists_columns;                         /* The columns that `columns` does not name are dropped. */
    bool whole;                                 /* An incremental job copies the table whole. */
    struct increment increment;                 /* Its column is NULL unless the rule names a cursor. */
    const struct rule_member *members;
    size_t member_count;
};

struct table_rules {
    struct table_rule *items;
    size_t count, member_count;
    /* For matching: the rules of one name, sorted by that, and then those with patterns. */
    const struct table_rule **sorted;
    size_t literal_count;
};

/* The keys of one rule. */
extern const struct opt table_rule_options[];

/* `list` is `job.tables`, and `undated` the same before its date variables were filled. `usual` has what a rule's
 * cursor does not say. An unknown key is ERR_CONFIG, since what it was to hide would arrive. `*rules` is NULL if there
 * are none; otherwise call table_rules_free, even if this fails. */
MUST_USE bool table_rules_read(const struct json *list, const struct json *undated, const struct increment *usual,
                               struct table_rules **rules, struct arena *arena, struct err *err);
void table_rules_free(struct table_rules *rules); /* Accepts NULL. */

/* Whether one of the rules in such a list names a cursor. */
bool table_rules_name_cursor(const struct json *list);

struct matching_rules {
    const struct table_rule **items; /* In the job's order. */
    size_t count;
};

MUST_USE bool table_rules_match(const struct table_rules *rules, struct table_name name, struct matching_rules *found,
                                struct arena *arena, struct err *err);
/* The first `target`, or NULL. */
const char *matching_rules_target(struct matching_rules found);

/* ERR_CONFIG if an object of the job has what looks like rules under a key that is not read. */
MUST_USE bool table_rules_check_misplaced(const struct json *object, const struct opt *options, const char *path,
                                          struct err *err);

#endif
