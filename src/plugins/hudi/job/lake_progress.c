#include "plugins/hudi/job/lake_progress.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json/write.h"
#include "base/unique_id.h"
#include "data/table_mark.h"
#include "rowferry/draft.h"
#include "storage/manifest.h"

enum { LAKE_VERSION = 1 };

/* Items that each have a "table", sorted by that. */
struct by_table {
    const struct json **items;
    size_t count;
};

struct lake_progress {
    struct state_store base;
    struct lake_place place;
    const struct host *host;
    struct arena arena;
    const char *name; /* In the tables' commits, where it differs from that of a job for one table. */
    struct state_store *manifest;

    const char *epoch;
    const char *run;       /* Names a run that can be resumed; otherwise NULL. */
    struct json *document; /* As loaded, or as the run began with it. May be NULL. */
    struct by_table done;  /* The tables that `run` has committed. */
    const struct source *source;
    const struct json *next; /* The cursors that the run will end with, by source table. May be NULL. */
    bool committing;
};

static const char *table_of(const struct json *item)
{
    const char *name = json_get_string(item, "table");
    return name ? name : "";
}

static int compare_items(const void *left, const void *right)
{
    return strcmp(table_of(*(const struct json *const *)left), table_of(*(const struct json *const *)right));
}

static int compare_name(const void *name, const void *item)
{
    return strcmp(name, table_of(*(const struct json *const *)item));
}

static void sort_items(struct by_table *index)
{
    if (index->count > 1)
        qsort((void *)index->items, index->count, sizeof(void *), compare_items);
}

static bool index_list(const struct json *list, struct by_table *index, struct arena *arena, struct err *err)
{
    *index = (struct by_table){(const struct json **)ARENA_NEW(arena, void *, list ? list->count + 1 : 1), 0};
    if (!index->items)
        return err_no_memory(err);
    for (; list && index->count < list->count; index->count++)
        index->items[index->count] = &list->items[index->count];
    sort_items(index);
    return true;
}

static const struct json *find_item(struct by_table index, const char *table)
{
    const struct json *const *found =
        (const struct json *const *)(index.count > 0 ? bsearch(table, (const void *)index.items, index.count,
                                                               sizeof(void *), compare_name)
                                                     : NULL);
    return found ? *found : NULL;
}

static bool is_text(const struct json *object, const char *key, const char *text)
{
    return text && json_get_string(object, key) && strcmp(json_get_string(object, key), text) == 0;
}

static bool lock(struct state_store *self, struct err *err)
{
    struct state_store *manifest = ((struct lake_progress *)self)->manifest;
    return manifest->calls->lock(manifest, err);
}

/* `*entry` is NULL if the table's commits have nothing of this job. */
static bool read_entry(struct lake_progress *self, const char *name, struct json **entry, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct hudi_storage storage = {table_mark_fill(self->place.storage->uri, name, &scratch),
                                   self->place.storage->hadoop};
    struct hudi_table table;
    struct hudi_progress own = {&table, .name = self->name};
    *entry = NULL;
    if (!storage.uri)
        return err_no_memory(err);
    bool ok = hudi_table_open(&table, &storage, self->place.store, self->host, err) && hudi_table_load(&table, err);
    ok = ok && hudi_progress_load(&own, err);
    if (ok && own.loaded) {
        *entry = json_parse(&self->arena, bytes_of(own.loaded), JSON_STRICT, err);
        ok = *entry != NULL;
    }
    hudi_progress_free(&own);
    hudi_table_close(&table);
    return ok;
}

/* A table that cannot be read must hold back no other. It keeps the manifest's cursor, and fails when it is described.
 * But while the manifest may lag behind the tables, a passing fault must not make that cursor count. */
static bool load_table(struct lake_progress *self, const struct json *listed, struct by_table cursors, bool lags,
                       struct err *err)
{
    const char *name = json_get_string(listed, "name");
    struct json *entry = NULL;
    if (name && !read_entry(self, name, &entry, err))
        return err->kind == ERR_CONFIG || (err->kind == ERR_FATAL && !lags);
    if (!is_text(entry, "epoch", self->epoch))
        return true;
    if (is_text(entry, "run", self->run))
        self->done.items[self->done.count++] = listed;
    struct json *item = (struct json *)find_item(cursors, table_of(listed));
    if (item && is_text(json_get(entry, "cursor"), "table", table_of(listed))) {
        *item = *json_get(entry, "cursor");
        item->key = (struct bytes){0};
    }
    return true;
}

static bool load(struct state_store *base, struct err *err)
{
    struct lake_progress *self = (struct lake_progress *)base;
    base->saved = (struct saved_state){0};
    if (!self->manifest->calls->load(self->manifest, err))
        return false;
    if (!self->manifest->saved.document)
        return true;
    const struct json *stored = json_parse(&self->arena, bytes_of(self->manifest->saved.document), JSON_STRICT, err);
    int64_t version = json_get_int(stored, "version", 0);
    if (version != LAKE_VERSION)
        return err_set(err, ERR_CONFIG, "%s has format version %" PRId64 ", and this release reads only %d",
                       base->place, version, LAKE_VERSION);
    const struct json *tables = json_get(stored, "tables");
    struct by_table cursors;
    self->epoch = json_get_string(stored, "epoch");
    self->run = json_get_string(stored, "run");
    self->document = json_get(stored, "document");
    if (!index_list(json_get(self->document, "cursors"), &cursors, &self->arena, err) ||
        !index_list(tables, &self->done, &self->arena, err))
        return false;
    self->done.count = 0;
    for (size_t i = 0; tables && i < tables->count; i++)
        if (!load_table(self, &tables->items[i], cursors, json_get_bool(stored, "committing"), err))
            return false;
    sort_items(&self->done);
    if (self->document)
        base->saved.document = json_keep(self->document, &self->arena, err);
    return !self->document || base->saved.document;
}

static const char *new_token(struct lake_progress *self)
{
    char token[UNIQUE_ID_SIZE];
    unique_id(token);
    return arena_string(&self->arena, token);
}

static bool save(struct lake_progress *self, const struct json *document, bool committing, struct err *err)
{
    if (!self->epoch && !(self->epoch = new_token(self)))
        return err_no_memory(err);
    AUTO_BUF text = {0};
    struct json_writer json = json_compact(&text);
    json_begin_object(&json, NULL);
    json_put_int(&json, "version", LAKE_VERSION);
    json_put_string(&json, "epoch", self->epoch);
    if (self->run)
        json_put_string(&json, "run", self->run);
    if (committing)
        json_put_bool(&json, "committing", true);
    json_begin_array(&json, "tables");
    for (size_t i = 0; self->source && i < self->source->table_count; i++) {
        json_begin_object(&json, NULL);
        json_put_string(&json, "table", self->source->tables[i].name);
        json_put_string(&json, "name", self->source->tables[i].schema->table_name);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_put_tree(&json, "document", document);
    json_end_object(&json);
    return buf_ok(&text, err) && self->manifest->calls->end_run(self->manifest, buf_text(&text), err);
}

static bool begin_run(struct state_store *base, const char *document, size_t splits, struct err *err)
{
    (void)splits;
    struct lake_progress *self = (struct lake_progress *)base;
    self->document = json_parse(&self->arena, bytes_of(document), JSON_STRICT, err);
    if (!self->document)
        return false;
    self->run = NULL;
    if (!json_get(self->document, "run"))
        return true;
    self->run = new_token(self);
    return (self->run || err_no_memory(err)) && save(self, self->document, false, err);
}

static bool record(struct state_store *base, int64_t item, const char *text, struct err *err)
{
    (void)item, (void)text;
    return err_set(err, ERR_FATAL, "%s keeps no records of splits", base->place);
}

/* A document that follows no commits is the user's own choice, and outranks the cursors in the tables. */
static bool end_run(struct state_store *base, const char *document, struct err *err)
{
    struct lake_progress *self = (struct lake_progress *)base;
    if (!document)
        return self->manifest->calls->end_run(self->manifest, NULL, err);
    const struct json *parsed = json_parse(&self->arena, bytes_of(document), JSON_STRICT, err);
    self->run = NULL;
    self->epoch = self->committing ? self->epoch : NULL;
    return parsed && save(self, parsed, false, err);
}

static void close_store(struct state_store *base)
{
    struct lake_progress *self = (struct lake_progress *)base;
    if (self->manifest)
        self->manifest->calls->close(self->manifest);
    arena_free(&self->arena);
    free(self);
}

struct lake_progress *lake_progress_open(struct lake_place place, const char *job, const struct host *host,
                                         struct err *err)
{
    static const struct state_calls calls = {
        .lock = lock, .load = load, .begin_run = begin_run, .record = record, .end_run = end_run, .close = close_store};
    struct lake_progress *self = malloc(sizeof *self);
    if (!self) {
        (void)err_no_memory(err);
        return NULL;
    }
    *self = (struct lake_progress){.base.calls = &calls, .place = place, .host = host};
    int size = (int)strlen(place.below) - (place.below[strlen(place.below) - 1] == '/');
    self->name = arena_printf(&self->arena, "%s hudi %.*s", job, size, place.below);
    if (self->name || err_no_memory(err))
        self->manifest = manifest_open(place.store, place.root, self->name, err);
    if (!self->manifest) {
        close_store(&self->base);
        return NULL;
    }
    self->base.place = self->manifest->place;
    return self;
}

void lake_progress_set_source(struct lake_progress *progress, const struct source *source)
{
    progress->source = source;
}

bool lake_progress_is_done(const struct lake_progress *progress, const char *table)
{
    return find_item(progress->done, table) != NULL;
}

/* Gives the document an old cursor, or one that is null, for each of the next ones. Loading can then replace them. */
static bool make_room(struct lake_progress *self, const struct json *next, struct err *err)
{
    static const char *const carried[] = {"identity", "zone"};
    struct draft draft = {.arena = &self->arena};
    struct json list = {.kind = JSON_ARRAY};
    struct by_table old;
    if (!index_list(json_get(self->document, "cursors"), &old, &self->arena, err))
        return false;
    for (size_t i = 0; i < self->next->count; i++) {
        const char *table = table_of(&self->next->items[i]);
        const struct json *item = find_item(old, table);
        if (item)
            draft_put(&draft, &list, NULL, *item);
        else
            draft_text(&draft, draft_object(&draft, &list, NULL), "table", table);
    }
    draft_put(&draft, self->document, "cursors", list);
    for (size_t i = 0; i < COUNT_OF(carried); i++)
        if (json_get(next, carried[i]))
            draft_put(&draft, self->document, carried[i], *json_get(next, carried[i]));
    return !draft.failed || err_no_memory(err);
}

bool lake_progress_begin_commits(struct lake_progress *progress, const char *state, struct err *err)
{
    const struct json *next = state ? json_parse(&progress->arena, bytes_of(state), JSON_STRICT, err) : NULL;
    progress->committing = true;
    if (!next)
        return !state;
    progress->next = json_get(next, "cursors");
    if (!progress->next)
        return true;
    if (!progress->document) {
        progress->document = ARENA_NEW(&progress->arena, struct json, 1);
        if (progress->document)
            progress->document->kind = JSON_OBJECT;
        if (!json_set(progress->document, "version", json_get(next, "version"), &progress->arena))
            return err_no_memory(err);
    }
    return make_room(progress, next, err) && save(progress, progress->document, true, err);
}

bool lake_progress_for_table(const struct lake_progress *progress, size_t table, struct hudi_progress *own,
                             const char **document, struct arena *arena, struct err *err)
{
    const struct json *next = progress->next;
    *document = NULL;
    if (!next && !progress->run)
        return true;
    AUTO_BUF text = {0};
    struct json_writer json = json_compact(&text);
    json_begin_object(&json, NULL);
    json_put_string(&json, "epoch", progress->epoch);
    if (progress->run)
        json_put_string(&json, "run", progress->run);
    /* The engine lists the cursors of the run's tables first, and in their order. */
    if (next && table < next->count && is_text(&next->items[table], "table", progress->source->tables[table].name))
        json_put_tree(&json, "cursor", &next->items[table]);
    json_end_object(&json);
    own->name = progress->name;
    *document = buf_keep(&text, arena, err);
    return *document != NULL;
}
