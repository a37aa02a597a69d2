#include "plugins/hudi/commit/editor.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/json/write.h"
#include "base/log.h"
#include "rowferry/state.h"

enum { MIN_LOCK_WAIT_MS = 10000, LOCK_STEP_MS = 200 };

static pthread_mutex_t claimants_lock = PTHREAD_MUTEX_INITIALIZER;
static struct editor *claimants;

/* An entry that saves progress stays open until its job ends, so a later entry must take its claim over. Entries run
 * one after another, and only those of one job share their `rules`. */
static struct editor *earlier_entry(const struct editor *editor)
{
    pthread_mutex_lock(&claimants_lock);
    struct editor *other = claimants;
    while (other &&
           (other->table->host->rules != editor->table->host->rules || strcmp(other->location, editor->location) != 0))
        other = other->next_claimant;
    pthread_mutex_unlock(&claimants_lock);
    return other;
}

bool editor_claim(struct editor *editor, struct err *err)
{
    struct hudi_table *table = editor->table;
    if (editor->claim)
        return true;
    const char *path = path_join(&table->arena, table->base, ".rowferry.lock");
    if (!(path || err_no_memory(err)) || !table->store->calls->make_folders(table->store, table->base, err))
        return false;
    if (!(editor->location = hudi_table_location(table, &table->arena)))
        return err_no_memory(err);
    struct editor *earlier = earlier_entry(editor);
    if (earlier)
        editor_release(earlier);
    if (!(editor->claim = store_claim_patiently(table->store, path, MAX_OF(editor->wait_ms, STATE_LOCK_WAIT_MS), err)))
        return err->kind == ERR_HELD &&
               err_wrap(err, "another run is writing the table; lockTimeout lets this one wait");
    pthread_mutex_lock(&claimants_lock);
    editor->next_claimant = claimants;
    claimants = editor;
    pthread_mutex_unlock(&claimants_lock);
    return true;
}

bool editor_check_claim(const struct editor *editor, struct err *err)
{
    struct store *store = editor->table->store;
    return !store->calls->check_claim || store->calls->check_claim(store, editor->claim, err);
}

void editor_release(struct editor *editor)
{
    if (!editor->claim)
        return;
    pthread_mutex_lock(&claimants_lock);
    struct editor **link = &claimants;
    while (*link != editor)
        link = &(*link)->next_claimant;
    *link = editor->next_claimant;
    pthread_mutex_unlock(&claimants_lock);
    editor->table->store->calls->release(editor->table->store, editor->claim);
    editor->claim = NULL;
}

static const char *lock_path(const struct editor *editor, struct arena *arena)
{
    return path_join(arena, editor->table->timeline.folder, "lock");
}

static bool lock_is_ours(const struct editor *editor, bool *ours, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct bytes content;
    bool ok = files_read(editor->table->store, lock_path(editor, &arena), &arena, &content, err);
    *ours = ok && bytes_is(content, OUR_MARK);
    return ok;
}

/* Since we hold the claim, a lock with our mark is that of a run that has died. */
bool editor_lock(const struct editor *editor, struct err *err)
{
    AUTO_ARENA arena = {0};
    const char *path = lock_path(editor, &arena);
    int64_t deadline = clock_nanos() + MAX_OF(editor->wait_ms, MIN_LOCK_WAIT_MS) * NANOS_PER_MILLI;
    for (bool ours = false; !ours && !files_put_new(editor->table->store, path, bytes_of(OUR_MARK), err);) {
        if (err->kind != ERR_HELD || !lock_is_ours(editor, &ours, err))
            return false;
        if (!ours && clock_nanos() > deadline)
            return err_set(err, ERR_HELD, "another writer holds %s; if none is alive, remove that file", path);
        if (!ours && !host_pause(editor->table->host, LOCK_STEP_MS, err))
            return false;
    }
    return true;
}

/* A writer of Hudi's that gives up waiting removes the lock, whoever holds it. */
bool editor_check_lock(const struct editor *editor, struct err *err)
{
    bool ours;
    return editor_check_claim(editor, err) && lock_is_ours(editor, &ours, err) &&
           (ours || err_set(err, ERR_HELD, "another writer has taken the table's lock away"));
}

void editor_unlock(const struct editor *editor)
{
    AUTO_ARENA arena = {0};
    struct err err;
    bool ours;
    bool known = lock_is_ours(editor, &ours, &err) || (ours = err.kind == ERR_CANCELLED);
    if (!known || (ours && !files_remove(editor->table->store, lock_path(editor, &arena), &err)))
        log_warn("the table's lock stays until the next run: %s", err.text);
}

/* Hudi's writers choose a time well before they put it on the timeline. A whole commit of ours fits in between, where
 * they see no conflict, and a later time of ours would then hide their files. So ours stay behind the clock. */
bool editor_new_instant(const struct editor *editor, const struct timeline *timeline, enum action action,
                        struct instant *instant, struct err *err)
{
    int64_t lag_ms = editor->shared ? LONGEST_SILENCE_MS : 0;
    return timeline_new_instant(timeline, editor->table->zone, lag_ms, action, instant, err);
}

bool editor_beat(const struct editor *editor, const char *time, struct err *err)
{
    AUTO_ARENA arena = {0};
    const char *path = arena_printf(&arena, "%s/.heartbeat/%s", editor->table->timeline.folder, time);
    return files_replace(editor->table->store, path, bytes_of(OUR_MARK), err);
}

bool editor_forget(const struct editor *editor, const char *time, struct err *err)
{
    AUTO_ARENA arena = {0};
    const struct timeline *timeline = &editor->table->timeline;
    return files_remove_tree(timeline->store, arena_printf(&arena, "%s/.temp/%s", timeline->folder, time), err) &&
           files_remove(timeline->store, arena_printf(&arena, "%s/.heartbeat/%s", timeline->folder, time), err);
}

void add_json_comma(struct buf *out)
{
    buf_add(out, ",", out->size > 0 && !strchr("[{", out->data[out->size - 1]));
}

void add_json_member(struct buf *out, const char *key, const char *text)
{
    add_json_comma(out);
    json_write_string(out, bytes_of(key));
    buf_add_char(out, ':');
    json_write_string(out, bytes_of(text));
}
