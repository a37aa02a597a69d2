#include "engine/report/builder.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/assert.h"
#include "engine/report/counters.h"

struct report_builder {
    pthread_mutex_t lock; /* Guards the rest. */
    struct arena arena;
    struct table_report *tables;
    struct adjustment_report *adjustments;
    struct omission_report *omissions;
    size_t table_count, adjustment_count, omission_count;
    const char *cursors;
};

struct report_builder *report_builder_new(void)
{
    struct report_builder *builder = calloc(1, sizeof *builder);
    if (builder)
        pthread_mutex_init(&builder->lock, NULL);
    return builder;
}

void report_builder_free(struct report_builder *builder)
{
    if (!builder)
        return;
    pthread_mutex_destroy(&builder->lock);
    arena_free(&builder->arena);
    free(builder);
}

static bool add_adjustment(struct report_builder *builder, const struct adjustment_report *adjustment)
{
    ASSERT_HOLDS(&builder->lock);
    for (size_t i = 0; i < builder->adjustment_count; i++) {
        struct adjustment_report *known = &builder->adjustments[i];
        if (strcmp(known->column, adjustment->column) == 0 && strcmp(known->what, adjustment->what) == 0) {
            known->count += adjustment->count;
            return true;
        }
    }
    struct adjustment_report *grown =
        arena_grow(&builder->arena, builder->adjustments, builder->adjustment_count, sizeof *grown);
    const char *column = arena_string(&builder->arena, adjustment->column);
    if (!grown || !column)
        return false;
    builder->adjustments = grown;
    grown[builder->adjustment_count++] = (struct adjustment_report){column, adjustment->what, adjustment->count};
    return true;
}

bool report_add_adjustment(struct report_builder *builder, const struct adjustment_report *adjustment)
{
    pthread_mutex_lock(&builder->lock);
    bool added = add_adjustment(builder, adjustment);
    pthread_mutex_unlock(&builder->lock);
    return added;
}

static void add_omission(struct report_builder *builder, const char *table, const char *what)
{
    ASSERT_HOLDS(&builder->lock);
    for (size_t i = 0; i < builder->omission_count; i++)
        if (strcmp(builder->omissions[i].table, table) == 0 && strcmp(builder->omissions[i].what, what) == 0)
            return;
    struct omission_report *grown =
        arena_grow(&builder->arena, builder->omissions, builder->omission_count, sizeof *grown);
    struct omission_report copy = {arena_string(&builder->arena, table), arena_string(&builder->arena, what)};
    if (!grown || !copy.table || !copy.what)
        return;
    builder->omissions = grown;
    grown[builder->omission_count++] = copy;
}

void report_add_omission(struct report_builder *builder, const char *table, const char *what)
{
    pthread_mutex_lock(&builder->lock);
    add_omission(builder, table, what);
    pthread_mutex_unlock(&builder->lock);
}

void report_set_cursors(struct report_builder *builder, const char *cursors)
{
    pthread_mutex_lock(&builder->lock);
    builder->cursors = arena_string(&builder->arena, cursors);
    pthread_mutex_unlock(&builder->lock);
}

size_t report_count_tables(struct report_builder *builder)
{
    pthread_mutex_lock(&builder->lock);
    size_t count = builder->table_count;
    pthread_mutex_unlock(&builder->lock);
    return count;
}

/* A line that lost its error would make a failed table look finished. */
static const char *keep_error(struct report_builder *builder, const char *error)
{
    ASSERT_HOLDS(&builder->lock);
    const char *copy = arena_string(&builder->arena, error);
    return copy ? copy : "out of memory";
}

void report_add_table(struct report_builder *builder, const struct table_report *table)
{
    pthread_mutex_lock(&builder->lock);
    struct table_report *grown = arena_grow(&builder->arena, builder->tables, builder->table_count, sizeof *grown);
    struct table_report copy = *table;
    copy.source = arena_string(&builder->arena, table->source);
    copy.target = arena_string(&builder->arena, table->target);
    copy.error = table->error ? keep_error(builder, table->error) : NULL;
    if (grown && copy.source && copy.target) {
        builder->tables = grown;
        grown[builder->table_count++] = copy;
    }
    pthread_mutex_unlock(&builder->lock);
}

bool report_merge_table(struct report_builder *builder, size_t first_line, const struct table_report *table)
{
    pthread_mutex_lock(&builder->lock);
    size_t line = first_line;
    while (line < builder->table_count && strcmp(builder->tables[line].target, table->target) != 0)
        line++;
    bool found = line < builder->table_count;
    if (found)
        counters_add(&builder->tables[line].counters, &table->counters);
    pthread_mutex_unlock(&builder->lock);
    return found;
}

void report_fail_tables(struct report_builder *builder, size_t first_line, const char *error)
{
    pthread_mutex_lock(&builder->lock);
    const char *kept = keep_error(builder, error);
    for (size_t line = first_line; line < builder->table_count; line++)
        if (!builder->tables[line].error)
            builder->tables[line].error = kept;
    pthread_mutex_unlock(&builder->lock);
}

void report_date_tables(struct report_builder *builder, size_t first_line, const char *as_of)
{
    pthread_mutex_lock(&builder->lock);
    const char *kept = arena_string(&builder->arena, as_of);
    for (size_t line = first_line; line < builder->table_count; line++)
        builder->tables[line].as_of = kept;
    pthread_mutex_unlock(&builder->lock);
}

void report_fill(struct report_builder *builder, struct report *report)
{
    pthread_mutex_lock(&builder->lock);
    report->tables = builder->tables;
    report->table_count = builder->table_count;
    report->adjustments = builder->adjustments;
    report->adjustment_count = builder->adjustment_count;
    report->omissions = builder->omissions;
    report->omission_count = builder->omission_count;
    report->cursors = builder->cursors;
    pthread_mutex_unlock(&builder->lock);
}
