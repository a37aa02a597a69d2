/* A file format or a reader changes values where no cast sees it. What it counts is all that shows the change, since
 * the target holds just what the job would write again. */
#include "tools/verify/parts.h"

/* A plugin's count names only its column. */
static _Thread_local const struct feed *counting;

void verify_count_changes_for(const struct feed *feed)
{
    counting = feed;
}

static bool is_ignored(const struct feed *feed, const struct schema *schema, const char *column)
{
    bool named = false;
    for (size_t i = 0; i < schema->count; i++) {
        if (!schema->fields[i].name || strcmp(schema->fields[i].name, column) != 0)
            continue;
        named = true;
        for (size_t k = 0; k < feed->layout.count; k++)
            if (feed->layout.fields[k] == i)
                return false;
    }
    return named;
}

static void add_change(struct verified_table *table, const struct adjustment_report *change, struct arena *arena)
{
    for (size_t i = 0; i < table->change_count; i++) {
        struct adjustment_report *known = &table->changes[i];
        if (strcmp(known->column, change->column) == 0 && strcmp(known->what, change->what) == 0) {
            known->count += change->count;
            return;
        }
    }
    struct adjustment_report *grown = arena_grow(arena, table->changes, table->change_count, sizeof *grown);
    const char *column = arena_string(arena, change->column);
    if (!grown || !column) {
        table->error = "out of memory";
        return;
    }
    grown[table->change_count++] = (struct adjustment_report){column, change->what, change->count};
    table->changes = grown;
}

void verify_note_change(void *context, const struct host *host, const struct adjustment_report *change)
{
    struct verifier *verifier = context;
    /* What a transformer makes of a value is what the job means to write. */
    if (strcmp(host->side, "transformer") == 0)
        return;
    pthread_mutex_lock(&verifier->lock);
    const struct feed *feed = counting ? counting : verifier->reading;
    if (feed && !is_ignored(feed, counting && feed->written ? feed->written : feed->from, change->column))
        add_change(&feed->comparison->result, change, &verifier->arena);
    pthread_mutex_unlock(&verifier->lock);
}
