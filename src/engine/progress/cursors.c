#include "engine/progress/cursors.h"

#include "base/json/write.h"
#include "base/log.h"
#include "data/coerce/widening.h"
#include "engine/core/pipeline.h"
#include "engine/progress/leftovers.h"
#include "job/identity.h"
#include "rules/mapping.h"

static const struct json *find_by_name(const struct json *cursors, const char *name, size_t likely)
{
    for (size_t step = 0; step < cursors->count; step++) {
        const struct json *item = &cursors->items[(likely + step) % cursors->count];
        if (json_get(item, "table") && bytes_is(json_get(item, "table")->text, name))
            return item;
    }
    return NULL;
}

static bool reads_table(const struct source *source, const char *name)
{
    for (size_t i = 0; name && i < source->table_count; i++)
        if (strcmp(source->tables[i].name, name) == 0)
            return true;
    return false;
}

/* Finds a table's saved cursor by its name, or else by its position: a changed job that the user accepted may have
 * renamed or reordered its tables. A table that was looked up, or is named after the date, is matched only by name. */
static const struct json *find_item(const struct saved *saved, const struct json *cursors, size_t table)
{
    const struct transfer *transfer = saved->transfer;
    const struct source *source = &transfer->source;
    const char *name = source->tables[table].name;
    const struct json *own = cursors ? find_by_name(cursors, name, table) : NULL;
    if (own || !cursors || source->found || identity_source_is_dated(transfer->run->job, transfer->index))
        return own;
    return reads_table(source, json_get_string(&cursors->items[table], "table")) ? NULL : &cursors->items[table];
}

bool cursors_recall(const struct saved *saved, const struct earlier_run **earlier, struct err *err)
{
    struct transfer *transfer = saved->transfer;
    const struct source *source = &transfer->source;
    const struct json *cursors = json_get(saved->document, "cursors");
    *earlier = NULL;
    if (!cursors || !transfer->run->job->settings.incremental ||
        (cursors->count != source->table_count && !source->found))
        return true;
    struct earlier_run *runs = ARENA_NEW(&transfer->arena, struct earlier_run, source->table_count);
    for (size_t i = 0; runs && i < source->table_count; i++) {
        const struct json *item = find_item(saved, cursors, i);
        runs[i] =
            (struct earlier_run){json_get(item, "cursor") || json_get(item, "columns"), json_get(item, "columns")};
    }
    *earlier = runs;
    return runs || err_no_memory(err);
}

/* One table's entry in the list of cursors. */
struct item {
    const char *table;
    const char *text;            /* The new cursor that the reader gave, or NULL. */
    const struct json *cursor;   /* The saved cursor, which stays if there is no new one. May be NULL. */
    bool filled;                 /* Rows have been written to its target. */
    bool accepted;               /* `state reset` has set or accepted the cursor since the last run. */
    const char *rules;           /* The fingerprint of the rules under which the cursor was saved, or NULL. */
    const struct json *leftover; /* May be NULL. */
    const char *new_leftover;    /* Takes its place, unless it is NULL. */
    const struct json *columns;  /* As in `struct earlier_run`. */
    const struct schema *schema; /* Its fields take their place, unless it is NULL. */
};

/* Progress of release 0.1.0 does not say whether rows were written. They were if the cursor has seen rows,
 * unless a transformer may have filtered them. */
static struct item read_item(const struct saved *saved, const char *table, const struct json *stored)
{
    const struct json *cursor = json_get(stored, "cursor");
    bool filled = json_get(stored, "filled")
                      ? json_get_bool(stored, "filled")
                      : json_get_string(cursor, "newest") && saved->transfer->entry->transformer_count == 0 &&
                            saved->transfer->target.transactions;
    return (struct item){table,
                         NULL,
                         cursor,
                         filled,
                         json_get_bool(stored, "accepted"),
                         json_get_string(stored, "rules"),
                         json_get(stored, "leftover"),
                         .columns = json_get(stored, "columns")};
}

static void put_columns(struct json_writer *list, const struct schema *schema)
{
    json_begin_object(list, "columns");
    for (size_t i = 0; i < schema->count; i++)
        json_put_uint(list, schema->fields[i].name, field_fingerprint(&schema->fields[i]));
    json_end_object(list);
}

static void put_item(struct json_writer *list, struct item item)
{
    json_begin_object(list, NULL);
    json_put_string(list, "table", item.table ? item.table : "");
    if (item.text)
        json_put_raw(list, "cursor", item.text);
    else
        json_put_tree(list, "cursor", item.cursor);
    json_put_bool(list, "filled", item.filled);
    if (item.accepted)
        json_put_bool(list, "accepted", true);
    if (item.rules)
        json_put_string(list, "rules", item.rules);
    if (item.new_leftover)
        json_put_raw(list, "leftover", item.new_leftover);
    else if (item.leftover)
        json_put_tree(list, "leftover", item.leftover);
    if (item.schema)
        put_columns(list, item.schema);
    else if (item.columns)
        json_put_tree(list, "columns", item.columns);
    json_end_object(list);
}

static bool keep_list(struct saved *saved, struct json_writer *list, struct err *err)
{
    json_end_array(list);
    saved->next_cursors = buf_keep(list->out, &saved->transfer->arena, err);
    return saved->next_cursors != NULL;
}

/* Gives, by source table, whether its target has lost the rows that earlier runs wrote. */
static bool *find_emptied(struct saved *saved, const struct item *items, struct err *err)
{
    struct transfer *transfer = saved->transfer;
    const struct job *job = transfer->run->job;
    size_t count = transfer->source.table_count;
    bool *emptied = ARENA_NEW(&transfer->arena, bool, count + 1), any = false;
    if (!emptied) {
        err_no_memory(err);
        return NULL;
    }
    /* Progress that is kept apart from files lets each run have a folder of its own. */
    bool moves = identity_target_table_is_dated(job, transfer->index) ||
                 (job->settings.state.url && !transfer->target.transactions);
    for (size_t i = 0; transfer->writer->find_empty && !job->settings.staging && !moves && i < count; i++) {
        emptied[i] = items[i].filled && !transfer_failure_of(transfer, i);
        any |= emptied[i];
    }
    if (any && !transfer->writer->find_empty(transfer->writer_job, count, emptied, err))
        return NULL;
    return emptied;
}

static bool check_start(const struct target_facts *facts, const struct json *cursor, bool emptied, struct err *err)
{
    if (emptied)
        return err_set(err, ERR_CONFIG,
                       "its target has been emptied, so it lacks the rows behind the cursor; `rowferry state reset` "
                       "copies them again, and `rowferry state reset --accept` goes on without them. If others take "
                       "the rows away, set job.setting.incremental.staging to true");
    return !facts || !facts->needs_cursor || (cursor && cursor->kind != JSON_NULL) ||
           err_set(err, ERR_CONFIG,
                   "it has no cursor yet, and its target has rows already and no key to match them on; empty the "
                   "target, or add to it with --mode append (in a job, drop requireEmpty)");
}

static struct item start_item(const struct saved *saved, const struct json *cursors, size_t table)
{
    const struct transfer *transfer = saved->transfer;
    const char *name = transfer->source.tables[table].name;
    const struct json *stored = find_item(saved, cursors, table);
    const char *former = json_get_string(stored, "table");
    if (former && strcmp(former, name) != 0)
        log_warn("%s goes on from the cursor of %s; if it holds other rows, run `rowferry state reset`", name, former);
    if (stored && transfer->target.facts && transfer->target.facts[table].fresh) {
        log_warn("the target of %s is new or has new columns, so its cursor is forgotten and all its rows are read",
                 name);
        stored = NULL;
    }
    return read_item(saved, name, stored);
}

/* The rows that a filter or another column passed over lie behind the cursor for good. */
static bool check_rules(const struct ruled_table *ruled, const struct item *item, struct err *err)
{
    bool same = strcmp(item->rules ? item->rules : "", ruled->fingerprint ? ruled->fingerprint : "") == 0;
    return same || item->accepted || !(item->cursor || item->leftover) ||
           err_set(err, ERR_CONFIG,
                   "the rules for its cursor or its filter have changed since the cursor was saved; put them back, "
                   "keep the cursor with `rowferry state reset --accept`, or start again with `rowferry state reset`");
}

static bool take_leftover(struct saved *saved, size_t table, struct item *item, struct err *err)
{
    struct transfer *transfer = saved->transfer;
    const struct json *cursor = json_get(item->leftover, "cursor");
    item->text = cursor ? json_keep(cursor, &transfer->arena, err) : "null";
    if (item->text)
        transfer->pipelines[table].leftover = item->leftover;
    return item->text != NULL;
}

static bool is_hidden(const struct mapping *mapping, const char *column)
{
    for (size_t i = 0; mapping && i < mapping->source->count; i++) {
        const char *name = mapping->source->fields[i].name;
        struct bytes bare = bytes_of(column);
        if (bare.size > 2 && strchr("\"`[", *column))
            bare = (struct bytes){column + 1, bare.size - 2};
        if (mapping->hidden[i] && name && bytes_is_any_case(bare, name))
            return true;
    }
    return false;
}

/* Sets the item's new cursor. */
static bool open_window(struct saved *saved, size_t table, struct item *item, bool emptied, struct err *err)
{
    const struct transfer *transfer = saved->transfer;
    const struct job_settings *settings = &transfer->run->job->settings;
    const struct ruled_table *ruled = &transfer->pipelines[table].ruled;
    const struct target_facts *facts = transfer->target.facts ? &transfer->target.facts[table] : NULL;
    struct increment increment = ruled->increment ? *ruled->increment : settings->increment;
    increment.keyed = facts ? facts->keyed : transfer->target.keyed;
    increment.accepted = item->accepted;
    if (ruled->whole) {
        item->text = "null";
        return increment.keyed || settings->staging ||
               err_set(err, ERR_CONFIG,
                       "it is to be copied whole each time, which would double its rows, since they are not upserted "
                       "by a key; reload it in a job of its own");
    }
    if (!increment.column)
        return err_set(err, ERR_CONFIG,
                       "no rule names its cursor; give it one, copy it whole each time with \"incremental\": false, or "
                       "leave it out");
    increment.hidden = is_hidden(ruled->mapping, increment.column);
    if (!check_rules(ruled, item, err))
        return false;
    if (item->leftover && !emptied && leftovers_are_possible(saved))
        return take_leftover(saved, table, item, err);
    if (!check_start(facts, item->cursor, emptied, err))
        return false;
    return transfer->reader->advance(transfer->reader_job, table, &increment, item->cursor, &item->text, err);
}

static bool advance_table(struct saved *saved, size_t table, struct item *item, bool emptied, struct err *err)
{
    const struct transfer *transfer = saved->transfer;
    if (open_window(saved, table, item, emptied, err)) {
        item->accepted = false;
        item->rules = transfer->pipelines[table].ruled.fingerprint;
        item->leftover = NULL;
        item->schema = transfer->transformed.tables[table].schema;
        return true;
    }
    item->text = NULL;
    err_prefix(err, "job.setting.incremental: %s", item->table);
    return transfer_give_up(transfer, table, err);
}

bool cursors_advance(struct saved *saved, const struct json *cursors, struct err *err)
{
    struct transfer *transfer = saved->transfer;
    const struct source *source = &transfer->source;
    if (!transfer->run->job->settings.incremental)
        return true;
    if (cursors && cursors->count != source->table_count && !source->found)
        return err_set(err, ERR_CONFIG,
                       "the job %s has cursors for %zu tables, but reads %zu; start again with `rowferry state reset`",
                       saved->name, cursors->count, source->table_count);
    struct item *items = ARENA_NEW(&transfer->arena, struct item, source->table_count + 1);
    if (!items)
        return err_no_memory(err);
    for (size_t i = 0; i < source->table_count; i++)
        items[i] = start_item(saved, cursors, i);
    const bool *emptied = find_emptied(saved, items, err);
    if (!emptied)
        return false;
    /* Children come before their parents, so that a parent's window has every row that a child's window refers to. */
    for (size_t stage = transfer_stage_count(transfer); stage-- > 0;)
        for (size_t i = 0; i < source->table_count; i++)
            if (transfer_stage_of(transfer, i) == stage && !transfer_failure_of(transfer, i) &&
                !advance_table(saved, i, &items[i], emptied[i], err))
                return false;
    AUTO_BUF text = {0};
    struct json_writer list = json_compact(&text);
    json_begin_array(&list, NULL);
    for (size_t i = 0; i < source->table_count; i++)
        put_item(&list, items[i]);
    /* A pattern may miss a table in one run, such as while it is renamed. The table keeps its cursor for the next. */
    for (size_t i = 0; source->found && cursors && i < cursors->count; i++) {
        const char *name = json_get_string(&cursors->items[i], "table");
        if (name && !reads_table(source, name))
            put_item(&list, read_item(saved, name, &cursors->items[i]));
    }
    return keep_list(saved, &list, err);
}

bool cursors_close(struct saved *saved, struct err *err)
{
    struct transfer *transfer = saved->transfer;
    if (!saved->next_cursors || saved->offsets)
        return true;
    const struct json *before = json_get(saved->document, "cursors");
    /* A second call starts from the same list, since the first has put the failed tables' old cursors back. */
    if (!saved->planned_cursors)
        saved->planned_cursors = json_parse(&transfer->arena, bytes_of(saved->next_cursors), JSON_STRICT, err);
    const struct json *next = saved->planned_cursors;
    const struct leftover *leftovers = next ? leftovers_collect(saved, next, err) : NULL;
    if (!leftovers)
        return false;
    AUTO_BUF text = {0};
    struct json_writer list = json_compact(&text);
    json_begin_array(&list, NULL);
    for (size_t i = 0; i < next->count; i++) {
        bool read = i < transfer->source.table_count, failed = read && transfer_failure_of(transfer, i);
        struct item item = read_item(saved, json_get_string(&next->items[i], "table"),
                                     failed ? find_item(saved, before, i) : &next->items[i]);
        item.filled |= read && !failed && transfer->pipelines[i].counters.rows.written > 0;
        item.filled |= leftovers[i].has_rows;
        item.new_leftover = leftovers[i].text;
        if (item.new_leftover)
            item.rules = transfer->pipelines[i].ruled.fingerprint;
        put_item(&list, item);
    }
    return keep_list(saved, &list, err);
}

bool cursors_accept(struct saved *saved, const struct json *cursors, struct err *err)
{
    AUTO_BUF text = {0};
    struct json_writer list = json_compact(&text);
    json_begin_array(&list, NULL);
    for (size_t i = 0; i < cursors->count; i++)
        put_item(&list, (struct item){json_get_string(&cursors->items[i], "table"),
                                      .cursor = json_get(&cursors->items[i], "cursor"), .accepted = true,
                                      .leftover = json_get(&cursors->items[i], "leftover"),
                                      .columns = json_get(&cursors->items[i], "columns")});
    return keep_list(saved, &list, err);
}
