#include "sql/drivers/postgresql/wal/compare.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_listed_as(const struct wal_column *column, struct pgoutput_column listed)
{
    return strcmp(column->name, listed.name) == 0 && column->type == listed.type && column->modifier == listed.modifier;
}

bool compare_matches_log(const struct wal_table *table, struct pgoutput_list columns, size_t *sent)
{
    size_t index = 0;
    for (size_t i = 0; i < columns.count; i++) {
        struct pgoutput_column listed = pgoutput_take_column(&columns);
        while (index < table->column_count && table->columns[index].generated &&
               !is_listed_as(&table->columns[index], listed))
            index++;
        if (index == table->column_count || !is_listed_as(&table->columns[index], listed))
            return false;
        sent[i] = index++;
    }
    while (index < table->column_count && table->columns[index].generated)
        index++;
    return index == table->column_count;
}

static const struct wal_column *find_named(const struct wal_table *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (strcmp(table->columns[i].name, name) == 0)
            return &table->columns[i];
    return NULL;
}

static const struct wal_column *find_numbered(const struct wal_table *table, int64_t number)
{
    for (size_t i = 0; number > 0 && i < table->column_count; i++)
        if (table->columns[i].number == number)
            return &table->columns[i];
    return NULL;
}

/* The log lists columns by their numbers. A name is the one that the column had before, or the one that it has now. */
static int64_t find_number(const struct wal_table *first, const struct wal_table *second, const char *name,
                           int64_t previous)
{
    const struct wal_column *column = find_named(first, name);
    if (!column || column->number <= previous)
        column = find_named(second, name);
    return column && column->number > previous ? column->number : 0;
}

/* The log leaves generated columns out, so they stay where they are until the catalogue is asked. */
static void keep_generated(const struct wal_table *before, struct wal_table *after)
{
    for (size_t i = 0; i < before->column_count; i++) {
        const struct wal_column *column = &before->columns[i];
        if (!column->generated || find_named(after, column->name) || find_numbered(after, column->number))
            continue;
        size_t place = after->column_count++;
        for (; place > 0 && after->columns[place - 1].number > column->number; place--)
            after->columns[place] = after->columns[place - 1];
        after->columns[place] = *column;
    }
}

static size_t count_key(const struct wal_table *table)
{
    size_t count = 0;
    for (size_t i = 0; i < table->column_count; i++)
        count += table->columns[i].key_place > 0;
    return count;
}

bool compare_derive(const struct wal_table *before, struct pgoutput_list columns, const struct wal_table *present,
                    struct wal_table *after, struct arena *arena, struct err *err)
{
    size_t *sent = ARENA_NEW(arena, size_t, columns.count);
    *after = *before;
    after->columns = ARENA_NEW(arena, struct wal_column, columns.count + before->column_count);
    if (!sent || !after->columns)
        return err_no_memory(err);
    bool is_present = compare_matches_log(present, columns, sent);
    int64_t previous = 0;
    for (size_t i = 0; i < columns.count; i++) {
        struct pgoutput_column listed = pgoutput_take_column(&columns);
        int64_t number =
            is_present ? present->columns[sent[i]].number : find_number(before, present, listed.name, previous);
        const struct wal_column *old = number ? find_numbered(before, number) : find_named(before, listed.name);
        struct wal_column *column = &after->columns[i];
        *column = old ? *old : (struct wal_column){0};
        column->name = listed.name;
        column->number = number;
        column->type = listed.type;
        column->modifier = listed.modifier;
        after->uncertain |= number == 0;
        previous = MAX_OF(previous, number);
    }
    after->column_count = columns.count;
    keep_generated(before, after);
    /* What is left of a key that has lost a column identifies no row. */
    bool key_is_whole = count_key(after) == count_key(before);
    for (size_t i = 0; !key_is_whole && i < after->column_count; i++)
        after->columns[i].key_place = 0;
    after->uncertain |= !key_is_whole;
    return true;
}

/* A column that takes a dropped one's name takes its place in a target too. */
static const struct wal_column *find_source(const struct wal_table *before, const struct wal_table *after,
                                            const struct wal_column *column)
{
    const struct wal_column *source = find_numbered(before, column->number);
    if (source)
        return source;
    source = find_named(before, column->name);
    return source && !find_numbered(after, source->number) ? source : NULL;
}

bool compare_columns(const struct wal_table *before, const struct wal_table *after, size_t *sources)
{
    bool differ = before->column_count != after->column_count;
    for (size_t i = 0; i < after->column_count; i++) {
        const struct wal_column *column = &after->columns[i], *old = find_source(before, after, column);
        sources[i] = old ? (size_t)(old - before->columns) : EVENT_NEW_COLUMN;
        differ |= !old || sources[i] != i || column->key_place != old->key_place || column->not_null != old->not_null ||
                  column->generated != old->generated ||
                  !is_listed_as(old, (struct pgoutput_column){column->name, column->type, column->modifier});
        /* The labels are part of what a target makes the column from. */
        differ |= old && column->labels && old->labels && strcmp(column->labels, old->labels) != 0;
    }
    return differ;
}

static int compare_parts(const void *a, const void *b)
{
    const struct wal_part *first = a, *second = b;
    return (first->oid > second->oid) - (first->oid < second->oid);
}

static const struct wal_part *find_part(const struct wal_table *table, const struct wal_part *part)
{
    return bsearch(part, table->parts, table->part_count, sizeof *part, compare_parts);
}

static bool keeps_its_files(const struct wal_table *before, const struct wal_table *present)
{
    for (size_t i = 0; i < before->part_count; i++) {
        const struct wal_part *part = find_part(present, &before->parts[i]);
        if (!part || part->file != before->parts[i].file)
            return false;
    }
    return true;
}

/* TRUNCATE and VACUUM FULL rewrite a table too, but alter no column. */
bool compare_fills_values(const struct wal_table *before, const struct wal_table *present, const size_t *sources)
{
    bool rewritten = !keeps_its_files(before, present), fills = before->uncertain;
    for (size_t i = 0; i < present->column_count; i++) {
        const struct wal_column *column = &present->columns[i];
        const struct wal_column *old = sources[i] == EVENT_NEW_COLUMN ? NULL : &before->columns[sources[i]];
        if (!old || old->version == 0)
            fills |= rewritten || column->filled;
        else if (old->number != column->number)
            fills = true;
        else
            fills |= old->version != column->version && (rewritten || old->generated);
        /* Renaming a label changes each value that has it. */
        fills |= old && old->labels && column->labels && !starts_with(column->labels, old->labels);
    }
    return fills;
}

/* The log has a partition's rows only from when it was attached. */
static bool came_with_rows(struct sql_conn *conn, const struct wal_part *part, bool *with_rows, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    *with_rows = true;
    if (part->file != part->oid)
        return true;
    if (!sql_runf(
            conn, &rows, err,
            "SELECT pg_catalog.pg_relation_size(oid), oid::pg_catalog.regclass FROM pg_catalog.pg_class WHERE oid "
            "= %" PRId64 " AND relfilenode = oid",
            part->oid))
        return false;
    *with_rows = !sql_cell(&rows, 0, 0) || sql_cell_int(&rows, 0, 0) > 0;
    if (!*with_rows || rows.rows == 0 || !part->born_attached)
        return true;
    if (!sql_runf(conn, &rows, err, "SELECT 1 FROM %s WHERE xmin = '%" PRId64 "'::xid LIMIT 1",
                  sql_cell_text(&rows, 0, 1), part->born_attached))
        return sql_may_go_on(conn, err);
    *with_rows = rows.rows > 0;
    return true;
}

/* The log has the TRUNCATE of a table, but not that of one partition. */
bool compare_moves_rows(struct sql_conn *conn, const struct wal_table *before, const struct wal_table *present,
                        bool *moves, struct err *err)
{
    *moves = before->published != present->published || (present->partitioned && !keeps_its_files(before, present));
    for (size_t i = 0; !*moves && i < present->part_count; i++)
        if (!find_part(before, &present->parts[i]) && !came_with_rows(conn, &present->parts[i], moves, err))
            return false;
    return true;
}
