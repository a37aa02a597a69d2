#include "plugins/hudi/write/table_writer.h"

#include <unistd.h>

#include "plugins/hudi/plan/evolution.h"
#include "plugins/hudi/write/read_back.h"
#include "plugins/hudi/write/replace.h"

enum { MAX_THREADS = 8 };

struct table_writer {
    struct hudi_table table;
    struct table_lock lock;
    struct binding binding;
    struct column_mapper *mapper;
    struct write_buffer buffer;
    struct hudi_progress progress;
    struct committer committer;

    struct arena arena;
    const struct column_mapping *mappings; /* One for each of the upstream's tables. */
};

void table_writer_free(struct table_writer *writer)
{
    if (!writer)
        return;
    table_lock_release(&writer->lock);
    write_buffer_free(&writer->buffer);
    hudi_table_close(&writer->table);
    hudi_progress_free(&writer->progress);
    column_mapper_free(writer->mapper);
    binding_free(&writer->binding);
    arena_free(&writer->arena);
    free(writer);
}

static struct write_settings choose_settings(const struct hudi_write_options *given, const struct host *host)
{
    static const enum block_codec codecs[] = {BLOCK_SNAPPY, BLOCK_GZIP, BLOCK_ZSTD, BLOCK_NONE};
    long threads = MIN_OF(MIN_OF(host->channels, sysconf(_SC_NPROCESSORS_ONLN)), MAX_THREADS);
    /* Even with one channel, a second thread writes while the first waits for the store. */
    return (struct write_settings){codecs[given->codec], (size_t)MAX_OF(threads, 2)};
}

static bool start(struct table_writer *writer, const struct hudi_write_options *given, struct store *store,
                  const struct host *host, struct err *err)
{
    write_buffer_init(&writer->buffer);
    writer->lock = (struct table_lock){&writer->table, given->wait_ms, .shared = given->shared};
    writer->progress.table = &writer->table;
    writer->committer = (struct committer){
        .binding = &writer->binding,
        .lock = &writer->lock,
        .buffer = &writer->buffer,
        .progress = &writer->progress,
        .settings = choose_settings(given, host),
        .schedule = {.compact_after = (size_t)given->compact_after, .keep_commits = (size_t)given->keep_commits},
    };
    if (!hudi_table_open(&writer->table, &given->storage, store, host, err) ||
        !binding_init(&writer->binding, given, &writer->table, err))
        return false;
    writer->mapper = column_mapper_new(&writer->binding, err);
    if (!writer->mapper)
        return false;
    return block_codec_available(writer->committer.settings.codec, err) || err_wrap(err, "%s.compress", host->path);
}

struct table_writer *table_writer_new(const struct hudi_write_options *options, struct store *store,
                                      const struct host *host, struct err *err)
{
    struct table_writer *writer = calloc(1, sizeof *writer);
    if (!writer) {
        (void)err_no_memory(err);
        return NULL;
    }
    if (start(writer, options, store, host, err))
        return writer;
    table_writer_free(writer);
    return NULL;
}

const struct committer *table_writer_committer(const struct table_writer *writer)
{
    return &writer->committer;
}

/* What the plan would add to the table is logged only under the table lock, when it is about to happen. */
static bool plan(struct table_writer *writer, const struct upstream *upstream, struct err *err)
{
    const struct binding *binding = &writer->binding;
    writer->binding.upstream = upstream;
    if (!binding_load(&writer->binding, err))
        return false;
    writer->mappings = column_mapper_plan(writer->mapper, upstream, writer->lock.claim != NULL, err);
    if (!writer->mappings)
        return false;
    return !binding->options->require_empty || !binding->has_rows || binding->host->verifying ||
           err_set(err, ERR_FATAL,
                   "the Hudi table %s has rows already; for copy, give --mode append, upsert or replace",
                   binding->options->storage.uri);
}

static bool plan_reload(const struct table_writer *writer, struct upstream *upstream, size_t table,
                        struct reload *reload, struct arena *arena, struct err *err)
{
    const struct binding *binding = &writer->binding;
    size_t count = writer->table.config.partitions.count, *columns = ARENA_NEW(arena, size_t, count + 1);
    if (!columns)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++)
        columns[i] = writer->mappings[table].sources[binding->keys.partitions[i]];
    struct reload_request request = {binding->host,
                                     binding->options->replace_where,
                                     upstream->source,
                                     upstream->first + table,
                                     upstream->targets[table].schema,
                                     columns,
                                     count,
                                     .empty_as_null = true};
    return reload_plan(reload, &request, arena, err);
}

static bool plan_replace(const struct table_writer *writer, struct upstream *upstream, struct arena *arena,
                         struct err *err)
{
    for (size_t i = 0, planned = 0; i < upstream->count; i++) {
        const struct table *table = &upstream->source->tables[upstream->first + i];
        struct reload own;
        if (!upstream->targets[i].schema || upstream->targets[i].schema->count != table->schema->count ||
            (planned > 0 && !table->schema->table_name))
            continue;
        if (!plan_reload(writer, upstream, i, &own, arena, err))
            return false;
        if (planned++ > 0 && !reload_check_same(&upstream->reload, &own, table->name, err))
            return false;
        upstream->reload = own;
    }
    return true;
}

bool table_writer_describe(struct table_writer *writer, struct upstream *upstream, struct arena *arena, struct err *err)
{
    const struct hudi_write_options *options = writer->binding.options;
    const struct host *host = writer->binding.host;
    struct store *store = writer->table.store;
    bool needs_key = upstream->own_table || options->key.count == 0;
    if ((needs_key && !upstream_define(upstream, host, arena, err)) || !plan(writer, upstream, err))
        return false;
    if (!host->verifying && !store->calls->check_writable(store, writer->table.base, err))
        return false;
    for (size_t i = 0; i < upstream->count; i++) {
        const struct column_mapping *mapping = &writer->mappings[i];
        if (!upstream_keep_target(upstream, i, writer->table.config.name,
                                  mapping->sources ? &mapping->table.schema : NULL, arena, err))
            return false;
    }
    upstream->alters = writer->binding.stored_schema != writer->table.columns.avro;
    upstream->facts = (struct target_facts){.keyed = options->write_option == WRITE_UPSERT};
    if (!evolution_check_old_rows(&writer->binding, &upstream->facts.fresh, err))
        return false;
    return options->write_option != WRITE_REPLACE || host->verifying || plan_replace(writer, upstream, arena, err);
}

static bool casts_alike(const struct schema *a, const struct schema *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++) {
        const struct field *x = &a->fields[i], *y = &b->fields[i];
        if (x->type != y->type || x->flags != y->flags || x->precision != y->precision || x->scale != y->scale ||
            x->max != y->max || x->length != y->length)
            return false;
    }
    return a->count == b->count;
}

/* The job is planned again under the table lock, since another run may have made or widened the table meanwhile. */
bool table_writer_prepare(struct table_writer *writer, const struct upstream *upstream, struct err *err)
{
    const struct binding *binding = &writer->binding;
    if (!commit_lock_table(&writer->committer, err) || !plan(writer, upstream, err))
        return false;
    for (size_t i = 0; i < upstream->count; i++)
        if (upstream->targets[i].schema && !casts_alike(upstream->targets[i].schema, &writer->mappings[i].table.schema))
            return err_set(err, ERR_HELD, "another writer has just changed the table's columns; run the job again");
    if (!commit_prepare_table(&writer->committer, err))
        return false;
    size_t threads = MAX_OF((size_t)binding->host->channels, writer->committer.settings.threads);
    writer->buffer.replaces = binding->options->write_option == WRITE_REPLACE ? &upstream->reload : NULL;
    bool decides_keys = binding->options->write_option == WRITE_UPSERT || binding->options->unique_keys ||
                        replace_moves_keys(binding, &writer->buffer);
    return write_buffer_open(&writer->buffer, decides_keys, threads, err);
}

struct hudi_task *table_writer_open(struct table_writer *writer, size_t table, size_t split, struct err *err)
{
    return hudi_task_open(&writer->binding, &writer->buffer, &writer->mappings[table], split, err);
}

/* Rows that came before a new column leave it out, so they must be completed from the stored rows. */
bool table_writer_find_table(struct table_writer *writer, const struct table_request *request,
                             struct change_table **found, struct err *err)
{
    bool widened = false;
    bool ok = column_mapper_find_table(writer->mapper, request, found, &widened, err);
    if (widened)
        writer->buffer.needs_whole_rows = true;
    return ok;
}

bool table_writer_read_back(struct table_writer *writer, size_t table, struct read_back *back, struct err *err)
{
    return hudi_read_back(&writer->binding, &writer->mappings[table], &writer->arena, back, err);
}
