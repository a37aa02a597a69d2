#include "change/merges.h"

static bool keeps_name(const struct rule *rule)
{
    for (size_t part = 0; part < 3; part++)
        if (rule_name_column_target(rule, part))
            return true;
    return false;
}

/* Whether the rule cares about the parts in which the two names differ, as `shop_*.*` does about the database. */
static bool selects_by_difference(const struct rule *rule, const char *name, const char *other)
{
    struct change a = {0}, b = {0};
    AUTO_BUF probe = {0};
    change_set_name(&a, bytes_of(name));
    change_set_name(&b, bytes_of(other));
    for (size_t part = 0; part < 3; part++) {
        if (a.names[part].size == 0)
            continue;
        buf_add(&probe, ".", probe.size > 0);
        buf_add_bytes(&probe, bytes_equal(a.names[part], b.names[part]) ? a.names[part] : bytes_of("\x01"));
    }
    return !rule_matches(rule, buf_text(&probe));
}

/* Whether the job means to merge the two tables. An entry such as {"source": "t"} or {"source": "*.*"} takes prod.t and
 * test.t by accident. */
static bool job_merges(const struct rule *rule, const char *name, const struct rule *other_rule, const char *other)
{
    bool names_target = !is_blank(rule->config->target);
    if (rule != other_rule)
        return (names_target || keeps_name(rule)) && (!is_blank(other_rule->config->target) || keeps_name(other_rule));
    return keeps_name(rule) || (rule->is_pattern && (names_target || selects_by_difference(rule, name, other)));
}

/* The rule that takes a noted table to the same target as `source` today. The job may have changed since. */
static const struct rule *rule_of_sharer(const struct routing *routing, const struct change_source *source,
                                         const char *other)
{
    const struct rule *rule = rules_find(&routing->rules, other);
    if (!rule || rule->config->ignore)
        return NULL;
    const char *dot = strrchr(other, '.');
    const char *target = !is_blank(rule->config->target) ? rule->config->target : dot ? dot + 1 : other;
    bool shares = strcasecmp(target, source->target->name) == 0 || strcasecmp(target, source->target->table->name) == 0;
    return shares ? rule : NULL;
}

/* A tombstone's table is told from its key or its topic, which have only the last two parts of the name right. */
static bool may_be_same_table(const struct change *tombstone, const char *other)
{
    struct change noted = {0};
    change_set_name(&noted, bytes_of(other));
    struct bytes owner = tombstone->names[tombstone->names[1].size > 0];
    return bytes_equal(tombstone->names[2], noted.names[2]) &&
           (owner.size == 0 || bytes_equal(owner, noted.names[0]) || bytes_equal(owner, noted.names[1]));
}

static bool refuse_merge(const struct change_source *source, const char *other, struct err *err)
{
    const char *target = source->target->table->name;
    return err_set(err, ERR_FATAL,
                   "the changes of both %s and %s would go to %s. The job stops before this one. To leave %s out, put "
                   "{\"source\": \"%s\", \"ignore\": true} first in `tables`; to merge the two, put {\"source\": "
                   "\"*.%s\", \"target\": \"%s\"} there. A last entry {} takes all other tables by name",
                   other, source->name, target, source->name, source->name, source->names[2].data, target);
}

bool merges_admit(const struct routing *routing, struct notes *notes, struct change_source *source,
                  const struct change *change, struct err *err)
{
    struct note *note = notes_open(notes, SOURCES_NOTE, source->target->table->name);
    AUTO_BUF sharers = {0};
    size_t count = 0;
    bool listed = false;
    source->sources_note = note;
    if (!note)
        return err_no_memory(err);
    for (const char *other = NULL; (other = note_next(note, other));) {
        bool same = strcmp(other, source->name) == 0 || (change->is_tombstone && may_be_same_table(change, other));
        const struct rule *rule = same ? source->target->rule : rule_of_sharer(routing, source, other);
        if (!rule)
            continue;
        if (!same && !job_merges(source->target->rule, source->name, rule, other))
            return refuse_merge(source, other, err);
        buf_add(&sharers, other, strlen(other) + 1);
        listed |= same;
        count++;
    }
    if (change->is_tombstone)
        return true;
    if (!listed && count < 2)
        buf_add(&sharers, source->name, strlen(source->name) + 1);
    if (!buf_ok(&sharers, err))
        return false;
    note_replace(note, buf_bytes(&sharers));
    source->admitted = true;
    return true;
}

static bool is_name(const void *wanted, const char *name)
{
    return strcmp(wanted, name) == 0;
}

bool merges_was_applied(const struct notes *notes, const struct change_source *source)
{
    return notes_any(notes, SOURCES_NOTE, is_name, source->name);
}

bool merges_has_others(const struct routing *routing, const struct change_source *source)
{
    const struct change_target *own = source->target;
    const char *target = own->rule->config->target;
    for (size_t i = 0; !is_blank(target) && i < routing->rules.count; i++) {
        const struct rule *rule = &routing->rules.items[i];
        if (rule == own->rule ? rule->is_pattern && !is_blank(rule->config->source)
                              : rule->config->target && strcasecmp(rule->config->target, target) == 0)
            return true;
    }
    const char *first = note_next(source->sources_note, NULL);
    return first && note_next(source->sources_note, first);
}

/* A rule's source, cut at its last dot. The owner is the database or schema. */
struct source_halves {
    struct bytes owner, table;
};

static struct source_halves halves_of(const struct rule *rule)
{
    const char *source = is_blank(rule->config->source) ? "" : rule->config->source, *dot = strrchr(source, '.');
    return (struct source_halves){bytes_between(source, dot ? dot + 1 : source), bytes_of(dot ? dot + 1 : source)};
}

static bool has_wildcard(struct bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if (strchr("*?[(|+{", text.data[i]) || (text.data[i] == '\\' && text.data[i + 1] != '.'))
            return true;
    return false;
}

static bool same_any_case(struct bytes a, struct bytes b)
{
    return a.size == b.size && strncasecmp(a.data, b.data, a.size) == 0;
}

bool merges_tells_apart(const struct routing *routing, const struct change_source *source)
{
    const struct rule *own = source->target->rule;
    const char *target = own->config->target;
    bool keeps_owner = source->name_columns[0].field != NO_FIELD || source->name_columns[1].field != NO_FIELD,
         keeps_table = source->name_columns[2].field != NO_FIELD;
    if (is_blank(target) || (!keeps_owner && !keeps_table))
        return keeps_owner;
    struct source_halves mine = halves_of(own);
    for (const struct rule *rule = routing->rules.items; rule < routing->rules.items + routing->rules.count; rule++) {
        if (!rule->config->target || strcasecmp(rule->config->target, target) != 0)
            continue;
        struct source_halves other = halves_of(rule);
        bool shares_owner = rule == own ? mine.table.size == 0 || has_wildcard(mine.table)
                                        : same_any_case(mine.owner, other.owner),
             shares_table = rule == own ? has_wildcard(mine.owner) : same_any_case(mine.table, other.table);
        if ((shares_owner && !keeps_table) || (shares_table && !keeps_owner))
            return false;
    }
    return true;
}
