#include "rules/definition.h"

struct fitting {
    const struct mapping *mapping;
    struct table_definition *definition;
    struct arena *arena;
    bool failed;
};

/* Finds the next name in SQL that may be a column's, from `*at` on. `*written` is the name with its quotes. */
static bool next_name(const char **at, struct bytes *written, struct buf *name)
{
    while (**at) {
        const char *start = *at;
        bool quoted = strchr("'\"`", *start) != NULL, is_type = start[0] == ':' && start[1] == ':';
        buf_clear(name);
        if (quoted) {
            for (++*at; **at && (**at != *start || (*at)[1] == *start); ++*at) {
                *at += **at == *start;
                buf_add_char(name, **at);
            }
            *at += **at != '\0';
        } else {
            for (*at += is_type ? 2 : 0; is_word(**at) || (unsigned char)**at >= 0x80; ++*at)
                buf_add_char(name, **at);
            *at += *at == start;
        }
        *written = bytes_between(start, *at);
        if (name->size > 0 && *start != '\'' && !is_type && (quoted || **at != '('))
            return true;
    }
    return false;
}

/* Gives the SQL with the columns' new names. It clears `*holds` if the SQL uses a column whose values are not kept. */
static const char *fit_sql(struct fitting *fitting, const char *sql, bool *holds)
{
    const struct mapping *mapping = fitting->mapping;
    const char *dialect = fitting->definition->dialect, *copied = sql;
    AUTO_BUF out = {0};
    AUTO_BUF name = {0};
    struct bytes written;
    if (!sql)
        return NULL;
    for (const char *at = sql; next_name(&at, &written, &name);) {
        size_t source = schema_find_field(mapping->source, buf_text(&name));
        size_t field = mapping_find_source(mapping, source);
        *holds &= source == NO_FIELD || !mapping->hidden[source];
        if (field == NO_FIELD || mapping->result.fields[field].name == mapping->source->fields[source].name)
            continue;
        buf_add_bytes(&out, bytes_between(copied, written.data));
        buf_add_quoted(&out, bytes_of(mapping->result.fields[field].name),
                       dialect && word_is_in(dialect, "mysql mariadb") ? '`' : '"');
        copied = at;
    }
    if (copied == sql)
        return sql;
    buf_add_text(&out, copied);
    const char *kept = arena_string(fitting->arena, buf_text(&out));
    fitting->failed |= !kept || out.failed || name.failed;
    return kept;
}

/* Gives a column's new name. It clears `*holds` if the column is gone, or no longer tells rows apart. */
static const char *fit_name(const struct fitting *fitting, const char *name, bool *holds)
{
    const struct mapping *mapping = fitting->mapping;
    size_t source = name ? schema_find_field(mapping->source, name) : NO_FIELD;
    size_t field = mapping_find_source(mapping, source);
    *holds &= source == NO_FIELD || (field != NO_FIELD && mapping_keeps_distinct(mapping, field));
    return field == NO_FIELD ? name : mapping->result.fields[field].name;
}

static void leave_out(struct fitting *fitting, const char *kind, const char *name)
{
    struct err unused;
    struct table_extra extra = {.what = arena_printf(fitting->arena, "%s%s%s, since rules change its columns", kind,
                                                     name ? " " : "", name ? name : "")};
    fitting->failed |= !definition_add_extra(fitting->definition, extra, fitting->arena, &unused);
}

/* A copy that may be changed: the reader keeps the original. NULL if there are no items, or memory runs out. */
static void *copy_items(struct fitting *fitting, const void *items, size_t count, size_t size)
{
    char *copy = NULL;
    for (size_t i = 0; i < count && !fitting->failed; i++) {
        copy = arena_grow(fitting->arena, copy, i, size);
        fitting->failed |= !copy;
    }
    if (copy)
        memcpy(copy, items, count * size);
    return copy;
}

static struct column_definition fit_column(struct fitting *fitting, size_t field)
{
    const struct mapped_column *mapped = &fitting->mapping->columns[field];
    const struct field *result = &fitting->mapping->result.fields[field];
    if (mapped->source == NO_FIELD)
        return (struct column_definition){*result, .not_null = mapped->constant && !mapped->mask};
    struct column_definition column = fitting->definition->columns[mapped->source];
    if (mapped->expression)
        return (struct column_definition){*result, .comment = column.comment};
    if (mapped->mask && mapped->mask->method != MASK_NULL) {
        struct column_definition masked = {*result, .comment = column.comment, .not_null = column.not_null};
        /* A server describes a result's text as longer than the column is. */
        if (mapped->mask->method >= MASK_FIRST && masked.field.length > 0)
            masked.field.length = column.field.length;
        return masked;
    }
    column.field.name = result->name;
    if (mapped->mask) {
        column.field.flags &= ~(unsigned)FIELD_NOT_NULL;
        return (struct column_definition){column.field, .comment = column.comment, .own_type = column.own_type};
    }
    bool holds = true;
    column.formula_sql = fit_sql(fitting, column.formula_sql, &holds);
    if (!holds)
        column.formula_sql = NULL;
    return column;
}

static bool fit_index(struct fitting *fitting, struct index_definition *index)
{
    bool holds = true;
    index->parts = copy_items(fitting, index->parts, index->part_count, sizeof *index->parts);
    for (size_t i = 0; index->parts && i < index->part_count; i++) {
        struct index_part *part = &index->parts[i];
        size_t source = part->column ? schema_find_field(fitting->mapping->source, part->column) : NO_FIELD;
        if (source != NO_FIELD && fitting->mapping->hidden[source]) {
            holds &= index->kind == INDEX_ORDERED;
            *part = (struct index_part){part->column, .descending = part->descending};
        }
        part->column = fit_name(fitting, part->column, &holds);
        part->expression_sql = fit_sql(fitting, part->expression_sql, &holds);
    }
    index->condition_sql = fit_sql(fitting, index->condition_sql, &holds);
    index->own_form = fit_sql(fitting, index->own_form, &holds);
    if (!holds)
        leave_out(fitting, index->primary ? "the primary key" : "index", index->primary ? NULL : index->name);
    return holds;
}

static bool fit_foreign_key(struct fitting *fitting, struct foreign_key *key)
{
    bool holds = true;
    key->columns = (const char **)copy_items(fitting, (void *)key->columns, key->column_count, sizeof(const char *));
    for (size_t i = 0; key->columns && i < key->column_count; i++) {
        const char *before = key->columns[i];
        key->columns[i] = fit_name(fitting, before, &holds);
        /* That text names the parent's columns too, which these rules do not rename. */
        if (strcmp(key->columns[i], before) != 0)
            key->own_form = NULL;
    }
    if (!holds)
        leave_out(fitting, "foreign key", key->name);
    return holds;
}

static bool fit_check(struct fitting *fitting, struct check_definition *check)
{
    size_t source = check->column ? schema_find_field(fitting->mapping->source, check->column) : NO_FIELD;
    bool holds = source == NO_FIELD || !fitting->mapping->hidden[source];
    check->column = fit_name(fitting, check->column, &holds);
    if (!check->of_type)
        check->condition_sql = fit_sql(fitting, check->condition_sql, &holds);
    if (!holds)
        leave_out(fitting, "check", check->name);
    return holds;
}

static void fit_attachments(struct fitting *fitting)
{
    struct table_definition *own = fitting->definition;
    size_t indexes = own->index_count, keys = own->foreign_key_count, checks = own->check_count;
    own->extras = copy_items(fitting, own->extras, own->extra_count, sizeof *own->extras);
    own->indexes = copy_items(fitting, own->indexes, indexes, sizeof *own->indexes);
    own->foreign_keys = copy_items(fitting, own->foreign_keys, keys, sizeof *own->foreign_keys);
    own->checks = copy_items(fitting, own->checks, checks, sizeof *own->checks);
    own->index_count = own->foreign_key_count = own->check_count = 0;
    for (size_t i = 0; !fitting->failed && i < indexes; i++)
        if (fit_index(fitting, &own->indexes[i]))
            own->indexes[own->index_count++] = own->indexes[i];
    for (size_t i = 0; !fitting->failed && i < keys; i++)
        if (fit_foreign_key(fitting, &own->foreign_keys[i]))
            own->foreign_keys[own->foreign_key_count++] = own->foreign_keys[i];
    for (size_t i = 0; !fitting->failed && i < checks; i++)
        if (fit_check(fitting, &own->checks[i]))
            own->checks[own->check_count++] = own->checks[i];
}

bool mapping_define(const struct mapping *mapping, struct table_definition *definition, struct arena *arena,
                    struct err *err)
{
    struct fitting fitting = {mapping, definition, arena, false};
    struct column_definition *columns = ARENA_NEW(arena, struct column_definition, mapping->result.count);
    if (!columns)
        return err_no_memory(err);
    for (size_t i = 0; i < mapping->result.count; i++)
        columns[i] = fit_column(&fitting, i);
    fit_attachments(&fitting);
    bool partitions_hold = true, filter_holds = true;
    definition->own_partitions = fit_sql(&fitting, definition->own_partitions, &partitions_hold);
    if (!partitions_hold)
        definition->own_partitions = NULL;
    definition->filter_sql = fit_sql(&fitting, definition->filter_sql, &filter_holds);
    /* A writer could not tell which of its rows such a filter covers. */
    definition->transformed |= !filter_holds;
    definition->own_form = NULL;
    definition->columns = columns;
    definition->column_count = mapping->result.count;
    return !fitting.failed || err_no_memory(err);
}

bool mapping_has_masks(const struct mapping *mapping)
{
    for (size_t i = 0; i < mapping->result.count; i++)
        if (mapping->columns[i].mask)
            return true;
    return false;
}

bool mapping_check_formulas(const struct mapping *mapping, const struct table_definition *source, const char *table,
                            struct err *err)
{
    AUTO_BUF name = {0};
    struct bytes written;
    for (size_t i = 0; i < mapping->result.count; i++) {
        if (!mapped_column_is_plain(&mapping->columns[i]))
            continue;
        const struct column_definition *column = &source->columns[mapping->columns[i].source];
        for (const char *at = column->formula_sql; at && next_name(&at, &written, &name);) {
            size_t input = mapping_find_source(mapping, schema_find_field(mapping->source, buf_text(&name)));
            if (input != NO_FIELD && mapping->columns[input].mask)
                return err_set(err, ERR_CONFIG,
                               "%s computes %s from %s, so that would give it away; mask it too, leave it out, or keep "
                               "it with \"values\": {\"%s\": \"value\"}",
                               table, column->field.name, buf_text(&name), column->field.name) ||
                       rule_member_blame(mapping->columns[input].mask, err);
        }
    }
    return buf_ok(&name, err);
}
