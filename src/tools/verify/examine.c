#include "tools/verify/examine.h"

#include <errno.h>

#include "base/printable.h"
#include "data/sorter.h"
#include "tools/verify/report.h"
#include "tools/verify/runs.h"
#include "tools/verify/watcher.h"

enum { SORT_BYTES = 16 << 20 };

/* Copies of one record that the other side has no match for. */
struct surplus {
    struct buf record;
    uint64_t count;
};

struct examining {
    const struct verify_pass *pass;
    struct arena *arena;
    const struct comparison *comparison;
    struct verified_table *table;
    struct buf record; /* The record whose copies are being counted. */
    int64_t balance;   /* Its copies in the source, less those in the target. */
    struct buf key;
    struct surplus held[SIDES]; /* Records with `key` that wait for a partner from the other side. */
    struct buf text;
};

static const char *keep(struct examining *examining, struct err *err)
{
    const char *kept = buf_keep(&examining->text, examining->arena, err);
    buf_clear(&examining->text);
    return kept;
}

static bool add_example(struct examining *examining, const struct difference *difference, struct err *err)
{
    struct verified_table *table = examining->table;
    struct example *examples = arena_grow(examining->arena, table->examples, table->example_count, sizeof *examples);
    if (!examples)
        return err_no_memory(err);
    table->examples = examples;
    struct example *example = &examples[table->example_count];
    example->rows = difference->count;
    difference_write_text(&examining->text, table, difference);
    if (!(example->text = keep(examining, err)))
        return false;
    difference_write_json(&examining->text, table, difference);
    example->json = keep(examining, err);
    table->example_count += example->json != NULL;
    return example->json != NULL;
}

static bool write_line(struct examining *examining, const struct difference *difference, struct err *err)
{
    struct buf *text = &examining->text;
    difference_write_json(text, examining->table, difference);
    buf_add_char(text, '\n');
    AUTO_BUF shown = {0};
    printable_add(&shown, buf_bytes(text), BREAKS_KEPT);
    bool written = buf_ok(text, err) && buf_ok(&shown, err) &&
                   (fwrite(shown.data, 1, shown.size, examining->pass->options->differences) == shown.size ||
                    err_errno(err, errno, "cannot write the differences"));
    buf_clear(text);
    return written;
}

static void count_columns(struct verified_table *table, const struct difference *difference)
{
    struct bytes source = difference->records[SOURCE], target = difference->records[TARGET];
    for (size_t i = 0; i < table->column_count; i++) {
        struct recorded_value values[SIDES];
        record_take(&source, i < table->key_count, &values[SOURCE]);
        record_take(&target, i < table->key_count, &values[TARGET]);
        table->column_differences[i] +=
            bytes_equal(values[SOURCE].encoded, values[TARGET].encoded) ? 0 : difference->count;
    }
}

static struct bytes key_of(const struct verified_table *table, struct bytes record)
{
    struct bytes rest = record;
    struct recorded_value value;
    for (size_t i = 0; i < table->key_count; i++)
        record_take(&rest, true, &value);
    return table->key_count > 0 ? bytes_between(record.data, rest.data) : record;
}

static bool report_difference(struct examining *examining, enum difference_kind kind, uint64_t count, struct err *err)
{
    const struct verify_options *options = examining->pass->options;
    struct verified_table *table = examining->table;
    struct difference difference = {
        kind, count, {buf_bytes(&examining->held[SOURCE].record), buf_bytes(&examining->held[TARGET].record)}};
    examining->held[SOURCE].count -= kind != DIFFERENCE_EXTRA ? count : 0;
    examining->held[TARGET].count -= kind != DIFFERENCE_MISSING ? count : 0;
    if (count == 0 || (kind == DIFFERENCE_EXTRA && options->ignore_extra))
        return true;
    *(kind == DIFFERENCE_MISSING ? &table->missing
      : kind == DIFFERENCE_EXTRA ? &table->extra
                                 : &table->different) += count;
    if (kind == DIFFERENCE_VALUES)
        count_columns(table, &difference);
    const struct row_watcher *watcher = options->watcher;
    struct bytes key = key_of(table, difference.records[kind == DIFFERENCE_EXTRA ? TARGET : SOURCE]);
    if (watcher && !watcher->note_difference(watcher->context, examining->comparison, key, &difference, err))
        return false;
    if (table->example_count < options->examples && !add_example(examining, &difference, err))
        return false;
    return !options->differences || write_line(examining, &difference, err);
}

static bool report_unmatched(struct examining *examining, enum side side, struct err *err)
{
    return report_difference(examining, side == SOURCE ? DIFFERENCE_MISSING : DIFFERENCE_EXTRA,
                             examining->held[side].count, err);
}

/* Once all copies of a record are counted, pairs its surplus with that of the other side under the same key. */
static bool match_record(struct examining *examining, struct err *err)
{
    if (examining->balance == 0)
        return true;
    enum side side = examining->balance > 0 ? SOURCE : TARGET;
    struct bytes record = buf_bytes(&examining->record), key = key_of(examining->table, record);
    bool same_key = bytes_equal(key, buf_bytes(&examining->key));
    if (!report_unmatched(examining, side, err))
        return false;
    if (!same_key && !report_unmatched(examining, side == SOURCE ? TARGET : SOURCE, err))
        return false;
    struct surplus *held = examining->held;
    buf_set(&examining->key, key);
    buf_set(&held[side].record, record);
    held[side].count = (uint64_t)(side == SOURCE ? examining->balance : -examining->balance);
    examining->balance = 0;
    if (!buf_ok(&examining->key, err) || !buf_ok(&held[side].record, err))
        return false;
    return report_difference(examining, DIFFERENCE_VALUES, MIN_OF(held[SOURCE].count, held[TARGET].count), err);
}

static bool walk(struct examining *examining, struct sort_cursor *cursor, struct err *err)
{
    for (const struct sort_record *next;;) {
        if (verify_runs_stopping(examining->pass->runs))
            return err_set(err, ERR_CANCELLED, "stopped by a signal");
        if (!sorter_next(cursor, &next, err))
            return false;
        if (!next)
            break;
        if (!bytes_equal(next->key, buf_bytes(&examining->record))) {
            if (!match_record(examining, err))
                return false;
            buf_set(&examining->record, next->key);
            if (!buf_ok(&examining->record, err))
                return false;
        }
        examining->balance += next->order == SOURCE ? 1 : -1;
    }
    if (!match_record(examining, err) || !report_unmatched(examining, SOURCE, err))
        return false;
    return report_unmatched(examining, TARGET, err);
}

static bool add_suspect(void *sort_buffer, enum side side, struct bytes record, struct err *err)
{
    return sorter_add(sort_buffer, 0, (struct sort_record){record, bytes_of(""), side}, err);
}

static struct sort_cursor *sort_suspects(const struct verify_pass *pass, const struct comparison *comparison,
                                         struct sorter *sorter, struct err *err)
{
    struct sort_buffer *sort_buffer = sorter_take_buffer(sorter, err);
    bool added = sort_buffer && record_spool_each_suspect(pass->spool, &comparison->records, comparison->sums,
                                                          add_suspect, sort_buffer, err);
    sorter_return_buffer(sort_buffer);
    if (!added)
        return NULL;
    sorter_seal(sorter);
    return sorter_open(sorter, 0, err);
}

bool verify_examine(const struct verify_pass *pass, struct comparison *comparison, struct arena *arena, struct err *err)
{
    struct examining examining = {.pass = pass, .arena = arena, .comparison = comparison, .table = &comparison->result};
    struct sorter *sorter = sorter_new(SORT_BYTES, err);
    struct sort_cursor *cursor = sorter ? sort_suspects(pass, comparison, sorter, err) : NULL;
    bool examined = cursor && walk(&examining, cursor, err);
    sorter_close(cursor);
    sorter_free(sorter);
    struct buf *bufs[] = {&examining.record, &examining.key, &examining.held[SOURCE].record,
                          &examining.held[TARGET].record, &examining.text};
    for (size_t i = 0; i < COUNT_OF(bufs); i++)
        buf_free(bufs[i]);
    return examined;
}
