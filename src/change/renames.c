/* A table's note has the number of columns in its last whole row, and then the target's columns which that row left
 * unfilled. That shows a rename as well as the full list of columns would, and keeps the position short. */
#include "change/renames.h"

#include <stdlib.h>

#define COLUMNS_NOTE "columns"

/* Where rows may be partial, a column that is missing proves nothing. Under "unknownColumns": "add" more rows are
 * taken as whole, since a false alarm then only means adding the column by hand. */
static bool shows_every_column(const struct routing *routing, const struct change *change)
{
    bool adding = routing->unknown_columns == UNKNOWN_ADD;
    if (!change->row.values)
        return false;
    switch (change->format) {
    case FORMAT_CANAL:
        return true;
    case FORMAT_DEBEZIUM:
        return change->row.values != change->key_names;
    case FORMAT_MAXWELL:
        return adding && !routing->absent_is_null;
    default:
        return adding && change->operation == ROW_INSERT;
    }
}

/* Marks the fields that the row fills. Gives the last of its columns that has no field, or NULL. */
static const char *mark_filled(struct change_source *source, const struct json *row, bool *filled)
{
    const char *unmapped = NULL;
    for (size_t part = 0; part < 3; part++)
        if (source->name_columns[part].field != NO_FIELD)
            filled[source->name_columns[part].field] = true;
    for (size_t i = 0; i < row->count; i++) {
        const struct source_column *bound = source_column_named(source, row->items[i].key);
        size_t field = bound ? bound->field : NO_FIELD;
        const char *target =
            field == NO_FIELD ? rule_target_column(source->target->rule, row->items[i].key.data) : NULL;
        if (target)
            field = schema_find_field(&source->table->schema, target);
        if (field != NO_FIELD)
            filled[field] = true;
        else
            unmapped = row->items[i].key.data;
    }
    return unmapped;
}

static bool was_unfilled(const struct note *note, const char *column)
{
    for (const char *name = note_next(note, NULL); name && (name = note_next(note, name));)
        if (strcmp(name, column) == 0)
            return true;
    return false;
}

static bool refuse_rename(const struct change_source *source, const char *gone, const char *come, struct err *err)
{
    const struct rule *rule = source->target->rule;
    const char *table = source->table->name;
    if (rule->lists_columns)
        return err_set(
            err, ERR_FATAL,
            "%s no longer has the column that fills %s.%s, and has one that is not listed, such as %s, so it "
            "may have been renamed. The job stops before this change; in %s.columns give %s its new source, "
            "or take it out, and run again",
            source->name, table, gone, come, rule->path, gone);
    return err_set(
        err, ERR_FATAL,
        "%s has a column %s that %s lacks, and no column %s, so that may have been renamed. The job stops "
        "before this change; run `ALTER TABLE %s RENAME COLUMN %s TO %s` on the target, or add the column %s "
        "there if it is another one, and run again",
        source->name, come, table, gone, table, gone, come, come);
}

static bool compare_row(const struct routing *routing, struct change_source *source, const struct json *row,
                        struct err *err)
{
    const struct schema *schema = &source->table->schema;
    struct note *note = source->columns_note;
    AUTO_ARENA arena = {0};
    AUTO_BUF now = {0};
    bool *filled = ARENA_NEW(&arena, bool, schema->count + 1);
    if (!filled)
        return err_no_memory(err);
    const char *unmapped = mark_filled(source, row, filled), *gone = NULL;
    size_t gone_count = 0;
    buf_printf(&now, "%zu%c", row->count, '\0');
    for (size_t i = 0; i < schema->count; i++) {
        const char *name = schema->fields[i].name;
        if (filled[i] || !rule_fills(source->target->rule, &schema->fields[i]))
            continue;
        buf_add(&now, name, strlen(name) + 1);
        if (!was_unfilled(note, name)) {
            gone = name;
            gone_count++;
        }
    }
    /* With no earlier row to compare, stop only before adding a column, which cannot be undone. */
    const char *width = note_next(note, NULL);
    bool has_new = width ? row->count + gone_count > strtoull(width, NULL, 10)
                         : routing->unknown_columns == UNKNOWN_ADD && !source->target->rule->lists_columns;
    if (gone && unmapped && has_new)
        return refuse_rename(source, gone, unmapped, err);
    if (!buf_ok(&now, err))
        return false;
    note_replace(note, buf_bytes(&now));
    return true;
}

bool renames_check(const struct routing *routing, struct notes *notes, struct change_source *source,
                   const struct change *change, struct err *err)
{
    /* A job that takes no new columns stops at a renamed one anyway. */
    bool takes_new_columns = routing->unknown_columns != UNKNOWN_STOP || source->target->rule->lists_columns;
    if (!takes_new_columns || source->table->takes_any_column || !shows_every_column(routing, change) ||
        source->checked_width == change->row.values->count)
        return true;
    if (!source->columns_note)
        source->columns_note = notes_open(notes, COLUMNS_NOTE, source->name);
    if (!source->columns_note)
        return err_no_memory(err);
    if (!compare_row(routing, source, change->row.values, err))
        return false;
    source->checked_width = change->row.values->count;
    return true;
}
