#include "plugins/hudi/write/apply.h"

#include <inttypes.h>

#include "base/log.h"
#include "data/packed_row.h"
#include "plugins/hudi/commit/base_file.h"
#include "plugins/hudi/commit/log_writer.h"
#include "plugins/hudi/table/scan.h"

enum { BATCH_BYTES = 1 << 20 };

struct piece {
    struct target_partition *partition;
    struct target_group *target;     /* The group to change, or NULL to write the partition's new rows. */
    struct target_group *small_file; /* The group that takes the first of the new rows, or NULL. */
};

struct applying {
    const struct binding *binding;
    struct write_buffer *buffer;
    struct transaction transaction;
    struct arena arena;
    struct piece *pieces;
    size_t count;
};

static bool is_changed(const struct target_group *target)
{
    return target->updates + target->deletes > 0;
}

static bool is_rewritten(const struct binding *binding, const struct target_group *target)
{
    return binding->rewrites ||
           (is_changed(target) && (!binding->table->config.merge_on_read || target->needs_rewrite));
}

/* Writes the group's rows, with their changes, to a new base file, and leaves that open for more rows. */
static bool rewrite_group(struct applying *applying, const struct target_group *target, struct base_file *base,
                          struct err *err)
{
    struct scan_request request = {target->group->base, .logs = target->group->logs};
    if (!base_file_open(base, &applying->transaction, target->partition->path, target->group, err))
        return false;
    base->file->updates = target->updates;
    base->file->deletes = target->deletes;
    if (is_changed(target)) {
        request.changes = sorter_open(applying->buffer->writes, (uintptr_t)target, err);
        if (!request.changes)
            return false;
    }
    bool ok = scan_all(applying->binding->table, &request, base_file_write, base, err);
    sorter_close(request.changes);
    return ok;
}

static bool change_group(struct applying *applying, const struct target_group *target, struct err *err)
{
    if (is_rewritten(applying->binding, target)) {
        struct base_file base = {0};
        bool ok = rewrite_group(applying, target, &base, err);
        ok = ok && base_file_finish(&base, err);
        base_file_close(&base);
        return ok;
    }
    struct sort_cursor *changes = sorter_open(applying->buffer->writes, (uintptr_t)target, err);
    bool ok = changes && log_write_changes(&applying->transaction, target->group, changes, err);
    sorter_close(changes);
    return ok;
}

static bool next_rows(const struct binding *binding, struct sort_cursor *rows, struct batch *batch, struct err *err)
{
    if (!hudi_check_cancel(binding->table, err) ||
        !batch_reset(batch, &binding->table->columns.schema, SIZE_MAX, BATCH_BYTES, err))
        return false;
    for (const struct sort_record *row; !batch_full(batch);) {
        if (!sorter_next(rows, &row, err))
            return false;
        if (!row)
            break;
        if (!packed_to_batch(row->payload, batch, 0))
            return err_no_memory(err);
    }
    return true;
}

/* `base` and `batch` are the caller's to free. */
static bool write_new_rows(struct applying *applying, const struct piece *piece, struct sort_cursor *rows,
                           struct base_file *base, struct batch *batch, struct err *err)
{
    const char *path = piece->partition->path;
    uint64_t max_bytes = (uint64_t)applying->binding->options->file_mib << 20;
    if (!piece->partition->exists && !transaction_add_partition(&applying->transaction, path, err))
        return false;
    if (piece->small_file && !rewrite_group(applying, piece->small_file, base, err))
        return false;
    for (;;) {
        if (!next_rows(applying->binding, rows, batch, err))
            return false;
        if (batch->rows == 0)
            return !base->file || base_file_finish(base, err);
        if (base->file && parquet_written(base->writer) >= max_bytes) {
            if (!base_file_finish(base, err))
                return false;
            base_file_close(base);
        }
        if (!base->file && !base_file_open(base, &applying->transaction, path, NULL, err))
            return false;
        if (!base_file_write(base, batch, err))
            return false;
        base->file->inserts += batch->rows;
    }
}

static bool insert_rows(struct applying *applying, const struct piece *piece, struct err *err)
{
    struct sort_cursor *rows = sorter_open(applying->buffer->writes, (uintptr_t)piece->partition, err);
    struct base_file base = {0};
    struct batch batch = {0};
    bool ok = rows && write_new_rows(applying, piece, rows, &base, &batch, err);
    base_file_close(&base);
    batch_free(&batch);
    sorter_close(rows);
    return ok;
}

static bool write_piece(void *context, size_t index, struct err *err)
{
    struct applying *applying = context;
    const struct piece *piece = &applying->pieces[index];
    return piece->target ? change_group(applying, piece->target, err) : insert_rows(applying, piece, err);
}

/* New rows fill a small file up, so that small runs leave no trail of small files. The first choice is a file that is
 * rewritten anyway, and the last is one with logs. */
static struct target_group *choose_small_file(const struct binding *binding, const struct target_partition *partition)
{
    const struct hudi_write_options *options = binding->options;
    uint64_t small = (uint64_t)MIN_OF(options->small_file_mib << 20, (options->file_mib << 20) / 6 * 5),
             least = UINT64_MAX;
    struct target_group *best = NULL;
    for (size_t i = 0; options->write_option != WRITE_BULK_INSERT && i < partition->group_count; i++) {
        struct target_group *target = &partition->groups[i];
        const struct file_group *group = target->group;
        uint64_t size = group->base ? group->base->size : group_size(group);
        uint64_t cost = size + small * (is_rewritten(binding, target) ? 0 : group->logs.count == 0 ? 1 : 2);
        if (!group->pending_action && size < small && cost < least) {
            best = target;
            least = cost;
        }
    }
    return best;
}

static bool add_piece(struct applying *applying, struct piece piece, struct err *err)
{
    const struct instant *plan = piece.target ? piece.target->group->pending_action : NULL;
    if (plan && (plan->clustering || is_rewritten(applying->binding, piece.target)))
        return err_set(err, ERR_HELD,
                       "the %s %s is pending for a file group that this run must change; let Spark finish it",
                       plan->clustering ? "clustering" : "compaction", plan->time);
    applying->pieces = arena_grow(&applying->arena, applying->pieces, applying->count, sizeof piece);
    if (applying->pieces)
        applying->pieces[applying->count++] = piece;
    return applying->pieces || err_no_memory(err);
}

static bool plan_pieces(struct applying *applying, struct err *err)
{
    struct partitions *partitions = &applying->buffer->partitions;
    bool rewrites = applying->binding->rewrites;
    if (rewrites && !partitions_add_stored(partitions, applying->binding->table, err))
        return false;
    if (!partitions_list(partitions, applying->binding->table, applying->transaction.settings.threads, err))
        return false;
    for (size_t p = 0; p < partitions_count(partitions); p++) {
        struct target_partition *partition = partitions_at(partitions, p);
        struct target_group *small_file =
            partition->has_inserts && !partition->replaced ? choose_small_file(applying->binding, partition) : NULL;
        if (partition->has_inserts && !add_piece(applying, (struct piece){partition, NULL, small_file}, err))
            return false;
        for (struct target_group *target = partition->groups; target < partition->groups + partition->group_count;
             target++) {
            if (partition->replaced) {
                if (!transaction_replace_group(&applying->transaction, target->group, err))
                    return false;
            } else if ((rewrites || is_changed(target)) && target != small_file &&
                       !add_piece(applying, (struct piece){partition, target, NULL}, err)) {
                return false;
            }
        }
    }
    return true;
}

static void log_commit(const struct transaction *transaction)
{
    struct written_file sum = {0};
    for (size_t i = 0; i < transaction->file_count; i++) {
        sum.inserts += transaction->files[i]->inserts;
        sum.updates += transaction->files[i]->updates;
        sum.deletes += transaction->files[i]->deletes;
    }
    log_info("committed %s to %s: %" PRIu64 " rows inserted, %" PRIu64 " updated and %" PRIu64
             " deleted, in %zu file%s",
             transaction->instant.time, transaction->lock->table->config.name, sum.inserts, sum.updates, sum.deletes,
             transaction->file_count, transaction->file_count == 1 ? "" : "s");
}

static bool run_transaction(struct applying *applying, const char *progress, struct err *err)
{
    static const char *const operations[] = {[WRITE_INSERT] = "INSERT",
                                             [WRITE_BULK_INSERT] = "BULK_INSERT",
                                             [WRITE_UPSERT] = "UPSERT",
                                             [WRITE_REPLACE] = "UPSERT"};
    const struct binding *binding = applying->binding;
    struct transaction *transaction = &applying->transaction;
    enum action action = binding->table->config.merge_on_read ? ACTION_DELTACOMMIT : ACTION_COMMIT;
    const struct reload *replaces = applying->buffer->replaces;
    const char *operation = operations[binding->options->write_option];
    AUTO_BUF plan = {0};
    if (replaces) {
        action = ACTION_REPLACECOMMIT;
        operation = replaces->filter ? "INSERT_OVERWRITE" : "INSERT_OVERWRITE_TABLE";
        buf_printf(&plan, "{\"operationType\":\"%s\",\"version\":1}", operation);
    }
    if ((applying->buffer->has_rows || replaces || binding->rewrites) && !plan_pieces(applying, err))
        return false;
    if (!transaction_request(transaction, action, replaces ? &plan : NULL, err) || !transaction_start(transaction, err))
        return false;
    if (!transaction_run(transaction, applying->count, write_piece, applying, err))
        return false;
    if (!transaction_commit(transaction, operation, progress, err))
        return false;
    log_commit(transaction);
    return true;
}

bool apply_writes(const struct binding *binding, struct write_buffer *buffer, const struct table_lock *lock,
                  struct write_settings settings, const char *progress, struct err *err)
{
    struct applying applying = {binding, buffer, .transaction = transaction_new(lock, settings)};
    if (buffer->writes)
        sorter_seal(buffer->writes);
    bool ok = run_transaction(&applying, progress, err);
    transaction_end(&applying.transaction);
    arena_free(&applying.arena);
    return ok;
}
