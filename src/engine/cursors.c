/* The cursors of an incremental job: one for each source table. */
#include "base/json/write.h"
#include "base/log.h"
#include "engine/run.h"
#include "job/identity.h"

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

/* A changed job that was accepted may list its tables in another order, or under other names.
 * A table that is named after the date is a new one each day. */
static const struct json *find_item(const struct transfer *transfer, const struct json *cursors, size_t table)
{
    const struct source *source = &transfer->source;
    const char *name = source->tables[table].name;
    const struct json *own = cursors ? find_by_name(cursors, name, table) : NULL;
    if (own || !cursors || source->found || identity_source_is_dated(transfer->run->job, transfer->index))
        return own;
    return reads_table(source, json_get_string(&cursors->items[table], "table")) ? NULL : &cursors->items[table];
}

/* One table's entry in the list of cursors. */
struct item {
    const char *table;
    const char *text;          /* The reader's cursor, */
    const struct json *cursor; /* or else this, which may be NULL too. */
    bool filled;               /* Rows have been written to its target. */
    bool accepted;             /* By `state reset`, since the last run. */
};

/* Progress of release 0.1.0 does not say whether rows were written. A table got those that were seen, unless a
 * transformer filtered them. */
static struct item read_item(const struct transfer *transfer, const char *table, const struct json *saved)
{
    const struct json *cursor = json_get(saved, "cursor");
    bool filled = json_get(saved, "filled")
                      ? json_get_bool(saved, "filled")
                      : json_get_string(cursor, "newest") && transfer->entry->transformer_count == 0 &&
                            transfer->target.transactions;
    return (struct item){table, NULL, cursor, filled, json_get_bool(saved, "accepted")};
}

static void add_item(struct buf *list, struct item item)
{
    buf_printf(list, "%s{\"table\":", list->size > 1 ? "," : "");
    json_write_string(list, bytes_of(item.table ? item.table : ""));
    buf_printf(list, ",\"cursor\":%s", item.text ? item.text : item.cursor ? "" : "null");
    if (!item.text && item.cursor)
        json_write(list, item.cursor, 0);
    buf_printf(list, ",\"filled\":%s%s}", item.filled ? "true" : "false", item.accepted ? ",\"accepted\":true" : "");
}

static bool keep_list(struct transfer *transfer, struct buf *list, struct err *err)
{
    buf_add_char(list, ']');
    transfer->saved.next_cursors = buf_keep(list, &transfer->arena, err);
    return transfer->saved.next_cursors != NULL;
}

/* Gives, by source table, whether its target has lost the rows that earlier runs wrote. */
static bool *find_emptied(struct transfer *transfer, const struct item *items, struct err *err)
{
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
    return !any || transfer->writer->find_empty(transfer->writer_job, count, emptied, err) ? emptied : NULL;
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

static struct item start_item(const struct transfer *transfer, const struct json *cursors, size_t table)
{
    const char *name = transfer->source.tables[table].name;
    const struct json *saved = find_item(transfer, cursors, table);
    const char *former = json_get_string(saved, "table");
    if (former && strcmp(former, name) != 0)
        log_warn("%s goes on from the cursor of %s; if it holds other rows, run `rowferry state reset`", name, former);
    if (saved && transfer->target.facts && transfer->target.facts[table].fresh) {
        log_warn("the target of %s is new, so its cursor is forgotten and all its rows are read", name);
        saved = NULL;
    }
    return read_item(transfer, name, saved);
}

static bool advance_table(struct transfer *transfer, size_t table, struct item *item, bool emptied, struct err *err)
{
    const struct target_facts *facts = transfer->target.facts ? &transfer->target.facts[table] : NULL;
    struct increment increment = transfer->run->job->settings.increment;
    increment.keyed = facts ? facts->keyed : transfer->target.keyed;
    increment.accepted = item->accepted;
    if (check_start(facts, item->cursor, emptied, err) &&
        transfer->reader->advance(transfer->reader_job, table, &increment, item->cursor, &item->text, err)) {
        item->accepted = false;
        return true;
    }
    item->text = NULL;
    err_prefix(err, "job.setting.incremental: %s", item->table);
    return transfer_give_up(transfer, table, err);
}

bool resume_advance(struct transfer *transfer, const struct json *cursors, struct err *err)
{
    const struct source *source = &transfer->source;
    if (!transfer->run->job->settings.increment.column)
        return true;
    if (cursors && cursors->count != source->table_count && !source->found)
        return err_set(err, ERR_CONFIG,
                       "the job %s has cursors for %zu tables, but reads %zu; start again with `rowferry state reset`",
                       transfer->saved.name, cursors->count, source->table_count);
    struct item *items = ARENA_NEW(&transfer->arena, struct item, source->table_count + 1);
    if (!items)
        return err_no_memory(err);
    for (size_t i = 0; i < source->table_count; i++)
        items[i] = start_item(transfer, cursors, i);
    const bool *emptied = find_emptied(transfer, items, err);
    if (!emptied)
        return false;
    AUTO_BUF list = {0};
    buf_add_char(&list, '[');
    for (size_t i = 0; i < source->table_count; i++) {
        if (!transfer_failure_of(transfer, i) && !advance_table(transfer, i, &items[i], emptied[i], err))
            return false;
        add_item(&list, items[i]);
    }
    /* A table that a pattern misses for once, such as while it is renamed, must not start again. */
    for (size_t i = 0; source->found && cursors && i < cursors->count; i++) {
        const char *name = json_get_string(&cursors->items[i], "table");
        if (name && !reads_table(source, name))
            add_item(&list, read_item(transfer, name, &cursors->items[i]));
    }
    return keep_list(transfer, &list, err);
}

bool resume_close_cursors(struct transfer *transfer, struct err *err)
{
    if (!transfer->saved.next_cursors || transfer->saved.offsets)
        return true;
    const struct json *before = json_get(transfer->saved.document, "cursors");
    const struct json *next = json_parse(&transfer->arena, bytes_of(transfer->saved.next_cursors), JSON_STRICT, err);
    AUTO_BUF list = {0};
    buf_add_char(&list, '[');
    for (size_t i = 0; next && i < next->count; i++) {
        bool read = i < transfer->source.table_count, failed = read && transfer_failure_of(transfer, i);
        struct item item = read_item(transfer, json_get_string(&next->items[i], "table"),
                                     failed ? find_item(transfer, before, i) : &next->items[i]);
        item.filled |= read && !failed && transfer->pipelines[i].counters.written > 0;
        add_item(&list, item);
    }
    return next && keep_list(transfer, &list, err);
}

bool resume_accept_cursors(struct transfer *transfer, const struct json *cursors, struct err *err)
{
    AUTO_BUF list = {0};
    buf_add_char(&list, '[');
    for (size_t i = 0; i < cursors->count; i++)
        add_item(&list, (struct item){json_get_string(&cursors->items[i], "table"),
                                      .cursor = json_get(&cursors->items[i], "cursor"), .accepted = true});
    return keep_list(transfer, &list, err);
}
