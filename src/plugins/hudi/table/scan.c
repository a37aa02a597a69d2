#include "plugins/hudi/table/scan.h"

#include "data/coerce/cast.h"
#include "data/packed_row.h"
#include "format/parquet/parquet.h"
#include "plugins/hudi/table/key_filter.h"
#include "plugins/hudi/table/log_records.h"

enum { BATCH_BYTES = 1 << 20, SORT_BYTES = 16 << 20, FILTER_BYTES = 512 << 10 };

/* A key's log records come first, then its change, then its base rows. */
#define CHANGE_ORDER (UINT64_C(1) << 62)
#define BASE_ORDER (UINT64_C(1) << 63)

/* What is known of the key that is being merged. */
struct merging {
    struct buf key, winner, greatest;
    bool open, has_winner, deletes, final, had_base;
};

struct scan {
    struct log_sink sink;
    struct arena arena;
    const char *origin;
    size_t deleted_column;
    bool with_deleted;
    struct input *input;
    struct table_file *file; /* NULL once the base file has ended. */
    struct key_filter changed;
    struct sorter *sorter;
    struct sort_buffer *sort_buffer;
    struct sort_cursor *cursor;
    const struct sort_record *next;
    uint64_t order, rows;
    struct merging merging;
    struct cast *cast;
};

static void close_base(struct scan *scan)
{
    table_close(scan->file);
    input_close(scan->input);
    scan->file = NULL;
    scan->input = NULL;
}

void scan_close(struct scan *scan)
{
    if (!scan)
        return;
    close_base(scan);
    sorter_close(scan->cursor);
    sorter_free(scan->sorter);
    cast_free(scan->cast);
    buf_free(&scan->merging.key);
    buf_free(&scan->merging.winner);
    buf_free(&scan->merging.greatest);
    arena_free(&scan->arena);
    free(scan->changed.words);
    free(scan);
}

static bool take_log_record(struct log_sink *sink, const struct value *values, bool deletes, struct err *err)
{
    struct scan *scan = (struct scan *)sink;
    const struct value *flag = scan->deleted_column == ABSENT_COLUMN ? NULL : &values[scan->deleted_column];
    struct buf *record = sorter_begin_record(scan->sort_buffer, 0, values[META_KEY].as.bytes, ++scan->order);
    key_filter_add(&scan->changed, key_hash(values[META_KEY].as.bytes));
    buf_add_char(record, deletes || (flag && flag->type == TYPE_BOOL && flag->as.integer) ? DELETE_ROW : PUT_ROW);
    packed_add_values(record, values, sink->table->columns.schema.count);
    return sorter_end_record(scan->sort_buffer, err);
}

static bool load_changes(struct scan *scan, const struct scan_request *request, struct err *err)
{
    scan->changed = key_filter_new(FILTER_BYTES);
    if (!scan->changed.words)
        return err_no_memory(err);
    scan->sorter = sorter_new(SORT_BYTES, err);
    if (!scan->sorter)
        return false;
    scan->sort_buffer = sorter_take_buffer(scan->sorter, err);
    if (!scan->sort_buffer || !log_read_records(request->logs, &scan->sink, err))
        return false;
    for (const struct sort_record *change; request->changes;) {
        if (!sorter_next(request->changes, &change, err))
            return false;
        if (!change)
            break;
        key_filter_add(&scan->changed, key_hash(change->key));
        if (!sorter_add(scan->sort_buffer, 0, (struct sort_record){change->key, change->payload, CHANGE_ORDER}, err))
            return false;
    }
    return true;
}

static bool open_base(struct scan *scan, const struct scan_request *request, struct err *err)
{
    struct store *store = scan->sink.table->store;
    scan->input = store->calls->open(store, request->base->path, 0, err);
    if (!scan->input)
        return false;
    scan->file = parquet_open(scan->input, request->base->size, (struct table_read_options){0}, err);
    if (!scan->file)
        return false;
    if (!request->needs_base || request->needs_base(request->context, scan->file))
        return log_choose_columns(&scan->sink, scan->file, err);
    close_base(scan);
    return true;
}

static bool start(struct scan *scan, const struct scan_request *request, struct err *err)
{
    const struct hudi_table *table = scan->sink.table;
    bool merges = request->logs.count > 0 || request->changes;
    bool *wanted = ARENA_NEW(&scan->arena, bool, table->columns.schema.count);
    if (!(scan->sink.wanted = wanted))
        return err_no_memory(err);
    for (size_t i = 0; i < table->columns.schema.count; i++)
        wanted[i] = (request->wanted ? request->wanted[i] : i != META_PARTITION && i != META_FILE) ||
                    (merges && (i == META_KEY || i == scan->sink.precombine || i == scan->deleted_column));
    if (merges && !load_changes(scan, request, err))
        return false;
    return !request->base || open_base(scan, request, err);
}

struct scan *scan_open(const struct hudi_table *table, const struct scan_request *request, struct err *err)
{
    struct scan *scan = calloc(1, sizeof *scan);
    if (!scan) {
        (void)err_no_memory(err);
        return NULL;
    }
    scan->sink = (struct log_sink){table, NULL, columns_find(&table->columns, table->config.precombine),
                                   .take = take_log_record};
    scan->deleted_column = columns_find(&table->columns, DELETED_COLUMN);
    scan->with_deleted = request->with_deleted;
    scan->origin = request->base ? request->base->path : request->logs.count > 0 ? request->logs.items->path : "";
    if (start(scan, request, err))
        return scan;
    scan_close(scan);
    return NULL;
}

static bool next_base_rows(struct scan *scan, struct batch *batch, struct err *err)
{
    bool end;
    if (!log_next_rows(&scan->sink, scan->file, batch, &end, err))
        return false;
    const struct column *keys = &batch->columns[META_KEY];
    for (size_t row = 0; scan->sorter && row < batch->rows; row++) {
        if (!type_holds_bytes((enum type)keys->types[row]))
            return err_set(err, ERR_FATAL, "%s: a row has no _hoodie_record_key", scan->origin);
        if (!key_filter_has(&scan->changed, key_hash(keys->cells[row].bytes)))
            continue;
        struct buf *record =
            sorter_begin_record(scan->sort_buffer, 0, keys->cells[row].bytes, BASE_ORDER + batch->ordinals[row]);
        buf_add_char(record, BASE_ROW);
        packed_add_batch_row(record, batch, row);
        batch_filter(batch, row);
        if (!sorter_end_record(scan->sort_buffer, err))
            return false;
    }
    batch_compact(batch);
    if (end)
        close_base(scan);
    return true;
}

static bool is_less(const struct scan *scan, struct bytes row, struct bytes other)
{
    return hudi_compare(hudi_value(row, scan->sink.precombine), hudi_value(other, scan->sink.precombine)) < 0;
}

static bool emit(struct scan *scan, struct bytes row, struct batch *batch, struct err *err)
{
    return packed_to_batch(row, batch, ++scan->rows) || err_no_memory(err);
}

/* Merges a key's next record, by the rules of Hudi 0.14 and 0.15, whose table version this is. */
static bool merge_record(struct scan *scan, const struct sort_record *record, struct batch *batch, struct err *err)
{
    struct merging *merging = &scan->merging;
    enum change_kind kind = (enum change_kind)record->payload.data[0];
    struct bytes row = {record->payload.data + 1, record->payload.size - 1}, winner = buf_bytes(&merging->winner);
    if (scan->with_deleted && (merging->greatest.size == 0 || is_less(scan, buf_bytes(&merging->greatest), row)))
        buf_set(&merging->greatest, row);
    if (kind == BASE_ROW) {
        merging->had_base = true;
        if (!merging->has_winner ||
            (scan->sink.table->config.event_time && !merging->final && !merging->deletes && is_less(scan, winner, row)))
            return emit(scan, row, batch, err);
        return merging->deletes || emit(scan, winner, batch, err);
    }
    merging->final = record->order == CHANGE_ORDER;
    bool ordered = merging->has_winner && !merging->final && (kind == DELETE_ROW || !merging->deletes) &&
                   hudi_value(row, scan->sink.precombine).type != TYPE_NULL;
    if (ordered && is_less(scan, row, winner))
        return true;
    buf_set(&merging->winner, row);
    merging->has_winner = true;
    merging->deletes = kind == DELETE_ROW;
    return buf_ok(&merging->winner, err);
}

static bool end_key(struct scan *scan, struct batch *batch, struct err *err)
{
    struct merging *merging = &scan->merging;
    merging->open = false;
    if (!merging->deletes)
        return merging->had_base || emit(scan, buf_bytes(&merging->winner), batch, err);
    if (!scan->with_deleted)
        return true;
    if (!buf_ok(&merging->greatest, err) || !emit(scan, buf_bytes(&merging->greatest), batch, err))
        return false;
    batch_filter(batch, batch->rows - 1);
    return true;
}

static bool next_merged_rows(struct scan *scan, struct batch *batch, struct err *err)
{
    struct merging *merging = &scan->merging;
    if (!scan->cursor) {
        sorter_seal(scan->sorter);
        scan->cursor = sorter_open(scan->sorter, 0, err);
        if (!scan->cursor || !sorter_next(scan->cursor, &scan->next, err))
            return false;
    }
    while (!batch_full(batch) && (scan->next || merging->open)) {
        if (merging->open && (!scan->next || !bytes_equal(scan->next->key, buf_bytes(&merging->key)))) {
            if (!end_key(scan, batch, err))
                return false;
            continue;
        }
        if (!merging->open) {
            *merging = (struct merging){merging->key, merging->winner, merging->greatest, .open = true};
            merging->greatest.size = 0;
            buf_set(&merging->key, scan->next->key);
        }
        if (!buf_ok(&merging->key, err) || !merge_record(scan, scan->next, batch, err))
            return false;
        if (!sorter_next(scan->cursor, &scan->next, err))
            return false;
    }
    return true;
}

/* Files keep the types that their columns had when they were written. */
static bool cast_to_columns(struct scan *scan, struct batch *batch, struct err *err)
{
    if (!scan->cast) {
        const struct schema *schema = &scan->sink.table->columns.schema;
        struct field *fields = ARENA_NEW(&scan->arena, struct field, schema->count);
        if (!fields)
            return err_no_memory(err);
        for (size_t i = 0; i < schema->count; i++) {
            fields[i] = schema->fields[i];
            fields[i].flags &= ~(unsigned)FIELD_NOT_NULL;
        }
        struct schema nullable = {fields, .count = schema->count};
        scan->cast = cast_new(&nullable, &nullable, (struct fit_rules){.exact = true}, scan->sink.table->host, err);
    }
    return scan->cast && cast_apply(scan->cast, batch, err);
}

bool scan_next(struct scan *scan, struct batch *batch, size_t max_rows, bool *end, struct err *err)
{
    const struct hudi_table *table = scan->sink.table;
    if (!hudi_check_cancel(table, err) || !batch_reset(batch, &table->columns.schema, max_rows, BATCH_BYTES, err))
        return false;
    batch->origin = scan->origin;
    if (scan->file ? !next_base_rows(scan, batch, err) : scan->sorter && !next_merged_rows(scan, batch, err))
        return false;
    *end = !scan->file && (!scan->sorter || (scan->cursor && !scan->next && !scan->merging.open));
    return !scan->sink.other_types || cast_to_columns(scan, batch, err);
}

static bool check_valid(const struct batch *batch, struct err *err)
{
    for (size_t row = 0; batch->marked > 0 && row < batch->rows; row++)
        if (batch->fates[row] == ROW_REJECTED)
            return err_set(err, ERR_FATAL, "%s: column %s: %s", batch->origin,
                           batch->schema->fields[batch->rejections[row].column].name, batch->rejections[row].reason);
    return true;
}

bool scan_all(const struct hudi_table *table, const struct scan_request *request, scan_take_fn *take, void *context,
              struct err *err)
{
    struct scan *scan = scan_open(table, request, err);
    struct batch batch = {0};
    bool ok = scan != NULL;
    for (bool end = false; ok && !end;) {
        ok = scan_next(scan, &batch, SIZE_MAX, &end, err) && check_valid(&batch, err);
        if (ok && batch.rows > 0)
            ok = take(context, &batch, err);
    }
    batch_free(&batch);
    scan_close(scan);
    return ok;
}
